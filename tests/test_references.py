"""Archives that are made with a reference lose nothing, and never give a wrong base."""

import dataclasses
import gc
import gzip
import json
import os
import pickle
import shutil
import subprocess
from pathlib import Path

import archives
import genomes
import oracle
import pytest
from conftest import COMMAND, count_decoded, require, rows, save
from rehearsal import Rehearsal

import fastdoopy
from fastdoopy.commands import command_names, load_command
from fastdoopy.containers.uc import probation
from fastdoopy.references.search import Search

CONTIGS = genomes.contigs()
READS, MATES = genomes.texts_of_pairs(CONTIGS, 1500)
FEW, _ = genomes.texts_of_pairs(CONTIGS, 100)
ENGINES = {"local": "local", "one task": Rehearsal(), "tasks": Rehearsal(split_size=100_000)}


@pytest.fixture(autouse=True)
def files(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    save("g.fa", genomes.fasta(CONTIGS))
    save("same.fa.gz", gzip.compress(genomes.fasta(CONTIGS[::-1], 77, b"x").lower()))
    save("wrong.fa", genomes.fasta(genomes.contigs(seed=2)))
    save("r_1.fq", READS)
    save("r_2.fq", MATES)


def store(output="a.uc", source="r_1.fq", **options):
    Path(output).parent.mkdir(exist_ok=True)
    return fastdoopy.compress(
        source, output, **{"reference": "g.fa", "block_size": 50_000} | options
    )


def restored(path="a.uc", **options):
    fastdoopy.decompress(path, "out", force=True, **options)
    return Path("out").read_bytes()


def forget():
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)


def store_without_a_copy(**options):
    done = store(no_embed=True, **options)
    os.remove(f"{done.reference.digest}.ucref")
    forget()
    return done


def flip(path, start, count=1):
    data = bytearray(Path(path).read_bytes())
    data[start : start + count] = bytes(byte ^ 0x55 for byte in data[start : start + count])
    save(path, bytes(data))


def section(name, path="a.uc"):
    with archives.opened(path) as archive:
        return archive.index.section(name)


@pytest.mark.parametrize("codec", ["columnar", "columnar-max"])
def test_an_archive_needs_nothing_else(codec):
    done = store(mates="r_2.fq", codec=codec)
    plain = store("plain.uc", mates="r_2.fq", codec=codec, reference=None)
    assert done.stored_size < plain.stored_size
    os.remove("g.fa")
    forget()
    fastdoopy.verify("a.uc", against=["r_1.fq", "r_2.fq"])
    assert count_decoded("a.uc") == fastdoopy.count("a.uc") == fastdoopy.count(["r_1.fq", "r_2.fq"])
    assert not os.path.exists(os.environ["XDG_CACHE_HOME"])


def test_info_names_the_reference_and_the_share_of_reads_placed(cli):
    done = store(mates="r_2.fq")
    assert fastdoopy.info("a.uc").reference == done.reference
    name, _, bases, is_embedded, share = dataclasses.astuple(done.reference)
    assert (name, bases, is_embedded) == ("g.fa", sum(map(len, CONTIGS)), True)
    assert 0.9 < share < 0.99
    shown = cli("info", "a.uc").out.decode()
    assert all(each in shown for each in ("g.fa", done.reference.digest, f"{share:.1%}"))
    assert json.loads(cli("info", "a.uc", "--json").out)["reference"]["placed_share"] == share


def test_the_archive_is_the_same_from_any_threads_or_copy_of_the_reference():
    done = store(threads=1, no_embed=True)
    os.mkdir("other")
    shutil.copy(f"{done.reference.digest}.ucref", "other/g.fa")
    store("b.uc", threads=3, no_embed=True, reference="other/g.fa")
    assert Path("a.uc").read_bytes() == Path("b.uc").read_bytes()


@pytest.mark.parametrize("source", ["few.fq", "few.fq.gz"])
def test_too_small_an_input_is_stored_as_without_a_reference(cli, source):
    save(source, gzip.compress(FEW) if source.endswith("gz") else FEW)
    outcome = cli("compress", source, "--reference", "g.fa", "--block-size", "5K", "-o", "a.uc")
    assert "--no-embed" in outcome.err
    cli("compress", source, "--block-size", "5K", "-o", "plain.uc")
    assert Path("a.uc").read_bytes() == Path("plain.uc").read_bytes()


@pytest.mark.parametrize(("text", "pays"), [(FEW, False), (READS, True)], ids=["few", "many"])
def test_a_pipe_is_judged_by_what_comes_through_it(text, pays):
    command = [*COMMAND, "compress", "-", "--reference", "g.fa", "--block-size", "5K", "-o", "-"]
    archive = subprocess.run(command, input=text, capture_output=True, check=True).stdout
    assert (fastdoopy.info(save("a.uc", archive)).reference is not None) == pays
    command = [*COMMAND, "decompress", "-", "-o", "-"]
    assert subprocess.run(command, input=archive, capture_output=True, check=True).stdout == text


def test_blocks_are_not_held_for_ever_for_a_reference_that_saves_little(monkeypatch):
    monkeypatch.setattr(probation, "HELD_IN_MEMORY", 1000)
    monkeypatch.setattr(probation, "LEAST_SAVING", 100)
    assert store(block_size=5000).reference is None
    store("plain.uc", block_size=5000, reference=None)
    assert Path("a.uc").read_bytes() == Path("plain.uc").read_bytes()


def test_held_blocks_may_outgrow_memory(monkeypatch):
    store(block_size=5000)
    monkeypatch.setattr(probation, "HELD_IN_MEMORY", 1000)
    assert store("b.uc", block_size=5000).reference
    assert Path("a.uc").read_bytes() == Path("b.uc").read_bytes()


@pytest.mark.parametrize("no_embed", [False, True])
def test_a_wrong_reference_costs_nothing_and_is_reported(no_embed, caplog):
    store(reference="wrong.fa", no_embed=no_embed)
    assert "hardly any reads fit wrong.fa" in caplog.text
    store("plain.uc", reference=None)
    assert Path("a.uc").read_bytes() == Path("plain.uc").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--no-embed", "-o", "a.uc"], "needs --reference"),
        (["--no-embed", "--reference", "g.fa", "-o", "-"], "no folder"),
        (
            ["--no-embed", "--reference", "g.fa", "--codec", "zstd", "-o", "a.uc"],
            "cannot use a reference",
        ),
        (["--reference", "absent.fa", "-o", "a.uc"], "absent.fa"),
    ],
)
def test_what_cannot_be_done_is_refused(cli, arguments, cause):
    outcome = cli("compress", "r_1.fq", *arguments)
    assert (outcome.status > 0, outcome.out, Path("a.uc").exists()) == (True, b"", False)
    assert cause in outcome.err


def test_the_reference_is_never_the_output():
    with pytest.raises(fastdoopy.UsageError, match="replace the input"):
        store("g.fa.uc", reference=fastdoopy.compress("g.fa").output, force=True)


def test_a_tree_has_one_copy_and_can_be_moved(cli):
    for path in ("run/a/r.fq", "run/b/deep/r.fq"):
        Path(path).parent.mkdir(parents=True)
        save(path, READS)
    assert cli("compress", "run", "-o", "tree", "--reference", "g.fa", "--no-embed").status == 0
    (copy,) = Path("tree").rglob("*.ucref")
    assert copy.parent == Path("tree")
    os.rename("tree", "moved")
    os.symlink("moved/b/deep/r.fq.uc", "link.uc")
    forget()
    assert restored("link.uc") == READS
    for command in ("verify", "info", "count"):
        outcome = cli(command, "moved")
        assert (outcome.status, "ucref" in outcome.err) == (0, False)
    assert cli("verify", *Path("moved").iterdir()).status == 0
    assert cli("decompress", "moved", "-o", "back").status == 0
    assert Path("back/b/deep/r.fq").read_bytes() == READS


def test_many_archives_keep_few_files_open():
    store()
    before = len(os.listdir("/dev/fd"))
    gc.disable()
    try:
        fastdoopy.count(["a.uc"] * 20)
        count_decoded(["a.uc"] * 20)
        assert len(os.listdir("/dev/fd")) <= before
    finally:
        gc.enable()


@pytest.mark.parametrize("engine", ENGINES)
def test_no_archive_is_made_unless_the_copy_is_there(engine):
    name = f"{store(no_embed=True).reference.digest}.ucref"
    os.makedirs(f"out/{name}")
    with pytest.raises(OSError, match=name):
        store("out/a.uc", no_embed=True, engine=ENGINES[engine])
    assert not Path("out/a.uc").exists()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_copy_is_left_only_for_an_archive_that_uses_it(engine):
    options = {"no_embed": True, "engine": ENGINES[engine]}
    store("out/unplaced.uc", reference="wrong.fa", **options)
    with pytest.raises(fastdoopy.FormatError):
        store("out/bad.uc", save("bad.fq", READS + b"@b\nAC\n+\nIII\n"), **options)
    assert os.listdir("out") == ["unplaced.uc"]
    digest = store("out/placed.uc", **options).reference.digest
    assert set(os.listdir("out")) == {"unplaced.uc", "placed.uc", f"{digest}.ucref"}


def test_a_missing_folder_is_named(cli):
    status, _, err = cli("compress", "r_1.fq", "-o", "no/a.uc", "--reference", "g.fa", "--no-embed")
    assert (status, err) == (1, "fastdoopy: no/a.uc: there is no folder no\n")


def test_a_lost_copy_is_put_back_by_compressing_again():
    digest = store_without_a_copy().reference.digest
    store("again.uc", "a.uc", no_embed=True)
    forget()
    assert (Path(f"{digest}.ucref").exists(), restored()) == (True, READS)


@pytest.mark.parametrize(
    ("command", "words"),
    [("compress", "Store reads as"), ("cat", "to make an"), ("search", "to make an")]
    + [(command, "copy is lost") for command in ("decompress", "verify", "count")],
)
def test_the_help_says_what_a_reference_is_for(command, words):
    assert words in load_command(command).parameters["reference"].option.help


def test_a_missing_reference_is_named_and_can_be_given(monkeypatch):
    digest = store("first/a.uc", no_embed=True).reference.digest
    os.rename("first/a.uc", "a.uc")
    forget()
    with pytest.raises(fastdoopy.MissingReferenceError, match=rf"a.uc.*g\.fa.*{digest}.ucref"):
        restored()
    with pytest.raises(fastdoopy.MissingReferenceError, match=r"wrong\.fa has other sequences"):
        restored(reference="wrong.fa")
    with pytest.raises(fastdoopy.MissingReferenceError):
        restored(salvage=True)
    assert not Path("out").exists()
    assert restored(reference="same.fa.gz") == READS
    assert restored(reference=f"first/{digest}.ucref") == READS
    forget()
    monkeypatch.setenv("FASTDOOPY_REFERENCES", "nowhere:first")
    assert restored() == READS


def test_a_copy_may_be_renamed():
    store("other.uc", no_embed=True, reference="wrong.fa")
    os.rename(f"{store(no_embed=True).reference.digest}.ucref", "my genome.ucref")
    fastdoopy.verify("a.uc")


def test_folders_may_be_uris(monkeypatch):
    monkeypatch.setenv("FASTDOOPY_REFERENCES", "/a::file:///b:hdfs://host:8020/c:/d")
    assert Search().folders == ["/a", "/b", "hdfs://host:8020/c", "/d"]


def test_what_needs_no_bases_needs_no_reference():
    store_without_a_copy()
    assert not fastdoopy.info("a.uc").reference.is_embedded
    with fastdoopy.open("a.uc") as reader:
        assert sum(batch.rows for batch in reader.batches(["names", "qualities"])) == 1500


def test_the_cache_serves_readers_with_a_warning_but_never_a_check(cli, caplog):
    os.mkdir("run")
    save("run/r.fq", READS)
    (done,) = fastdoopy.compress_all("run", "tree", reference="g.fa", no_embed=True)
    os.remove(copy := f"tree/{done.reference.digest}.ucref")
    assert restored(done.output) == READS
    assert "only in this machine's cache" in caplog.text
    for command in ("verify tree", "verify tree --against run", "compress run -o tree"):
        outcome = cli(*command.split())
        assert outcome.status == 1
        assert "is missing" in outcome.err
    assert cli("verify", "tree", "--reference", "same.fa.gz").status == 0
    assert cli("compress", "run", "-o", "tree", "--reference", "g.fa", "--no-embed").status == 0
    assert os.path.exists(copy)


def test_a_damaged_copy_is_found_out_and_replaced(caplog):
    copy = f"{store(no_embed=True).reference.digest}.ucref"
    flip(copy, 200, 3000)
    assert restored() == READS
    assert "is damaged" in caplog.text
    forget()
    with pytest.raises(fastdoopy.DamageError, match=rf"g\.fa.*{copy} is damaged.*--reference"):
        restored()
    store("b.uc", no_embed=True)
    fastdoopy.verify("a.uc")


@pytest.mark.parametrize("no_embed", [False, True])
@pytest.mark.parametrize("place", [0, 9, 20, 40, 100, 128, -70, -1])
def test_verify_checks_every_byte_of_the_reference(no_embed, place):
    path, start = f"{store(no_embed=no_embed).reference.digest}.ucref", 0
    if no_embed:
        size = os.path.getsize(path)
    else:
        path, (_, start, size, _) = "a.uc", section(b"REFP")
    flip(path, start + place % size)
    for against in ((), "r_1.fq"):
        with pytest.raises(fastdoopy.DamageError, match="reference"):
            fastdoopy.verify("a.uc", against=against)


def test_a_damaged_reference_inside_can_be_replaced():
    store()
    flip("a.uc", section(b"REFP").offset + 500, 3000)
    forget()
    for read in (restored, lambda: count_decoded("a.uc"), lambda: list(fastdoopy.open("a.uc"))):
        with pytest.raises(fastdoopy.DamageError, match=r"reference g\.fa.*--reference"):
            read()
    assert len(fastdoopy.find_damage("a.uc")) == 2
    assert restored(reference="same.fa.gz") == READS
    assert restored(reference="same.fa.gz", salvage=True) == READS
    store("mended.uc", source="a.uc")
    fastdoopy.verify("mended.uc", against="r_1.fq")


def test_salvage_keeps_the_blocks_that_miss_the_damage_to_a_reference():
    store(block_size=3000)
    flip("a.uc", section(b"REFP").offset + 4000)
    forget()
    problems = fastdoopy.decompress("a.uc", "out", salvage=True)
    assert "--reference" in problems[0]
    kept, everything = oracle.parse(Path("out").read_bytes()), oracle.parse(READS)
    assert len(kept) > len(everything) / 2
    assert set(kept) < set(everything)


@pytest.mark.parametrize("no_embed", [False, True])
@pytest.mark.parametrize("lost", ["root", "note"])
def test_salvage_finds_the_reference_without_being_told_which(no_embed, lost):
    store(
        "other.uc",
        save("o.fq", genomes.texts_of_pairs(genomes.contigs(2), 99)[0]),
        reference="wrong.fa",
        no_embed=True,
    )
    store(no_embed=no_embed)
    flip("a.uc", os.path.getsize("a.uc") - 40 if lost == "root" else section(b"REFN").offset + 9)
    forget()
    assert fastdoopy.decompress("a.uc", "out", salvage=True)
    assert Path("out").read_bytes() == READS


def test_a_truncated_archive_is_salvaged_with_its_fasta():
    store()
    os.truncate("a.uc", section(b"REFP").offset + 1000)
    for reference in (None, "wrong.fa"):
        with pytest.raises(fastdoopy.FastdoopyError, match="--reference"):
            restored(salvage=True, reference=reference)
    assert restored(salvage=True, reference="same.fa.gz") == READS


@pytest.mark.parametrize("name", sorted(set(command_names()) - {"cache", "info", "serve"}))
def test_every_command_that_reads_bases_takes_a_reference(name):
    assert "reference" in load_command(name).options


@pytest.mark.parametrize(
    "command", ["count", "stats", "cat", "kmers -k 5", "search -p ACGTACG", "cat --records 700:702"]
)
def test_commands_give_the_same_as_on_the_text(cli, command):
    store_without_a_copy()
    name, *options = command.split()
    assert cli(name, "a.uc", *options).status == 1
    expected = cli(name, "r_1.fq", *options).out.replace(b"r_1.fq", b"a.uc")
    assert cli(name, "a.uc", *options, "--reference", "same.fa.gz")[:2] == (0, expected)


def test_the_reference_that_reads_are_mapped_to_serves_their_archive():
    require("minimap2")
    store_without_a_copy(mates="r_2.fq")
    done = fastdoopy.align("a.uc", reference="same.fa.gz", mapper="minimap2", output="a.bam")
    assert done.mapped > 0.9 * done.reads == 0.9 * 3000


def test_splits_take_the_reference_to_other_processes():
    store_without_a_copy()
    splits = pickle.loads(pickle.dumps(fastdoopy.splits("a.uc", size=5000, reference="g.fa")))
    assert [row for split in splits for row in rows(split)] == oracle.parse(READS)
    assert rows(fastdoopy.open("a.uc", reference="g.fa")) == oracle.parse(READS)


@pytest.mark.parametrize("reference", [None, "g.fa"])
def test_a_new_archive_has_a_reference_only_if_one_is_given_and_then_carries_it(reference):
    store("first/a.uc", no_embed=True)
    fastdoopy.compress("first/a.uc", "again.uc", reference=reference)
    fastdoopy.cat("first/a.uc", output="cat.uc", reference=reference)
    fastdoopy.transform(lambda batch: batch, "first/a.uc", "transform.uc", reference=reference)
    with fastdoopy.Writer("writer.uc", reference=reference) as writer:
        writer.write_all(fastdoopy.open("first/a.uc"))
    shutil.rmtree("first")
    forget()
    for name in ("again.uc", "cat.uc", "transform.uc", "writer.uc"):
        assert (fastdoopy.info(name).reference is None) == (reference is None)
        assert restored(name) == READS


@pytest.mark.parametrize(("text", "pays"), [(READS, True), (FEW, False)], ids=["pays", "does not"])
def test_tasks_decide_as_one_pass_does_whether_a_reference_pays(text, pays):
    engine = Rehearsal(split_size=len(text) // 4)
    one = store("one.uc", save("in.fq", text), block_size=5000)
    many = store("many.uc", "in.fq", block_size=5000, engine=engine)
    assert dataclasses.replace(many, output="one.uc") == one
    assert bool(many.reference) == pays
    assert Path("many.uc").read_bytes() == Path("one.uc").read_bytes()
    fastdoopy.cat("in.fq", output="cat.uc", reference="g.fa", block_size=5000, engine=engine)
    assert bool(fastdoopy.info("cat.uc").reference) == pays
    forget()
    assert restored("cat.uc") == text
