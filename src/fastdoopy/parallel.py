"""Ordered work on a pool of threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from fastdoopy.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """`threads`, or by default the number of cores that this process may use."""
    if threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if threads < 1:
        raise UsageError(f"the number of threads must be at least 1, not {threads}")
    return threads


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    abandoned: threading.Event | None = None,
) -> Generator[Result, None, None]:
    """Like `map`, on `threads` threads, with a bounded number of items under way.

    `items` is drawn on the caller's thread, where Ctrl-C can interrupt a blocked read. Long
    calls can watch `abandoned`, which is set when their results are no longer wanted.
    """
    if threads == 1:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    under_way: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="fastdoopy")
    try:
        for item in items:
            under_way.append(pool.submit(function, item))
            del item  # its buffers can be recycled as soon as the worker is done with them
            while under_way and (len(under_way) > threads + threads // 2 or under_way[0].done()):
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    finally:
        if abandoned:
            abandoned.set()
        pool.shutdown(cancel_futures=True)
