"""Reads the `dask.*` and `slurm.*` keys of a job file, or of `conf`."""

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from fastdoopy import storage
from fastdoopy.config.values import as_count, as_seconds, canonical, suggestion
from fastdoopy.errors import UsageError

Parsed = TypeVar("Parsed")

TIMEOUT = 600  # seconds, as on Hadoop
MEMORY_PER_CPU = "2G"
_DASK_KEYS = ("dask.interface", "dask.scratch", "dask.timeout")
_FLAGS = {"contiguous", "exclusive", "hold", "no-requeue", "overcommit", "oversubscribe", "requeue"}
# With one of these options, a job would not be one worker whose state and log we can follow.
_RESERVED = {"array", "chdir", "clusters", "error", "input", "nodes", "ntasks", "ntasks-per-node"}
_RESERVED |= {"output", "parsable", "quiet", "test-only", "wait", "wrap"}


class SlurmRequest(NamedTuple):
    """A request is for up to `jobs` jobs of Slurm, each of which runs one worker."""

    jobs: int
    cores: int
    """Each job has this many."""
    options: Mapping[str, str]
    """These are other long options of sbatch, without their dashes."""

    @property
    def arguments(self) -> list[str]:
        """These are the options as words for sbatch. No shell or script ever holds them."""
        words = []
        for name, value in self.options.items():
            if name not in _FLAGS or value.lower() not in ("true", "yes", "false", "no"):
                words.append(f"--{name}={value}")
            elif value.lower() in ("true", "yes"):
                words.append(f"--{name}")
        return words


class DaskKeys(NamedTuple):
    """These are the checked values of the keys that docs/slurm.md describes."""

    scratch: str | None
    timeout: float
    interface: str | None
    slurm: SlurmRequest | None


def read_dask_keys(conf: Mapping[str, object], queue: str | None, job_name: str | None) -> DaskKeys:
    """Check the keys that are for Dask and Slurm. Two options of the engine override theirs."""
    keys = {canonical(key): str(value) for key, value in conf.items()}
    for key in keys:
        if key.startswith("dask.") and key not in _DASK_KEYS:
            raise UsageError(f"unknown key {key}{suggestion(key, [*_DASK_KEYS, 'scheduler'])}")
    scratch = keys.get("dask.scratch")
    if scratch and storage.root(storage.as_text(scratch)):
        raise UsageError(f"dask.scratch: it must be on a mounted file system, not {scratch}")
    options = {
        key.removeprefix("slurm.").replace(".", "-"): value
        for key, value in keys.items()
        if key.startswith("slurm.")
    }
    named = {name: value for name, value in [("partition", queue), ("job-name", job_name)] if value}
    if not options and (named or "dask.interface" in keys):
        name = "queue" if queue else "job-name" if job_name else "dask.interface"
        raise UsageError(f"on Dask, {name} is for Slurm; set slurm.jobs in a job file")
    return DaskKeys(
        scratch and os.path.expanduser(storage.as_text(scratch)),
        _parsed(as_seconds, "dask.timeout", keys.get("dask.timeout", str(TIMEOUT))),
        keys.get("dask.interface"),
        _request(options | named) if options else None,
    )


def _request(options: dict[str, str]) -> SlurmRequest:
    jobs = _parsed(as_count, "slurm.jobs", options.pop("jobs", "1"))
    cores = _parsed(as_count, "slurm.cpus-per-task", options.pop("cpus-per-task", "1"))
    for name in options:
        if name in _RESERVED:
            raise UsageError(
                f"slurm.{name} cannot be set: each of slurm.jobs is one worker on one node, "
                "with slurm.cpus-per-task cores"
            )
        # sbatch would take the start of a name for the whole, and `cores` for --cores-per-socket.
        if name in ("cores", "cpus", "cpu"):
            raise UsageError(f"unknown key slurm.{name}; did you mean slurm.cpus-per-task?")
        if name == "job":
            raise UsageError("unknown key slurm.job; did you mean slurm.jobs?")
        if not re.fullmatch("[a-z][a-z-]+", name):
            raise UsageError(f"unknown key slurm.{name}: it must be a long option of sbatch")
    if not options.keys() & {"mem", "mem-per-cpu", "mem-per-gpu"}:
        options["mem-per-cpu"] = MEMORY_PER_CPU
    return SlurmRequest(jobs, cores, {"job-name": "fastdoopy", **options})


def _parsed(parse: Callable[[str], Parsed], key: str, text: str) -> Parsed:
    try:
        return parse(text)
    except ValueError as error:
        raise UsageError(f"{key}: {error}") from None
