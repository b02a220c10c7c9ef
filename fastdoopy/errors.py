"""Defines the failures that fastdoopy expects. Each message names the file and the cause."""

import errno
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# No bucket's name has a colon or an @. Passwords may have slashes, but a port is no password.
_PASSWORD = r"\S{0,4096}"  # without a bound, a search could take quadratic time
LOGIN_IN_URI = rf"(?i)(s3[an]?://)[^/\s:]*(?::{_PASSWORD})?@|(\w://)[^/\s:\[]*:(?!\d*/){_PASSWORD}@"
_SECRET_IN_QUERY = r"(?i)([?&][\w.-]*(?:sig|signature|token|secret|password|key)=)[^&\s'\"]*"


class FastdoopyError(Exception):
    """Every failure that fastdoopy expects is one of these."""

    def __str__(self) -> str:
        return without_secrets(super().__str__())


class UsageError(FastdoopyError, ValueError):
    """An argument or a setting is wrong, whatever the data."""


class FormatError(FastdoopyError):
    """The input is not valid FASTA or FASTQ. `line` counts from 1, and is None when unknown."""

    def __init__(self, path: str, line: int | None, cause: str) -> None:
        super().__init__(path, line, cause)
        self.path, self.line, self.cause = path, line, cause

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{place}: {self.cause}"


class DamageError(FastdoopyError):
    """A part of an archive or of a compressed stream is damaged or missing."""

    def __init__(self, path: str, part: str, cause: str) -> None:
        super().__init__(path, part, cause)
        self.path, self.part, self.cause = path, part, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.part} is damaged: {self.cause}"


class MismatchError(FastdoopyError):
    """A file does not match its checksum, or an archive its original."""


class NotFoundError(FastdoopyError, LookupError):
    """No record has a name that was asked for."""


class IncompleteError(FastdoopyError):
    """Some of several files failed. The others are done, and `outcomes` says which are which."""

    outcomes: Sequence[Any] = ()


class MissingReferenceError(FastdoopyError):
    """An archive needs a reference, and no intact copy of it is to be found."""


class VersionError(FastdoopyError):
    """An archive was written by a later release."""


class CodecError(FastdoopyError):
    """A codec failed on a block."""


class CodecMissingError(CodecError):
    """A codec is not defined, or its program cannot be started."""


class SplitError(FastdoopyError):
    """Two splits disagree about where a record starts; the file must be read as one split."""


class GuessError(FastdoopyError):
    """A split failed in a way that a wrong guess could explain. Jobs recover from this."""

    def __init__(self, split: int, cause: str) -> None:
        super().__init__(split, cause)
        self.split, self.cause = split, cause


class JobError(FastdoopyError):
    """A job failed in another process. Its note holds the traceback, if there is one."""


class StorageError(FastdoopyError):
    """A file cannot be read or written as asked."""


@contextmanager
def blaming(path: str, part: str) -> Iterator[None]:
    """Say where an error arose. Decoders raise ValueError or struct.error for damaged data."""
    try:
        yield
    except (CodecError, VersionError) as error:
        raise type(error)(f"{path}: {part}: {error}") from error.__cause__
    except FastdoopyError:
        raise
    except (ValueError, struct.error) as error:
        raise DamageError(path, part, str(error)) from None


@contextmanager
def needing(purpose: str, extra: str) -> Iterator[None]:
    """Turn the failed import of an optional library into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        raise UsageError(f'{purpose} needs {library}: pip install "fastdoopy[{extra}]"') from None


def describe(error: BaseException) -> str:
    """Word a failure for the user, with the file that it concerns."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def without_secrets(message: str) -> str:
    """Hide the passwords and signatures of any URIs that a message quotes."""
    if "://" not in message:
        return message
    return re.sub(_SECRET_IN_QUERY, r"\1***", re.sub(LOGIN_IN_URI, r"\1\2***@", message))
