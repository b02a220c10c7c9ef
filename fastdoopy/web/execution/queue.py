"""Queues activities in Huey, and picks up after a server that stopped.

The queues are in memory, and are filled from the database at each start. So there is only one
record of what is waiting, and a crash cannot make two records disagree.
"""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone
from huey import MemoryHuey

from fastdoopy.errors import StorageError, describe
from fastdoopy.web import data_folder, deployment
from fastdoopy.web.execution import processes
from fastdoopy.web.execution.procedures import procedure_of
from fastdoopy.web.execution.supervisor import Supervisor, discard
from fastdoopy.web.models import BUSY, UNSUCCESSFUL, WITH_A_WORKER, Activity, DataSet, Run, State

log = logging.getLogger(__name__)

IMPORTS_AT_ONCE = 2
MOST_INTERRUPTIONS = 3  # after which it may be the cause of them
POLL_INTERVAL = 0.1  # seconds

stopping = threading.Event()
"""It is set when the server is to stop."""

# Imports have a queue of their own, so that a new file never waits behind hours of mapping.
_QUEUES: dict[type[Activity], MemoryHuey] = {
    model: MemoryHuey(model.__name__, results=False) for model in (DataSet, Run)
}


def _carry_out(model: type[Activity], id: UUID) -> None:
    try:
        if not stopping.is_set() and (activity := model._default_manager.filter(pk=id).first()):
            Supervisor(activity, stopping).run()
    finally:
        connection.close()


_TASKS = {model: huey.task()(_carry_out) for model, huey in _QUEUES.items()}


def add(activity: Activity) -> None:
    """Queue a waiting activity. Users take turns: everyone's first goes before anyone's second."""
    model = type(activity)
    busy = model.of(activity.owner_id).filter(state__in=BUSY, created__lt=activity.created).count()
    transaction.on_commit(lambda: _TASKS[model](model, activity.pk, priority=-busy))


def retry(activity: Activity) -> None:
    """Queue an unsuccessful activity again."""
    fresh = {"error": "", "started": None, "finished": None, "interruptions": 0}
    if activity.change(UNSUCCESSFUL, state=State.WAITING, notes=[], **fresh):
        add(activity)


def cancel(activity: Activity) -> None:
    """Take an activity out of the queue, or tell its supervisor to stop it."""
    if not activity.change(State.WAITING, state=State.CANCELLED, finished=timezone.now()):
        activity.change(State.RUNNING, state=State.STOPPING)


def purge(activity: Activity) -> None:
    """Remove the files of an activity that is marked as being deleted, and then its record.

    Files are removed in no other way, so the loss of the database loses no archive.
    """
    procedure_of(activity).purge()
    activity.delete()


@contextmanager
def running() -> Iterator[None]:
    """Pick up where the last server stopped, and work through the queues until the block ends."""
    _recover()
    slots = IMPORTS_AT_ONCE, deployment.current().limits.jobs
    consumers = [
        huey.create_consumer(workers=count, periodic=False, max_delay=POLL_INTERVAL)
        for huey, count in zip(_QUEUES.values(), slots, strict=True)
    ]
    for consumer in consumers:
        consumer.start()
    try:
        yield
    finally:
        stopping.set()
        for consumer in consumers:
            consumer.stop(graceful=True)


def _recover() -> None:
    scratch = deployment.current().data / data_folder.SCRATCH
    processes.end_leftovers(scratch)
    data_folder.remove(scratch)
    scratch.mkdir()
    for model in (DataSet, Run):
        for activity in model.objects.filter(state__in=WITH_A_WORKER):
            _note_interruption(activity)
        for activity in model.objects.filter(state=State.DELETING):
            try:
                purge(activity)
            except (OSError, StorageError) as error:
                log.warning("%s is not yet deleted: %s", activity.folder, describe(error))
        for activity in model.objects.filter(state=State.WAITING).order_by("created"):
            add(activity)
    for data_set in DataSet.objects.filter(state=State.DONE):
        if os.path.exists(data_set.originals):
            procedure = procedure_of(data_set)
            procedure.tidy()
            data_set.change(State.DONE, size=procedure.measure())


def _note_interruption(activity: Activity) -> None:
    discard(activity)
    size, count = procedure_of(activity).measure(), activity.interruptions + 1
    if activity.change(State.STOPPING, state=State.CANCELLED, size=size, finished=timezone.now()):
        return
    state = State.WAITING if count < MOST_INTERRUPTIONS else State.INTERRUPTED
    activity.change(State.RUNNING, state=state, size=size, interruptions=count, started=None)
    outcome = "starts again" if state == State.WAITING else f"is given up after {count} tries"
    log.warning("%s of %s was interrupted, and %s", activity, activity.owner, outcome)
