"""Parts of an input that separate workers can read."""

import itertools
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.config.units import parse_size
from fastdoopy.containers import Archive, open_container
from fastdoopy.errors import UsageError
from fastdoopy.kernels.records import Record
from fastdoopy.reading import reader
from fastdoopy.records.batch import COLUMNS, Batch, Format, column_set
from fastdoopy.records.pieces import arranged
from fastdoopy.storage import Path, Paths

SPLIT_SIZE = 128 << 20


@dataclass(frozen=True)
class Split:
    """The records that a range of a file's stored bytes owns. It is small, and it pickles.

    Any ranges that cover a file own each record once. Where a split has to guess its first record,
    the one before it checks the guess and raises SplitError if it is wrong. So trust the results
    only when all splits of a file have been read.
    """

    path: str
    start: int
    end: int
    format: Format
    source: int = 0
    codecs: tuple[BlockCodec, ...] = ()

    def __iter__(self) -> Iterator[Record]:
        return itertools.chain.from_iterable(self.batches())

    def batches(
        self, columns: Iterable[str] = COLUMNS, *, overlap: int | None = None
    ) -> Iterator[Batch]:
        """As `Reader.batches`."""
        with open_container(self.path, Codecs(self.codecs)) as container:
            own, following = container.split(self.start, self.end, column_set(columns), self.format)
            for batch in arranged(own, overlap, following):
                yield replace(batch, source=self.source)


@dataclass(frozen=True)
class PairedSplit:
    """The pairs whose first reads `reads` owns. Without `mates`, the file is interleaved."""

    reads: Split
    mates: str | None

    def __iter__(self) -> Iterator[tuple[Record, Record]]:
        return itertools.chain.from_iterable(itertools.starmap(zip, self.batches()))

    def batches(self, columns: Iterable[str] = COLUMNS) -> Iterator[tuple[Batch, Batch]]:
        """As `PairedReader.batches`."""
        reads, interleaved = self.reads, self.mates is None
        first, stop = 0, None
        with open_container(reads.path, Codecs(reads.codecs)) as container:
            if isinstance(container, Archive):
                first, stop = (
                    -(-container.first_record_from(offset) // (2 if interleaved else 1))
                    for offset in (reads.start, reads.end)
                )
                if reads.end >= container.file.size:  # so that surplus mates are noticed
                    stop = None
        with reader.open(
            reads.path, self.mates, interleaved=interleaved, threads=1, codecs=reads.codecs
        ) as pairs:
            for batch, mates in pairs[first:stop].batches(columns):
                yield replace(batch, source=reads.source), replace(mates, source=reads.source)


def splits(
    inputs: Paths, *, size: int | str | None = None, codecs: Iterable[BlockCodec] = ()
) -> list[Split]:
    """Divide files into splits of `size` stored bytes, by default their HDFS blocks or 128 MiB.

    A compressed stream is one split.
    """
    codecs = tuple(codecs)
    return [
        split
        for source, path in enumerate(storage.expand(inputs))
        for split in _divide(path, source, size, codecs)[0]
    ]


def split_at(path: Path, start: int, end: int, *, codecs: Iterable[BlockCodec] = ()) -> Split:
    """The split for a range that another framework chose.

    Of a compressed stream, the range that starts at 0 owns every record.
    """
    (whole,) = splits(path, size=sys.maxsize, codecs=codecs)
    return replace(whole, start=start, end=end)


def paired_splits(
    inputs: Paths,
    mates: Paths | None = None,
    *,
    size: int | str | None = None,
    codecs: Iterable[BlockCodec] = (),
) -> list[PairedSplit]:
    """Like `splits`, for mates in two inputs, or else interleaved in one.

    Only archives can be entered at a record's number, so any other pair of files is one split.
    """
    paths, codecs = storage.expand(inputs), tuple(codecs)
    mate_paths = [None] * len(paths) if mates is None else storage.expand(mates)
    if len(paths) != len(mate_paths):
        raise UsageError(f"there are {len(paths)} files of reads, but {len(mate_paths)} of mates")
    found = []
    for source, (path, mate) in enumerate(zip(paths, mate_paths, strict=True)):
        parts, is_indexed = _divide(path, source, size, codecs)
        if not is_indexed or (mate and not _divide(mate, source, size, codecs)[1]):
            parts = [replace(parts[0], end=parts[-1].end)]
        found += [PairedSplit(part, mate and storage.absolute(mate)) for part in parts]
    return found


def _divide(
    path: str, source: int, size: int | str | None, codecs: tuple[BlockCodec, ...]
) -> tuple[list[Split], bool]:
    """A file's splits, and whether it has our index."""
    if size is None:
        size = storage.block_size(path) or SPLIT_SIZE
    if (size := parse_size(size)) < 1:
        raise UsageError("the size of a split must be at least 1")
    path = storage.absolute(path)
    if storage.is_pipe(path):
        raise UsageError(f"{path}: a pipe cannot be split")
    with open_container(path, Codecs(codecs)) as container:
        total = container.size or 1
        step = size if container.is_splittable else total
        parts = [
            Split(path, start, min(start + step, total), container.format, source, codecs)
            for start in range(0, total, step)
        ]
        return parts, isinstance(container, Archive)
