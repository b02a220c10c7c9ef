"""Reads regions as samtools does: `name`, `name:from`, `name:from-to` and `{name}:from-to`."""

import re
import sys
from collections.abc import Container
from typing import NamedTuple

from fastdoopy.errors import NotFoundError, UsageError
from fastdoopy.reading.selection.names import encoded, shown

OPEN_END = sys.maxsize

_NUMBER = rb" *\+?,*(\d[\d,]{0,30})(?:\.(\d{0,30}))?(?:[eE]\+?(\d\d?)|([kKmMgG]))?"
_RANGE = rb"(?:%b)?(?:(-)(?:%b)?)?" % (_NUMBER, _NUMBER)
_EXPONENTS = {b"k": 3, b"m": 6, b"g": 9}


class Interval(NamedTuple):
    """An interval is the bases of a record from `start` up to `stop`, counting from 0."""

    id: bytes
    start: int = 0
    stop: int = OPEN_END


class Region(NamedTuple):
    """A region is what a user asks for. As IDs may have colons, it can have two readings."""

    label: bytes
    """Its record in the output has this name."""
    readings: tuple[Interval, ...]
    fault: str = ""
    """This is why what follows its last colon is no range."""

    @classmethod
    def parse(cls, text: str) -> "Region":
        """Read a region as it was typed. Raises UsageError if no record's ID could make it one."""
        label = encoded(text.strip())
        if label.startswith(b"{"):
            if not (braced := re.fullmatch(rb"\{(.*?)\}(?::([^{}]*))?", label)):
                raise UsageError(f"{text!r} is not a region; write it like {{name}}:100-200")
            try:
                return cls(label, (Interval(braced[1], *_bounds(braced[2] or b"")),))
            except ValueError as error:
                raise UsageError(f"{text!r} is not a region: {error}") from None
        id, colon, positions = label.rpartition(b":")
        if not colon:
            return cls(label, (Interval(label),))
        try:
            return cls(label, (Interval(label), Interval(id, *_bounds(positions))))
        except ValueError as error:
            return cls(label, (Interval(label),), str(error))

    @classmethod
    def of(cls, interval: Interval) -> "Region":
        """Make the region of an interval, and label it as samtools would be asked for it."""
        id, start, stop = interval
        if not 0 <= start <= stop:
            raise UsageError(f"a region cannot run from {start:,} to {stop:,}")
        last = b"" if stop == OPEN_END else b"%d" % stop
        return cls(b"%b:%d-%b" % (id, start + 1, last), (interval,))

    def resolve(self, present: Container[bytes], source: str) -> Interval:
        """Return the reading whose record is among those `present` in the input called `source`.

        Raises NotFoundError if there is none, and UsageError if there are two.
        """
        possible = [reading for reading in self.readings if reading.id in present]
        if len(possible) == 1:
            return possible[0]
        if possible:
            id, _, positions = self.label.decode(errors="replace").rpartition(":")
            raise UsageError(
                f"{source}: the region {shown(self.label)} is ambiguous; "
                f"write {{{id}:{positions}}} or {{{id}}}:{positions}"
            )
        message = f"{source} has no record called {shown(self.readings[-1].id)}"
        if self.fault:
            message += f", and that is not a region: {self.fault}"
        raise NotFoundError(message)


def _bounds(positions: bytes) -> tuple[int, int]:
    """Turn `from-to`, which counts from 1 and includes both, into a start and a stop."""
    if not (match := re.fullmatch(_RANGE, positions)):
        raise ValueError("write it like chr1:100-200")
    groups = match.groups()
    first, has_hyphen, last = _number(*groups[:4]), groups[4], _number(*groups[5:])
    if first == 0 and has_hyphen:
        raise ValueError("positions count from 1")
    start, stop = (first or 1) - 1, last or OPEN_END
    if stop <= start:
        raise ValueError("it ends before it starts")
    return start, stop


def _number(
    digits: bytes | None, fraction: bytes | None, exponent: bytes | None, unit: bytes | None
) -> int | None:
    """Return a position such as 1,500,000, 1.5M or 1.5e6, without any fraction that remains."""
    if digits is None:
        return None
    places = _EXPONENTS[unit.lower()] if unit else int(exponent or 0)
    return int(digits.replace(b",", b"") + (fraction or b"").ljust(places, b"0")[:places])
