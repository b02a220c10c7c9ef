"""Packs the records of a FASTA file as a reference.

The contigs are sorted, so that the result does not depend on their order any more than on their
names, case or wrapping.
"""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fastdoopy.errors import FormatError
from fastdoopy.kernels.contigs import append_packed, known_bases
from fastdoopy.kernels.memory import allocate_zeroed
from fastdoopy.kernels.packing import pack
from fastdoopy.records.batch import Batch
from fastdoopy.references.packed import HEADER_SIZE, MARGIN, PackedReference, identify, packed_size
from fastdoopy.storage import Bytes

LEAST_NUCLEOTIDES = 0.9  # of the letters; a protein has about a third
_SAMPLE_SIZE = 1 << 16
_SMALL = 4096  # bytes; a view of so few would take much memory beside them


class _Contig(NamedTuple):
    """This is a packed contig, or a piece of one."""

    size: int
    codes: Bytes


def pack_fasta(batches: Iterable[Batch], name: str) -> PackedReference:
    """Pack the batches of a file, given without overlaps. Raises FormatError unless it is DNA."""
    contigs = list(_in_order(_contigs(batches, name)))
    size = sum(contig.size for contig in contigs)
    if not size:
        raise FormatError(name, None, "the reference has no bases")
    data = allocate_zeroed(packed_size(size))
    _join(contigs, data[HEADER_SIZE + MARGIN :])
    identity = identify(data[HEADER_SIZE:], size)
    data[:HEADER_SIZE] = identity.header()
    return PackedReference(data, identity)


def _contigs(batches: Iterable[Batch], name: str) -> Iterator[_Contig]:
    pieces: list[_Contig] = []
    for number, batch in enumerate(batches):
        column = batch.column("bases")
        letters, offsets = column.data, column.offsets
        if number == 0:
            _check_start(batch, name)
        for row in range(batch.rows):
            bases = known_bases(letters[offsets[row] : offsets[row + 1]])
            codes = pack(bases)
            pieces.append(_Contig(len(bases), codes if len(codes) > _SMALL else bytes(codes)))
            if row < batch.rows - 1 or not batch.is_cut:
                yield pieces[0] if len(pieces) == 1 else _whole(pieces)
                pieces = []


def _in_order(contigs: Iterable[_Contig]) -> Iterator[_Contig]:
    """Sort contigs by their size, and those of one size by their codes."""
    by_size = operator.attrgetter("size")
    for _, group in itertools.groupby(sorted(contigs, key=by_size), by_size):
        alike = list(group)
        yield from sorted(alike, key=lambda each: bytes(each.codes)) if len(alike) > 1 else alike


def _check_start(batch: Batch, name: str) -> None:
    if batch.format != "fasta":
        raise FormatError(name, None, "a reference must be FASTA")
    letters = batch.column("bases").data
    sample = bytes(letters[:: len(letters) // _SAMPLE_SIZE + 1])
    others = sample.upper().translate(None, b"ACGTUNRYX-.")
    if len(others) > (1 - LEAST_NUCLEOTIDES) * len(sample):
        raise FormatError(name, None, "a reference must be DNA or RNA, and this looks like protein")


def _whole(pieces: Sequence[_Contig]) -> _Contig:
    size = sum(piece.size for piece in pieces)
    codes = allocate_zeroed((size + 3) // 4 + 1)
    _join(pieces, codes)
    return _Contig(size, codes[:-1])


def _join(contigs: Iterable[_Contig], codes: memoryview) -> None:
    start = 0
    for contig in contigs:
        append_packed(memoryview(contig.codes), codes, start)
        start += contig.size
