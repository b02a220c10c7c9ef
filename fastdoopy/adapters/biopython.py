"""Biopython's SeqRecords, in and out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from fastdoopy.errors import UsageError
from fastdoopy.kernels.records import Record

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord

_HIGHEST = ord("~")


def to_seqrecords(records: Iterable[Record], *, quality_offset: int = 33) -> Iterator["SeqRecord"]:
    """As `Bio.SeqIO.parse` gives them. The offset of old Illumina files is 64."""
    from Bio.Seq import Seq
    from Bio.SeqRecord import SeqRecord

    scores = bytes(max(0, code - quality_offset) for code in range(256))
    below_offset = bytes(range(quality_offset))
    for record in records:
        annotations: dict[str, Sequence[int]] = {}
        if record.qualities is not None:
            codes = record.qualities.encode()
            if len(codes.translate(None, below_offset)) < len(codes):
                raise UsageError(f"{record.id} has qualities below the offset of {quality_offset}")
            annotations = {"phred_quality": list(codes.translate(scores))}
        id = record.id
        yield SeqRecord(Seq(record.sequence), id, id, record.name, letter_annotations=annotations)


def from_seqrecords(
    seqrecords: Iterable["SeqRecord"], *, quality_offset: int = 33
) -> Iterator[Record]:
    """Records for a `Writer`, with the headers that `Bio.SeqIO.write` would give."""
    letters = bytes(range(quality_offset, _HIGHEST + 1)).ljust(256, b"\xff")
    for seqrecord in seqrecords:
        id, description = str(seqrecord.id), seqrecord.description
        name = (
            description
            if description.split(None, 1)[:1] == [id]
            else f"{id} {description}".rstrip()
        )
        qualities = None
        if (scores := seqrecord.letter_annotations.get("phred_quality")) is not None:
            if (qualities := _spelt(scores, letters)) is None:
                raise UsageError(f"{id} has qualities that FASTQ cannot hold")
        elif "solexa_quality" in seqrecord.letter_annotations:
            raise UsageError(f"{id} has Solexa qualities; convert them to phred_quality first")
        yield Record(name, str(seqrecord.seq), qualities)


def _spelt(scores: Sequence[float], letters: bytes) -> str | None:
    try:
        try:
            codes = bytes(iter(scores))  # type: ignore[arg-type]
        except TypeError:  # Biopython allows fractions
            codes = bytes(map(round, scores))
        return codes.translate(letters).decode("ascii")
    except ValueError:
        return None
