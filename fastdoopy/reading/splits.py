"""Divides inputs into splits, which separate workers can read."""

import sys
from collections.abc import Iterable
from typing import Any

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.config.declarations import read_value
from fastdoopy.config.options import Size
from fastdoopy.errors import UsageError
from fastdoopy.kernels.records import Record
from fastdoopy.reading.read_set import Reads, ReadSet
from fastdoopy.reading.reader import Group, Item, Readable
from fastdoopy.reading.samples import Sample
from fastdoopy.records.batch import Batch, Batches
from fastdoopy.storage import Path, Paths

SPLIT_SIZE = 128 << 20


class Split(Readable[Item, Group]):
    """A split is the records that a range of a file's stored bytes owns. It is small, and pickles.

    Any ranges that cover a file own each record once. Where a split has to guess its first record,
    the one before it checks the guess and raises SplitError if it is wrong. So trust the results
    only when all splits of a file have been read.

    Attributes:
        path: This is the file, or that of the first mates.
        start: The range starts at this offset.
        end: The range ends before this offset.
        source: The file has this number among the inputs.
    """

    def __init__(self, reads: ReadSet, sample: Sample) -> None:
        assert sample.span
        super().__init__(reads.only(sample))
        self.path, self.source = reads.files.absolute(sample.needed_paths[0]), sample.source
        self.start, self.end = sample.span.start, sample.span.end

    def __repr__(self) -> str:
        return f"<fastdoopy.Split {self.path!r}, bytes {self.start:,} to {self.end:,}>"


def splits(
    inputs: Reads,
    *,
    size: int | str | None = None,
    codecs: Iterable[BlockCodec] = (),
    reference: Path | None = None,
) -> list[Split[Record, Batch]]:
    """Divide files, or what `open` returns, into splits. A compressed stream is one split.

    >>> records = sum(split.count() for split in fastdoopy.splits("reads.uc", size="16M"))

    Args:
        inputs: They are as for `open`, but none may be a pipe.
        size: A split has this many stored bytes: by default an HDFS block, or 128 MiB.
        codecs: These are looked at first when an archive names its codec.
        reference: This FASTA file is read if an archive's reference is not otherwise found.

    Returns:
        The splits in the order of their records. Each can be pickled, and read in another process.

    Raises:
        StorageError: An input does not exist, or holds no sequences.
        UsageError: An input is a pipe, or `size` is not a size.
    """
    return _divide(ReadSet.of(inputs, codecs=Codecs(codecs, reference)), size)


def paired_splits(
    inputs: Paths,
    mates: Paths | None = None,
    *,
    size: int | str | None = None,
    codecs: Iterable[BlockCodec] = (),
    reference: Path | None = None,
) -> list[Split[tuple[Record, ...], Batches]]:
    """Divide mates, which are in two inputs or else in one, as `splits` divides single reads.

    Only archives can be entered at a record's number, so any other pair of files is one split.

    >>> for split in fastdoopy.paired_splits("R1.fq.uc", "R2.fq.uc", size="16M"):
    ...     pairs = [(read.id, mate.id) for read, mate in split]

    Args:
        inputs: These hold the reads. Without `mates`, they are interleaved or archives of samples.
        mates: These files hold the mates of those reads.
        size: A split has this many stored bytes of the first file, by default as for `splits`.
        codecs: These are as for `splits`.
        reference: This is as for `splits`.

    Returns:
        Splits that give tuples of records or of batches.

    Raises:
        StorageError: An input does not exist, or holds no sequences.
        UsageError: An input is a pipe, or the mates do not fit the inputs.
    """
    reads = ReadSet.of(inputs, mates, codecs=Codecs(codecs, reference))
    if reads.shape()[1] == 1:
        if reads.has_range:
            raise UsageError(f"{reads.name}: open it with interleaved=True, and then slice it")
        reads = reads.only(*(sample._replace(is_interleaved=True) for sample in reads.samples))
    return _divide(reads, size)


def split_at(
    path: Path,
    start: int,
    end: int,
    *,
    codecs: Iterable[BlockCodec] = (),
    reference: Path | None = None,
) -> Split[Record, Batch]:
    """Return the split for a range that another framework chose.

    Of a compressed stream, the range that starts at 0 owns every record.

    >>> records = list(fastdoopy.split_at("reads.fq", 0, 1 << 20))

    Args:
        path: This is one file, and not a pipe.
        start: The range starts at this offset in the file's stored bytes.
        end: The range ends before this offset, which may lie past the end of the file.
        codecs: These are as for `splits`.
        reference: This is as for `splits`.

    Raises:
        StorageError: The file does not exist.
        UsageError: The path is a pipe or names several files, or the range is not one.
    """
    if not 0 <= start <= end:
        raise UsageError(f"a split cannot run from byte {start:,} to byte {end:,}")
    reads = ReadSet.of(path, codecs=Codecs(codecs, reference))
    if len(reads.samples) > 1:
        raise UsageError(f"a split is of one file, but {path} holds {len(reads.samples):,}")
    (whole,) = reads.splits(lambda _: sys.maxsize)
    assert whole.span
    return Split(reads, whole._replace(span=whole.span._replace(start=start, end=end)))


def default_split_size(path: str) -> int:
    """Return the size of a file's splits, where nothing else decides it."""
    # The blocks of a very large file are enlarged, which should not make its tasks longer.
    return min(storage.block_size(path) or SPLIT_SIZE, 2 * SPLIT_SIZE)


def _divide(reads: ReadSet, size: int | str | None) -> list[Split[Any, Any]]:
    chosen = None if size is None else read_value(Size(""), size, "size")
    return [
        Split(reads, each) for each in reads.splits(lambda path: chosen or default_split_size(path))
    ]
