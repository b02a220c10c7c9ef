import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import fastdoopy
from fastdoopy.cli import execute
from fastdoopy.codecs import Codecs
from fastdoopy.containers import base, open_container
from fastdoopy.jobs.count import CountJob, by_letter
from fastdoopy.records import pieces

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests/data"
COMMAND = [sys.executable, "-m", "fastdoopy"]

# A shell starts background jobs deaf to Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Outcome(NamedTuple):
    status: int
    out: bytes
    err: str


def pytest_make_parametrize_id(val, argname):
    """Keeps binary data out of tests' IDs. It may hold the time, and xdist needs equal IDs."""
    is_binary = isinstance(val, bytes) and (len(val) > 60 or not val.isascii())
    return argname if is_binary else None


def require(*programs):
    """CI installs every Debian program that the tests use, so there a missing one is a failure."""
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} is not installed")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def count_decoded(inputs, **options):
    """Count as `fastdoopy.count` does, but from the bases, and never from an archive's counts."""
    (total,) = fastdoopy.run(CountJob(), inputs, **options)
    return by_letter(total)


def through(command, data):
    require(command[0])
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


@pytest.fixture(autouse=True)
def workspace(tmp_path, tmp_path_factory, monkeypatch):
    """Each test starts in an empty folder, and sees none of the user's configuration."""
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_CONFIG_HOME", "FASTDOOPY_CODECS", "FASTDOOPY_MAPPERS", "HADOOP_CONF_DIR"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp() / "no-config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def cli(capfdbinary):
    def call(*arguments):
        status = execute([str(argument) for argument in arguments])
        out, err = capfdbinary.readouterr()
        return Outcome(status, out, err.decode())

    return call


@pytest.fixture
def batch_size(monkeypatch):
    """Sets the size at which text without blocks of its own is cut."""

    def choose(size):
        monkeypatch.setattr(base, "BATCH_SIZE", size)
        monkeypatch.setattr(pieces, "LARGEST_COPY", size // 2)

    return choose


def save(name, data):
    path = Path(name)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def rows(records):
    """Our records in the oracle's form."""
    return [
        (
            record.name.encode(errors="surrogateescape"),
            record.sequence.encode(),
            None if record.qualities is None else record.qualities.encode(),
        )
        for record in records
    ]


def stored_blocks(path):
    """What tells whether two archives have the same blocks, whatever files they came from."""
    with open_container(str(path), Codecs()) as archive:
        return archive.fingerprint, archive.text_sizes
