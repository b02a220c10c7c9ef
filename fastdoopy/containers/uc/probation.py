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


class Balance:
    """A balance weighs what a reference saves on each block against its `cost` in bytes."""

    def __init__(self, cost: int) -> None:
        self._cost = cost
        self._size_in_doubt = 0  # of the blocks from the first that has used the reference
        self.is_hopeless = False
        """It has saved so little for so long that it is given up."""
        self.saving = 0
        """The reference has made the blocks this many bytes smaller, or would have."""

    @property
    def is_in_doubt(self) -> bool:
        """Some block has used the reference, which has not paid."""
        has_paid = self.saving > self._cost and not self.is_hopeless
        return self._size_in_doubt > 0 and not has_paid

    def add(self, block: "StoredBlock") -> None:
        """Take account of the next block."""
        self.saving += block.gain.saving
        if self._size_in_doubt or block.gain.placed_reads:
            self._size_in_doubt += block.entry.stored_size
        if self.is_in_doubt and self._size_in_doubt > HELD_IN_MEMORY:
            self.is_hopeless |= self.saving < LEAST_SAVING * self._size_in_doubt


class Probation:
    """It passes blocks on in order: as they are once the reference has paid, or else without it.

    Args:
        balance: It is told of each block.
        without_reference: It encodes a block again.
        threads: This many do that.
    """

    def __init__(
        self,
        balance: Balance,
        without_reference: Callable[["StoredBlock"], "StoredBlock"],
        threads: int,
    ) -> None:
        self._balance, self._without_reference, self._threads = balance, without_reference, threads
        self._held = tempfile.SpooledTemporaryFile(HELD_IN_MEMORY)  # noqa: SIM115
        self._held_count = 0

    def __del__(self) -> None:
        self._held.close()

    def admit(self, block: "StoredBlock") -> Iterator["StoredBlock"]:
        """Take the next block, and yield those that can now be written."""
        self._balance.add(block)
        if not self._balance.is_in_doubt:
            yield from self._take_held()
            yield block
            return
        pickle.dump(block, self._held)
        self._held_count += 1
        if self._balance.is_hopeless and self._held_count >= 2 * self._threads:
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
