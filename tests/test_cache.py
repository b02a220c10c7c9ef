"""The caches can be listed and emptied, and nothing that is in use is removed."""

import errno
import fcntl
import gc
import os
import sys
import time
from pathlib import Path

import mapping
import pytest
from conftest import require, save

import fastdoopy
from fastdoopy.jobs.align import reference
from fastdoopy.references import cache as references
from fastdoopy.references.packed import Identity
from fastdoopy.storage import caches

DAY = 24 * 3600


@pytest.fixture(autouse=True)
def empty_caches(workspace, monkeypatch, tmp_path):
    require("minimap2")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(references, "SETTLED_SECONDS", -1)
    mapping.simulate(pairs=30)


def align(**options):
    usual = {"reference": "ref.fa", "mapper": "minimap2", "output": "out.bam", "force": True}
    return fastdoopy.align("1.fq", **usual | options)


def filled():
    """An index and a reference."""
    align()
    fastdoopy.compress("1.fq", reference="ref.fa", force=True)
    gc.collect()
    return fastdoopy.cache()


def backdate(entry, days):
    used = int(time.time()) - days * DAY
    save(Path(entry.folder, entry.name + caches.STAMP), f"{used} {entry.description}")


def files(folder="cache"):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def test_entries_are_listed_and_removed_by_name_or_all_at_once(cli):
    assert fastdoopy.cache() == []
    index, packed = filled()
    fasta = os.path.abspath("ref.fa")
    assert (index.kind, index.description) == ("index", f"minimap2 of {fasta}")
    assert (packed.kind, packed.description) == ("reference", fasta)
    assert index.size == sum(path.stat().st_size for path in files(Path(index.folder, index.name)))
    assert Path(packed.folder, f"{packed.name}.ucref").exists()
    day = index.last_used.date().isoformat()
    row = [index.name, "index", str(index.size), day, "idle", index.description]
    assert cli("cache").out.decode().splitlines()[1].split("\t") == row

    assert cli("cache", "--remove", index.name[:6]).status == 0
    assert fastdoopy.cache() == [packed]
    assert cli(save("job.yaml", "task: cache\nremove: all\n")).status == 0
    assert not files()
    assert len(filled()) == 2


@pytest.mark.parametrize("fate", ["deleted", "changed"])
@pytest.mark.parametrize("is_named", [False, True])
def test_the_last_copy_of_a_reference_goes_only_if_it_is_named_or_forced(cli, fate, is_named):
    os.mkdir("out")
    fastdoopy.compress("1.fq", "out/1.uc", reference="ref.fa", no_embed=True)
    (packed,) = Path("out").glob("*.ucref")
    packed.unlink()
    if fate == "deleted":
        os.remove("ref.fa")
    else:
        save("ref.fa", ">other\nACGT\n")
    gc.collect()

    outcome = cli("cache", "--remove", "all")
    assert (outcome.status, f"kept {packed.stem}, since its FASTA" in outcome.err) == (0, True)
    assert cli("cat", "out/1.uc").out == Path("1.fq").read_bytes()
    gc.collect()
    options = {"remove": packed.stem} if is_named else {"remove": "all", "force": True}
    assert [each.is_removed for each in fastdoopy.cache(**options)] == [True]
    assert fastdoopy.cache() == []


@pytest.mark.parametrize(("arguments", "verb"), [([], "list"), (["--remove", "all"], "remove")])
def test_an_empty_cache_gets_a_sentence_and_no_table(cli, arguments, verb):
    outcome = cli("cache", *arguments)
    assert (outcome.status, outcome.out, outcome.err) == (0, b"", f"there is nothing to {verb}\n")


def test_an_index_is_kept_while_another_process_maps_with_it(tmp_path):
    removal = f"{sys.executable} -m fastdoopy cache --remove all --force > {tmp_path}/said 2>&1"
    assert align(mapper_path=mapping.wrapper(f"[ -e reads.fq ] && {removal}")).mapped > 20
    assert "in use, and so kept" in Path("said").read_text()
    assert [each.is_in_use for each in fastdoopy.cache()] == [False]


def test_a_reference_is_kept_while_it_is_mapped():
    _, packed = filled()
    mapped = references.find(Identity(2 * 25_500, bytes.fromhex(packed.name)))
    assert mapped
    with pytest.raises(fastdoopy.StorageError, match=f"in use, and so kept: {packed.name}"):
        fastdoopy.cache(remove=packed.name)
    assert [each.is_removed for each in fastdoopy.cache(remove="all")] == [True, False]
    del mapped
    assert [each.is_removed for each in fastdoopy.cache(remove="all")] == [True]


def test_without_locks_what_was_used_lately_counts_as_in_use(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "no locks here")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    index, packed = filled()
    backdate(packed, days=3)
    assert [each.is_removed for each in fastdoopy.cache(remove="all")] == [False, True]
    assert fastdoopy.cache(remove=index.name, force=True)[0].is_removed


def test_age_is_counted_from_the_last_use():
    entries = filled()
    for each in entries:
        backdate(each, days=40)
    assert fastdoopy.cache(unused_for=41) == []
    align()
    assert [each.kind for each in fastdoopy.cache(remove="all", unused_for=39)] == ["reference"]
    assert [each.kind for each in fastdoopy.cache()] == ["index"]


def test_in_a_folder_of_the_users_only_indexes_go_and_what_a_crash_left():
    align(index_dir="mine")
    (index,) = fastdoopy.cache(index_dir="mine")
    Path(f"mine/{index.name}.k3_x9.partial").mkdir()
    save(f"mine/{index.name}.k3_x9.partial/reference.fa", "12345")
    others = [save(f"mine/{name}", "mine") for name in ("notes.used", f"{index.name}.txt")]
    assert fastdoopy.cache(index_dir="mine", remove="all")[0].size == index.size + 5
    assert sorted(Path("mine").iterdir()) == sorted(others)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--remove", "nothing"], 1, "no cached entry"),
        (["--remove", "../.."], 1, "no cached entry"),
        (["--remove", ""], 2, "at least 4 characters"),
        (["--force"], 2, "no effect"),
        (["--hdfs"], 2, "no Hadoop configuration"),
        (["--index-dir", "nowhere"], 1, "no such folder"),
    ],
)
def test_mistakes_are_named_and_remove_nothing(cli, arguments, status, message):
    align()
    outcome = cli("cache", *arguments)
    assert (outcome.status, message in outcome.err) == (status, True), outcome.err
    assert len(fastdoopy.cache()) == 1


def test_a_start_that_several_names_have_is_refused():
    align(), align(index_args="-k 17")
    with pytest.raises(fastdoopy.UsageError, match="several names start with"):
        fastdoopy.cache(remove=fastdoopy.cache()[0].name[:8])


def test_a_reference_is_read_again_only_if_it_or_its_note_has_changed(monkeypatch):
    surveys, survey = [], reference._survey
    monkeypatch.setattr(
        reference, "_survey", lambda path, codecs: surveys.append(path) or survey(path, codecs)
    )
    assert align() == align()
    assert len(surveys) == 1
    (note,) = Path("cache").rglob("*.contigs")
    note.write_bytes(note.read_bytes().replace(b"25500", b"25501"))
    align()
    assert len(surveys) == 2
    save("ref.fa", Path("ref.fa").read_text().replace(">one", ">uno"))
    align()
    assert ["@SQ", "SN:uno", "LN:25500"] in mapping.view("out.bam", "-H")
