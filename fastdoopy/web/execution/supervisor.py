"""Watches the worker of one activity, holds it to the limits, and records what becomes of it."""

import errno
import logging
import os
import subprocess
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from django.db import DatabaseError, close_old_connections
from django.utils import timezone

from fastdoopy.config.units import format_count, format_size
from fastdoopy.errors import StorageError, describe
from fastdoopy.web import data_folder, deployment, quotas
from fastdoopy.web.execution import processes
from fastdoopy.web.execution.procedures import procedure_of
from fastdoopy.web.execution.worker import Advance, Note, Result
from fastdoopy.web.models import WITH_A_WORKER, Activity, State, User
from fastdoopy.web.refusals import RefusedError, for_user

log = logging.getLogger(__name__)

WATCH_INTERVAL = 0.5  # seconds
RETRY_INTERVAL = 5
MOST_NOTES = 50
OUR_FAULT = "Something went wrong in fastdoopy itself. The server's log has the details."


class _StoppedError(Exception):
    """The user has cancelled the activity, or the server is stopping."""


class Supervisor:
    """A supervisor takes one activity from the queue to its end."""

    def __init__(self, activity: Activity, server_is_stopping: threading.Event) -> None:
        self._activity, self._procedure = activity, procedure_of(activity)
        self._server_is_stopping = server_is_stopping
        self._notes: list[Note] = []
        self._advance = Advance("Starting", None)
        self._deadline = time.monotonic() + 3600 * deployment.current().limits.hours

    def run(self) -> None:
        """Carry the activity out, unless it was cancelled while it waited."""
        activity = self._activity
        start = {"state": State.RUNNING, "started": timezone.now(), **self._advance._asdict()}
        if not self._insist(lambda: activity.change(State.WAITING, **start)):
            return
        try:
            fields = self._work()
        except _StoppedError:
            self._give_up(State.CANCELLED, "")
        except RefusedError as error:
            self._give_up(State.FAILED, str(error))
        except (OSError, StorageError, DatabaseError) as error:
            self._give_up(State.FAILED, describe(error))
        except Exception:
            log.exception("%s failed", activity.folder)
            self._give_up(State.FAILED, OUR_FAULT)
        else:
            if self._record(State.DONE, **fields):
                self._procedure.tidy()
                activity.change(State.DONE, size=self._procedure.measure())

    def _work(self) -> dict[str, Any]:
        """Run the worker, and return the fields that hold its result."""
        activity = self._activity
        quotas.check_disk()
        order = self._procedure.prepare()
        activity.scratch.mkdir()
        try:
            with processes.started(order, activity.scratch) as (process, connection):
                while (result := self._listen(connection, process)) is None:
                    self._check(process)
        finally:
            data_folder.remove(activity.scratch)
        if result.error is not None:
            quotas.check_disk()  # which explains many errors better than they do
            has_filled_disk = os.strerror(errno.ENOSPC) in result.error  # and has freed it again
            raise RefusedError(quotas.DISK_IS_FULL if has_filled_disk else result.error)
        for name, value in result.fields.items():
            setattr(activity, name, value)
        self._check_quota()
        return result.fields

    def _listen(self, connection: Connection, process: subprocess.Popen[bytes]) -> Result | None:
        """Take the worker's messages for a while, and return its result if that has come."""
        due = time.monotonic() + WATCH_INTERVAL
        while (left := due - time.monotonic()) > 0 and connection.poll(left):
            try:
                message = connection.recv()
            except (EOFError, ConnectionError):
                return Result({}, _cause_of_death(process.wait()))
            if isinstance(message, Result):
                return message
            if isinstance(message, Advance):
                self._advance = message
            elif len(self._notes) < MOST_NOTES:
                self._notes.append(message._replace(text=for_user(message.text)))
        return None

    def _check(self, process: subprocess.Popen[bytes]) -> None:
        """Record the progress, and raise an error if the worker must stop."""
        is_wanted = self._activity.change(State.RUNNING, **self._advance._asdict())
        if not is_wanted or self._server_is_stopping.is_set():
            raise _StoppedError
        limits = deployment.current().limits
        if time.monotonic() > self._deadline:
            hours = format_count(limits.hours, "hour")
            raise RefusedError(f"It was stopped after {hours}, the limit on this server.")
        if processes.memory_of(process) > limits.memory:
            raise RefusedError(
                f"It was stopped because it needs more than {format_size(limits.memory)} of "
                "memory, the limit on this server."
            )
        quotas.check_disk()
        self._check_quota()

    def _check_quota(self) -> None:
        """Refuse growth past the quota, but not work within the room that was set aside for it."""
        if (size := self._procedure.measure()) != self._activity.size:
            self._activity.change(WITH_A_WORKER, size=size)
        used, quota = quotas.usage(User.objects.get(pk=self._activity.owner_id))
        if used > quota and not self._procedure.is_within_reservation:
            raise RefusedError(
                f"It was stopped because it does not fit in your quota of {format_size(quota)}. "
                + quotas.ADVICE
            )

    def _give_up(self, state: State, error: str) -> None:
        if self._server_is_stopping.is_set():
            return  # the next start finds it unfinished, and runs it again
        if error and error != for_user(error):
            log.warning("%s: %s", self._activity.folder, error)
        discard(self._activity)
        self._record(state, error=for_user(error), size=self._procedure.measure())

    def _record(self, state: State, **fields: Any) -> bool:
        fields |= {"state": state, "finished": timezone.now(), "notes": self._notes}
        return self._insist(lambda: self._activity.change(WITH_A_WORKER, **fields))

    def _insist(self, write: Callable[[], object]) -> bool:
        """Try until the database takes a change, as it does once a full disk has room again."""
        while True:
            try:
                return bool(write())
            except DatabaseError as error:
                log.error("the database cannot be written: %s", error)
                close_old_connections()
            if self._server_is_stopping.wait(RETRY_INTERVAL):
                return False


def discard(activity: Activity) -> None:
    """Remove what an unsuccessful worker left, as far as its storage can be reached."""
    try:
        procedure_of(activity).discard()
    except (OSError, StorageError, DatabaseError) as error:
        log.warning("%s: %s", activity.folder, describe(error))


def _cause_of_death(status: int) -> str:
    if status == 1:  # Python has printed a traceback
        return OUR_FAULT
    return "Its process was killed. The server may have run out of memory."
