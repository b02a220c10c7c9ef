"""Defines what the database holds. After a change here, add a migration."""

import time
import uuid
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.urls import reverse
from django.utils import timezone

from fastdoopy.config.units import format_count
from fastdoopy.web import catalogue, data_folder, deployment

DEFAULT_QUOTA = 100 << 30
STALLED_AFTER = 120  # seconds


class User(AbstractUser):
    """A user sees only what they own. A superuser is an administrator, and sees no more data."""

    quota = models.BigIntegerField(null=True, blank=True)
    """The user may store this many bytes or, without it, as many as the policy says."""
    awaits_approval = models.BooleanField(default=False)


class Policy(models.Model):
    """The policy is the one row of what administrators choose on the site."""

    class Registration(models.TextChoices):
        CLOSED = "closed", "Only administrators make accounts"
        APPROVED = "approved", "Anyone may ask for an account, and an administrator approves it"
        OPEN = "open", "Anyone who can reach this site may make an account"

    registration = models.CharField(
        max_length=16, choices=Registration, default=Registration.CLOSED
    )
    quota = models.BigIntegerField(default=DEFAULT_QUOTA)

    @classmethod
    def get(cls) -> "Policy":
        """Return the policy, which has its defaults until it is first saved."""
        return cls.objects.filter(pk=1).first() or cls(pk=1)

    def quota_of(self, user: User) -> int:
        """Return the bytes that a user may store."""
        return self.quota if user.quota is None else user.quota


class State(models.TextChoices):
    """An activity is in one of these states."""

    UPLOADING = "uploading"
    WAITING = "waiting"
    RUNNING = "running"
    STOPPING = "stopping"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    DELETING = "deleting"


BUSY = (State.WAITING, State.RUNNING, State.STOPPING)
WITH_A_WORKER = (State.RUNNING, State.STOPPING)
WITHOUT_A_WORKER = tuple(state for state in State if state not in WITH_A_WORKER)
UNSUCCESSFUL = (State.FAILED, State.CANCELLED, State.INTERRUPTED)


class Activity(models.Model):
    """An activity waits in the queue, is carried out by a worker, and leaves files in a folder."""

    FOLDER: ClassVar[str]

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    state = models.CharField(max_length=16, choices=State, db_index=True)
    created = models.DateTimeField(default=timezone.now)
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)
    step = models.CharField(max_length=80, default="")
    fraction = models.FloatField(null=True)
    """This much of the step is done, if that is known."""
    size = models.BigIntegerField(default=0)
    """These bytes count against the owner's quota."""
    error = models.TextField(default="")
    notes = models.JSONField(default=list)
    """Each is the level and the text of something that the worker logged."""
    interruptions = models.PositiveSmallIntegerField(default=0)
    """The server has stopped this often while it was running."""

    class Meta:
        abstract = True

    @classmethod
    def of(cls, owner: Any) -> "models.QuerySet[Any]":
        """Return all that a user may see, the newest first. Views find objects in no other way."""
        visible = cls._default_manager.filter(owner=owner).exclude(state=State.DELETING)
        return visible.order_by("-created")

    @property
    def folder(self) -> Path:
        """All its lasting files on this machine are here."""
        return deployment.current().data / self.FOLDER / str(self.id)

    @property
    def scratch(self) -> Path:
        """Its worker's temporary files are here."""
        return deployment.current().data / data_folder.SCRATCH / str(self.id)

    @property
    def is_busy(self) -> bool:
        """It is in the queue, or has a worker."""
        return self.state in BUSY

    @property
    def is_unsuccessful(self) -> bool:
        """It has ended without a result."""
        return self.state in UNSUCCESSFUL

    @property
    def was_restarted(self) -> bool:
        """The server stopped while it was running, and put it back in the queue."""
        return bool(self.interruptions) and self.state != State.INTERRUPTED

    @property
    def state_label(self) -> str:
        """Pages call the activity's state this."""
        return self.state.capitalize()

    @property
    def duration(self) -> timedelta | None:
        """Its worker has taken this long."""
        return (self.finished or timezone.now()) - self.started if self.started else None

    def change(self, expected: "State | tuple[State, ...]", **fields: Any) -> bool:
        """Set some fields if the row is still in an expected state, and say whether it was."""
        states = expected if isinstance(expected, tuple) else (expected,)
        if not type(self)._default_manager.filter(pk=self.pk, state__in=states).update(**fields):
            return False
        for name, value in fields.items():
            setattr(self, name, value)
        return True


AnyActivity = TypeVar("AnyActivity", bound=Activity)


class DataSet(Activity):
    """A data set is one sample or reference. Its activity is the import that makes its archive."""

    FOLDER = data_folder.DATA_SETS

    name = models.CharField(max_length=255)
    archive_name = models.CharField(max_length=255)
    archive_folder = models.TextField(default="")
    """This is a path or a URI, if the archive is not in the data set's own folder."""
    archive_size = models.BigIntegerField(default=0)
    format = models.CharField(max_length=8, default="")
    records = models.BigIntegerField(default=0)
    members = models.JSONField(default=list)
    """Each has the fields of a file's `MemberInfo` and `Stats`."""

    class Meta:
        indexes = (models.Index(fields=["owner", "-created"]),)

    def __str__(self) -> str:
        return f"the data set {self.name}"

    def get_absolute_url(self) -> str:
        return reverse("data-set", args=[self.id])

    @property
    def archive(self) -> str:
        """This is the path or URI of its archive."""
        return f"{self.archive_folder or self.folder}/{self.archive_name}"

    @property
    def originals(self) -> Path:
        """Uploaded files are here until their archive is known to be good."""
        return self.folder / "originals"

    @property
    def report(self) -> Path:
        """The quality report is in this folder."""
        return self.folder / "report"

    @property
    def indexes(self) -> Path:
        """Mappers' indexes of a reference are here."""
        return self.folder / "indexes"

    @property
    def is_reference(self) -> bool:
        """The data set can serve as a genome."""
        return self.format == "fasta" and len(self.members) == 1 and self.records > 0

    @property
    def contents(self) -> str:
        """This says what it holds, as in "1,000 pairs"."""
        noun = "pair" if len(self.members) > 1 else "sequence" if self.format == "fasta" else "read"
        return format_count(self.records, noun)

    @property
    def state_label(self) -> str:
        """An upload to which nothing has been added for a while is called incomplete."""
        if self.state == State.UPLOADING:
            with suppress(FileNotFoundError):
                latest = max((path.stat().st_mtime for path in self.originals.iterdir()), default=0)
                return "Uploading" if time.time() - latest < STALLED_AFTER else "Incomplete"
        return {"running": "Storing", "done": "Ready"}.get(self.state) or super().state_label

    @property
    def upload_fraction(self) -> float:
        """This much of its files has arrived."""
        sources = self.sources.all()
        return sum(each.received for each in sources) / (sum(each.size for each in sources) or 1)


class Source(models.Model):
    """A source is one of the files that a data set is made from."""

    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="sources")
    number = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=255)
    size = models.BigIntegerField()
    received = models.BigIntegerField(default=0)
    """This many bytes are safely on disk."""
    fingerprint = models.CharField(max_length=64, default="")
    """By this, the browser shows that it has the same file as before."""
    offered_path = models.BinaryField(null=True)
    """A file of an offered folder is read where it is."""

    class Meta:
        ordering = ("number",)

    @property
    def path(self) -> Path:
        """The file, or a link to an offered one, is here."""
        return self.data_set.originals / self.name


class Run(Activity):
    """A run is one job with its inputs and parameters."""

    FOLDER = data_folder.RUNS

    command = models.CharField(max_length=32)
    subject = models.CharField(max_length=255)
    """This names its inputs in a few words."""
    arguments = models.JSONField()
    """These are the keywords of the command's function, but for the data sets."""
    values = models.JSONField()
    """The form was filled in with these."""
    parameters = models.JSONField()
    """Each is a label and a value for a person to read, defaults among them."""
    command_line = models.TextField()
    files = models.JSONField(default=list)
    """Each has the fields of a `ResultFile`."""

    class Meta:
        indexes = (
            models.Index(fields=["owner", "-created"]),
            models.Index(fields=["owner", "state", "size"]),  # sums a quota without the rows
        )

    def __str__(self) -> str:
        return f"the run {self.command} on {self.subject}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.id])

    @property
    def job(self) -> catalogue.Job:
        """This describes its command."""
        return catalogue.JOBS[self.command]

    @property
    def lists(self) -> Path:
        """The patterns, names and other lists that came with its form are here."""
        return self.folder / "lists"

    @property
    def results(self) -> Path:
        """The job runs in this folder, and leaves its outputs there."""
        return self.folder / "results"

    @property
    def row_indexes(self) -> Path:
        """The index of each table is here, under the number of its file."""
        return self.folder / "row-indexes"


class RunInput(models.Model):
    """This is a data set that a run reads. Its name stays when the data set is deleted."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="inputs")
    data_set = models.ForeignKey(DataSet, models.SET_NULL, null=True, related_name="uses")
    parameter = models.CharField(max_length=32)
    name = models.CharField(max_length=255)
    file_name = models.CharField(max_length=255)
    """The command line and the results call its archive this."""

    class Meta:
        ordering = ("id",)
