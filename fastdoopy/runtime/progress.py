"""How long operations say how far they have got."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

Progress = Callable[[int, int | None], object]
"""Called now and then with the bytes of input done, and their total if that is known."""

Item = TypeVar("Item")


class Advancing(Protocol):
    position: int

    @property
    def size(self) -> int | None: ...


def reporting(
    items: Iterable[Item], source: Advancing, progress: Progress | None
) -> Iterator[Item]:
    for item in items:
        if progress:
            progress(source.position, source.size)
        yield item
        del item  # so that its buffers can serve the next one
