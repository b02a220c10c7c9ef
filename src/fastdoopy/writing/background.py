"""Lets a caller push texts to a function that pulls them."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from fastdoopy.storage import Bytes


class Background:
    def __init__(self, consume: Callable[[Iterator[Bytes]], None]) -> None:
        self._texts: queue.Queue[Bytes | None] = queue.Queue(4)
        self._error: BaseException | None = None
        self._is_abandoned = False
        self._thread = threading.Thread(target=self._run, args=[consume], daemon=True)
        self._thread.start()

    def put(self, text: Bytes | None) -> None:
        while self._thread.is_alive():
            with suppress(queue.Full):
                return self._texts.put(text, timeout=0.1)
        if self._error:
            raise self._error
        return None

    def finish(self) -> None:
        self.put(None)
        self._thread.join()
        if self._error:
            raise self._error

    def abandon(self) -> None:
        self._is_abandoned = True
        with suppress(BaseException):
            self.finish()

    def _run(self, consume: Callable[[Iterator[Bytes]], None]) -> None:
        try:
            consume(self._pull())
        except BaseException as error:
            self._error = error

    def _pull(self) -> Iterator[Bytes]:
        while (text := self._texts.get()) is not None and not self._is_abandoned:
            yield text
        if self._is_abandoned:  # so that standard output does not end as if it were complete
            raise InterruptedError
