"""The files of a sample share one archive, and stay in step through every reader and job."""

import gzip
import os
import subprocess
import threading
from pathlib import Path

import oracle
import pytest
import texts
from conftest import COMMAND, rows, save
from sample_jobs import Names, PairLengths

import fastdoopy

MEMBERS = [
    texts.reads(400, mate=min(mate, 2), seed=mate, length=length)
    for mate, length in enumerate((100, 70, 8, 300), 1)
]
MEMBERS = [
    [(first[0], *read[1:]) for first, read in zip(MEMBERS[0], own, strict=True)] for own in MEMBERS
]
TEXTS = [oracle.clean_text(reads) for reads in MEMBERS]
FILES = ["s_R1.fq.gz", "s_R2.fq", "s_I1.fq.gz", "s_I2.fq"]


def stored(count=2, **options):
    for name, text in zip(FILES[:count], TEXTS, strict=False):
        save(name, gzip.compress(text) if name.endswith(".gz") else text)
    return fastdoopy.compress(
        FILES[0], mates=FILES[1:count], **{"block_size": 9000} | options
    ).output


def tuples(reader):
    return [tuple(rows(each)) for each in reader]


@pytest.mark.parametrize("codec", ["columnar", "columnar-max", "zstd"])
@pytest.mark.parametrize("count", [2, 3, 4])
def test_members_come_in_step_and_are_restored(count, codec):
    assert stored(count, codec=codec) == "s.uc"
    expected = list(zip(*MEMBERS[:count], strict=True))
    reader = fastdoopy.open("s.uc")
    assert (tuples(reader), reader.count(), reader.members) == (expected, 400, count)
    assert tuples(reader[77:123]) == expected[77:123]
    assert [
        pair for split in fastdoopy.splits("s.uc", size=3000) for pair in tuples(split)
    ] == expected
    assert tuples(fastdoopy.open(*FILES[:count])) == expected
    assert reader.to_arrow(["bases"]).read_all().num_columns == count
    fastdoopy.decompress("s.uc", outputs := [f"{number}.fq" for number in range(count)])
    assert [Path(name).read_bytes() for name in outputs] == TEXTS[:count]


@pytest.mark.parametrize("seed", range(40))
def test_any_text_is_restored_byte_for_byte(seed):
    text, records = texts.messy(seed)
    clean = oracle.clean_text(records)
    size = len(text) // (1 + seed % 7) + 1
    done = fastdoopy.compress(save("1", text), "s.uc", mates=save("2", clean), block_size=size)
    fastdoopy.decompress("s.uc", ["a", "b"])
    assert (Path("a").read_bytes(), Path("b").read_bytes(), done.records) == (
        text,
        clean,
        len(records),
    )


def test_the_archive_does_not_depend_on_the_threads():
    archives = {Path(stored(3, threads=threads, force=True)).read_bytes() for threads in (1, 2, 8)}
    assert len(archives) == 1
    assert fastdoopy.info("s.uc").blocks == pytest.approx(len(TEXTS[0]) / 9000, abs=2)


def test_a_member_of_long_reads_does_not_swell_the_blocks():
    save("1", b"".join(b">%d\nA\n" % n for n in range(300)))
    save("2", b"".join(b">%d\n%s\n" % (n, b"C" * (1 if n < 100 else 2000)) for n in range(300)))
    assert fastdoopy.compress("1", "s.uc", mates="2", block_size=8000).blocks > 40


@pytest.mark.parametrize(
    ("mates", "message"),
    [
        (MEMBERS[1][:-1], "the second input has no record 400"),
        (MEMBERS[1] + MEMBERS[1][:1], "the first input has no record 401"),
        ([], "the second input has no record 1"),
        (MEMBERS[1][:250] + MEMBERS[1][251:] + MEMBERS[1][:1], "differ in name at pair 251"),
        ([(name, bases, None) for name, bases, _ in MEMBERS[1]], "one mate is FASTA"),
    ],
)
def test_mates_are_checked_as_they_go_in(mates, message):
    save("1", TEXTS[0]), save("2", oracle.clean_text(mates))
    with pytest.raises(fastdoopy.FormatError, match=f"1 and 2: .*{message}"):
        fastdoopy.compress("1", "s.uc", mates="2", block_size=9000)
    assert sorted(os.listdir()) == ["1", "2"]


def test_jobs_give_what_they_give_on_its_files(cli):
    stored(3)
    for job in (["count"], ["kmers", "-k", 9], ["search", "-p", "GAATC"]):
        assert cli(*job, "s.uc") == cli(*job, *FILES[:3])
    assert list(fastdoopy.run(Names(), "s.uc")) == list(fastdoopy.run(Names(), FILES[:3]))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_job_can_take_mates_in_step_from_any_reader(threads, batch_size):
    batch_size(3000)
    stored()
    fastdoopy.cat("s.uc", output="both.fq")
    expected = [(number, 100, 70) for number in range(400)]
    readers = (
        fastdoopy.open("s.uc"),
        fastdoopy.open(*FILES[:2]),
        fastdoopy.open("both.fq", interleaved=True),
    )
    for reader in readers:
        assert list(fastdoopy.run(PairLengths(), reader, threads=threads)) == expected
        assert (
            list(fastdoopy.run(PairLengths(), reader[150:170], threads=threads))
            == expected[150:170]
        )
        assert fastdoopy.count(reader[5:6]) == oracle.count([MEMBERS[0][5], MEMBERS[1][5]])


def test_cat_interleaves_or_parts_or_archives(cli):
    stored()
    pairs = list(zip(*MEMBERS[:2], strict=True))
    interleaved = oracle.clean_text([read for pair in pairs for read in pair])
    assert cli("cat", "s.uc").out == interleaved
    assert cli("cat", "s.uc", "-o", "1.fq", "-o", "2.fq.gz").status == 0
    assert [Path("1.fq").read_bytes(), gzip.decompress(Path("2.fq.gz").read_bytes())] == TEXTS[:2]
    assert (
        cli(
            "cat", save("both", interleaved), "--interleaved", "--records", "3:9", "-o", "t.uc"
        ).status
        == 0
    )
    assert tuples(fastdoopy.open("t.uc")) == pairs[3:9]
    assert cli("cat", "s.uc", "--records", "0:0", "-o", "none.uc").status == 0
    assert fastdoopy.open("none.uc").members == 2
    for outputs in ("-o a -o b -o c", "-o a -o a", "-o a.uc -o b.uc", "-o a.fasta"):
        assert cli("cat", "s.uc", *outputs.split()).status == 2
    assert not {"a", "a.uc", "a.fasta"} & set(os.listdir())


def test_decompress_needs_a_place_for_each_member(cli):
    stored()
    for output in ("-", "one.fq"):
        status, _, err = cli("decompress", "s.uc", "-o", output)
        assert (status, "holds 2 files" in err) == (2, True)
    assert cli("decompress", "s.uc", "-o", "back").status == 0
    assert sorted(os.listdir("back")) == sorted(FILES[:2])


def test_fifos_with_one_writer_and_with_one_reader():
    copies = 150  # more than any pipe's buffer holds
    for name in ("a", "b", "c", "d"):
        os.mkfifo(name)

    def write():
        with open("b", "wb") as second, open("a", "wb") as first:
            for _ in range(copies):
                first.write(TEXTS[2]), second.write(TEXTS[3])

    threading.Thread(target=write, daemon=True).start()
    subprocess.run(
        [*COMMAND, "compress", "a", "--mates", "b", "-o", "s.uc"], check=True, timeout=120
    )
    with subprocess.Popen([*COMMAND, "cat", "s.uc", "-o", "c", "-o", "d"]) as process:
        with open("d", "rb") as second, open("c", "rb") as first:
            lines = list(zip(first, second, strict=True))
        assert process.wait(120) == 0
    assert [b"".join(side) for side in zip(*lines, strict=True)] == [t * copies for t in TEXTS[2:]]
    fastdoopy.decompress("s.uc", "back")
    assert sorted(os.listdir("back")) == ["s_1.fastq", "s_2.fastq"]


def test_salvage_keeps_mates_in_step(cli):
    data = bytearray(Path(stored()).read_bytes())
    data[len(data) // 2] ^= 1
    status, _, err = cli("decompress", save("s.uc", bytes(data)), "--salvage", "-o", "1", "-o", "2")
    pairs = tuples(fastdoopy.open("1", "2"))
    assert (status, "lost" in err) == (1, True)
    assert 350 < len(pairs) < 400
    assert set(pairs) < set(zip(*MEMBERS[:2], strict=True))


def test_compressing_an_archive_again_keeps_its_members():
    before = fastdoopy.info(stored(3, md5=True)).members
    after = fastdoopy.compress("s.uc", "t.uc", codec="zstd").members
    assert [(each.name, each.md5) for each in after] == [(each.name, each.md5) for each in before]
    fastdoopy.verify("t.uc", against=FILES[:3])


def test_reads_with_and_without_mates_are_not_mixed():
    inputs = [stored(), FILES[1]]
    with pytest.raises(fastdoopy.FormatError, match="it has 1 files in step"):
        list(fastdoopy.open([inputs[0], save("other.fq", TEXTS[1])]))
    with pytest.raises(fastdoopy.UsageError, match="already holds reads and their mates"):
        list(fastdoopy.open(*inputs))
