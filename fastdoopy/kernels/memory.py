"""Provides uninitialised buffers that are recycled when their last view goes.

A fresh mapping costs more in page faults than most kernels spend on filling it. Each thread gets
back its own buffers, because writing to memory that another core has cached is slow too.
"""

import mmap
from collections.abc import Sequence
from threading import get_ident
from time import monotonic

import cython
from cython.cimports.fastdoopy.kernels.native import (
    PyBuffer_FillInfo,
    address,
    as_u8,
    free,
    i64,
    malloc,
    memcpy,
    memset,
    p_u8,
)

SMALLEST_RECYCLED = 64 << 10
HUGE_PAGE = 2 << 20
STALE_SECONDS = 0.05

# These are variables of C, since a buffer may be given back after Python has emptied the module.
IDLE_ALLOWANCE = cython.declare(cython.const[i64], 0x8000000)  # 128 MiB
_now = cython.declare(object, monotonic)
# For each thread that has any, its idle mappings and their times, oldest first. With one list for
# all, a search would take longer the more threads there are.
_idle = cython.declare(dict, {})
_idle_bytes = cython.declare(i64, 0)
_lent_bytes = cython.declare(i64, 0)


@cython.final
@cython.no_gc
@cython.cclass
class Lease:
    """A lease owns the memory behind the views of one buffer."""

    start: cython.p_void
    size: i64
    mapping: memoryview | None
    thread: int

    def __getbuffer__(self, view: cython.pointer[cython.Py_buffer], flags: cython.int) -> None:
        PyBuffer_FillInfo(view, self, self.start, self.size, False, flags)

    def __dealloc__(self) -> None:
        if self.mapping is None:
            free(self.start)
        else:
            _give_back(self.thread, self.mapping)


def allocate(size: i64) -> memoryview:
    """Return a writable buffer of `size` bytes, with arbitrary content."""
    if size < 0:
        raise ValueError("a size is negative")
    lease: Lease = Lease.__new__(Lease)
    lease.size = size
    if size < SMALLEST_RECYCLED:
        lease.start = malloc(size or 1)
        if not lease.start:
            raise MemoryError
    else:
        lease.thread = get_ident()
        lease.mapping = _borrow(lease.thread, size)
        lease.start = address(lease.mapping)
    return memoryview(lease)  # type: ignore[arg-type]


def allocate_zeroed(size: i64) -> memoryview:
    """Return a writable buffer of `size` zero bytes."""
    buffer = allocate(size)
    start: cython.p_void = address(buffer)
    with cython.nogil:
        memset(start, 0, size)
    return buffer


def concatenate(parts: Sequence[bytes | memoryview]) -> memoryview:
    """Join raw buffers. `bytes.join` would hold the GIL, and its result is not recycled."""
    views = [memoryview(part) for part in parts]
    joined = allocate(sum([len(part) for part in views]))
    out: p_u8 = as_u8(joined)
    for part in views:
        source: p_u8 = as_u8(part)
        size: i64 = len(part)
        if size < SMALLEST_RECYCLED:  # too soon copied to be worth letting another thread in
            memcpy(out, source, size)
        else:
            with cython.nogil:
                memcpy(out, source, size)
        out += size
    return joined


@cython.cfunc
def _borrow(thread: int, size: i64) -> memoryview:
    """Take one of this thread's idle mappings that suits `size`, or else make one."""
    global _lent_bytes
    own: list[tuple[float, memoryview]] = _idle.get(thread) or []
    mapping: memoryview
    place: i64
    for place in range(len(own) - 1, -1, -1):  # the newest is the likeliest to be in cache
        if size <= cython.cast(i64, len(own[place][1])) <= _rounded(size + size // 2):
            mapping = _take(thread, place)
            break
    else:
        # The work has moved on to other sizes, or is so large that memory matters more than faults.
        is_huge = size > IDLE_ALLOWANCE // 2
        while _idle and (is_huge or _idle[_longest_idle()][0][0] < _now() - STALE_SECONDS):
            _take(_longest_idle(), 0)
        mapping = _map(_rounded(size + size // 16))  # the next block's may be a little larger
    _lent_bytes += len(mapping)
    return mapping


@cython.cfunc
def _rounded(size: i64) -> i64:
    """Round a large size up to whole huge pages."""
    return size if size < HUGE_PAGE // 2 else (size + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE


@cython.cfunc
def _map(size: i64) -> memoryview:
    """Map new memory, on huge pages where the system has them."""
    try:
        mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError from error
    if size >= HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
        try:  # noqa: SIM105
            mapping.madvise(mmap.MADV_HUGEPAGE)
        except OSError:
            pass  # the system has no huge pages
    return memoryview(mapping)


@cython.cfunc
def _give_back(thread: int, mapping: memoryview) -> None:
    """Keep a mapping for its thread, and unmap the oldest if too many are idle."""
    global _idle_bytes, _lent_bytes
    entry = _now(), mapping  # made first, as that may collect garbage and so come here again
    _idle.setdefault(thread, []).append(entry)
    _idle_bytes += len(mapping)
    _lent_bytes -= len(mapping)
    while _idle and _idle_bytes > IDLE_ALLOWANCE + _lent_bytes:
        _take(_longest_idle(), 0)


@cython.cfunc
def _longest_idle() -> int:
    """Return the thread that has the oldest idle mapping."""
    oldest: cython.double = 0
    found = 0
    for thread, own in _idle.items():
        if not found or own[0][0] < oldest:
            found, oldest = thread, own[0][0]
    return found


@cython.cfunc
def _take(thread: int, place: i64) -> memoryview:
    """Remove a mapping from the idle ones. It is unmapped unless the caller keeps it."""
    global _idle_bytes
    own: list[tuple[float, memoryview]] = _idle[thread]
    mapping: memoryview = own.pop(place)[1]
    if not own:
        del _idle[thread]
    _idle_bytes -= len(mapping)
    return mapping
