"""A process can have only one Spark session, so its threads share ours."""

import subprocess
import sys

import pytest
from conftest import require, save

# The thread that starts the session leaves first, while the others still have work for it.
SCRIPT = """
import threading
from concurrent.futures import ThreadPoolExecutor

import fastdoopy
from fastdoopy.engines.spark import sessions

engine = fastdoopy.SparkEngine(conf={"spark.master": "local[2]", "spark.ui.enabled": "false"})
all_inside, first_left = threading.Barrier(3), threading.Event()

def count(path, engine):
    with engine.running():
        all_inside.wait()
        first_left.wait()
        return fastdoopy.count(path, engine=engine)["A"]

with ThreadPoolExecutor() as pool:
    with engine.running():
        others = pool.map(count, ["a.fa", "b.fa"], [engine, fastdoopy.SparkEngine()])
        all_inside.wait()
    first_left.set()
    print(*others, engine.session, sessions.active())
"""


@pytest.mark.slow
def test_a_session_lasts_until_its_last_thread_is_done():
    require("java")
    save("a.fa", ">a\nAAC\n")
    save("b.fa", ">b\nAAAAAT\n")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False
    )
    assert done.stdout == "2 5 None None\n", done.stderr
