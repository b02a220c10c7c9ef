"""Brings the cause of a task's failure back to the user."""

import base64
import json
import re
import traceback

from fastdoopy import errors
from fastdoopy.errors import FastdoopyError, JobError, StorageError

_FAILURE = re.compile(r"fastdoopy-failure:([\w=-]+):")
_ERRORS = {name: kind for name, kind in vars(errors).items() if name.endswith("Error")}


class TaskError(Exception):
    """A task error carries the cause of a failure as text, which any framework passes on."""

    def __init__(self, cause: FastdoopyError) -> None:
        super().__init__(cause)
        self.cause = cause

    @classmethod
    def of(cls, error: Exception) -> "TaskError":
        """Wrap any error. One that is not ours becomes a JobError with its traceback."""
        if isinstance(error, TaskError):
            return error
        if isinstance(error, FastdoopyError) and type(error) in _ERRORS.values():
            return cls(error)
        cause = JobError(f"a task failed: {traceback.format_exception_only(error)[-1].strip()}")
        cause.add_note("".join(traceback.format_exception(error))[-4000:])
        return cls(cause)

    @classmethod
    def find(cls, text: str) -> "TaskError | None":
        """Recover the error from a log or a message that quotes it."""
        if not (found := _FAILURE.search(text)):
            return None
        kind, arguments, notes = json.loads(base64.urlsafe_b64decode(found[1]))
        cause: FastdoopyError = _ERRORS[kind](*arguments)
        cause.__notes__ = notes
        return cls(cause)

    @property
    def is_lasting(self) -> bool:
        """A failure is lasting if another attempt would only fail in the same way."""
        return not isinstance(self.cause, JobError | StorageError)

    def __str__(self) -> str:
        cause = self.cause
        facts = [type(cause).__name__, cause.args, getattr(cause, "__notes__", [])]
        encoded = base64.urlsafe_b64encode(json.dumps(facts).encode()).decode()
        return f"fastdoopy-failure:{encoded}: {self.cause}"
