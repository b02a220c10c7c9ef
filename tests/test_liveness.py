"""The watchdog ends a task that has hung, and none that is only slow."""

import os
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from conftest import save

import fastdoopy
from fastdoopy.engines import liveness
from fastdoopy.engines.hadoop import client

pytestmark = pytest.mark.slow

SCRIPT = """
import ctypes, re, signal, subprocess, sys, threading, time
from fastdoopy.engines import liveness
from fastdoopy.runtime.progress import ACTIVITY
from fastdoopy.storage.remote import RemoteFile

def start_program(*command):
    program = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    print(program.pid, flush=True)
    return program

with liveness.watched({timeout}, report="{{}}\\n"):
{body}
"""  # noqa: E501

HUNG = {
    "in a deadlock": "threading.Event().wait()",
    "while it polls": "while True: time.sleep(0.05)",
    "in a program": "start_program('sh', '-c', 'while true; do sleep 1; done').wait()",
    "behind a bare except": "try: time.sleep(99)\nexcept: pass",
}
SLOW = {
    "a long call that holds the GIL": (
        "signal.signal(signal.SIGALRM, lambda *_: sys.exit())\n"
        "signal.alarm(6)\n"
        "re.match('(a+)+b', 'a' * 99)"
    ),
    "a busy program": "start_program('timeout', '6', 'sh', '-c', 'while :; do :; done').wait()",
    "a slow store": (
        "fetch = lambda offset, size: time.sleep(0.6) or bytes(size)\n"
        "file = RemoteFile('slow', 10, fetch, bool, bool)\n"
        "for offset in range(10): file.read(offset, 1)"
    ),
    "a slow disk": (
        "with open('spill', 'wb', 0) as file:\n"
        "    for _ in range(30): file.write(bytes(100_000)); time.sleep(0.2)"
    ),
}


def run_all(bodies, timeout=2):
    """Runs each piece of code under a watchdog, all at once, since they mostly wait."""

    def run(body):
        script = SCRIPT.format(timeout=timeout, body=textwrap.indent(body, "    "))
        command = [sys.executable, "-c", script]
        return subprocess.run(command, capture_output=True, text=True, timeout=90)

    with ThreadPoolExecutor(len(bodies)) as pool:
        return dict(zip(bodies, pool.map(run, bodies.values()), strict=True))


def assert_ends(pid):
    deadline = time.monotonic() + 10
    while True:
        try:
            if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_hung_task_is_ended_with_its_programs():
    stuck = "ctypes.PyDLL(None).system(b'exec sleep 99')"
    done = run_all(HUNG | {"with the GIL": stuck})
    for case in HUNG:
        assert "a task hung: it was idle for 2 s" in done[case].stderr, case
    assert done["with the GIL"].returncode == -9
    assert_ends(done["in a program"].stdout)


def test_the_programs_of_a_killed_task_are_ended():
    body = "start_program('sleep', '99'); time.sleep(4); signal.raise_signal(signal.SIGKILL)"
    assert_ends(run_all({"killed": body}, timeout=0)["killed"].stdout)


def test_a_slow_task_is_left_alone_and_reported_on():
    for case, done in run_all(SLOW).items():
        assert done.returncode == 0, (case, done.stderr)
        assert len(done.stderr.split()) > 5, case


def test_progress_follows_a_program_through_its_reads():
    Path("reads").write_bytes(bytes(1000))
    reader = "import time; f = open('reads', 'rb', 0); f.read(500); time.sleep(4)"
    body = (
        f"ACTIVITY.program_input = 'reads'\nstart_program(sys.executable, '-c', {reader!r}).wait()"
    )
    (done,) = run_all({"half": body}, timeout=60).values()
    assert sum(map(int, done.stderr.split())) == 450


def test_the_timeout_is_hadoops():
    assert liveness.timeout_of({}) == 600
    assert liveness.timeout_of({"mapreduce.task.timeout": "1500"}) == 1.5
    with pytest.raises(fastdoopy.UsageError, match="milliseconds, not '10m'"):
        liveness.timeout_of({"mapreduce.task.timeout": "10m"})


def test_a_hadoop_job_that_cannot_be_asked_about_is_given_up(monkeypatch):
    script = "#!/bin/sh\necho Running job: job_1_2; echo ERROR the ticket has expired; exit 1\n"
    save("mapred", script).chmod(0o755)
    monkeypatch.setenv("PATH", os.getcwd())
    monkeypatch.setattr(client, "_STATUS_INTERVAL", 0.01)
    monkeypatch.setattr(client, "_LONGEST_SILENCE", 0.1)
    submission = client.Submission({}, [], ".")
    assert not submission.wait(lambda: None)
    assert "ticket has expired | no word of job_1_2" in submission.complaint
