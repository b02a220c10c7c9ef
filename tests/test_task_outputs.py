"""On a cluster, tasks write the output. It holds what a local run's does."""

import gzip
import json
import os
import pickle
import random
from pathlib import Path

import duckdb
import format_reader
import pyarrow.parquet
import pytest
import texts
from conftest import save
from rehearsal import Rehearsal

import fastdoopy
from fastdoopy.engines.receipts import with_checksum
from fastdoopy.storage import joining
from fastdoopy.storage.base import Limits
from fastdoopy.storage.local import LocalFileSystem
from fastdoopy.writing import parquet

READS = texts.fastq(1500)


@pytest.fixture(autouse=True)
def no_output_is_tiny(workspace, monkeypatch):
    monkeypatch.setattr(joining, "TINY_OUTPUT", 0)
    yield
    assert not list(Path().rglob(".fastdoopy*"))


def cluster(**options):
    return Rehearsal(split_size=40_000, **options)


def parts_of(folder):
    assert Path(folder, "_SUCCESS").exists()
    return sorted(Path(folder).glob("part-*"))


def text_of(path):
    fastdoopy.cat(path, output="text", force=True)
    return Path("text").read_bytes()


def run_table(command, output, **options):
    if command == "kmers":
        return fastdoopy.kmers(save("in.fq", READS), output, k=8, **options)
    return fastdoopy.search(save("in.fq", READS), output, sequences="ACGT", **options)


@pytest.mark.parametrize("command", ["kmers", "search"])
@pytest.mark.parametrize("format", ["tsv", "csv.gz", "json", "jsonl"])
def test_a_table_of_text(command, format):
    expected = run_table(command, f"one.{format}")
    assert run_table(command, f"many.{format}", engine=cluster(attempts=2)) == expected
    unpack = gzip.decompress if format.endswith("gz") else bytes
    one, many = (unpack(Path(f"{name}.{format}").read_bytes()) for name in ("one", "many"))
    assert many == one
    assert len(json.loads(many) if format == "json" else many.splitlines()) > 100


@pytest.mark.parametrize("command", ["kmers", "search"])
def test_parquet_is_joined_as_other_programs_read_it(command, monkeypatch):
    monkeypatch.setattr(parquet, "ROWS_PER_GROUP", 20)
    run_table(command, "one.parquet")
    run_table(command, "many.parquet", engine=cluster())
    one, many = (pyarrow.parquet.ParquetFile(f"{name}.parquet") for name in ("one", "many"))
    assert many.read().equals(one.read(), check_metadata=True)
    assert many.metadata.num_rows == one.metadata.num_rows
    assert many.num_row_groups > 3
    rows = [duckdb.sql(f"from '{name}.parquet'").fetchall() for name in ("one", "many")]
    assert rows[0] == rows[1]


@pytest.mark.parametrize("output", ["x.json", "x.parquet", "x.tsv.gz", "x.csv/", "x.parquet/"])
def test_a_table_with_no_rows(output):
    for folder, engine in {"one": "local", "many": cluster()}.items():
        os.mkdir(folder)
        fastdoopy.search(save("in", READS), f"{folder}/{output}", sequences="A" * 40, engine=engine)
    name = f"{output}part-00000{output[1:-1]}" if output.endswith("/") else output
    assert Path("many", name).read_bytes() == Path("one", name).read_bytes()


@pytest.mark.parametrize(("engine", "least"), [("local", 1), ("cluster", 3)])
def test_a_folder_gets_whole_tables(engine, least):
    engine = cluster(attempts=2) if engine == "cluster" else engine
    run_table("kmers", "one.tsv")
    run_table("kmers", "counts/", engine=engine)
    assert b"".join(map(Path.read_bytes, parts_of("counts"))) == Path("one.tsv").read_bytes()
    assert len(parts_of("counts")) >= least
    run_table("search", "one.parquet")
    run_table("search", "hits.parquet/", engine=engine)
    assert pyarrow.parquet.read_table("hits.parquet") == pyarrow.parquet.read_table("one.parquet")
    with pytest.raises(fastdoopy.StorageError, match="already exists"):
        run_table("kmers", "counts", engine=engine)
    run_table("search", "counts", engine=engine, force=True)
    assert parts_of("counts")[0].read_text().startswith("record\t")


def test_reducers_of_canonical_kmers_get_even_shares():
    bases = "".join(random.Random(1).choices("ACGT", k=300_000))
    reads = "".join(f">r\n{bases[at : at + 100]}\n" for at in range(0, len(bases), 100))
    fastdoopy.kmers(save("in.fa", reads), "counts/", k=21, engine=cluster())
    sizes = [part.stat().st_size for part in parts_of("counts")]
    assert len(sizes) == 8
    assert max(sizes) < 1.1 * min(sizes)


def only_some(batch):
    return batch.filter([int.from_bytes(name) % 7 < 3 for name in batch.column("names")])


@pytest.mark.parametrize("output", ["out.uc", "out.fq", "out.fq.gz", "out.uc/", "out.fq.zst/"])
@pytest.mark.parametrize("change", [only_some, lambda batch: batch.slice(0, 0)])
def test_records(output, change):
    count = fastdoopy.transform(change, save("in.fq", READS), "one.fq")
    assert fastdoopy.transform(change, "in.fq", output, engine=cluster(attempts=2)) == count
    assert text_of(output) == Path("one.fq").read_bytes()
    if output.endswith("/"):
        assert len(parts_of(output)) > 3 if count else len(parts_of(output)) == 1


@pytest.mark.parametrize("outputs", [["a.fq", "b.fq"], ["a.fq/", "b.fq/"]])
def test_mates_go_to_an_output_each(outputs):
    fastdoopy.compress(save("1.fq", READS), "s.uc", mates=save("2.fq", READS), block_size="20K")
    fastdoopy.transform(lambda a, b: (a, b.trim(0, 9)), "s.uc", outputs, engine=cluster())
    fastdoopy.transform(lambda batch: batch.trim(0, 9), "2.fq", "short.fq")
    assert list(map(text_of, outputs)) == [READS, Path("short.fq").read_bytes()]


def test_an_archive_of_floating_blocks_is_whole_and_can_be_salvaged(cli):
    fastdoopy.cat(save("in.fq", READS), output="x.uc", engine=cluster(), block_size="9K")
    assert cli("verify", "x.uc").status == 0
    stored = Path("x.uc").read_bytes()
    assert format_reader.read_archive(stored, set()) == READS
    salvaged = cli("decompress", save("cut.uc", stored[:-30]), "--salvage", "-o", "-")
    assert salvaged.out == READS
    assert "no telling whether whole blocks are missing" in salvaged.err
    assert "lost bytes" not in salvaged.err


def test_tasks_are_made_larger_to_suit_the_store(monkeypatch):
    monkeypatch.setattr(LocalFileSystem, "limits", lambda *_: Limits(most_parts=8))
    engine = Rehearsal(split_size=5000)
    fastdoopy.cat(save("in.fq", READS), output="out.fq", engine=engine)
    fastdoopy.compress("in.fq", "out.uc", block_size="4K", engine=engine)
    assert text_of("out.fq") == text_of("out.uc") == READS
    assert 3 <= engine.tasks_run["Transform"] <= 6
    assert 2 <= engine.tasks_run["Compress"] <= 3


def test_an_archive_too_large_for_the_store_is_refused_before_any_task(monkeypatch):
    monkeypatch.setattr(LocalFileSystem, "limits", lambda *_: Limits(largest_file=len(READS) // 20))
    engine = cluster()
    with pytest.raises(fastdoopy.StorageError, match="a file there can have"):
        fastdoopy.compress(save("in.fq", READS), engine=engine)
    assert not engine.tasks_run


def test_a_table_that_may_be_too_large_is_warned_of_before_any_task(monkeypatch, caplog):
    limits = Limits(largest_file=16 * len(READS))
    monkeypatch.setattr(LocalFileSystem, "limits", lambda *_: limits)
    run_table("search", "hits.tsv", engine=cluster())
    run_table("kmers", "parts/", engine=cluster())
    assert "folder of parts" not in caplog.text
    with pytest.raises(fastdoopy.JobError, match="went away"):
        run_table("kmers", "kmers.tsv", engine=cluster(dies_after=0))
    assert "folder of parts" in caplog.text


def fail_after(tasks, *arguments, function=fastdoopy.compress, **options):
    with pytest.raises(fastdoopy.JobError, match="went away"):
        function(*arguments, engine=cluster(dies_after=tasks), **options)
    return list(Path().rglob("*.receipt"))


@pytest.mark.parametrize(
    "mishap", ["none", "part lost", "receipt cut", "receipt changed", "foreign pickle"]
)
def test_a_failed_compression_resumes(mishap, caplog):
    quiet = cluster()
    fastdoopy.compress(save("in.fq", READS), "quiet.uc", block_size="10K", engine=quiet)
    receipts = fail_after(3, "in.fq", "out.uc", block_size="10K")
    assert "will resume" in caplog.text
    assert not os.path.exists("out.uc")
    if mishap == "part lost":
        os.unlink(pickle.loads(receipts[0].read_bytes()).fragments[-1].file.path)
    elif mishap == "receipt cut":
        receipts[0].write_bytes(receipts[0].read_bytes()[:40])
    elif mishap == "receipt changed":
        stored = receipts[0].read_bytes()
        other = pickle.dumps(pickle.loads(stored)._replace(fragments=[]))
        receipts[0].write_bytes(other + stored[-8:])
    elif mishap == "foreign pickle":
        receipts[0].write_bytes(with_checksum(b"cos\nmkdir\n(S'ran'\ntR."))
    again = cluster()
    fastdoopy.compress("in.fq", "out.uc", block_size="10K", engine=again)
    assert again.tasks_run["Compress"] == quiet.tasks_run["Compress"] - 3 + (mishap != "none")
    assert Path("out.uc").read_bytes() == Path("quiet.uc").read_bytes()
    assert not os.path.exists("ran")


@pytest.mark.parametrize("change", ["input", "codec"])
def test_parts_of_other_work_are_not_taken_up(change):
    fail_after(3, save("in.fq", READS), "out.uc", block_size="10K")
    options = {"block_size": "10K", "codec": "zstd" if change == "codec" else None}
    if change == "input":
        before = os.stat("in.fq")
        save("in.fq", READS.replace(b"AC", b"CA"))
        os.utime("in.fq", ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` might
    fastdoopy.compress("in.fq", "out.uc", engine=cluster(), **options)
    fastdoopy.compress("in.fq", "one.uc", **options)
    assert Path("out.uc").read_bytes() == Path("one.uc").read_bytes()


def test_a_run_of_gzip_files_resumes_and_is_then_compared_in_tasks():
    os.mkdir("run")
    for name in "abc":
        save(f"run/{name}.fq.gz", gzip.compress(texts.fastq(50, seed=ord(name))))
    fail_after(2, "run", "out", function=fastdoopy.compress_all, md5=True)
    again, third = cluster(), cluster()
    assert len(fastdoopy.compress_all("run", "out", md5=True, engine=again)) == 3
    assert again.tasks_run == {"Compress": 1}
    save("run/b.fq.gz", gzip.compress(READS))
    with pytest.raises(fastdoopy.IncompleteError, match="2 kept, 1 failed"):
        fastdoopy.compress_all("run", "out", md5=True, engine=third)
    assert third.tasks_run == {"Compare": 3}


def test_bad_input_leaves_nothing_to_resume():
    with pytest.raises(fastdoopy.FormatError, match="line 6001"):
        fastdoopy.compress(save("in.fq", READS + b"oops\n" + READS), engine=cluster())


def test_the_chromosomes_of_a_genome_are_shared_among_tasks(monkeypatch):
    sizes, add = [], joining.Joiner.add
    monkeypatch.setattr(
        joining.Joiner, "add", lambda self, part: (sizes.append(part.size), add(self, part))
    )
    path = save("in.fa", texts.genome([61_000] * 6))
    done = fastdoopy.compress(path, block_size="8K", engine=cluster())
    assert max(sizes) < done.stored_size / 4


def test_parts_are_not_kept_behind_a_link():
    (folder,) = {each.parent for each in fail_after(3, save("in.fq", READS), block_size="10K")}
    folder.symlink_to(folder.rename("elsewhere"))
    before = sorted(os.listdir("elsewhere"))
    fail_after(5, "in.fq", block_size="10K")
    assert sorted(os.listdir("elsewhere")) == before
    folder.unlink()
