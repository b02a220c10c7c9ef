"""Cores and memory are those of the container or Slurm job."""

import os
from pathlib import Path

import pytest

from fastdoopy.runtime import limits

V1 = "5:cpu,cpuacct:{0}\n4:memory:{0}\n0::/\n"
V1_MOUNTS = (
    "37 36 0:33 {0} cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "40 36 0:36 {0} memory rw shared:9 - cgroup cgroup rw,memory\n"
)
V2_MOUNTS = "46 36 0:42 / unified rw - cgroup2 cgroup2 rw\n"


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    monkeypatch.setattr(limits, "_PROCESS", "proc")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for name in list(os.environ):
        if name.startswith("SLURM_"):
            monkeypatch.delenv(name)


def usable(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return limits.usable_cores(), limits.usable_memory()


def test_without_limits_the_machine_is_used():
    assert usable({}) == (64, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))


def test_nested_groups_of_version_2():
    assert usable(
        {
            "proc/cgroup": "0::/job/step/task\n",
            "proc/mountinfo": V2_MOUNTS,
            "unified/job/memory.max": "3000000\n",
            "unified/job/cpu.max": "max 100000\n",
            "unified/job/step/memory.max": "9000000\n",
            "unified/job/step/cpu.max": "250000 100000\n",
            "unified/job/step/task/memory.max": "max\n",
            "unified/other/memory.max": "1\n",
        }
    ) == (3, 3_000_000)


@pytest.mark.parametrize(("mounted", "folder"), [("/", "/docker/1"), ("/docker/1", "")])
def test_version_1_from_the_host_and_from_a_container(mounted, folder):
    assert usable(
        {
            "proc/cgroup": V1.format("/docker/1"),
            "proc/mountinfo": V1_MOUNTS.format(mounted) + V2_MOUNTS,
            "cpu/cpu.cfs_quota_us": "-1\n",
            "cpu/cpu.cfs_period_us": "100000\n",
            "memory/memory.limit_in_bytes": "9223372036854771712\n",
            f"cpu{folder}/cpu.cfs_quota_us": "50000\n",
            f"cpu{folder}/cpu.cfs_period_us": "100000\n",
            f"memory{folder}/memory.limit_in_bytes": "5000000\n",
        }
    ) == (1, 5_000_000)


@pytest.mark.parametrize(
    ("variables", "cores", "mebibytes"),
    [
        ({"CPUS_PER_TASK": "4", "CPUS_ON_NODE": "8", "MEM_PER_NODE": "100"}, 4, 100),
        ({"CPUS_ON_NODE": "8", "MEM_PER_CPU": "10", "MEM_PER_NODE": "0"}, 8, 80),
        ({"CPUS_PER_TASK": "many", "MEM_PER_NODE": "100"}, 64, 100),
    ],
)
def test_slurm(variables, cores, mebibytes, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert usable({}) == (cores, mebibytes << 20)
