"""Counts what the table needs, and works out its figures."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from fastdoopy.kernels.histograms import count_lengths
from fastdoopy.records.batch import Batch, Format
from fastdoopy.records.counts import Counts
from fastdoopy.records.phred import phred_offset


class Stats(NamedTuple):
    """These are the exact figures of one file, or of one member of an archive.

    A figure is None where there is nothing to take it of, as with the qualities of FASTA.
    """

    file: str
    member: str
    """If the archive holds several files, this is the name of one, or else its number from 1."""
    records: int
    bases: int
    min_length: int | None
    mean_length: float | None
    max_length: int | None
    n50: int | None
    """Half of the bases are in records of at least this length."""
    gc_percent: float | None
    """It is a share of all bases, N among them."""
    n_bases: int
    q20_percent: float | None
    q30_percent: float | None
    mean_quality: float | None
    """This is the Phred score of the bases' mean error rate."""
    phred: int | None
    """The qualities were read with this offset, 33 or 64."""


COLUMN_TYPES = [(get_args(each) or [each])[0] for each in Stats.__annotations__.values()]


@dataclass
class Totals:
    """Totals count the records of each length, and each byte of the bases and the qualities."""

    lengths: Counter[int] = field(default_factory=Counter)
    bases: Counter[int] = field(default_factory=Counter)
    qualities: Counter[int] = field(default_factory=Counter)
    format: Format = "fasta"

    @classmethod
    def of(cls, batch: Batch, counts: Counts) -> "Totals":
        """Take the counts of a batch. A record in pieces gets its length from the last."""
        ended = batch.rows - batch.is_cut
        lengths = Counter(count_lengths(counts.offsets[batch.resumes : ended + 1]))
        if batch.resumes and ended:
            lengths[batch.offset + counts.offsets[1]] += 1
        return cls(lengths, Counter(counts.bases), Counter(counts.qualities), batch.format)

    def add(self, other: "Totals") -> None:
        """Add the counts of another part of the same file."""
        self.lengths.update(other.lengths)
        self.bases.update(other.bases)
        self.qualities.update(other.qualities)
        if other.lengths:
            self.format = other.format

    @property
    def unknown_letters(self) -> bytes:
        """These stand for N. Old Illumina reads have a dot for it, which in FASTA is a gap."""
        return b"Nn." if self.format == "fastq" else b"Nn"

    def count(self, letters: bytes) -> int:
        """Return how many bases are one of some letters."""
        return sum(self.bases[letter] for letter in letters)

    def stats(self, file: str, member: str, phred: int | None) -> Stats:
        """Work out the figures. Without `phred`, the offset is told from the qualities."""
        records, bases = self.lengths.total(), self.bases.total()
        q20 = q30 = mean_quality = offset = None
        if self.qualities:
            offset = phred or phred_offset(self.qualities)
            scores = [(max(byte - offset, 0), count) for byte, count in self.qualities.items()]
            q20 = 100 * sum(count for score, count in scores if score >= 20) / bases
            q30 = 100 * sum(count for score, count in scores if score >= 30) / bases
            errors = math.fsum(count * 10 ** (-score / 10) for score, count in scores)
            mean_quality = 10 * math.log10(bases / errors)
        return Stats(
            file,
            member,
            records,
            bases,
            min_length=min(self.lengths, default=None),
            mean_length=bases / records if records else None,
            max_length=max(self.lengths, default=None),
            n50=_n50(self.lengths, bases),
            gc_percent=100 * self.count(b"GCgc") / bases if bases else None,
            n_bases=self.count(self.unknown_letters),
            q20_percent=q20,
            q30_percent=q30,
            mean_quality=mean_quality,
            phred=offset,
        )


def _n50(lengths: Mapping[int, int], bases: int) -> int | None:
    covered = 0
    for length in sorted(lengths, reverse=True):
        covered += length * lengths[length]
        if 2 * covered >= bases:
            return length
    return None


def as_columns(rows: Sequence[Stats]) -> dict[str, list[object]]:
    """Return the columns of the table, with fractions rounded."""
    return {
        name: [round(cell, 2) if isinstance(cell, float) else cell for cell in cells]
        for name, cells in zip(Stats._fields, zip(*rows, strict=True), strict=True)
    }
