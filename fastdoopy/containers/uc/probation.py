"""Holds blocks back until it is known whether their reference pays for its place in the archive.

This needs no size beforehand, so a pipe, a gzip file and the splits of a cluster all get the same
archive.
"""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from fastdoopy.runtime.parallel import ordered_map

if TYPE_CHECKING:
    from fastdoopy.containers.uc.writer import StoredBlock

HELD_IN_MEMORY = 256 << 20  # any more go to $TMPDIR
LEAST_SAVING = 1 / 8  # of the held blocks' size; with less, no more are held than memory takes


class Probation:
    """It passes blocks on in order: as they are once the reference has paid, or else without it.

    Args:
        cost: The reference would add this many bytes to the archive.
        without_reference: It encodes a block again.
        threads: This many do that.
    """

    def __init__(
        self, cost: int, without_reference: Callable[["StoredBlock"], "StoredBlock"], threads: int
    ) -> None:
        self._cost, self._without_reference, self._threads = cost, without_reference, threads
        self._held = tempfile.SpooledTemporaryFile(HELD_IN_MEMORY)  # noqa: SIM115
        self._held_count, self._is_hopeless = 0, False
        self.saving = 0
        """The reference has made the blocks this many bytes smaller, or would have."""

    def __del__(self) -> None:
        self._held.close()

    @property
    def has_paid(self) -> bool:
        """The blocks that are passed on may need the reference."""
        return self.saving > self._cost and not self._is_hopeless

    def admit(self, block: "StoredBlock") -> Iterator["StoredBlock"]:
        """Take the next block, and yield those that can now be written."""
        self.saving += block.gain.saving
        if self.has_paid or not (self._held_count or block.gain.placed_reads):
            yield from self._take_held()
            yield block
            return
        pickle.dump(block, self._held)
        self._held_count += 1
        held = self._held.tell()
        self._is_hopeless |= held > HELD_IN_MEMORY and self.saving < LEAST_SAVING * held
        if self._is_hopeless and self._held_count >= 2 * self._threads:
            yield from self.rest()

    def rest(self) -> Iterator["StoredBlock"]:
        """Yield the blocks that are still held, encoded without the reference."""
        return ordered_map(self._without_reference, self._take_held(), self._threads)

    def _take_held(self) -> Iterator["StoredBlock"]:
        count, self._held_count = self._held_count, 0
        if count:
            self._held.seek(0)
            for _ in range(count):
                yield pickle.load(self._held)
            self._held.seek(0)
            self._held.truncate()
