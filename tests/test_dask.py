"""The Dask engine, on local cores, and on a scheduler and workers that are real processes."""

import io
import itertools
import os
import random
import signal
import socket
import ssl
import subprocess
import sys
import time
import tracemalloc
from contextlib import ExitStack
from pathlib import Path

import dask_jobs
import distributed
import numpy as np
import oracle
import psutil
import pytest
import sample_jobs
import texts
from conftest import COMMAND, save
from dask_jobs import Once, stalled_processes
from sample_jobs import Failing, Fivemers, Names
from slurm_cluster import daemon, free_ports, wait_until

import fastdoopy
from fastdoopy.engines import Task, Work
from fastdoopy.engines.dask import scheduling
from fastdoopy.engines.dask.keys import read_dask_keys
from fastdoopy.engines.dask.runs import read_key, write_runs

READS = texts.fastq(300)
RECORDS = oracle.parse(READS)
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


class Processes:
    """A stock scheduler, and stock workers with a working folder and a $TMPDIR of their own."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self.file = folder, stack, folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port=0")
        wait_until(self.file.exists)
        self.client = stack.enter_context(
            distributed.Client(scheduler_file=self.file, set_as_default=False)
        )

    def have_workers(self, count):
        for _ in range(count - len(self.client.nthreads())):
            self._start("worker", "--no-nanny", "--nthreads=2", "--memory-limit=800MiB")
        self.client.wait_for_workers(count, timeout=60)

    def _start(self, kind, *options):
        command = ["-m", f"distributed.cli.dask_{kind}", "--scheduler-file", self.file, *options]
        place = {"cwd": self.folder, "env": os.environ | {"TMPDIR": str(self.folder)}}
        return self.stack.enter_context(
            daemon(sys.executable, *command, *LOOPBACK, **place, stderr=subprocess.DEVNULL)
        )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Processes(tmp_path_factory.mktemp("node"), stack)


@pytest.fixture
def engine(cluster):
    cluster.have_workers(2)
    save("in", READS)
    yield fastdoopy.DaskEngine(scheduler=cluster.client, split_size=len(READS) // 3 + 1)
    assert not list(Path().glob(".fastdoopy-*"))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("keys", [1, 2, 9])
def test_each_keys_values_are_read_back_from_runs(keys):
    generator = random.Random(keys)
    for count in (0, 1, 50):
        values = [(generator.randrange(keys), at, b"x" * (at % 3)) for at in range(count)]
        file = io.BytesIO()
        table = write_runs(file, keys, values)
        for key in range(keys):
            assert list(read_key(file, table, key)) == [
                each[1:] for each in values if each[0] == key
            ]


def test_a_script_without_a_guard_runs_once_on_local_cores():
    save("in", READS)
    script = """
import fastdoopy
print("started")
class Lengths(fastdoopy.MapJob):
    def map(self, batch):
        print("a job may print")
        yield sum(map(len, batch.bases))
engine = fastdoopy.DaskEngine(threads=2, split_size="30K")
with engine.running():
    print(sum(fastdoopy.count("in", engine=engine).values()))
    unfinished = fastdoopy.run(Lengths(), "in", engine=engine)
    print(next(unfinished) > 0)
"""
    os.mkdir("tmp")
    done = subprocess.run(
        [sys.executable, save("script.py", script)],
        env=os.environ | {"TMPDIR": os.path.abspath("tmp")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "a job may print" in done.stderr
    assert not done.stderr.replace("a job may print", "").strip()  # two tasks may print at once
    assert done.stdout == f"started\n{sum(oracle.count(RECORDS).values())}\nTrue\n"
    assert (sorted(os.listdir()), os.listdir("tmp")) == (["in", "script.py", "tmp"], [])


def test_local_ports_answer_only_those_who_hold_the_key():
    def listening():
        sockets = psutil.Process().net_connections()
        return {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}

    anyone = ssl.create_default_context()
    anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
    before = listening()
    with fastdoopy.DaskEngine(threads=1).running():
        addresses = listening() - before
        assert [each.ip for each in addresses] == ["127.0.0.1"] * 2
        for address in addresses:
            plain = socket.create_connection(address, 30)
            with (
                anyone.wrap_socket(plain, suppress_ragged_eofs=False) as connection,
                pytest.raises(ssl.SSLError, match=r"CERTIFICATE_REQUIRED|EOF"),
            ):
                connection.recv(1)
    assert listening() == before


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ("slurm.jobs: 2", "the key slurm.jobs needs the engine dask"),
        ("engine: dask\nslrum.jobs: 2", "unknown key slrum.jobs"),
        ("engine: dask\ndask.scrach: x", "did you mean dask.scratch?"),
        ("engine: dask\ndask.scratch: s3://b/x", "it must be on a mounted file system"),
        ("engine: dask\ndask.timeout: soon", "dask.timeout: it must be a number of seconds"),
        ("engine: dask\nslurm.jobs: 0", "slurm.jobs: it must be a whole number from 1"),
        ("engine: dask\nslurm.cores: 8", "did you mean slurm.cpus-per-task?"),
        ("engine: dask\nslurm.nodes: 8", "slurm.nodes cannot be set"),
        ("engine: dask\nslurm.a=b: c", "it must be a long option of sbatch"),
        ("engine: dask\nqueue: short", "queue is for Slurm; set slurm.jobs"),
        ("engine: dask\npriority: high", "it needs the engine spark or hadoop"),
        ("engine: dask\nscheduler: a:1\nslurm.jobs: 1", "leave out the slurm keys"),
        ("engine: dask\nscheduler: absent.json", "absent.json is no file, nor an address"),
        ("engine: dask\nscheduler: in", "in is not a scheduler's file"),
        ("engine: spark\nscheduler: a:1", "it needs the engine dask"),
    ],
)
def test_keys_that_would_not_be_heeded_are_refused(cli, keys, complaint):
    save("in", READS)
    outcome = cli(save("job.yaml", f"task: count\ninput: in\n{keys}"))
    assert outcome.status == 2
    assert complaint in outcome.err


@pytest.mark.slow
def test_the_same_results_as_on_local_threads(engine):
    progress = []
    results = fastdoopy.run(
        Fivemers(), "in", engine=engine, progress=lambda *at: progress.append(at)
    )
    assert list(results) == Fivemers.expected([RECORDS])
    assert progress == sorted(progress)
    assert (len(progress), progress[-1]) == (6, (len(READS), len(READS)))
    assert list(fastdoopy.run(Names(), "in", engine=engine)) == [each[0] for each in RECORDS]
    engine.memory = "4K"  # so that both sides of the shuffle write several runs
    results = fastdoopy.run(sample_jobs.by_first_bases(), "in", engine=engine)
    assert dict(results) == sample_jobs.expected_by_first_bases(RECORDS)


@pytest.mark.slow
def test_commands_write_the_local_files(engine, cluster, cli):
    options = ["--engine=dask", "--scheduler", cluster.file, "--split-size=60K"]
    for name, *arguments in (
        ("a.uc", "compress", "in", "--block-size=9K"),
        ("kmers.tsv", "kmers", "local-a.uc"),
        ("some.fq", "cat", "local-a.uc", "--sample=20"),
        ("hits.tsv", "search", "local-a.uc", "-p", "GAATC"),
    ):
        assert cli(*arguments, "-o", f"local-{name}").status == 0
        assert cli(*arguments, "-o", name, *options).status == 0
        assert Path(name).read_bytes() == Path(f"local-{name}").read_bytes()


@pytest.mark.slow
def test_workers_that_die_in_the_map_and_in_the_reduce_change_nothing(engine, cluster):
    cluster.have_workers(3)
    results = list(fastdoopy.run(Once(dask_jobs.kill_worker), "in", engine=engine))
    assert results == Fivemers.expected([RECORDS])
    assert len(cluster.client.nthreads()) == 1
    wait_until(lambda: all(map(has_ended, stalled_processes())), 10)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "phase", "notice"),
    [
        (dask_jobs.kill_task, "reduce", "killed by signal 9"),
        (dask_jobs.stall, "map", "dask.timeout"),
    ],
)
def test_a_task_that_is_killed_or_hangs_is_run_again(engine, caplog, trouble, phase, notice):
    engine.conf = {"dask.timeout": "2"}
    results = list(fastdoopy.run(Once(trouble, [phase]), "in", engine=engine))
    assert results == Fivemers.expected([RECORDS])
    assert notice in caplog.text
    assert all(map(has_ended, stalled_processes()))


@pytest.mark.slow
def test_failures_are_explained(engine, cluster):
    engine.split_size = "1G"
    with pytest.raises(fastdoopy.JobError, match="ZeroDivisionError: my own mistake") as caught:
        list(fastdoopy.run(Failing(), "in", engine=engine))
    assert "in map" in caught.value.__notes__[0]
    with pytest.raises(fastdoopy.FormatError, match="bad, line 1204: the quality has 3"):
        fastdoopy.count(save("bad", READS + b"@b\nAC\n+\nIII\n"), engine=engine)
    with pytest.raises(fastdoopy.StorageError, match=r"/unshared: no such file on the node"):
        engine.call("Read", Path.read_bytes, [Path("unshared").absolute()])


@pytest.mark.slow
def test_a_fault_in_the_job_ends_it_before_every_task_has_tried(engine):
    def fail(number):
        Path(f"tried-{number}").touch()
        raise ValueError

    with pytest.raises(fastdoopy.JobError, match="ValueError"):
        engine.call("Fail", fail, range(2000))
    assert len(list(Path().glob("tried-*"))) < 100


@pytest.mark.slow
def test_tasks_of_several_cores_take_turns_on_each_worker(engine):
    def occupy(_):
        start = time.time()
        time.sleep(0.4)
        yield os.getppid(), start, time.time()

    assert engine.cores_of_a_task() == 2
    turns = sorted(engine.run_tasks(Work("Occupy", occupy, cores=2), [Task(None)] * 6))
    assert len({worker for worker, _, _ in turns}) >= 2
    for (worker, _, end), (next_worker, start, _) in itertools.pairwise(turns):
        assert worker != next_worker or end <= start


class Bulky(fastdoopy.Job):
    """A task sends 100 MiB to one reducer, which gives them back with its peak memory."""

    partitions = 100

    def map(self, _):
        for _, partition in itertools.product(range(2), range(self.partitions)):
            yield partition, np.zeros(1 << 20, np.uint8) + partition

    def reduce(self, partition, values):
        for value in values:
            status = Path("/proc/self/status").read_text()
            yield value, int(status.partition("VmHWM:")[2].split()[0]) << 10


@pytest.mark.slow
def test_the_shuffle_and_the_results_pile_up_nowhere(engine, cluster):
    def servers_memory():
        def measure():
            return (
                int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) << 10
            )

        return sum(cluster.client.run(measure).values()) + cluster.client.run_on_scheduler(measure)

    engine.memory, job, before = "8M", Bulky(), servers_memory()
    tracemalloc.start()
    try:
        results = engine.run_tasks(Work("Bulky", job.map, job), [Task(None)])
        firsts, peaks = zip(*((value[0], peak) for value, peak in results), strict=True)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()
    assert list(firsts) == sorted(2 * [*range(100)])
    assert max(peaks) < 120 << 20
    assert servers_memory() - before < 50 << 20


@pytest.mark.slow
@pytest.mark.parametrize("is_local", [True, False])
def test_ctrl_c_stops_the_tasks_and_leaves_nothing(engine, cluster, is_local):
    save(
        "stall",
        '#!/bin/sh\necho $PPID $$ > "$STALLED"; exec sleep 300'.replace(
            "$STALLED", os.path.abspath("stalled")
        ),
    ).chmod(0o700)
    keys = {"uc.codec": "stall", "uc.STALL.io.stdin": "true", "uc.STALL.io.stdout": "true"}
    keys |= {f"uc.STALL.{way}.cmd": os.path.abspath("stall") for way in ("compress", "decompress")}
    keys |= {"input": "in", "output": "out.uc", "engine": "dask", "dask.scratch": "."}
    keys |= {} if is_local else {"scheduler": cluster.file}
    save("job.conf", "".join(f"{key}={value}\n" for key, value in keys.items()))
    with daemon(*COMMAND, "job.conf", stderr=subprocess.PIPE, start_new_session=True) as command:
        task, program = wait_until(stalled_processes)
        assert task != command.pid
        os.killpg(command.pid, signal.SIGINT)
        assert (command.communicate(timeout=30)[1], command.returncode) == (b"", 130)
    assert has_ended(task)
    assert has_ended(program)
    assert sorted(os.listdir()) == ["in", "job.conf", "stall", "stalled"]


@pytest.mark.slow
def test_a_scheduler_that_is_not_there_is_named():
    address = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    done = subprocess.run(
        [*COMMAND, "count", save("in", READS), "--engine=dask", "--scheduler", address],
        env=os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"},
        capture_output=True,
        text=True,
    )
    assert done.stderr.startswith(f"fastdoopy: cannot reach Dask's scheduler at {address}")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


@pytest.mark.slow
def test_a_cluster_without_our_package_is_explained(engine, monkeypatch):
    monkeypatch.setattr(scheduling, "run_task", dask_jobs.stall)  # which only we can import
    with pytest.raises(fastdoopy.JobError, match=r"workers need fastdoopy [\d.]+ on Python"):
        fastdoopy.count("in", engine=engine)


def test_memory_for_a_gpu_takes_the_place_of_our_default():
    request = read_dask_keys({"slurm.mem-per-gpu": "8G"}, None, None).slurm
    assert [each for each in request.arguments if "mem" in each] == ["--mem-per-gpu=8G"]
