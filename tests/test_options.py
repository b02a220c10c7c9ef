"""Nothing that a user types is ignored, and a command is declared once."""

import logging
import os
import sys
from pathlib import Path

import pytest
import texts
from conftest import save

import fastdoopy
from fastdoopy import commands
from fastdoopy.records import cutting

TEXT = texts.fastq(40)


@pytest.fixture(autouse=True)
def reads(workspace):
    save("in", TEXT)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("job.conf", "task=kmers\ninput=in\nkmer-size=31", "unknown key kmer-size"),
        ("job.conf", "task=kmers\ninput=in\nkmer.size=31", "unknown key kmer.size"),
        ("job.yaml", "task: count\ninput: in\nmin-count: 1", "count has no use for min-count"),
        ("job.yaml", "task: count\ninput: in\nqueue: night", "queue"),
    ],
)
def test_a_key_that_would_be_ignored_is_refused(name, text, message, cli):
    outcome = cli(save(name, text))
    assert (outcome.status, outcome.out) == (2, b"")
    assert message in outcome.err


def test_the_keys_of_hadoop_and_fastdoopc_pass(cli):
    text = "task=count\ninput=in\nmapreduce.job.reduces=2\ndfs.blocksize=1m\nuc.codec=zstd\n"
    assert cli(save("job.conf", text + "compressed_buffer_size=9")) == cli("count", "in")


def test_conf_gives_a_command_its_own_keys_unless_they_are_typed(cli):
    save("k.conf", "k=31")
    assert cli("kmers", "in", "--conf", "k.conf").out == cli("kmers", "in", "-k", 31).out
    assert cli("kmers", "in", "--conf", "k.conf", "-k", 5).out == cli("kmers", "in", "-k", 5).out
    assert cli("count", "in", "--conf", "k.conf").status == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("count in --queue night", "queue"),
        ("count in --threads 5000", "--threads"),
        ("count in -o a -o b", "--output takes one value"),
        ("kmers in -k 3 -k 4", "-k takes one value"),
        ("compress in --block-size 64", "did you mean 64M?"),
        ("compress in --replication 2", "HDFS"),
        ("compress in -o a.gz", "a.gz"),
        ("compress in -o a.fastq", "a.fastq"),
        ("decompress in -o y.bam", "y.bam"),
        ("decompress in -o y.fasta", "y.fasta"),
        ("cat in -o y.csv", "y.csv"),
        ("cat in -o y.fasta.gz", "end its name in .fastq"),
        ("count in -o x.xlsx", "x.xlsx"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(arguments, message, cli):
    outcome = cli(*arguments.split())
    assert (outcome.status, outcome.out) == (2, b"")
    assert message in outcome.err
    assert os.listdir() == ["in"]


def test_files_of_patterns_add_up(cli):
    save("a", "one\tACGT\n"), save("b", "two\tGGC\n"), save("both", "one\tACGT\ntwo\tGGC\n")
    both = cli("search", "in", "--patterns", "both")
    assert b"two" in both.out
    assert cli("search", "in", "--patterns", "a", "--patterns", "b").out == both.out


@pytest.mark.parametrize(
    ("key", "value"), [("min-count", 0), ("min-count", 2), ("strand", "Forward"), ("k", "x")]
)
def test_a_key_an_option_and_an_argument_mean_the_same(key, value, cli):
    typed = cli("kmers", "in", f"-{key}" if key == "k" else f"--{key}", value)
    keyed = cli(save("job.yaml", f"task: kmers\ninput: in\n{key}: {value}"))
    assert (typed.status, typed.out) == (keyed.status, keyed.out)
    try:
        fastdoopy.kmers("in", "out", **{key.replace("-", "_"): value})
    except fastdoopy.UsageError:
        assert typed.status == 2
    else:
        assert Path("out").read_bytes() == typed.out


def test_a_histogram_alone_prints_no_kmers(cli):
    assert cli("kmers", "in", "--histogram", "h.tsv")[:2] == (0, b"")
    assert len(Path("h.tsv").read_text().splitlines()) > 1


def test_running_out_of_memory_says_so(cli, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr(cutting, "run_parser", fail)
    outcome = cli("count", "in")
    assert outcome.status == 1
    assert "memory" in outcome.err
    assert "standard output" not in outcome.err


def test_verbose_says_more_and_quiet_less(cli):
    quiet, usual, verbose = (cli("compress", "in", flags).err for flags in ("-fq", "-f", "-fv"))
    assert quiet == ""
    assert usual
    assert usual in verbose != usual


def test_the_library_logs_and_prints_nothing(caplog, capfd):
    os.mkdir("run"), save("run/a.fq", TEXT), save("run/notes.txt", "to do\n")
    with caplog.at_level(logging.INFO, "fastdoopy"):
        fastdoopy.count("run")
    assert "notes.txt" in caplog.text
    assert capfd.readouterr() == ("", "")


NEW_COMMAND = '''"""Print the number of long reads."""

from typing import Annotated

import fastdoopy
from fastdoopy.commands._shared import InputFiles
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Number


@checked
def main(inputs: InputFiles, least: Annotated[int, Number("The shortest that counts.")] = 1):
    print(sum(len(record) >= least for record in fastdoopy.open(inputs)))
'''


def test_one_module_makes_a_command_with_its_help_checks_and_job_files(cli, monkeypatch, tmp_path):
    os.mkdir("more"), save("more/long.py", NEW_COMMAND)
    monkeypatch.setattr(commands, "__path__", [*commands.__path__, str(tmp_path / "more")])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert b"Print the number of long reads." in cli("--help").out
    assert b"The shortest that counts." in cli("long", "--help").out
    assert cli("long", "in").out == b"40\n"
    assert cli("long", "in", "--least", 0).status == 2
    assert cli(save("job.yaml", "task: long\ninput: in\nleast: 999")).out == b"0\n"
