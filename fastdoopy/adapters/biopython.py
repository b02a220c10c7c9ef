"""Converts records to and from Biopython's SeqRecords."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from fastdoopy.errors import UsageError
from fastdoopy.kernels.records import Record

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord

_HIGHEST_LETTER = ord("~")


def to_seqrecords(records: Iterable[Record], *, quality_offset: int = 33) -> Iterator["SeqRecord"]:
    """Yield SeqRecords as `Bio.SeqIO.parse` would give them.

    >>> seqrecords = to_seqrecords(fastdoopy.open("reads.uc"))

    Args:
        records: These are records, such as those of a reader from `open`.
        quality_offset: This byte stands for a score of 0. In old Illumina files it is 64.

    Raises:
        UsageError: A quality is below the offset.
    """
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
    """Yield records for a `Writer`, with the headers that `Bio.SeqIO.write` would give.

    >>> records = from_seqrecords(Bio.SeqIO.parse("genes.gb", "genbank"))

    Args:
        seqrecords: Those with a `phred_quality` become FASTQ records, and the others FASTA.
        quality_offset: This byte is to stand for a score of 0.

    Raises:
        UsageError: A record has Solexa qualities, or scores that FASTQ cannot hold.
    """
    # A score that is too high gets a byte that is not ASCII, and so fails to decode.
    letters = bytes(range(quality_offset, _HIGHEST_LETTER + 1)).ljust(256, b"\xff")
    for seqrecord in seqrecords:
        id, description = str(seqrecord.id), seqrecord.description
        starts_with_id = description.split(maxsplit=1)[:1] == [id]
        name = description if starts_with_id else f"{id} {description}".rstrip()
        qualities = None
        if (scores := seqrecord.letter_annotations.get("phred_quality")) is not None:
            if (qualities := _quality_line(scores, letters)) is None:
                raise UsageError(f"{id} has qualities that FASTQ cannot hold")
        elif "solexa_quality" in seqrecord.letter_annotations:
            raise UsageError(f"{id} has Solexa qualities; convert them to phred_quality first")
        yield Record(name, str(seqrecord.seq), qualities)


def _quality_line(scores: Sequence[float], letters: bytes) -> str | None:
    """Return Phred scores as a line of FASTQ, or None if one is out of range."""
    try:
        try:
            # Without iter, bytes() would copy the raw memory of a NumPy array.
            codes = bytes(iter(scores))  # type: ignore[arg-type]
        except TypeError:  # Biopython allows fractions
            codes = bytes(map(round, scores))
        return codes.translate(letters).decode("ascii")
    except ValueError:
        return None
