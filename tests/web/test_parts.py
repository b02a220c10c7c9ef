"""The dashboard's parts that need no server."""

import ast
import gzip
import multiprocessing
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Unpack

import pytest
from conftest import ROOT, save
from dashboard import mates

import fastdoopy
from fastdoopy.commands import Command, command_names
from fastdoopy.config import options as kinds
from fastdoopy.config.declarations import parameters
from fastdoopy.web import catalogue, names, tables
from fastdoopy.web.execution import worker


def test_these_are_the_options_that_users_may_type():
    assert {name: sorted(job.options) for name, job in catalogue.JOBS.items()} == {
        "align": ["interleaved", "read-group", "sort"],
        "bin": ["clusters", "interleaved", "layout", "lmer", "qmer", "seed", "write-reads"],
        "cat": ["interleaved", "level", "records", "region", "sample", "seed", "shard"],
        "compare": ["filter", "k", "metric", "weighting"],
        "compress": ["md5"],
        "count": [],
        "kmers": ["k", "max-count", "min-count", "strand"],
        "search": ["algorithm", "edits", "interleaved", "level", "literal", "mismatches", "strand"],
        "stats": ["phred"],
        "verify": [],
    }


def test_a_new_option_is_withheld_unless_its_kind_is_plain(monkeypatch):
    class Endpoint(kinds.Option):
        pass

    def main(
        depth: Annotated[int, kinds.Number("")],
        script: Annotated[str, kinds.Option("", is_common=True)],
        endpoint: Annotated[str, Endpoint("")],
        words: Annotated[str, kinds.Words("")],
        source: Annotated[str, kinds.Input("")],
        target: Annotated[str, kinds.Output("")],
        folder: Annotated[str, kinds.LocalPath("")],
        buffer: Annotated[int, kinds.Size("")],
        tasks: Annotated[int, kinds.Number("", engines=("dask",))],
        workers: Annotated[int, kinds.Number("", is_tuning=True)],
        unsafe: Annotated[bool, kinds.Flag("", is_for_shell=True)],
        nodes: Annotated[int, kinds.Number("")],
        **options: Unpack[fastdoopy.RunOptions],
    ):
        pass

    command = Command("new", "", main, parameters(main))
    monkeypatch.setattr(catalogue, "load_command", lambda name: command)
    monkeypatch.setitem(fastdoopy.RunOptions.__annotations__, "nodes", int)
    assert list(catalogue.Job("new", "", "").options) == ["depth"]


def test_each_job_sets_only_what_its_command_declares():
    for job in catalogue.JOBS.values():
        named = {name for product in job.products for name in product.arguments}
        assert {*named, *job.lists, *job.defaults} <= job.command.parameters.keys()
    pages = {"decompress", "info"}  # which are a data set's downloads and its page
    others = {"benchmark", "cache", "codecs", "serve"}
    assert set(command_names()) - pages - others == catalogue.JOBS.keys()


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("Probe 7 (Zürich) 样本.fq.gz", "Probe 7 (Zürich) 样本.fq.gz"),
        ("Zu\N{COMBINING DIAERESIS}rich.fq", "Zürich.fq"),
        ("../../etc/passwd", "_._.._etc_passwd"),
        ("..", "_."),
        ("-", "_"),
        ("--force", "_-force"),
        ("hdfs://host/x", "hdfs___host_x"),
        ("a\r\nSet-Cookie\0\N{RIGHT-TO-LEFT OVERRIDE}\udce9.fq", "a__Set-Cookie___.fq"),
        ("  ", "_"),
        ("é" * 500 + "_R1.fastq.gz", "é" * 84 + "_R1.fastq.gz"),
    ],
)
def test_names_become_safe(name, safe):
    assert names.safe_name(name) == safe


def test_names_become_distinct_without_looking_like_mates():
    taken = []
    for _ in range(3):
        taken.append(names.unique_name("a.uc", taken))
    assert taken == ["a.uc", "a-v2.uc", "a-v3.uc"]
    assert not fastdoopy.group_by_name(taken)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("/srv/my data/runs/7/a.uc: block 3 is damaged", "a.uc: block 3 is damaged"),
        ("hdfs://nn:8020/user/lab/7/a.uc: no such file", "a.uc: no such file"),
        ("cannot open '/home/ann/x.fa' or file:/tmp/y", "cannot open 'x.fa' or y"),
        ("mates differ: A01/7/1 and @m/2/ccs, line 1/2", None),
        ("bins/bins.tsv: write /1 or </b>", None),
    ],
)
def test_messages_lose_their_folders(message, shown):
    assert names.without_folders(message, ["/srv/my data"]) == (shown or message)


@pytest.mark.parametrize("count", [0, 1, 999, 1000, 1001, 4321])
def test_any_rows_of_a_table_are_found(count, monkeypatch):
    monkeypatch.setattr(tables, "_READ_SIZE", 777)
    rows = [[f"read {number}", "x" * (number % 50)] for number in range(count)]
    table, index = save("t.tsv", "".join("\t".join(row) + "\n" for row in rows)), Path("index")
    assert tables.write_index(table, index) == count
    for start in {0, 1, 950, 999, 1000, 3000, count - 1, count} & set(range(count + 1)):
        assert tables.read_rows(table, index, start, 100) == rows[start : start + 100]


def test_odd_cells_are_shown_as_text():
    table = save("t.tsv", b'"""a"\t\xe9\n' + b"x" * 200_000 + b"\tlost\nlast\t1\n")
    tables.write_index(table, Path("index"))
    assert tables.read_rows(table, Path("index"), 0, 9) == [
        ['"a', r"\xe9"],
        ["x" * tables.LONGEST_LINE],
        ["last", "1"],
    ]


def test_a_worker_reports_each_pass_over_its_input(monkeypatch):
    monkeypatch.setattr(worker, "REPORT_INTERVAL", 0)
    ours, theirs = multiprocessing.Pipe()
    with ours, theirs:
        progress = worker._Reporter(theirs).step("Working")
        for done in (25, 100, 50):
            progress(done, 100)
        assert [ours.recv() for _ in range(4)] == [
            ("Working", None),
            ("Working", 0.25),
            ("Working", None),
            ("Working, pass 2", 0.5),
        ]


def test_a_members_text_is_streamed():
    first, second = mates(300)
    fastdoopy.compress(save("a", first), "s.uc", mates=save("b", second), block_size="8K")
    assert b"".join(fastdoopy.stream_text("s.uc")) == first != second
    assert gzip.decompress(b"".join(fastdoopy.stream_text("s.uc", 1, name="b.gz"))) == second
    with pytest.raises(fastdoopy.UsageError, match="the member must be from 0 to 1"):
        next(fastdoopy.stream_text("s.uc", 2))


def test_only_installed_mappers_are_listed(monkeypatch):
    save("bwa", "").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert fastdoopy.list_mappers() == ["bwa-aln", "bwa-mem"]


def test_the_dashboard_keeps_to_the_api_and_the_declarations():
    allowed = ("web", "commands", "config", "errors", "storage", "runtime.limits")
    for path in (ROOT / "fastdoopy/web").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("fastdoopy."):
                assert node.module.removeprefix("fastdoopy.").startswith(allowed), path


def test_a_missing_extra_is_explained():
    code = "import sys, fastdoopy.cli; sys.modules['django'] = None; fastdoopy.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "serve"], capture_output=True, text=True)
    assert done.stderr == 'fastdoopy: the dashboard needs django: pip install "fastdoopy[web]"\n'


def test_a_job_file_cannot_serve(cli):
    assert "task: it must be one of" in cli(save("uc.conf", "task=serve")).err
