"""Finds the cores and the memory that this process may use in its container or Slurm job."""

import math
import os
import resource
from collections.abc import Iterator

_PROCESS = "/proc/self"
_MEBIBYTE = 1 << 20  # Slurm's unit


def usable_cores() -> int:
    """Return the fewest cores that affinity, control groups and Slurm allow, and at least 1."""
    if hasattr(os, "sched_getaffinity"):
        limits = [len(os.sched_getaffinity(0))]
    else:
        limits = [os.cpu_count() or 1]
    limits += _variable("SLURM_CPUS_PER_TASK") or _variable("SLURM_CPUS_ON_NODE")
    for group in _control_groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def usable_memory() -> int:
    """Return the fewest bytes that the machine, control groups, Slurm and ulimit allow."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _control_groups("memory"):
        limits += _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")
    limits += [size * _MEBIBYTE for size in _variable("SLURM_MEM_PER_NODE")]
    cores = _variable("SLURM_CPUS_ON_NODE") or [usable_cores()]
    limits += [size * _MEBIBYTE * cores[0] for size in _variable("SLURM_MEM_PER_CPU")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


def _control_groups(controller: str) -> Iterator[str]:
    """Yield the folders of this process's group and of those around it, whose limits all hold."""
    paths = {}
    for line in _read(f"{_PROCESS}/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            paths["cgroup2"] = path
        elif controller in controllers.split(","):
            paths["cgroup"] = path
    for line in _read(f"{_PROCESS}/mountinfo").splitlines():
        mount, _, file_system = line.partition(" - ")
        kind, *_, options = file_system.split(" ")
        if kind not in paths or (kind == "cgroup" and controller not in options.split(",")):
            continue
        # A container sees only the part of the tree that starts at its own group.
        mounted_group, folder = mount.split(" ")[3:5]
        yield folder
        for name in os.path.relpath(paths[kind], mounted_group).split("/"):
            if name in (os.curdir, os.pardir):
                break
            folder = os.path.join(folder, name)
            yield folder


def _numbers(folder: str, *names: str) -> list[int]:
    """Return the limits in some files of a control group."""
    return _limits_in(" ".join(_read(os.path.join(folder, name)) for name in names))


def _variable(name: str) -> list[int]:
    """Return the limit in an environment variable, as a list that is empty if there is none."""
    return _limits_in(os.environ.get(name, ""))


def _limits_in(text: str) -> list[int]:
    """Return the positive numbers in a text. "max", -1 and 0 all mean that there is no limit."""
    return [int(word) for word in text.split() if word.isdecimal() and int(word)]


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
