"""Counts what the report needs besides the totals."""

from array import array
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fastdoopy.jobs.stats.duplication import Duplication, Sketches, Starts
from fastdoopy.jobs.stats.summary import Totals
from fastdoopy.kernels import cycles
from fastdoopy.kernels.histograms import add_counts, count_lengths
from fastdoopy.kernels.letters import alphabet
from fastdoopy.records.batch import Batch, Column

FASTA_HEAD = 100_000  # bases of a FASTA record that are looked at; its first piece has them all
LONG_READ = 1000
READ_WEIGHT = 200  # in the counts by GC

ADAPTERS = {  # by FastQC's names
    "Illumina Universal Adapter": b"AGATCGGAAGAG",
    "Illumina Small RNA 3' Adapter": b"TGGAATTCTCGG",
    "Illumina Small RNA 5' Adapter": b"GATCGTCGGACT",
    "Nextera Transposase Sequence": b"CTGTCTCTTATA",
    "PolyA": b"AAAAAAAAAAAA",
    "PolyG": b"GGGGGGGGGGGG",
}

Key = tuple[str, int]
"""It names a row of counts: by cycle, a "base", "quality" or "adapter", with its byte or number;
or reads by their "gc", "mean" or "error", with 0."""


class BatchProfile(NamedTuple):
    """These are the counts of one batch."""

    counts: dict[Key, memoryview]
    starts: Starts

    @classmethod
    def of(cls, batch: Batch, totals: Totals) -> "BatchProfile":
        """Count a batch, whose `totals` say which letters it has."""
        bases, letters = batch.column("bases"), bytes(totals.bases)
        if batch.format == "fasta":
            bases = _heads(bases.slice(batch.resumes, batch.rows))
            letters = alphabet(bases.data)
        counts = _by_cycle("base", bases, letters)
        found = cycles.count_adapters(bases.offsets, bases.data, b"".join(ADAPTERS.values()))
        counts |= {("adapter", number): row for number, row in enumerate(found)}
        counts["gc", 0] = cycles.count_by_gc(bases.offsets, bases.data)
        starts = Starts.of(bases)
        if (qualities := batch.qualities) is not None:
            counts |= _by_cycle("quality", qualities, bytes(totals.qualities))
            counts["mean", 0] = cycles.count_by_mean(qualities.offsets, qualities.data)
            counts["error", 0] = cycles.count_by_error(qualities.offsets, qualities.data, LONG_READ)
        return cls(counts, starts)


def _by_cycle(kind: str, column: Column, letters: bytes) -> dict[Key, memoryview]:
    rows = cycles.count_by_cycle(column.offsets, column.data, letters)
    return {(kind, letter): row for letter, row in zip(letters, rows, strict=True)}


def _heads(bases: Column) -> Column:
    """Cut each row to FASTA_HEAD bases."""
    if max(count_lengths(bases.offsets), default=0) <= FASTA_HEAD:
        return bases
    starts, ends = bases.offsets[:-1], bases.offsets[1:]
    stops = (min(end, start + FASTA_HEAD) for start, end in zip(starts, ends, strict=True))
    return bases.gather(starts, memoryview(array("q", stops)))


class Profile:
    """A profile is the counts and the sketches of any number of batches."""

    def __init__(self) -> None:
        self.counts: dict[Key, array[int]] = {}
        self._repeats: Sketches | Duplication = Sketches()

    def add(self, other: "Profile | BatchProfile") -> None:
        """Add another part of the same file."""
        for key, counts in other.counts.items():
            totals = self.counts.setdefault(key, array("q"))
            totals.frombytes(bytes(8 * max(0, len(counts) - len(totals))))
            add_counts(memoryview(totals), memoryview(counts))
        assert isinstance(self._repeats, Sketches)
        if isinstance(other, Profile):
            assert isinstance(other._repeats, Sketches)
            self._repeats.add(other._repeats)
        else:
            self._repeats.add_starts(other.starts)

    def finish(self) -> Duplication:
        """Work out the duplication, and free the sketches. Nothing can be added afterwards."""
        if isinstance(self._repeats, Sketches):
            self._repeats = self._repeats.duplication()
        return self._repeats

    def rows(self, kind: str, size: int) -> Mapping[int, Sequence[int]]:
        """Return the rows of one kind, in order, each filled up to `size` counts."""
        keys = sorted(key for key in self.counts if key[0] == kind)
        return {key[1]: [*self.counts[key], *[0] * (size - len(self.counts[key]))] for key in keys}
