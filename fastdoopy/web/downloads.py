"""Sends files as streams, under names that stay text, and in a way that lets none run as a page."""

import itertools
import threading
import zipfile
from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from pathlib import Path

from django.http import FileResponse, Http404, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

import fastdoopy
from fastdoopy import storage
from fastdoopy.errors import FastdoopyError, describe
from fastdoopy.web.refusals import RefusedError, for_user
from fastdoopy.web.settings import REQUEST_THREADS

CHUNK_SIZE = 1 << 20
MOST_STREAMS = REQUEST_THREADS - 16  # the other threads are left for pages
MOST_STREAMS_OF_A_USER = 4
TEXT_THREADS = 2
SHOWN_TYPES = {".html": "text/html; charset=utf-8", ".svg": "image/svg+xml"}

# With the same origin, our page can fit the frame to the report. No script runs in it.
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'; sandbox allow-same-origin"
)
_BYTES = "application/octet-stream"

_streams = Counter[object]()
_counting = threading.Lock()


def in_place(path: Path) -> HttpResponseBase:
    """Send one of our reports or pictures, for a frame or an image of the site."""
    if path.suffix not in SHOWN_TYPES or not path.is_file():
        raise Http404
    response = FileResponse(path.open("rb"), content_type=SHOWN_TYPES[path.suffix])
    response["Content-Security-Policy"] = _REPORT_POLICY
    response["X-Frame-Options"] = "SAMEORIGIN"
    return response


def file(user: object, path: str, name: str, size: int | None = None) -> HttpResponseBase:
    """Send a file from any storage. Raises RefusedError if that cannot be reached."""
    if storage.root(path):
        return _attachment(user, _stored_chunks(path), name, size)
    if not Path(path).is_file():
        raise Http404
    return FileResponse(
        Path(path).open("rb"), as_attachment=True, filename=name, content_type=_BYTES
    )


def text(user: object, archive: str, member: int, name: str, size: int | None) -> HttpResponseBase:
    """Send the text of one file of an archive, compressed as `name` says."""
    chunks = fastdoopy.stream_text(archive, member, name=name, threads=TEXT_THREADS)
    return _attachment(user, chunks, name, size)


def zipped(user: object, files: Mapping[str, Path], name: str) -> HttpResponseBase:
    """Send several files, by their names in a ZIP file that is made on the way."""
    return _attachment(user, _zip_chunks(files), name, None)


class _Stream:
    """A stream counts as one of a user's downloads until the server closes it."""

    def __init__(self, user: object, chunks: Generator[bytes, None, None]) -> None:
        with _counting:
            if _streams[user] >= MOST_STREAMS_OF_A_USER:
                raise RefusedError(
                    f"You have {MOST_STREAMS_OF_A_USER} downloads going. Let one finish first."
                )
            if _streams.total() >= MOST_STREAMS:
                raise RefusedError("The server has too many downloads going. Try again later.")
            _streams[user] += 1
        self._user, self._chunks = user, chunks
        try:
            self._first = next(chunks, b"")  # a failure this early can still be explained
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[bytes]:
        return filter(None, itertools.chain([self._first], self._chunks))

    def close(self) -> None:
        with _counting:
            _streams[self._user] -= 1
        self._chunks.close()


def _attachment(
    user: object, chunks: Generator[bytes, None, None], name: str, size: int | None
) -> HttpResponseBase:
    try:
        response = StreamingHttpResponse(_Stream(user, chunks), content_type=_BYTES)
    except (FastdoopyError, OSError) as error:
        raise RefusedError(for_user(describe(error))) from None
    response["Content-Disposition"] = str(content_disposition_header(True, name))
    if size is not None:
        response["Content-Length"] = size
    return response


def _stored_chunks(path: str) -> Generator[bytes, None, None]:
    with closing(storage.open_file(path)) as stored:
        yield from map(bytes, stored.chunks(4 * CHUNK_SIZE))


class _Collector:
    """A collector is as much of a file as `zipfile` needs, and hands on what is written to it."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: bytes, /) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _zip_chunks(files: Mapping[str, Path]) -> Generator[bytes, None, None]:
    written = _Collector()
    with zipfile.ZipFile(written, "w") as archive:
        for name, path in files.items():
            entry = zipfile.ZipInfo.from_file(path, name)
            with path.open("rb") as source, archive.open(entry, "w") as target:
                while chunk := source.read(CHUNK_SIZE):
                    target.write(chunk)
                    yield written.take()
    yield written.take()
