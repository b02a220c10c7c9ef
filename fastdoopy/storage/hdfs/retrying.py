"""Decides which of a cluster's failures will pass, and waits for them to."""

import re
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from fastdoopy.errors import StorageError
from fastdoopy.storage.remote import cause_of
from fastdoopy.storage.retries import SILENT_WAIT, Retries

T = TypeVar("T")

# Seconds. It outlasts the 10.5 minutes for which a NameNode offers a dead DataNode.
LONG_WAIT = 12 * 60

_NOT_SERVING_YET = re.compile(
    r"StandbyException|RetriableException|ObserverRetry|SafeModeException|NotReplicatedYet"
    r"|RecoveryInProgress|waiting to be minimally replicated"
)
_NEEDS_ADMINISTRATOR = re.compile(r"turned on manually|Resources are low")
_JAVA_NETWORK_ERROR = re.compile(
    r"java\.net\.(?!UnknownHost)|EOFException|Connection reset|Interrupt(ed(IO)?)?Exception"
)
_PATH_ERRORS = FileNotFoundError, FileExistsError, IsADirectoryError


def is_not_serving_yet(error: Exception) -> bool:
    """Tell whether a NameNode has answered that it is starting, or is not the active one."""
    message = str(error)
    return bool(_NOT_SERVING_YET.search(message)) and not _NEEDS_ADMINISTRATOR.search(message)


def is_outage(error: Exception) -> bool:
    """Tell whether a daemon is away or is not serving yet, as during a restart or a failover."""
    is_unreachable = isinstance(error, OSError) and not isinstance(error, _PATH_ERRORS)
    first_line = cause_of(error, with_class=True)
    return (
        is_unreachable or is_not_serving_yet(error) or bool(_JAVA_NETWORK_ERROR.search(first_line))
    )


def is_clearing_up() -> bool:
    """Tell whether a signal or a failure of storage is being handled, so no wait may be long."""
    return isinstance(sys.exception(), KeyboardInterrupt | SystemExit | StorageError)


def through_outages(subject: str, call: Callable[[], T]) -> T:
    """Return what `call` returns, once the cluster is there to answer it."""
    limit, retries = SILENT_WAIT if is_clearing_up() else LONG_WAIT, Retries(subject)
    while True:
        try:
            return call()
        except (OSError, RuntimeError) as error:
            retries.wait(error, limit if is_outage(error) else 0)


def within(seconds: float, call: Callable[[], T]) -> T:
    """Make a call on another thread, since neither time nor Ctrl-C ends one of hdfs-native's.

    Raises TimeoutError if it takes too long. The call may then still take effect.
    """
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(call())
        except Exception as error:
            errors.append(error)
        except BaseException as panic:  # in Rust
            errors.append(RuntimeError(f"hdfs-native failed: {panic}"))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if results:
        return results[0]
    raise errors.pop() if errors else TimeoutError(f"no answer in {seconds:.0f} s")
