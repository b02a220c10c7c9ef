"""Makes an object of the bytes that it is given, or of ranges of other objects."""

import base64
import hashlib
import io
import logging
import os
import threading
from collections import deque
from concurrent.futures import Future, wait
from typing import Any

from fastdoopy.errors import StorageError
from fastdoopy.storage.base import Bytes, Limits, exists_error
from fastdoopy.storage.joining import check_size
from fastdoopy.storage.s3.bucket import NOT_FOUND, NOT_IMPLEMENTED, TAKEN, Bucket, RefusalError

# These are S3's own limits. The least size does not hold for an upload's last part.
LEAST_PART, LARGEST_PART, MOST_PARTS, LARGEST_OBJECT = 5 << 20, 5 << 30, 10_000, 5 << 40
# A file that is too large for one part takes several, so some are kept spare.
LIMITS = Limits(MOST_PARTS - LARGEST_OBJECT // LARGEST_PART, LARGEST_OBJECT)

USUAL_PART = 20 << 20
EQUAL_PARTS = 5_000  # some servers take only parts of one size, so it changes late
GROWTH_DIVISOR = 1_200  # with it, the other parts reach the largest object
PARTS_UNDER_WAY = 3  # of the usual size; a larger one is sent alone
_SETTLING_TIME = 3  # seconds for parts to arrive, since those under way may survive an abort
_MARK = "fastdoopy-upload"

log = logging.getLogger(__name__)


def part_size(parts_before: int, size_before: int) -> int:
    """Return the size of a stream's next part, such that the largest object fits."""
    if parts_before < EQUAL_PARTS:
        return USUAL_PART
    return max(USUAL_PART, size_before // GROWTH_DIVISOR)


class Upload:
    """An upload makes one object, whole or not at all. Leaving its `with` block aborts the rest."""

    def __init__(self, bucket: Bucket, path: str, key: str, replace: bool) -> None:
        self.bucket, self.path, self._key, self._replace = bucket, path, key, replace
        self._metadata = {_MARK: os.urandom(16).hex()}
        self._id: str | None = None
        self._creator = os.getpid()
        self.unwanted = threading.Event()
        """This is set once the upload has failed."""

    def __enter__(self) -> "Upload":
        return self

    def __exit__(self, *error: object) -> None:
        if self._id and os.getpid() == self._creator:  # a forked child leaves it to its parent
            abort(self.bucket, self.path, self._key, self._id)

    def put(self, body: io.BytesIO) -> None:
        """Make the object in one request."""
        options = {"Metadata": self._metadata, **self.bucket.new_objects}
        self._commit("put_object", Body=body, ContentMD5=_md5(body), **options)

    def begin(self) -> None:
        """Get ready for parts."""
        options = {"Metadata": self._metadata, **self.bucket.new_objects}
        self._id = self._call("create_multipart_upload", **options)["UploadId"]

    def send_part(self, number: int, body: io.BytesIO) -> str:
        """Send the part with a number from 1, and return its ETag."""
        options = {"UploadId": self._id, "PartNumber": number, "ContentMD5": _md5(body)}
        return str(self._call("upload_part", Body=body, **options)["ETag"])

    def copy_part(self, number: int, key: str, span: range | None) -> str:
        """Have the server copy a span of an object, or all of it, and return the part's ETag."""
        options = {"UploadId": self._id, "PartNumber": number}
        if span:
            options["CopySourceRange"] = f"bytes={span.start}-{span.stop - 1}"
        source = {"Bucket": self.bucket.name, "Key": key}
        answer = self._call("upload_part_copy", CopySource=source, **options)
        return str(answer["CopyPartResult"]["ETag"])

    def complete(self, tags: list[str]) -> None:
        """Make the object of the parts that have these ETags."""
        parts = [{"PartNumber": number, "ETag": tag} for number, tag in enumerate(tags, 1)]
        options = {"UploadId": self._id, "MultipartUpload": {"Parts": parts}}
        self._commit("complete_multipart_upload", **options)
        self._id = None

    def _commit(self, operation: str, **parameters: Any) -> None:
        """Make the request that gives the object its name."""
        # Some servers ignore the condition, and others refuse it.
        if not self._replace and self.bucket.head(self.path, self._key):
            raise exists_error(self.path)
        condition = {} if self._replace else {"IfNoneMatch": "*"}
        try:
            try:
                expecting = (NOT_FOUND, TAKEN, NOT_IMPLEMENTED)
                self._call(operation, expecting=expecting, **condition, **parameters)
            except RefusalError as refusal:
                if refusal.status != NOT_IMPLEMENTED:
                    raise
                self._call(operation, expecting=(NOT_FOUND,), **parameters)
        except RefusalError as refusal:
            if self._is_there():
                return  # an earlier attempt lost only its answer
            if refusal.status == TAKEN:
                raise exists_error(self.path) from None
            raise StorageError(f"{self.path}: the server has dropped its upload") from None

    def _is_there(self) -> bool:
        found = self.bucket.head(self.path, self._key) or {}
        return self._metadata[_MARK] in found.get("Metadata", {}).values()

    def _call(self, operation: str, **parameters: Any) -> dict[str, Any]:
        return self.bucket.call(
            self.path, operation, Key=self._key, unwanted=self.unwanted, **parameters
        )


class UploadWriter:
    """A writer sends parts in the background, and makes its caller wait while too many are due."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._filling, self._sent_size = io.BytesIO(), 0
        self._under_way: deque[Future[str]] = deque()
        self._tags: list[str] = []

    def write(self, data: Bytes) -> None:
        """Write all of `data`."""
        rest = memoryview(data).cast("B") if data else memoryview(b"")
        check_size(self._upload.path, self._sent_size + self._filling.tell() + len(rest), LIMITS)
        while rest:
            size = part_size(len(self._tags) + len(self._under_way), self._sent_size)
            if room := size - self._filling.tell():
                self._filling.write(rest[:room])
                rest = rest[room:]
            else:
                self._send()

    def close(self) -> None:
        """Send the rest, and make the object."""
        if not self._sent_size:
            self._upload.put(self._filling)
            return
        self._send()
        self._wait_for_all_but(0)
        self._upload.complete(self._tags)

    def abandon(self) -> None:
        """Stop sending."""
        self._upload.unwanted.set()
        wait(self._under_way, _SETTLING_TIME)

    def _send(self) -> None:
        body, size = self._filling, self._filling.tell()
        if not self._sent_size:
            self._upload.begin()
        self._wait_for_all_but(PARTS_UNDER_WAY - 1 if size <= USUAL_PART else 0)
        self._filling, self._sent_size = io.BytesIO(), self._sent_size + size
        self._under_way.append(tag := Future[str]())
        number = len(self._tags) + len(self._under_way)

        def send() -> None:
            try:
                with body:  # which frees it at once
                    answer = self._upload.send_part(number, body)
                tag.set_result(answer)
            except BaseException as error:
                tag.set_exception(error)

        # Python would wait at its exit for an executor's threads, even after Ctrl-C.
        threading.Thread(target=send, name="fastdoopy", daemon=True).start()

    def _wait_for_all_but(self, count: int) -> None:
        while len(self._under_way) > count:
            self._tags.append(self._under_way[0].result())
            self._under_way.popleft()


def abort(bucket: Bucket, path: str, key: str, upload: str) -> None:
    """Drop an upload's parts, which would be paid for although no listing shows them."""
    try:
        bucket.call(
            path, "abort_multipart_upload", Key=key, UploadId=upload, expecting=(NOT_FOUND,)
        )
    except RefusalError:
        pass
    except StorageError as error:
        log.warning("an unfinished upload is left for the bucket's lifecycle rule: %s", error)


def _md5(body: io.BytesIO) -> str:
    with body.getbuffer() as data:
        return base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
