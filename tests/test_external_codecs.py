"""Real programs as codecs, and small scripts for the ways in which programs misbehave."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import oracle
import pytest
import texts
from conftest import COMMAND, require, rows, save, through

import fastdoopy

TEXT = texts.fastq(100)
GENOMIC = ["springq", "springa", "dsrc", "fqzcomp", "mfcompress"]


@pytest.fixture(autouse=True)
def temporary_files(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("tmp dir")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert os.listdir(folder) == []


def script_codec(compress='cp "$1" "$2"', decompress='cp "$1" "$2"', extra=""):
    for name, body in (("pack", compress), ("unpack", decompress)):
        save(name, f"#!/bin/sh\n{body}\n").chmod(0o755)
    save("in", TEXT)
    return save(
        "job.conf",
        f"uc.codec=odd\nuc.ODD.compress.cmd=./pack\nuc.ODD.decompress.cmd=./unpack\n{extra}",
    )


def compress_with(cli, conf, *options):
    return cli("compress", "in", "--conf", conf, "--block-size", "5000", *options)


@pytest.mark.parametrize("codec", ["xz", "bzip2", "lz4"])
def test_shipped_definitions(codec):
    require(codec)
    done = fastdoopy.compress(save("in", TEXT), codec=codec.upper(), block_size=5000)
    assert (done.blocks, done.fallbacks) == (5, {})
    assert rows(fastdoopy.open("in.uc")) == oracle.parse(TEXT)
    archive = Path("in.uc").read_bytes()
    footer = int.from_bytes(archive[-8:])
    assert (archive[footer], through([codec, "-d"], archive[17:footer])) == (0xA2, TEXT)


@pytest.mark.parametrize("codec", GENOMIC)
def test_genomic_compressors(codec):
    (status,) = (each for each in fastdoopy.list_codecs() if each.name == codec)
    if not status.is_installed:
        pytest.skip(f"{codec} is not installed")
    reads = [(name, bases.replace(b"N", b"A"), scores) for name, bases, scores in texts.reads(2000)]
    text = oracle.clean_text(
        reads if "fastq" in status.formats else [(*read[:2], None) for read in reads]
    )
    assert fastdoopy.compress(save("in", text), codec=codec, block_size="150K").fallbacks == {}
    fastdoopy.decompress("in.uc", "out")
    assert Path("out").read_bytes() == text


@pytest.mark.parametrize(
    "keys",
    [
        "compress.cmd=zstd -q\ndecompress.cmd=zstd -q -d\ncompress.ext=zst\nio.output.flag=-o",
        "compress.cmd=zstd -q\ndecompress.cmd=zstd -q -d\nio.output.flag=-o\nio.reverse=True",
        "compress.cmd=xz -k\ndecompress.cmd=xz -d\ncompress.ext=fastq.xz\nio.output.explicit=false",
        "compress.cmd=xz\ndecompress.cmd=xz -d\ncompress.ext=xz\nio.output.explicit=false",
        "compress.cmd=gzip -c\ndecompress.cmd=gzip -dc\nio.stdout=yes",
        "compress.cmd=xz --lzma2=preset=1,lc=2\ndecompress.cmd=xz -d\nio.stdin=1\nio.stdout=1",
    ],
)
def test_ways_to_call_a_program(keys, cli):
    require("zstd", "xz", "gzip")
    save("in", TEXT)
    conf = save(
        "job.conf", "uc.codec=mine\n" + "".join(f"uc.MINE.{key}\n" for key in keys.splitlines())
    )
    assert compress_with(cli, conf, "-q") == (0, b"", "")
    assert cli("decompress", "in.uc", "--conf", conf, "-o", "-") == (0, TEXT, "")
    assert b"xz" not in Path("in.uc").read_bytes()[-200:]
    status, _, err = cli("count", "in.uc")
    assert status == 1
    assert "set uc.MINE.decompress.cmd" in err


@pytest.mark.parametrize(
    ("compress", "decompress", "reason"),
    [
        (
            "echo no good >&2; exit 3",
            None,
            "failed to compress: pack exited with status 3: no good",
        ),
        ('cp "$1" "$2"; exit 1', None, "pack exited with status 1"),
        ("kill -SEGV $$", None, "killed by signal 11"),
        ("true", None, "wrote no file"),
        ("sleep 60 & sleep 60", None, "time limit of 0.3 s"),
        (None, "exit 9", "failed to decompress: unpack exited with status 9"),
        (None, 'tr N A < "$1" > "$2"', "altered the text"),
    ],
)
def test_a_block_that_fails_is_stored_with_columnar(compress, decompress, reason, cli):
    copy = 'cp "$1" "$2"'
    timeout = "uc.ODD.timeout=0.3" if "limit" in reason else ""
    conf = script_codec(compress or copy, decompress or copy, timeout)
    status, _, err = compress_with(cli, conf, "--no-verify", "-t", "5")
    assert status == 0
    assert "5 of 5 blocks stored with columnar instead" in err
    assert reason in err
    assert cli("decompress", "in.uc", "-o", "-") == (0, TEXT, "")


def test_only_the_failed_block_falls_back_and_the_original_is_kept_out(cli):
    conf = script_codec('grep -q "1101:0:0 " "$1" && exit 1; cp "$1" "$2"')
    assert "1 of 5 blocks" in compress_with(cli, conf).err
    assert fastdoopy.info("in.uc").fallback_blocks == 1
    assert cli("decompress", "in.uc", "--conf", conf, "-o", "-").out == TEXT
    archive = Path("in.uc").read_bytes()
    assert archive[int.from_bytes(archive[-8:])] != 0xA2


def test_allow_lossy_keeps_what_the_codec_gave(cli):
    conf = script_codec("""sed 's/ 1:N:0:ACGT//' "$1" > "$2" """)
    assert "5 of 5 blocks altered" in compress_with(cli, conf, "--allow-lossy").err
    assert cli("decompress", "in.uc", "--conf", conf, "-o", "-").out == TEXT.replace(
        b" 1:N:0:ACGT", b""
    )
    assert cli("verify", "in.uc", "--conf", conf).status == 0
    assert fastdoopy.info("in.uc").is_lossy


def test_allow_lossy_does_not_keep_what_cannot_be_read(cli):
    conf = script_codec('head -c -9 "$1" > "$2"')
    assert "5 of 5 blocks stored with columnar" in compress_with(cli, conf, "--allow-lossy").err


def test_a_decompressor_that_changes_later_is_caught(cli):
    conf = script_codec()
    compress_with(cli, conf)
    script_codec(decompress='tr G C < "$1" > "$2"')
    status, out, err = cli("count", "in.uc", "--conf", conf)
    assert (status, out) == (1, b"")
    assert "does not match its checksum" in err


@pytest.mark.parametrize("body", [None, "exec no-such-program-here"])
def test_a_codec_that_cannot_start_is_an_error(body, cli):
    conf = script_codec(body)
    if body is None:
        os.remove("pack")
    status, _, err = compress_with(cli, conf)
    assert (status, Path("in.uc").exists()) == (1, False)
    assert "set uc.ODD.compress.cmd" in err


def test_a_chatty_program_does_not_hang(cli):
    conf = script_codec('head -c 3000000 /dev/zero | tee /dev/stderr; cp "$1" "$2"')
    assert compress_with(cli, conf, "-q") == (0, b"", "")


def test_blocks_run_side_by_side_in_private_folders(cli, tmp_path):
    meet = f"""ls -ld . >> '{tmp_path}/log'; touch litter
        until [ $(wc -l < '{tmp_path}/log') -ge 3 ]; do sleep 0.01; done; cp "$1" "$2" """
    assert (
        compress_with(cli, script_codec(meet, extra="uc.ODD.timeout=20"), "-q", "-t", "3").err == ""
    )
    assert {line[:10] for line in Path("log").read_text().splitlines()} == {stat.filemode(0o40700)}
    assert not Path("litter").exists()


def test_commands_have_no_shell(cli):
    conf = script_codec(
        'printf %s "$1" > "$3"; exit 0', extra="uc.ODD.io.input.flag=$(touch${IFS}owned);x"
    )
    assert compress_with(cli, conf).status == 0
    assert not list(Path().rglob("owned"))
    save(conf, "uc.A.compress.cmd=xz | cat")
    assert "without a shell" in compress_with(cli, conf).err


def test_a_signal_ends_the_programs_at_once(tmp_path):
    conf = script_codec(f"echo $$ >> '{tmp_path}/pids'; exec sleep 600")
    with subprocess.Popen(
        [*COMMAND, "compress", "in", "--conf", conf, "--block-size=5K", "-t2"]
    ) as process:
        deadline = time.monotonic() + 60
        while not Path("pids").exists() or len(Path("pids").read_text().split()) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 143
    for pid in Path("pids").read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


def test_a_job_files_definition_wins_over_a_built_in(cli):
    script_codec("exit 4")
    conf = save("job.conf", "uc.codec=zstd\nuc.zstd.compress.cmd=./pack")
    assert "exited with status 4" in compress_with(cli, conf).err
    save(conf, "uc.COLUMNAR.decompress.cmd=./pack")
    assert "cannot be redefined" in compress_with(cli, conf).err


def test_setting_only_the_command_keeps_the_shipped_way_to_call_it(cli):
    require("xz")
    os.symlink(shutil.which("xz"), "my xz")
    fastdoopy.compress(save("in", TEXT), codec="xz")
    conf = save("job.conf", 'uc.XZ.decompress.cmd="./my xz" -d')
    assert cli("decompress", "in.uc", "-o", "-", "--conf", conf).out == TEXT


def test_yaml_definitions(cli, monkeypatch):
    require("gzip")
    Path("codecs").mkdir()
    save(
        "codecs/Best.yaml",
        "compress: {cmd: [gzip, -9]}\ndecompress.cmd: gzip -d\nio: {stdin: on, stdout: on}",
    )
    save("in", TEXT)
    assert cli("compress", "in", "--codec", "best").status == 2  # not trusted for being nearby
    assert cli(save("job.yaml", "input: in\ncodec: best\nquiet: true")) == (0, b"", "")
    monkeypatch.setenv("FASTDOOPY_CODECS", "codecs")
    assert cli("cat", "in.uc").out == TEXT


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("compress.cmd:", r"compress.cmd is missing or empty in its definition in \S*mine.yaml"),
        ('compress.cmd: [""]', "mine.yaml: compress.cmd: it must start with the name of a program"),
        ('formats: ","', "mine.yaml: formats: it must name fasta, fastq or both"),
    ],
)
def test_an_empty_value_in_a_definition_is_named(definition, message, monkeypatch):
    save("mine.yaml", f"decompress.cmd: cp\n{definition}")
    monkeypatch.setenv("FASTDOOPY_CODECS", ".")
    with pytest.raises(fastdoopy.FastdoopyError, match=message):
        fastdoopy.compress(save("in", TEXT), codec="mine")


def test_an_empty_flag_is_no_argument(monkeypatch):
    save("mine.yaml", 'compress.cmd: cp\ndecompress.cmd: cp\nio.input.flag: [""]\nio.output.flag:')
    monkeypatch.setenv("FASTDOOPY_CODECS", ".")
    assert not fastdoopy.compress(save("in", TEXT), codec="mine").fallbacks


class Deflate(fastdoopy.Codec):
    name = "deflate"

    def compress(self, text):
        return zlib.compress(text)

    def decompress(self, data):
        return zlib.decompress(data)


def test_a_python_codec_plugs_in_by_entry_point(tmp_path, monkeypatch):
    Path("plugin-1.dist-info").mkdir()
    save("plugin-1.dist-info/METADATA", "Name: plugin\nVersion: 1\n")
    points = f"[fastdoopy.codecs]\ndeflate = {__name__}:Deflate\nbroken = absent:Codec\n"
    save("plugin-1.dist-info/entry_points.txt", points)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    assert fastdoopy.compress(save("in", TEXT), codec="deflate").fallbacks == {}
    assert rows(fastdoopy.open("in.uc")) == oracle.parse(TEXT)
    installed = {status.name: status.is_installed for status in fastdoopy.list_codecs()}
    assert (installed["deflate"], installed["broken"]) == (True, False)


def test_a_python_codec_that_raises_is_worked_around():
    class Failing(Deflate):
        def compress(self, text):
            return 1 / 0

    (reason,) = fastdoopy.compress(save("in", TEXT), codec=Failing()).fallbacks
    assert "ZeroDivisionError" in reason


def test_listing_and_trying(cli):
    require("xz")
    conf = script_codec('head -c 100 "$1" > "$2"', extra="uc.GONE.compress.cmd=absent")
    listed = [line.split("\t") for line in cli("codecs", "--conf", conf).out.decode().splitlines()]
    installed = {row[0]: row[1] for row in listed}
    assert set(installed) >= {"columnar", "zstd", "gzip", "bzip2", "lz4", *GENOMIC}
    assert [installed[name] for name in ("codec", "xz", "odd", "gone")] == [
        "installed",
        "yes",
        "yes",
        "no",
    ]

    _, *tried = (
        line.split("\t")
        for line in cli("codecs", "try", "in", "--conf", conf).out.decode().splitlines()
    )
    exact = [row for row in tried if row[1] == "yes"]
    assert tried[: len(exact)] == sorted(exact, key=lambda row: -float(row[2]))
    assert {"columnar", "xz"} <= {row[0] for row in exact}
    assert [row[-1] for row in tried if row[0] == "odd"] == ["it alters the text"]
