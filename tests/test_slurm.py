"""Dask's workers as jobs of a real Slurm, on loopback."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import dask.config
import dask_jobs
import oracle
import pytest
import texts
from conftest import ROOT, require, save
from dask_jobs import Once
from pyarrow import parquet
from sample_jobs import Fivemers
from slurm_cluster import daemon, running_slurm, wait_until

import fastdoopy

pytestmark = pytest.mark.slow

READS = texts.fastq(300)
RECORDS = oracle.parse(READS)
ON_LOOPBACK = {"dask.interface": "lo"}


@pytest.fixture(scope="module")
def slurm_conf(tmp_path_factory):
    require("munged", "slurmctld", "slurmd", "sbatch")
    with running_slurm(tmp_path_factory.mktemp("slurm")) as conf:
        yield conf


@pytest.fixture(autouse=True)
def slurm(slurm_conf, monkeypatch):
    """Each test must leave nothing in the queue, and no hidden folder."""
    monkeypatch.setenv("SLURM_CONF", str(slurm_conf))
    save("in", READS)
    yield
    assert jobs("--states=pending,running") == []
    assert not list(Path().glob(".fastdoopy-*"))


def jobs(*options):
    command = ["squeue", "--noheader", "--sort=i", *options]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def test_a_job_file_runs_on_slurm_and_its_values_stay_text(cli, monkeypatch):
    os.mkdir(folder := "it's 100%j $(full)")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TMPDIR", "/absent/on/the/nodes")
    odd = "a b'; touch x # $HOME"
    keys = f"""
task: kmers
input: ../in
output: kmers.tsv
engine: dask
split-size: 30K
queue: short
job-name: "{odd}"
dask.interface: lo
slurm: {{jobs: 2, cpus-per-task: 2, mem: 1G, time: 0:04:00, comment: "{odd}", no-requeue: yes}}
"""
    outcome = cli(save("job.yaml", keys))
    assert outcome.status == 0, outcome.err
    counts = sorted(oracle.kmers(RECORDS, 25, "canonical").items())
    assert Path("kmers.tsv").read_bytes() == b"".join(b"%s\t%d\n" % pair for pair in counts)
    assert sorted(os.listdir()) == ["job.yaml", "kmers.tsv"]
    asked = jobs("--states=all", "--partition=short", "--format=%j|%k|%C|%m|%l")
    assert asked[-2:] == [f"{odd}|{odd}|2|1G|4:00"] * 2


def test_the_sample_job_file_runs(cli):
    os.symlink(ROOT / "examples", "examples")
    with dask.config.set({"jobqueue.slurm.interface": "lo"}):
        outcome = cli(ROOT / "conf" / "slurm.yaml")
    assert outcome.status == 0, outcome.err
    assert cli("kmers", "examples/sample.fastq.gz", "-k21", "-o", "local.parquet").status == 0
    on_slurm, local = map(parquet.read_table, ("build/kmers-from-slurm.parquet", "local.parquet"))
    assert on_slurm == local


def end_own_job():
    subprocess.run(["scancel", os.environ["SLURM_JOB_ID"]], check=True)
    dask_jobs.stall()


def test_jobs_of_a_script_share_a_worker_which_is_replaced_when_it_ends():
    engine = fastdoopy.DaskEngine(conf={"slurm.cpus-per-task": 2, **ON_LOOPBACK}, split_size="60K")

    def slurm_job():
        return engine.call("Ask", os.getenv, ["SLURM_JOB_ID"])

    with engine.running():
        assert (engine.cores_of_a_task(), jobs()) == (2, [])
        first = slurm_job()
        assert slurm_job() == first
        results = list(fastdoopy.run(Once(end_own_job, ["reduce"]), "in", engine=engine))
        assert results == Fivemers.expected([RECORDS])
        assert jobs("--states=running", "--format=%i") == [str(int(first[0]) + 1)]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"slurm.partition": "absent"}, "refused the job: .*invalid partition specified: absent"),
        ({"slurm.qso": "long"}, "refused the job: .*unrecognized option '--qso=long'"),
        ({"slurm.mem": "1T"}, "refused the job: .*Memory specification can not be satisfied"),
        ({"slurm.partition": "short", "slurm.time": "60"}, r"never start .*Partition.* --time=60"),
        ({"slurm.jobs": "2"}, r"job \d+ ended as FAILED: .*/absent/python: No such file"),
    ],
)
def test_workers_that_never_start_are_explained(keys, complaint):
    with (
        dask.config.set({"jobqueue.slurm.python": "/absent/python"}),
        pytest.raises(fastdoopy.JobError, match=complaint),
    ):
        fastdoopy.count("in", engine="dask", conf=keys | ON_LOOPBACK)


def test_ctrl_c_cancels_running_and_waiting_jobs():
    script = f"""
import dask_jobs, fastdoopy
conf = {{"slurm.jobs": 2, "slurm.cpus-per-task": 4, **{ON_LOOPBACK}}}
fastdoopy.DaskEngine(conf=conf).call("Stall", lambda _: dask_jobs.stall(), range(8))
"""
    options = {"stderr": subprocess.PIPE, "start_new_session": True}
    with daemon(
        sys.executable,
        "-c",
        f"import sys; sys.path.append({str(ROOT / 'tests')!r}){script}",
        **options,
    ) as command:
        wait_until(dask_jobs.stalled_processes)
        assert jobs("--format=%T") == ["RUNNING", "PENDING"]
        os.killpg(command.pid, signal.SIGINT)
        assert command.communicate(timeout=60)[1].endswith(b"KeyboardInterrupt\n")
