"""Keeps each user within a quota, and the disk from filling up."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import transaction
from django.db.models import Sum

from fastdoopy.config.units import format_size
from fastdoopy.web import deployment
from fastdoopy.web.models import DataSet, Policy, Run, User
from fastdoopy.web.refusals import RefusedError

SPARE_SIZE, SPARE_SHARE = 1 << 30, 0.05  # the lesser stays free, so that the database can work
ADVICE = "Delete data sets or runs, or ask the administrator for more."
DISK_IS_FULL = (
    "The server's disk is full. Delete what you no longer need, or tell the administrator."
)


class Usage(NamedTuple):
    """Usage counts data sets, results, and the whole size of every upload that has begun."""

    used: int
    quota: int

    @property
    def left(self) -> int:
        """These bytes may still be used."""
        return max(0, self.quota - self.used)


def usage(user: User) -> Usage:
    """Add up what a user stores."""
    sums = (model.objects.filter(owner=user).aggregate(all=Sum("size")) for model in (DataSet, Run))
    return Usage(sum(each["all"] or 0 for each in sums), Policy.get().quota_of(user))


@contextmanager
def locked(user: User) -> Iterator[None]:
    """Begin a transaction during which no other request of this user can begin one."""
    with transaction.atomic():
        User.objects.select_for_update().get(pk=user.pk)
        yield


def check_room(user: User, size: int) -> None:
    """Raise RefusedError unless the user's quota and the disk have room for `size` more bytes."""
    found = usage(user)
    if not found.left:
        raise RefusedError(f"Your quota of {format_size(found.quota)} is used up. {ADVICE}")
    if size > found.left:
        raise RefusedError(
            f"That takes {format_size(size)}, and only {format_size(found.left)} of your quota "
            f"is left. {ADVICE}"
        )
    check_disk(size)


def check_disk(size: int = 0) -> None:
    """Raise RefusedError unless the disk has room for `size` more bytes."""
    disk = shutil.disk_usage(deployment.current().data)
    if disk.free - size < min(SPARE_SIZE, SPARE_SHARE * disk.total):
        raise RefusedError(DISK_IS_FULL)
