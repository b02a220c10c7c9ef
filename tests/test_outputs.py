"""An output appears whole or not at all, and nothing else is touched."""

import os
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest
import texts
from conftest import COMMAND, require, save, through

import fastdoopy

TEXT = texts.fastq(2000)


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_the_old_output(number, status, threads):
    save("out.uc", b"old")
    arguments = ["compress", "-", "-o", "out.uc", "--force", "--block-size=10K", "-t", threads]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdin.write(TEXT * 16)  # whose archive overflows any Python's buffer
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not any(path.stat().st_size for path in Path().glob(".*.partial")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) == status
        assert process.stderr.read() == b""
    assert Path("out.uc").read_bytes() == b"old"
    if number != signal.SIGKILL:
        assert files() == ["out.uc"]


@pytest.mark.parametrize("arguments", [["compress", "in"], ["decompress", "in.uc"]])
def test_running_out_of_room_leaves_the_old_output(arguments):
    fastdoopy.compress(save("in", TEXT))
    save("out", b"old")
    done = subprocess.run(
        [*COMMAND, *arguments, "-o", "out", "--force"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (done.returncode, done.stderr) == (1, b"fastdoopy: out: File too large\n")
    assert (Path("out").read_bytes(), files()) == (b"old", ["in", "in.uc", "out"])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="the system has no /dev/full")
def test_a_full_device_is_an_error(cli):
    save("in", TEXT)
    assert cli("compress", "in", "-o", "/dev/full")[::2] == (
        1,
        "fastdoopy: /dev/full: No space left on device\n",
    )
    assert stat.S_ISCHR(os.stat("/dev/full").st_mode)
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "count", "in"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)


def test_nothing_is_replaced_without_force(cli):
    save("in", TEXT), save("in.uc", b"old")
    status, _, err = cli("compress", "in")
    assert (status, Path("in.uc").read_bytes()) == (1, b"old")
    assert "--force" in err
    assert cli("compress", "in", "--force").status == 0
    assert cli("decompress", "in.uc").status == 1
    assert Path("in").read_bytes() == TEXT


@pytest.mark.parametrize("command", ["compress", "decompress", "count", "cat"])
@pytest.mark.parametrize("alias", [os.symlink, os.link, None])
def test_the_output_is_never_the_input(command, alias, cli):
    save("in", TEXT)
    if alias:
        alias("in", "alias")
    status, _, err = cli(command, "in", "-o", "alias" if alias else "./in", "--force")
    assert (status, Path("in").read_bytes()) == (2, TEXT)
    assert "would replace the input" in err


def test_a_private_input_stays_private():
    save("in", TEXT).chmod(0o600)
    fastdoopy.compress("in")
    fastdoopy.decompress("in.uc", "out")
    assert {stat.S_IMODE(os.stat(name).st_mode) for name in ("in.uc", "out")} == {0o600}


def test_a_link_is_written_through():
    Path("elsewhere").mkdir()
    os.symlink("elsewhere/real.uc", "link.uc")
    fastdoopy.compress(save("in", TEXT), "link.uc")
    assert Path("link.uc").is_symlink()
    fastdoopy.verify("elsewhere/real.uc")


def test_an_input_that_grows_is_not_archived_in_part():
    def grow(done, total):
        with open("in", "ab") as file:
            file.write(texts.fastq(1))

    with pytest.raises(fastdoopy.StorageError, match="changed while"):
        fastdoopy.compress(save("in", TEXT), block_size="50K", threads=1, progress=grow)
    assert files() == ["in"]


@pytest.mark.parametrize("text", [TEXT, b""], ids=["reads", "empty"])
@pytest.mark.parametrize(
    ("extension", "program"), [("gz", "gzip"), ("zst", "zstd"), ("bz2", "bzip2"), ("xz", "xz")]
)
def test_an_output_is_compressed_as_its_name_says(extension, program, text):
    fastdoopy.compress(save("in", text), block_size="100K")
    fastdoopy.decompress("in.uc", f"out.{extension}")
    assert through([program, "-d"], Path(f"out.{extension}").read_bytes()) == text


def test_gzip_output_can_be_indexed_by_samtools():
    require("samtools")
    fastdoopy.compress(save("in", texts.genome([200_000])))
    fastdoopy.decompress("in.uc", "out.fa.gz")
    found = subprocess.run(
        ["samtools", "faidx", "out.fa.gz", "chr1:150001-150010"], capture_output=True
    )
    assert found.stdout.split()[1].decode() == fastdoopy.open("in")[0].sequence[150_000:150_010]
