import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import texts
from conftest import ROOT, require, save

import fastdoopy
from fastdoopy.cli import settings as config
from fastdoopy.cli import tasks

PROPERTIES = """\
task=compression
input=reads 1.fq
output=out/reads.uc
uc.codec=mine
block.size=16M
uc.MINE.compress.cmd=pack -9
uc.MINE.io.reverse=True
mapreduce.job.queuename=research
uncompressed_buffer_size=2000000
"""
YAML = """\
task: compress
input: [reads 1.fq]
output: out/reads.uc
codec: mine
block-size: 16 MiB
uc:
  Mine: {compress: {cmd: [pack, -9]}, io.reverse: yes}
mapreduce: {job: {queuename: research}}
uncompressed_buffer_size: 2000000
"""


def load(name, text):
    settings = fastdoopy.load_settings(save(name, text))
    return replace(settings, codecs=tuple(replace(codec, origin="") for codec in settings.codecs))


def test_the_two_syntaxes_say_the_same():
    expected = fastdoopy.Settings(
        task="compress",
        input=("reads 1.fq",),
        output="out/reads.uc",
        codec="mine",
        block_size=16 << 20,
        codecs=(fastdoopy.CommandCodec("mine", ("pack", "-9"), io_reverse=True),),
        cluster={"mapreduce.job.queuename": "research", "uncompressed_buffer_size": "2000000"},
    )
    assert load("uc.conf", PROPERTIES) == load("job.yml", YAML) == expected


def test_options_lead_to_the_same_settings(cli, monkeypatch):
    seen = []
    save("a", "")
    monkeypatch.setattr(
        fastdoopy, "compress", lambda *paths, **options: seen.append((paths, options)) or 1 / 0
    )
    save("job.conf", "input=a\noutput=b\nuc.codec=zstd\nblock_size=1K\nverify=false\nthreads=3")
    for arguments in ("job.conf", "compress a -o b --codec zstd --block-size 1K --no-verify -t 3"):
        with pytest.raises(ZeroDivisionError):
            cli(*arguments.split())
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + PROPERTIES.replace("\n", "\r\n").encode(),
        b"# perch\xe9\n! note\n"
        + PROPERTIES.replace("=", " = ").replace("\n", "  \n\n  ").encode(),
        PROPERTIES.replace("=", ": ").replace("pack -9", "pack \\\n    -9").rstrip(),
        PROPERTIES.replace("task=compression", "Task=Compression\nthreads=\ninput=reads 1.fq"),
        PROPERTIES.replace("research", "${spark.q}") + "spark.q=research",
    ],
)
def test_properties_as_people_type_them(text):
    settings = load("uc.conf", text)
    cluster = {key: value for key, value in settings.cluster.items() if key != "spark.q"}
    assert replace(settings, cluster=cluster) == load("uc.conf", PROPERTIES)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("uc.conf", "ouput=x", "unknown key ouput; did you mean output?"),
        ("uc.conf", "sequence.typ=fasta", "did you mean sequence.type?"),
        ("uc.conf", "uc.codek=x", "did you mean uc.codec?"),
        ("uc.conf", "uc.X.compres.cmd=x", "did you mean uc.X.compress.cmd?"),
        ("uc.conf", "X.compress.cmd=x", "did you mean uc.X.compress.cmd?"),
        ("uc.conf", "task=benchmrk", "did you mean benchmark?"),
        ("uc.conf", "threads=2 # cores", "threads: it must be a whole number"),
        ("uc.conf", "force=perhaps", "true or false"),
        ("uc.conf", "input=a\ninput=b", "input is set twice"),
        ("uc.conf", "codec=a\nuc.codec=b", "set twice"),
        ("uc.conf", "uc.X.compress.ext=../x", "not a file extension"),
        ("uc.conf", "uc.X.compress.cmd=it's", "quotation"),
        ("uc.conf", r"input=C:\users\me", "escape"),
        ("uc.conf", "input=a\noutput=${nope}/b", "${nope} stands for no key"),
        ("uc.conf", "a=${b}\nb=${a}", "levels"),
        ("uc.conf", "task=count\ninput=a\nrecords=0:1", "count has no use for records"),
        ("uc.conf", "output=x", "the key input is missing"),
        ("uc.conf", "input=x".encode("utf-16"), "UTF-8"),
        (
            "uc.conf",
            "a=xx\n"
            + "".join(f"{'a' * (n + 1)}=${{{'a' * n}}}${{{'a' * n}}}\n" for n in range(1, 60)),
            "1 MiB",
        ),
        ("reads.fq", texts.fastq(3), "name a command"),
        ("job.yaml", "input: a\n\toutput: b", "line 2"),
        ("job.yaml", "input=a", "key: value"),
        ("job.yaml", "output: [a, b]", "single value"),
        ("job.yaml", "a: &a {b: *a}", "levels"),
        ("job.yaml", "[" * 100_000, "job.yaml"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_mistakes_are_named(name, text, message, cli):
    status, _, err = cli(save(name, text))
    assert (status, err.count("\n")) == (2, 1)
    assert message in err


def test_the_sequence_type_must_be_true(cli):
    save("in", texts.fastq(1))
    save("uc.conf", "task=benchmark\nbench=map\nsequence.type=fasta\ninput=in\noutput=out")
    assert cli()[::2] == (1, "fastdoopy: in: it is FASTQ, but sequence.type is fasta\n")


def test_a_command_does_not_take_a_job_files_output_or_force(cli):
    save("in", texts.fastq(1)), save("in.uc", "old")
    assert cli("compress", "in", "--conf", save("job.conf", "output=other\nforce=true")).status == 1
    assert (Path("in.uc").read_text(), Path("other").exists()) == ("old", False)


def test_there_is_a_working_sample_for_each_task(cli):
    assert set(config.TASKS) == {*tasks.TASKS, "benchmark"}
    require("minimap2")
    shutil.copytree(ROOT / "examples", "examples")
    samples = sorted(
        (ROOT / "conf").iterdir(), key=lambda path: not path.name.startswith("compress")
    )
    assert {fastdoopy.load_settings(path).task for path in samples} == set(config.TASKS)
    for path in samples:
        assert cli(path).status == 0, path


def test_references_and_the_home_folder(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    save("in", texts.fastq(1))
    assert cli(save("uc.conf", "input=~/in\noutput=${b}/o.uc\nb=${c}/x\nc=~")).status == 0
    assert Path("x/o.uc").exists()


def test_a_codecs_definition_is_not_taken_for_a_job_file():
    with pytest.raises(fastdoopy.UsageError, match="if this file defines a codec, put it in"):
        fastdoopy.load_settings(ROOT / "codecs/xz.yaml")
