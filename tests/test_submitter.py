"""Hardly any of an output passes through the process that submits the job, as strace sees it."""

import os
from pathlib import Path

import pytest
import texts
from conftest import COMMAND, require, save

from benchmarks.traffic import bytes_moved

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scheduler():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize(
    "arguments",
    [
        "compress -o out.uc",
        "cat -o out.fq",
        "kmers -k 12 -o out.tsv",
        "search -p A -o out.parquet",
    ],
)
def test_under_a_hundredth_of_the_output(scheduler, arguments):
    require("strace")
    save("in.fq", texts.fastq(20_000) * 10)
    command, *options = arguments.split()
    engine = ["--engine", "dask", "--scheduler", scheduler, "--split-size", "16M"]
    moved = bytes_moved([*COMMAND, command, "in.fq", *options, *engine], [Path.cwd()])
    assert 0 < moved < os.path.getsize(options[-1]) / 100


def test_all_of_a_local_run_is_seen():
    require("strace")
    text = texts.fastq(2000)
    moved = bytes_moved([*COMMAND, "cat", save("in.fq", text), "-o", "out.fq"], [Path.cwd()])
    assert moved >= 2 * len(text)
