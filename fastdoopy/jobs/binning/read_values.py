"""Gives tasks a value for each read, of which each task fetches only those of its own reads."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy import storage
from fastdoopy.engines import Engine, LocalEngine


class StoredValues(NamedTuple):
    """These values are in a file that the tasks can see."""

    path: str
    type: np.dtype[Any]

    def between(self, first: int, stop: int) -> NDArray[Any]:
        """Return the values of the reads from `first` up to `stop`."""
        width = self.type.itemsize
        with closing(storage.open_file(self.path)) as file:
            return np.frombuffer(file.read(width * first, width * (stop - first)), self.type)


ReadValues = NDArray[Any] | StoredValues


def values_of(values: ReadValues, numbers: NDArray[np.int64]) -> NDArray[Any]:
    """Return the values of some consecutive reads."""
    first, stop = (int(numbers[0]), int(numbers[-1]) + 1) if len(numbers) else (0, 0)
    return values.between(first, stop) if isinstance(values, StoredValues) else values[first:stop]


@contextmanager
def shared(values: NDArray[Any], engine: Engine, near: str) -> Iterator[ReadValues]:
    """Put some values where an engine's tasks can get them, which may be in the folder `near`."""
    if isinstance(engine, LocalEngine):
        yield values
        return
    with engine.shared_folder(near) as folder:
        with storage.create(f"{folder}/values", force=False) as sink:
            sink.write(values.data.cast("B"))
        yield StoredValues(f"{folder}/values", values.dtype)
