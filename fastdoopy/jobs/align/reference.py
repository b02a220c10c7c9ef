"""Reads the reference, and gives it to a mapper as clean FASTA."""

import functools
import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass

from xxhash import xxh3_128

import fastdoopy
from fastdoopy import storage
from fastdoopy.codecs import BlockCodec
from fastdoopy.config.units import format_count
from fastdoopy.engines import Engine
from fastdoopy.errors import FormatError
from fastdoopy.jobs.align import cleaning
from fastdoopy.reading import reader
from fastdoopy.records.batch import Batch
from fastdoopy.records.text import clean_text
from fastdoopy.references import cache
from fastdoopy.storage.base import changed_error

log = logging.getLogger(__name__)

LONGEST_ID = 255  # minimap2 and STAR cut longer ones short without a word
LONGEST_RECORD = 2**31 - 1  # in BAM


@dataclass(frozen=True)
class Reference:
    """This is a reference that has been checked."""

    path: str
    codecs: tuple[BlockCodec, ...]
    key: str
    """This is a checksum of its records, whatever their container, line ends or wrapping."""
    lengths: dict[str, int]
    """This gives the length of each record that has bases, by its ID."""

    @classmethod
    def read(cls, path: str, codecs: tuple[BlockCodec, ...], engine: Engine | None) -> "Reference":
        """Read it through, in a task if there is an engine, unless that is done for this file.

        Raises FormatError for what no mapper or no BAM file could take.
        """
        path = storage.absolute(path) if engine else path

        def survey() -> bytes:
            read = functools.partial(_survey, codecs=codecs)
            return bytes(engine.call("ReadReference", read, [path])[0] if engine else read(path))

        key, lengths = json.loads(cache.contigs(path, fastdoopy.__version__, survey))
        empty = [id for id, length in lengths.items() if not length]
        if len(empty) == len(lengths):
            raise FormatError(path, None, "the reference has no bases")
        if empty:
            records = format_count(len(empty), "record")
            log.warning("%s: left out %s without bases, such as %r", path, records, empty[0])
        kept = {id: length for id, length in lengths.items() if length}
        return cls(path, codecs, key, kept)

    @property
    def size(self) -> int:
        """The reference has this many bases."""
        return sum(self.lengths.values())

    def text(self) -> Iterator[memoryview]:
        """Yield it as FASTA of DNA, without its empty records."""
        digest = xxh3_128()
        for batch in _clean_batches(self.path, self.codecs):
            for text in _texts(batch):
                digest.update(text)
                yield text
        if digest.hexdigest() != self.key:
            raise changed_error(self.path)


def _survey(path: str, codecs: tuple[BlockCodec, ...]) -> bytes:
    """Check a reference, and return its key and the lengths of all its records, as JSON."""
    digest, lengths = xxh3_128(), dict[str, int]()
    for batch in _clean_batches(path, codecs):
        for text in _texts(batch):
            digest.update(text)
        offsets = batch.column("bases").offsets
        for row, name in enumerate(batch.column("names")):
            id = cleaning.read_id(name).decode(errors="surrogateescape")
            is_new = row > 0 or not batch.resumes
            number = len(lengths) + is_new
            fault = _fault_of_id(id, lengths) if is_new else None
            lengths[id] = lengths.get(id, 0) + offsets[row + 1] - offsets[row]
            if lengths[id] > LONGEST_RECORD:
                fault = f"it has more than the {LONGEST_RECORD:,} bases that BAM allows"
            if fault:
                record = f"record {number:,} ({cleaning.quoted_id(name)})"
                raise FormatError(path, None, f"{record}: {fault}")
    return json.dumps([digest.hexdigest(), lengths]).encode()


def _fault_of_id(id: str, earlier: dict[str, int]) -> str | None:
    if not id:
        return "it has no name"
    if (size := len(id.encode(errors="surrogateescape"))) > LONGEST_ID:
        return f"its name has {size:,} characters, and not every mapper keeps over {LONGEST_ID}"
    if id in earlier:
        return "an earlier record has the same name"
    if id in ("*", "="):
        return "that name has another meaning in SAM"
    return None


def _clean_batches(path: str, codecs: tuple[BlockCodec, ...]) -> Iterator[Batch]:
    with reader.open(path, codecs=codecs) as records:
        if records.format != "fasta":
            raise FormatError(path, None, "a reference must be FASTA")
        for batch in records.batches(overlap=0):
            try:
                yield cleaning.as_dna(cleaning.with_shared_ids(batch, batch))
            except cleaning.UnfitRecordError as error:
                raise FormatError(path, None, f"record {error.id}: {error.cause}") from None


def _texts(batch: Batch) -> Iterator[memoryview]:
    """Yield the text of the runs of rows between empty records."""
    offsets, start = batch.column("bases").offsets, 0
    for row in range(batch.resumes, batch.rows - batch.is_cut):
        if offsets[row] == offsets[row + 1]:
            yield clean_text(batch.slice(start, row))
            start = row + 1
    yield clean_text(batch.slice(start, batch.rows))
