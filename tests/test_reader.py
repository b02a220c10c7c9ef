import gzip
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import dnaio
import duckdb
import numpy
import oracle
import polars
import pytest
import texts
from Bio import SeqIO
from conftest import rows, save

import fastdoopy
from fastdoopy.containers import Archive

READS, MATES = texts.reads(300), texts.reads(300, mate=2, length=70)
TEXT = oracle.clean_text(READS)


def stored(name, records, kind, block_size=3000):
    text = oracle.clean_text(records)
    if kind == "archive":
        return fastdoopy.compress(save(name, text), block_size=block_size).output
    return save(name, gzip.compress(text) if kind == "gzip" else text)


@pytest.fixture(params=["archive", "plain", "gzip"])
def kind(request, batch_size):
    batch_size(2000)
    return request.param


def test_records_agree_with_dnaio():
    with dnaio.open(save("in.fastq", TEXT)) as theirs, fastdoopy.open("in.fastq") as ours:
        for one, other in zip(ours, theirs, strict=True):
            for field in ("name", "id", "comment", "sequence", "qualities"):
                assert getattr(one, field) == getattr(other, field)
    assert pickle.loads(pickle.dumps(one)) == one != fastdoopy.Record(one.name, one.sequence)


def test_batches_hold_only_what_was_asked_for(kind):
    batches = list(fastdoopy.open(stored("in", READS, kind)).batches(["qualities"]))
    assert all(batch.names is batch.bases is None for batch in batches)
    assert [row for batch in batches for row in batch.qualities] == [read[2] for read in READS]
    last = pickle.loads(pickle.dumps(batches[-1]))
    assert last.first_record + len(last) == 300
    assert set(numpy.diff(last.qualities.offsets)) == {100}
    with pytest.raises(fastdoopy.UsageError, match="no column is called 'sequence'"):
        fastdoopy.open("in").batches(["sequence"])


def test_ranges_run_across_files(kind):
    paths = [stored("a", READS[:120], kind), stored("b", [], kind), stored("c", READS[120:], kind)]
    reader = fastdoopy.open(paths)
    assert (reader.count(), reader.format) == (300, "fastq")
    for bounds in [
        (0, 0),
        (0, 1),
        (5, 119),
        (119, 121),
        (120, None),
        (250, 999),
        (400, 500),
        (-7, -2),
    ]:
        assert rows(reader[slice(*bounds)]) == READS[slice(*bounds)]
    assert rows(reader[100:200][15:30]) == READS[115:130]
    assert reader[290:999].count() == 10
    assert rows([reader[0], reader[120], reader[-1]]) == [READS[0], READS[120], READS[-1]]
    for number in (300, -301):
        with pytest.raises(IndexError):
            reader[number]


def test_one_record_of_an_archive_costs_one_block(monkeypatch):
    reader, decoded, batch = (
        fastdoopy.open(stored("in", READS, "archive")),
        [],
        Archive.block_batches,
    )
    monkeypatch.setattr(
        Archive, "block_batches", lambda *call: decoded.append(call) or batch(*call)
    )
    assert rows(reader[number] for number in range(300)) == READS
    assert len(decoded) == 300


def test_a_range_gives_cut_records_whole():
    text = texts.genome([5000, 10, 3000, 4000])
    fastdoopy.compress(save("in", text), block_size=700)
    reader = fastdoopy.open("in.uc")
    assert rows(reader[number] for number in range(4)) == oracle.parse(text)


def test_globs_folders_and_braces(cli):
    Path("run [1]").mkdir()
    for name, part in [("b.fq", READS[10:20]), ("a.fq", READS[:10]), ("_SUCCESS", READS)]:
        stored(f"run [1]/{name}", part, "plain")
    for pattern in ("run [1]", "run*/*.fq", "run [1]/{a,b}.fq"):
        assert rows(fastdoopy.open(pattern)) == READS[:20]
    with pytest.raises(fastdoopy.StorageError, match=r"c\.fq: no such file"):
        fastdoopy.open("run [1]/{a,c}.fq")


def test_an_empty_first_file_does_not_hide_the_qualities():
    reader = fastdoopy.open([save("empty", b""), save("in", TEXT)])
    assert reader.to_arrow().schema.names == ["names", "bases", "qualities"]


def test_closing_stops_the_threads_and_does_not_look_like_the_end(kind):
    with fastdoopy.open(stored("in", READS, kind), threads=3) as reader:
        records = iter(reader)
        first = next(records)
    with pytest.raises(fastdoopy.UsageError, match="closed"):
        list(records)
    assert rows([first]) == READS[:1]
    deadline = time.monotonic() + 30
    while any(thread.name == "fastdoopy" for thread in threading.enumerate()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_pipe_is_read_once():
    os.mkfifo("pipe")
    threading.Thread(target=save, args=("pipe", TEXT)).start()
    reader = fastdoopy.open("pipe")
    assert (reader.format, rows(reader)) == ("fastq", READS)
    with pytest.raises(fastdoopy.UsageError, match="only once"):
        list(reader)


def test_splits_travel_to_other_processes(kind):
    splits = fastdoopy.splits(stored("in", READS, kind), size=4000)
    assert len(splits) == 1 if kind == "gzip" else len(splits) > 3
    assert max(len(pickle.dumps(split)) for split in splits) < 1000
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert [row for part in pool.map(list, splits) for row in rows(part)] == READS


class TestMates:
    PAIRS = tuple(zip(READS, MATES, strict=True))
    INTERLEAVED = tuple(read for pair in PAIRS for read in pair)

    def pairs(self, reader):
        return tuple(tuple(rows(pair)) for pair in reader)

    def test_in_step_however_the_files_were_cut(self, kind):
        paths = stored("1", READS, "archive"), stored("2", MATES, kind, block_size=1700)
        reader = fastdoopy.open(*paths)
        assert (self.pairs(reader), reader.count()) == (self.PAIRS, 300)
        assert self.pairs(reader[77:123]) == self.PAIRS[77:123]
        splits = fastdoopy.paired_splits(*paths, size=2500)
        assert (len(splits) > 1) == (kind == "archive")
        assert sum(map(self.pairs, splits), ()) == self.PAIRS

    def test_interleaved(self, kind):
        path = stored("both", self.INTERLEAVED, kind)
        reader = fastdoopy.open(path, interleaved=True)
        assert (self.pairs(reader), reader.count()) == (self.PAIRS, 300)
        assert self.pairs([reader[151]]) == self.PAIRS[151:152]
        assert sum(map(self.pairs, fastdoopy.paired_splits(path, size=1000)), ()) == self.PAIRS

    def test_cat_interleaves_and_shards(self, kind, cli):
        paths = stored("1", READS, kind), stored("2", MATES, kind, block_size=1700)
        shards = [cli("cat", *paths, "--shard", f"{index}/7").out for index in range(1, 8)]
        assert b"".join(shards) == oracle.clean_text(self.INTERLEAVED)
        assert {shard.count(b"\n") // 8 for shard in shards} == {42, 43}
        assert cli("cat", *paths, "--records", "2:4").out == oracle.clean_text(
            self.INTERLEAVED[4:8]
        )

    @pytest.mark.parametrize(
        ("first", "second", "are_mates"),
        [
            ("r/1", "r/2", True),
            ("SRR1.7.1 x", "SRR1.7.2 y", True),
            ("r 1:N:0:A", "r\t2:N:0:A", True),
            ("r", "r", True),
            ("r1", "r2", False),
            ("r/1", "s/2", False),
            ("r", "rr", False),
            ("SRR1.2", "SRR1.3", False),
        ],
    )
    def test_names(self, first, second, are_mates):
        reader = fastdoopy.open(
            save("1", f">ok\nA\n>{first}\nA\n"), save("2", f">ok\nC\n>{second}\nC\n")
        )
        if are_mates:
            assert len(list(reader)) == 2
        else:
            with pytest.raises(
                fastdoopy.FormatError, match="1 and 2: mates differ in name at pair 2"
            ):
                list(reader)

    @pytest.mark.parametrize(("firsts", "seconds"), [(300, 299), (299, 300), (0, 5)])
    def test_numbers(self, firsts, seconds, kind):
        paths = stored("1", READS[:firsts], kind), stored("2", MATES[:seconds], kind)
        for read in (
            lambda: list(fastdoopy.open(*paths)),
            lambda: fastdoopy.open(*paths).count(),
            lambda: [list(split) for split in fastdoopy.paired_splits(*paths, size=2500)],
            lambda: list(
                fastdoopy.open(
                    save("odd", oracle.clean_text(self.INTERLEAVED[:-1])), interleaved=True
                )
            ),
        ):
            with pytest.raises(fastdoopy.FormatError, match="mates differ in number"):
                read()


class TestArrow:
    def test_nothing_is_copied(self):
        (batch,) = fastdoopy.open(save("in", TEXT)).batches(["bases"])
        column = batch.to_arrow()["bases"]
        assert column.buffers()[2].address == numpy.asarray(batch.bases.data).ctypes.data
        assert column.to_pylist() == [read[1].decode() for read in READS]

    def test_duckdb_and_polars(self, kind):
        reads = fastdoopy.open(stored("in", READS, kind))
        expected = sum(b"N" in read[1] for read in READS)
        assert duckdb.sql("select count(*) from reads where bases like '%N%'").fetchall() == [
            (expected,)
        ]
        assert polars.DataFrame(reads).rows() == [tuple(map(bytes.decode, read)) for read in READS]

    def test_mates_are_columns(self):
        pairs = fastdoopy.open(stored("1", READS, "plain"), stored("2", MATES, "plain"))
        table = pairs.to_arrow(["bases"]).read_all().to_pydict()
        assert list(table) == ["bases", "mate_bases"]
        assert table["mate_bases"] == [read[1].decode() for read in MATES]

    def test_names_that_are_not_utf8_stay_legible(self):
        table = fastdoopy.open(save("in", b">caf\xc3\xa9\nA\n>caf\xe9\nC\n")).to_arrow().read_all()
        table.validate(full=True)
        assert table.to_pydict() == {"names": ["café", r"caf\xe9"], "bases": ["A", "C"]}


@pytest.mark.parametrize(
    ("text", "format"), [(TEXT, "fastq"), (texts.genome([200, 0, 70]), "fasta")], ids=["q", "a"]
)
def test_biopython_in_and_out(text, format):
    with save("in", text).open() as file:
        theirs = list(SeqIO.parse(file, format))
    ours = list(fastdoopy.to_seqrecords(fastdoopy.open("in")))
    for field in ("id", "name", "description", "seq", "letter_annotations"):
        assert [getattr(each, field) for each in ours] == [getattr(each, field) for each in theirs]
    assert rows(fastdoopy.from_seqrecords(theirs)) == oracle.parse(text)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0, 93], "!~"),
        ([1.6, 2], "##"),
        ([], ""),
        ([94, 0], None),
        ([-1, 0], None),
        ([300, 0], None),
    ],
)
def test_biopythons_scores_become_letters(scores, expected):
    (seqrecord,) = fastdoopy.to_seqrecords([fastdoopy.Record("r", "A" * len(scores))])
    seqrecord.letter_annotations["phred_quality"] = scores
    if expected is None:
        with pytest.raises(fastdoopy.UsageError, match="FASTQ cannot hold"):
            list(fastdoopy.from_seqrecords([seqrecord]))
    else:
        assert next(fastdoopy.from_seqrecords([seqrecord])).qualities == expected


def test_python_exits_with_a_pass_under_way():
    stored("in", READS * 30, "archive")
    program = "import fastdoopy; records = iter(fastdoopy.open('in.uc', threads=2)); next(records)"
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0


def test_a_reader_keeps_its_files_when_the_folder_changes(kind, monkeypatch):
    reader = fastdoopy.open(stored("in", READS, kind))
    monkeypatch.chdir("..")
    assert rows(reader) == READS


def test_subfolders_are_read_and_side_files_are_not():
    Path("run/empty").mkdir(parents=True), Path("run/lane").mkdir()
    save("run/a.fa", ">a\nA\n"), save("run/a.fa.fai", "a\t1"), save("run/lane/b.fa", ">b\nC\n")
    for pattern in ("run", "run/*"):
        assert [record.name for record in fastdoopy.open(pattern)] == ["a", "b"]


def test_an_id_is_the_first_word_even_after_a_blank():
    records = fastdoopy.open(save("in", "> c1 plasmid\nAC\n>c2\tx\nGG\n>\nT\n"))
    assert [record.id for record in records] == ["c1", "c2", ""]


def test_a_table_of_fasta_and_fastq_loses_no_qualities():
    both = fastdoopy.open([save("x.fa", ">a\nAC\n"), save("a.fq", "@b\nG\n+\nI\n")])
    with pytest.raises(fastdoopy.FastdoopyError, match="FASTA and FASTQ"):
        both.to_arrow().read_all()


def test_a_reader_shows_what_it_reads():
    save("a.fq", texts.fastq(9)), save("b.fq", texts.fastq(9))
    assert "a.fq" in repr(fastdoopy.open("a.fq"))
    shown = repr(fastdoopy.open("a.fq", "b.fq")[2:5])
    assert all(part in shown for part in ("a.fq", "b.fq", "2:5"))


def test_a_record_slices_with_its_qualities():
    record = fastdoopy.Record("a b", "ACGT", "1234")
    assert record[1:3] == fastdoopy.Record("a b", "CG", "23")
    assert fastdoopy.Record("a", "ACGT")[:-1] == fastdoopy.Record("a", "ACG")


def test_too_many_threads_are_refused_in_python_too():
    path = save("in.fa", b">a\nACGT\n")
    with pytest.raises(fastdoopy.UsageError, match="up to 4,096"):
        fastdoopy.open(path, threads=4097)
    with pytest.raises(fastdoopy.UsageError, match="up to 4,096"):
        fastdoopy.LocalEngine(4097)


@pytest.mark.parametrize(
    ("path", "start", "end", "message"),
    [
        ("a.fa", -4, 5, "cannot run from byte -4"),
        ("a.fa", 5, 2, "cannot run from byte 5"),
        ("*.fa", 0, 5, "of one file"),
    ],
)
def test_split_at_needs_one_file_and_a_true_range(path, start, end, message):
    save("a.fa", b">a\nACGT\n")
    save("b.fa", b">b\nGG\n")
    with pytest.raises(fastdoopy.UsageError, match=message):
        fastdoopy.split_at(path, start, end)


def test_paired_splits_never_drop_the_range_of_a_slice():
    path = save("in.fa", b">a/1\nA\n>a/2\nC\n>b/1\nG\n>b/2\nT\n")
    with pytest.raises(fastdoopy.UsageError, match="interleaved=True"):
        fastdoopy.paired_splits(fastdoopy.open(path)[2:])
    (split,) = fastdoopy.paired_splits(fastdoopy.open(path, interleaved=True)[1:])
    assert [(read.id, mate.id) for read, mate in split] == [("b/1", "b/2")]


def test_a_slice_goes_on_past_an_empty_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[b""], daemon=True).start()
    reader = fastdoopy.open(["pipe", save("in.fa", b">a\nA\n>b\nC\n>c\nG\n")])
    assert [record.id for record in reader[1:3]] == ["b", "c"]


@pytest.mark.parametrize("size", [1, 15, 16, 17, 31, 32, 33, 64, 100])
def test_a_byte_that_is_not_ascii_is_noticed_anywhere_in_a_record(size):
    def record(*fields):
        (only,) = fastdoopy.Batch("fastq", 1, *(fastdoopy.Column.of([each]) for each in fields))
        return only

    plain = bytes(range(27, 127))[:size]
    assert record(plain, plain, plain) == fastdoopy.Record(*[plain.decode()] * 3)
    for place in range(size):
        odd = plain[:place] + b"\x80" + plain[place + 1 :]
        assert record(odd, plain, plain).name == odd.decode(errors="surrogateescape")
        for letters in ((odd, plain), (plain, odd)):
            with pytest.raises(fastdoopy.FormatError, match="must be ASCII"):
                record(plain, *letters)
