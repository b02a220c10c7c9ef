"""Counts profiling signals by what their thread was doing. The suite `serial` compiles it.

Python's own handlers run later, on the main thread and with the GIL, so they could not tell.
"""

import signal

import cython
from cython.cimports.libc.signal import signal as set_handler

_counts = cython.declare(cython.long[16])  # for each role, without the GIL and with it


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _note(_: cython.int) -> cython.void:
    add_one(_counts + 2 * thread_role + PyGILState_Check())  # noqa: F821


def assume(role: cython.int) -> int:
    """Give this thread a role from 0 to 7, and return the one that it had, which is 0 at first."""
    global thread_role
    before, thread_role = thread_role, role
    return before


def start() -> None:
    """Take a sample as often as the kernel's clock allows, while any thread uses a core."""
    set_handler(signal.SIGPROF, _note)
    signal.setitimer(signal.ITIMER_PROF, 1e-4, 1e-4)


def stop() -> list[tuple[int, int]]:
    """Return the samples of each role so far: those without the GIL, and those with it."""
    signal.setitimer(signal.ITIMER_PROF, 0)
    return [(_counts[2 * role], _counts[2 * role + 1]) for role in range(8)]
