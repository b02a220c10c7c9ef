"""Paces the attempts at a request to a remote store, and tells the user of a long wait."""

import logging
import time

from fastdoopy.runtime.parallel import abandonment_check
from fastdoopy.storage.remote import cause_of

SHORT_WAIT, SILENT_WAIT = 20, 3  # seconds
_LONGEST_PAUSE = 2

log = logging.getLogger(__name__)


class Retries:
    """Retries pace the attempts at one thing, from its first failure on."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._starts: dict[float, float] = {}  # by limit, as each kind of failure has its own
        self._pause = 0.01
        self._has_warned = False

    def wait(self, error: Exception, limit: float) -> None:
        """Pause before the next attempt, or raise `error` if they have taken `limit` seconds."""
        now = time.monotonic()
        waited = now - self._starts.setdefault(limit, now)
        if waited >= limit or abandonment_check()():
            raise error
        if waited > SILENT_WAIT and limit > SHORT_WAIT and not self._has_warned:
            self._has_warned = True
            cause = cause_of(error)
            log.warning("%s: %s; trying again for %d minutes", self._subject, cause, limit // 60)
        time.sleep(self._pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
