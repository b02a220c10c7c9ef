"""Finds the records that have some IDs."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any

from fastdoopy.errors import NotFoundError
from fastdoopy.kernels.mates import without_numbers
from fastdoopy.kernels.selection import IdTable
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.selection.scanning import NAMES, Preview, scan
from fastdoopy.records.batch import Batches, Column
from fastdoopy.records.pieces import whole_records

MOST_SHOWN = 10


class IdSet:
    """An ID set numbers some IDs in their order, leaving out repeats. It pickles.

    A pair has the ID of each of its members, and the one that they share without their numbers.
    With `drops_mate_number`, so has a read such as `r7/1` that comes without its mate.
    """

    def __init__(self, ids: Iterable[bytes], drops_mate_number: bool = False) -> None:
        self.ids = Column.of(list(dict.fromkeys(ids)))
        self._drops_mate_number = drops_mate_number
        self._table = IdTable(self.ids.offsets, self.ids.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return IdSet, (self.ids, self._drops_mate_number)

    def matches(self, batches: Batches) -> list[tuple[int, int]]:
        """Return each row that has one of the IDs, with the number of that ID, in order."""
        columns = [(names.offsets, names.data) for names in (b.column("names") for b in batches)]
        if len(columns) > 1:
            columns.append(without_numbers(*columns[0], *columns[1]))
        found = (self._table.matches(*column, self._drops_mate_number) for column in columns)
        return sorted(set().union(*found))


def find_record(reads: ReadSet, id: bytes, threads: int) -> Batches:
    """Return the first record or pair with an ID, as batches of a row, or raise NotFoundError."""
    wanted = IdSet([id])

    def first_match(preview: Preview) -> Batches | None:
        for row, _ in wanted.matches(preview.batches):
            return tuple(batch.slice(row, row + 1) for batch in preview.complete())
        return None

    with closing(scan(reads, NAMES, first_match, threads)) as results:
        matches = filter(None, results)
        for batches in matches:
            if not batches[0].is_cut:
                return batches
            return (next(whole_records(batches, (later[0] for later in matches))),)
    raise NotFoundError(f"{reads.name} has no record called {shown(id)}")


def encoded(text: str) -> bytes:
    """Return the bytes that a name has in a file."""
    return text.encode(errors="surrogateescape")


def shown(name: bytes) -> str:
    """Quote a name for a message."""
    return repr(name[:200].decode(errors="replace"))


def shown_few(names: Sequence[bytes]) -> str:
    """Quote the first of some names for a message, and say how many more there are."""
    rest = f" and {len(names) - MOST_SHOWN:,} more" if len(names) > MOST_SHOWN else ""
    return ", ".join(map(shown, names[:MOST_SHOWN])) + rest
