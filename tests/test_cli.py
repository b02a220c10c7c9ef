import gzip
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import oracle
import pyarrow.parquet
import pytest
import texts
from conftest import COMMAND, save

import fastdoopy
from fastdoopy.commands import command_names

TEXT = texts.fastq(1000)
COUNTS = oracle.count(oracle.parse(TEXT))
TABLE = "".join(f"{letter}\t{count}\n" for letter, count in COUNTS.items()).encode()


def test_the_main_job(cli):
    save("reads.fastq.gz", gzip.compress(TEXT))
    status, out, err = cli("compress", "reads.fastq.gz")
    assert (status, out) == (0, b"")
    assert err.startswith("reads.fastq.gz.uc: 1,000 records, ")
    assert cli("count", "reads.fastq.gz.uc") == (0, TABLE, "")
    assert cli("verify", "reads.fastq.gz.uc") == (0, b"reads.fastq.gz.uc: OK\n", "")
    Path("reads.fastq.gz").unlink()
    assert cli("decompress", "reads.fastq.gz.uc") == (0, b"", "restored reads.fastq.gz\n")
    assert gzip.decompress(Path("reads.fastq.gz").read_bytes()) == TEXT


def test_pipes_all_the_way():
    def pipe(data, *arguments):
        return subprocess.run(
            [*COMMAND, *arguments], input=data, capture_output=True, check=True
        ).stdout

    archive = pipe(gzip.compress(TEXT), "compress", "-", "-o", "-", "--block-size", "50K")
    assert pipe(archive, "decompress", "-") == TEXT
    assert pipe(archive, "count", "-") == pipe(TEXT, "count", "/dev/stdin") == TABLE
    assert pipe(TEXT, "cat", "-", "--records", "3:5") == oracle.clean_text(texts.reads(5)[3:])


def test_a_closed_pipe_is_quiet():
    fastdoopy.compress(save("in", TEXT * 10), block_size="50K")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "cat", "in.uc"], **pipes) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_info(cli):
    fastdoopy.compress(save("in", TEXT), block_size="100K")
    facts = json.loads(cli("info", "in.uc", "--json").out)
    expected = {"format": "fastq", "codec": "columnar", "records": 1000, "blocks": 3, "version": 2}
    assert expected.items() <= facts.items()
    assert (facts["text_size"], facts["stored_size"]) == (len(TEXT), os.path.getsize("in.uc"))
    assert list(facts["column_sizes"]) == ["names", "lengths", "bases", "qualities", "layout"]
    assert 0 < facts["stored_size"] - sum(facts["column_sizes"].values()) < 1200
    assert b"records      1,000\n" in cli("info", "in.uc").out


def test_tables_go_to_tsv_or_parquet(cli):
    save("in", TEXT)
    assert (
        cli("count", "in", "-o", "c.tsv") == cli("count", "in", "-o", "c.parquet") == (0, b"", "")
    )
    assert Path("c.tsv").read_bytes() == TABLE
    table = pyarrow.parquet.read_table("c.parquet").to_pydict()
    assert table == {"letter": list(COUNTS), "count": list(COUNTS.values())}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["count", "absent"], 1, "absent: no such file"),
        (["count", "in", "-o", "absent/out"], 1, "absent/out: there is no folder absent"),
        (["count", "in", "--threads", "0"], 2, "--threads"),
        (["compress", "in", "--codec", "zsdt"], 2, "did you mean zstd?"),
        (["compress", "in", "--block-size", "big"], 2, "not a size"),
        (["compress", "in", "--block-size", "1G"], 2, "512.0 MiB"),
        (["compress", "-"], 2, "name the output"),
        (["decompress", "in"], 2, "name the output"),
        (["cat", "in", "--shard", "0/4"], 2, "counting from 1"),
        (["cat", "in", "--records", "7"], 2, "0:1000"),
        (["count", "in", "-o", "folder/"], 1, "folder/: "),
        (["cat", "in", "-o", ""], 2, "empty"),
        (["compress", "in", "in.uc"], 1, "in.uc: no such file; if that is the output, put -o"),
        (["decompress", "in", "out"], 1, "out: no such file; if that is the output, put -o"),
        (["compress", "in", "--mates", "in", "-o", "a.uc"], 2, "in: a file cannot be its own mate"),
        (["compress", ".", "--pair", "-o", "run.uc"], 2, "the output must be a folder\n"),
        (["search", "GAATTC", "in"], 2, "give a pattern with -p"),
        (["stats", "in", "--report", "in.html"], 2, "--report names a folder"),
        (["cat", "in", "-o", "a", "-o", "b"], 2, "come in 1 file; give one output"),
        ([sys.executable], 2, "if it is data, name a command before it"),
        (["cuont", "in"], 2, "count"),
        ([], 2, "Usage"),
    ],
)
def test_mistakes_get_a_message(arguments, status, message, cli):
    save("in", TEXT)
    outcome = cli(*arguments)
    assert (outcome.status, outcome.out) == (status, b"")
    assert message in outcome.err
    assert os.listdir() == ["in"]


def test_names_cannot_write_to_the_terminal(cli):
    err = cli("count", save("a\x1b[2J\nb", b"nonsense\n")).err
    assert err.startswith(r"fastdoopy: a\x1b[2J\nb, line 1")


def test_a_terminal_gets_a_progress_bar():
    save("[red]in", TEXT)
    program = "from fastdoopy import cli; cli.output.BAR_DELAY = 0; cli.main()"
    screen, terminal = pty.openpty()
    arguments = [sys.executable, "-c", program, "verify", "[red]in"]
    done = subprocess.run(
        arguments, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen), os.close(terminal)
    assert done.stdout == b"[red]in: OK\n"
    assert "verify" in shown
    assert "KiB" in shown


HEAVY_MODULES = [
    *("numpy", "pyarrow", "rich", "yaml", "Bio", "jinja2", "psutil", "lazy_loader", "cloudpickle"),
    *("importlib.metadata", "concurrent.futures", "subprocess", "tempfile", "socket", "pickle"),
    *("hashlib", "fastdoopy.kernels.history", "fastdoopy.kernels.placed_reader"),
    *(f"fastdoopy.engines.{name}" for name in ("cluster", "outputs", "archiving")),
]


@pytest.mark.parametrize(
    ("arguments", "needless"),
    [
        (["--help"], "storage"),
        (["count", "in"], "codecs.columnar.bundle"),
        (["count", "in.uc"], "codecs.columnar.qualities"),
        (["cat", "in.uc"], "containers.uc.writer"),
        (["stats", "in.uc"], "reports"),
        (["compress", "in", "-o", "again.uc"], "kernels.matches"),
    ],
)
def test_start_up_imports_nothing_heavy(arguments, needless):
    fastdoopy.compress(save("in", TEXT))
    command = [sys.executable, "-X", "importtime", "-m", "fastdoopy", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {*HEAVY_MODULES, f"fastdoopy.{needless}"}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("version", "did you mean --version?"),
        ("help count", "did you mean --help?"),
        ("-t 2 count in.fq", "comes first: fastdoopy count"),
        ("cont stats", "did you mean count?"),
        ("-t 2 count", "comes first: fastdoopy count"),
        ("in.fq count", "comes first: fastdoopy count"),
    ],
)
def test_a_slip_before_the_command_gets_advice(arguments, advice):
    done = subprocess.run([*COMMAND, *arguments.split()], capture_output=True, text=True)
    assert done.returncode == 2
    assert advice in done.stderr.splitlines()[-1]


def test_exit_handlers_run_and_their_output_is_kept():
    program = """if True:
        import atexit, fastdoopy.__main__, fastdoopy.cli
        fastdoopy.cli.execute = lambda _: atexit.register(print, "last words") and 3
        fastdoopy.__main__.main()
    """
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, env=environment)
    assert (done.returncode, done.stdout, done.stderr) == (3, b"last words\n", b"")


def test_every_export_exists():
    assert all(getattr(fastdoopy, name) for name in fastdoopy.__all__)
    assert set(command_names()) - set(fastdoopy.__all__) == {"codecs", "serve"}  # see list_codecs


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("count in >&-", 1), ("count - <&-", 1), ("compress in 2>&- >&-", 0), ("cat in >>in", 2)],
)
def test_odd_redirections(arguments, status):
    save("in", TEXT)
    done = subprocess.run(["sh", "-c", f'"$@" {arguments}', "sh", *COMMAND], capture_output=True)
    assert (done.returncode, done.stderr.count(b"\n")) == (status, min(status, 1))
    assert Path("in").read_bytes() == TEXT
