"""Committing an output is atomic, gives nobody new access, and notices an input that changed."""

import errno
import os
import resource
import stat
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import texts
from conftest import COMMAND, save

import fastdoopy
from fastdoopy import storage

TEXT = texts.fastq(2000)


def write_file(path, data, ready):
    with storage.create(path, force=False) as sink:
        sink.write(data)
        ready.wait(30)


def write_folder(path, data, ready):
    with storage.create_folder(path, force=False) as folder:
        save(f"{folder}/part-0", data)
        ready.wait(30)


def commit_file(path, data, ready):
    temporary = save(f"{data}.partial", data)
    ready.wait(30)
    try:
        storage.file_system(path).rename(str(temporary), path, replace=False)
    finally:
        temporary.unlink(missing_ok=True)


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("write", [write_file, write_folder, commit_file])
def test_of_several_that_race_for_a_name_one_wins(write, has_links, monkeypatch):
    def no_link(*_):
        raise OSError(errno.EPERM, "no hard links")

    if not has_links:
        monkeypatch.setattr(os, "link", no_link)
    for number in range(40):
        path, ready = Path(str(number)), threading.Barrier(4)
        if write is write_folder and number % 2:
            path.mkdir()
        with ThreadPoolExecutor(4) as pool:
            runs = {data: pool.submit(write, str(path), data, ready) for data in b"a b c d".split()}
        (winner,) = (data for data, run in runs.items() if not run.exception())
        assert (path / "part-0" if path.is_dir() else path).read_bytes() == winner
        assert sum("already exists" in str(run.exception()) for run in runs.values()) == 3
    assert len(os.listdir()) == (160 if write is write_folder else 40)  # full folders are kept


def test_a_link_to_a_folder_is_written_through():
    Path("disk/real").mkdir(parents=True)
    os.symlink("disk/real", "link")
    for data in (b"old", b"new"):
        with storage.create_folder("link", force=True) as folder:
            save(f"{folder}/part-0", data)
    assert Path("link").is_symlink()
    assert (Path("disk/real/part-0").read_bytes(), os.listdir("disk")) == (b"new", ["real"])


def access(path):
    return stat.S_IMODE(os.stat(path).st_mode), os.stat(path).st_gid


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to any group")
def test_no_group_gains_access(monkeypatch, request):
    def not_a_member(*_):
        raise PermissionError

    umask = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(umask))
    ours = os.getegid()
    for name, group in (("in", 4242), ("other", 4343)):
        save(name, TEXT).chmod(0o640)
        os.chown(name, -1, group)
    fastdoopy.compress("in")
    assert access("in.uc") == (0o640, 4242)
    with storage.create("both", force=False, inputs=["in", "other"]):
        pass
    assert access("both")[0] == 0o600
    with storage.create_folder("folder", force=False, inputs=["in"]):
        pass
    assert access("folder") == (0o700, ours)
    monkeypatch.setattr(os, "fchown", not_a_member)
    fastdoopy.compress("in", "ours.uc")
    assert access("ours.uc") == (0o600, ours)


@pytest.mark.parametrize("hides_it", [False, True])
@pytest.mark.parametrize("name", ["in", "in.uc"])
def test_an_input_that_is_rewritten_at_the_same_size_is_noticed(name, hides_it):
    fastdoopy.compress(save("in", TEXT))
    file, before = storage.open_file(name), os.stat(name)
    time.sleep(0.02)  # a tick of the file system's clock
    with open(name, "r+b") as stream:
        stream.write(b"#")
    if hides_it:
        os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(fastdoopy.StorageError, match="changed while it was read"):
        file.read(100, 10)
    file.close()


def test_an_input_may_be_moved_or_protected_while_it_is_read():
    file = storage.open_file(str(save("in", TEXT)))
    for change in (lambda: os.chmod("in", 0o400), lambda: os.rename("in", "moved")):
        time.sleep(0.02)
        change()
        assert file.read(0, 10) == TEXT[:10]
    file.close()


def test_no_output_is_made_from_an_input_that_changed_between_two_readings():
    def replace_input():
        with storage.create("out", force=False, inputs=["in"]):
            save("new", TEXT[::-1]).replace("in")

    save("in", TEXT)
    with pytest.raises(fastdoopy.StorageError, match="in: the file changed"):
        replace_input()
    assert os.listdir() == ["in"]


def test_unbuffered_standard_output_is_never_cut_short_in_silence():
    save("in", TEXT)
    limit = len(TEXT) - 10  # so that the last write is the one that falls short
    with open("out", "wb") as out:
        done = subprocess.run(
            [*COMMAND, "cat", "in"],
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            stdout=out,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
    assert (done.returncode, done.stderr) == (1, b"fastdoopy: standard output: File too large\n")


def test_no_empty_output_is_left_when_the_temporary_file_has_gone():
    with pytest.raises(FileNotFoundError, match="out"), storage.create("out", force=False):
        os.unlink(*os.listdir())
    assert os.listdir() == []


def test_an_output_stays_where_it_was_begun_when_the_working_folder_changes(monkeypatch):
    os.mkdir("other")
    ours, theirs = Path("out").absolute(), save("other/out", b"theirs").absolute()
    with storage.create("out", force=True) as file:
        file.write(b"ours")
        monkeypatch.chdir("other")
    assert (ours.read_bytes(), theirs.read_bytes()) == (b"ours", b"theirs")
