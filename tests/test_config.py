import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import texts
from conftest import ROOT, require, save

import fastdoopy
from fastdoopy.commands import load_command, task_names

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
    """What a job file comes to: the command's arguments, its codecs and its keys for a cluster."""
    settings = fastdoopy.load_settings(save(name, text))
    arguments = settings.arguments_for(load_command(settings.task), {})
    cluster = {key: value for key, value in settings.cluster.items() if key != "spark.q"}
    return arguments, [replace(codec, origin="") for codec in settings.codecs], cluster


def test_the_two_syntaxes_say_the_same():
    expected = (
        {"output": "out/reads.uc", "codec": "mine", "block_size": 16 << 20},
        [fastdoopy.CommandCodec("mine", ("pack", "-9"), io_reverse=True)],
        {"mapreduce.job.queuename": "research", "uncompressed_buffer_size": "2000000"},
    )
    for name, text in (("uc.conf", PROPERTIES), ("job.yml", YAML)):
        arguments, *definitions = load(name, text)
        assert arguments.pop("inputs") in ("reads 1.fq", ["reads 1.fq"])
        assert (arguments, *definitions) == expected


def test_options_and_keys_lead_to_the_same_archive(cli):
    save("a", texts.fastq(100))
    save("job.conf", "input=a\noutput=b\nuc.codec=zstd\nblock_size=1K\nverify=false\nthreads=3")
    assert cli("job.conf").status == 0
    assert cli(*["compress", "a", "-o", "c", "--codec", "zstd", "--block-size", "1K"]).status == 0
    assert Path("b").read_bytes() == Path("c").read_bytes()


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
    assert load("uc.conf", text) == load("uc.conf", PROPERTIES)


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


@pytest.mark.parametrize(
    ("engine", "taken"),
    [("local", set()), ("dask", {"queue", "scheduler"}), ("hadoop", {"queue", "priority"})],
)
def test_one_conf_serves_every_engine(engine, taken):
    settings = fastdoopy.load_settings(save("c", "scheduler=s.json\nqueue=night\npriority=LOW"))
    assert settings.shared_with(load_command("count"), {"engine": engine}).keys() == taken


def test_there_is_a_working_sample_for_each_task(cli):
    require("minimap2")
    shutil.copytree(ROOT / "examples", "examples")
    samples = sorted(
        (ROOT / "conf").iterdir(), key=lambda path: not path.name.startswith("compress")
    )
    assert {fastdoopy.load_settings(path).task or "compress" for path in samples} == set(
        task_names()
    )
    for path in samples:
        if path.name != "slurm.yaml":  # which test_slurm.py runs
            assert cli(path).status == 0, path


def test_references_and_the_home_folder(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    save("in", texts.fastq(1))
    assert cli(save("uc.conf", "input=~/in\noutput=${b}/o.uc\nb=${c}/x\nc=~")).status == 0
    assert Path("x/o.uc").exists()


def test_a_codecs_definition_is_not_taken_for_a_job_file():
    with pytest.raises(fastdoopy.UsageError, match="if this file defines a codec, put it in"):
        fastdoopy.load_settings(ROOT / "codecs/xz.yaml")


@pytest.mark.parametrize(("name", "separator"), [("uc.conf", "="), ("job.yaml", ": ")])
def test_a_secret_that_is_set_twice_is_not_shown(name, separator, cli):
    lines = (f"fs.s3a.secret.key{separator}hush{number}\n" for number in (1, 2))
    status, _, err = cli(save(name, "".join(lines)))
    assert (status, "fs.s3a.secret.key is set twice" in err, "hush" in err) == (2, True, False)


@pytest.mark.parametrize("uri", ["s3://key:hush@bucket/a.uc", "s3a://key:hush/+hush@bucket/a.uc"])
@pytest.mark.parametrize(
    "line",
    [
        "count {}",
        "info {}",
        "verify in --against {}",
        "compress in -o {}",
        "compress in --reference {}",
        "decompress in -o {}",
        "cat in -o {}",
        "cat in --names {}",
        "stats in --report {}",
        "search in -p ACGT -o {}",
        "kmers in -o {}",
        "job.conf",
    ],
)
def test_keys_in_a_uri_are_refused_and_not_shown(uri, line, cli, monkeypatch):
    monkeypatch.setattr("fastdoopy.storage.systems._remote", None)  # no client may be made
    save("in", texts.fastq(2))
    save("job.conf", f"task=count\ninput={uri}")
    status, _, err = cli(*line.format(uri).split())
    assert (status, "must not hold keys" in err, "hush" in err) == (2, True, False), err


@pytest.mark.parametrize(
    "uri",
    [
        "s3://key:hush/+hush@bucket/a.uc",
        "S3A://key:hush@bucket/a.uc",
        "gs://key:hush@bucket/a.uc",
        "hdfs://user:hush@host:8020/a.uc",
    ],
)
@pytest.mark.parametrize(
    "line",
    [
        "count in -o {} -o other",
        "count in -o {}",
        "cat in in {}",
        "kmers in -k {}",
        "count in --threads={}",
        "count in --conf {}",
        "count in --engine {}",
        "compare in name={}",
        "cache {}",
        "{}",
        "job.conf",
    ],
)
def test_no_message_shows_the_password_in_a_uri(uri, line, cli, monkeypatch):
    monkeypatch.setattr("fastdoopy.storage.systems._remote", None)  # no client may be made
    save("in", texts.fastq(2))
    save("job.conf", f"task={uri}")
    status, _, err = cli(*line.format(uri).split(), "-v")
    assert (status > 0, "hush" in err) == (True, False), err


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("s3://key:a/b@bucket/c@d", "s3://***@d"),
        ("tcp://me:hush@host:8786", "tcp://***@host:8786"),
        ("https://h/a?X-Amz-Signature=hush&part=1", "https://h/a?X-Amz-Signature=***&part=1"),
        ("hdfs://host:8020/user/me@LAB/a?.fq", "hdfs://host:8020/user/me@LAB/a?.fq"),
        ("s3://bucket/a:b@c", "s3://bucket/a:b@c"),
        ("https://me:hu/sh@host/a.fq", "https://***@host/a.fq"),
        ("hdfs://[::1]:8020/me@LAB", "hdfs://[::1]:8020/me@LAB"),
    ],
)
def test_an_exception_hides_the_secret_in_a_uri_and_nothing_else(typed, shown):
    with pytest.raises(fastdoopy.UsageError) as caught:
        fastdoopy.kmers("in", k=typed)
    assert str(caught.value).endswith(f"not {shown!r}")


@pytest.mark.parametrize("key", ["dfs.replication", "dfs.blocksize"])
def test_a_key_of_hdfs_that_is_no_number_is_named(key, monkeypatch):
    monkeypatch.setattr("fastdoopy.storage.systems._remote", None)  # no client may be made
    with pytest.raises(fastdoopy.UsageError, match=f"{key}: it must be a number, not 'two'"):
        fastdoopy.compress(save("in", texts.fastq(2)), "hdfs:///a.uc", conf={key: "two"})
