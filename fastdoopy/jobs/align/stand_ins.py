"""Takes unusual reads through any mapper, by giving it plain ones and mending its SAM afterwards.

What a mapper would lose or stumble over waits in a file: the ID, the SAM tags of the header, and
the length, which may be 0. A stand-in's ID is the offset of these, so the SAM may be in any order.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

from fastdoopy.jobs.align.cleaning import UnfitRecordError, read_id
from fastdoopy.kernels.mates import LONGEST_ID, STAND_IN, unusual_rows
from fastdoopy.records.batch import Batch, Column

_NO_BASES = {"bases": b"N" * 10, "qualities": b"#" * 10}  # bwa aln would map a single N
_SECOND_MATE = 0x80
_MODIFICATIONS = (b"MM", b"ML", b"MN", b"Mm", b"Ml")  # their positions are in the whole read

_NAME = rb"[A-Za-z][A-Za-z0-9]"
_REAL = rb"[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?"
_VALUES = (
    rb"A:[!-~]",
    rb"i:[-+]?[0-9]+",
    rb"f:%s" % _REAL,
    rb"Z:(?:[^\t ]++| (?!%s:[AifZHB]:))*+" % _NAME,  # up to a tab, or to a blank and another tag
    rb"H:(?:[0-9A-F]{2})*",
    rb"B:[cCsSiIf](?:,[-+.,0-9eE]*)?",
)
_TAG = re.compile(rb"(?<=[\t ])%s:(?:%s)(?![^\t ])" % (_NAME, b"|".join(_VALUES)))


class StandIns:
    """This keeps the stand-ins of one run of a mapper.

    `originals` is an empty file to write and read.
    """

    def __init__(self, originals: BinaryIO) -> None:
        self._originals = originals
        self._size = 0
        self.read_groups: set[bytes] = set()
        """These are the IDs in the RG tags that `restore` has put back."""

    def __bool__(self) -> bool:
        return self._size > 0

    def substitute(self, members: Sequence[Batch]) -> Sequence[Batch]:
        """Replace the unusual reads of a batch, or of two whose mates have the same IDs.

        Raises UnfitRecordError for an ID that BAM cannot hold.
        """
        rows = sorted({row for batch in members for row in _unusual_rows(batch)})
        if not rows:
            return members
        names = [list(batch.column("names")) for batch in members]
        offsets = [batch.column("bases").offsets for batch in members]
        for row in rows:
            id = _checked_id(members[0], row, names[0][row])
            stand_in = b"%s%d" % (STAND_IN, self._size)
            for own_names, own_offsets in zip(names, offsets, strict=True):
                length = own_offsets[row + 1] - own_offsets[row]
                tags = _TAG.findall(own_names[row])
                self._size += self._originals.write(b"\t".join([id, b"%d" % length, *tags]) + b"\n")
                own_names[row] = stand_in
        return [
            _without_empty_reads(replace(batch, names=Column.of(own_names)))
            for batch, own_names in zip(members, names, strict=True)
        ]

    def restore(self, sam: Iterable[bytes]) -> Iterator[bytes]:
        """Yield lines of SAM as they would be for the original reads."""
        for line in sam:
            yield self._restored(line) if line.startswith(STAND_IN) else line

    def _restored(self, line: bytes) -> bytes:
        fields = line.rstrip(b"\n").split(b"\t")
        self._originals.seek(int(fields[0][1:].partition(b"/")[0]))
        if int(fields[1]) & _SECOND_MATE:
            self._originals.readline()
        fields[0], length, *tags = self._originals.readline()[:-1].split(b"\t")
        is_whole = fields[9] != b"*" and len(fields[9]) == int(length)
        if length == b"0":
            fields[9:11] = b"*", b"*"
        taken = {field[:2] for field in fields[11:]}  # the mapper's own tags are the newer
        for tag in tags:
            name = tag[:2]
            if name not in taken and (is_whole or name not in _MODIFICATIONS):
                taken.add(name)
                fields.append(tag)
                if name == b"RG":
                    self.read_groups.add(tag[5:])
        return b"\t".join(fields) + b"\n"


def _unusual_rows(batch: Batch) -> list[int]:
    names = batch.column("names")
    return unusual_rows(names.offsets, names.data, batch.column("bases").offsets)


def _checked_id(batch: Batch, row: int, name: bytes) -> bytes:
    id = read_id(name)
    if len(id) > LONGEST_ID:
        cause = f"its name has {len(id):,} characters, and SAM and BAM allow {LONGEST_ID}"
        raise UnfitRecordError(batch, row, cause)
    if id.startswith(b"@"):
        raise UnfitRecordError(batch, row, "its name starts with @, which SAM does not allow")
    return id or b"*"


def _without_empty_reads(batch: Batch) -> Batch:
    def filled(name: str) -> Column:
        column = batch.column(name)
        return column if name == "names" else Column.of([row or _NO_BASES[name] for row in column])

    return batch if all(batch.column("bases")) else batch.with_columns(filled, batch.rows)
