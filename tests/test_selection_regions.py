"""Regions, from `cat` and from a reader, against samtools and pysam."""

import itertools
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import oracle
import pytest
import texts
from conftest import COMMAND, DATA, require, rows, save, through
from test_selection import (  # noqa: F401
    CONTAINERS,
    MATES,
    PAIRINGS,
    READS,
    InSplits,
    fetched,
    id_of,
    paired,
    small_batches,
    stored,
    written,
)

import fastdoopy
from fastdoopy.containers import bgzf, reentry
from fastdoopy.reading.selection import lookup

ODD = b">a\nACGTACGTAC\nGGGG\n>a:1-3 x\nTTTTTT\n>b:c\nCCAACC\n>HLA*01:01\nGATTACA\n"
LENGTHS = {"chr1": 90_000, "chr2": 10, "chrM": 9000}


def masked_genome():
    rng, text = random.Random(4), b""
    for name, length in LENGTHS.items():
        bases = b""
        while len(bases) < length:
            alphabet = rng.choice([b"ACGT", b"ACGT", b"acgt", b"acgt", b"N", b"n", b"R"])
            bases += bytes(rng.choices(alphabet, k=rng.randint(1, 300)))
        lines = [bases[:length][at : at + 60] for at in range(0, length, 60)]
        text += b"\n".join([b">%b of something" % name.encode(), *lines, b""])
    return text


GENOME = masked_genome()


def intervals(count):
    rng = random.Random(count)
    for name in rng.choices(list(LENGTHS), [8, 1, 2], k=count):
        start = rng.randrange(LENGTHS[name])
        yield name, start, min(LENGTHS[name], start + rng.choice([1, 3, 100, 100, 15_000]))


def samtools(path, *regions):
    require("samtools")
    run = subprocess.run(["samtools", "faidx", path, *regions], capture_output=True)
    return None if run.returncode else oracle.parse(run.stdout)


@pytest.mark.parametrize(
    "region",
    [
        *("a", "a:", "a:0", "a:2", "a:2-", "a:-3", "a:2-0", "a:14", "a:15", "a:12-100", "a:50-60"),
        *("a:1,0-1,2", "a:1e1", "a:1-1k", "a:0.01k", "a:1.5-3", "a:+2-4", "a: 2-4", "a:4-4"),
        *("{a}:1-3", "{a:1-3}", "{a}", "{a}:", "a:1-3:2-3", "b:c", "b:c:2-3", "{b:c}:2"),
        *("HLA*01:01", "HLA*01:01:2-4", "a:1-3", "a:5-4", "a:x", "a:1 -4", "a:-2-4", "q", "q:1-2"),
        *("{a", "{a}x", "{a}:5-4", "A", "b"),
    ],
)
def test_a_region_is_read_as_samtools_reads_it(cli, region):
    expected = samtools(save("in.fa", ODD), region)
    status, out, err = cli("cat", "in.fa", "--region", region)
    if expected is None:
        assert status
        assert not out
        assert err
        with pytest.raises((fastdoopy.NotFoundError, fastdoopy.UsageError)):
            fastdoopy.open("in.fa").region(region)
    else:
        assert oracle.parse(out) == rows([fastdoopy.open("in.fa").region(region)]) == expected


@pytest.mark.parametrize("container", [*CONTAINERS, "indexed text"])
def test_cat_gives_what_samtools_gives(container, caplog):
    bed = save("bed", "".join("{}\t{}\t{}\n".format(*each) for each in intervals(60)))
    typed = ["chrM", "chr1:80,001", "chr2:3-4", "chrM"]
    regions = [*typed, *(f"{name}:{start + 1}-{stop}" for name, start, stop in intervals(60))]
    expected = samtools(save("indexed.fa", GENOME), *regions)
    path = "indexed.fa" if container == "indexed text" else stored(GENOME, container)
    assert written(path, region=typed, bed=bed) == expected
    assert written(path, region=typed, bed=bed, engine=InSplits(), output="out.uc") == expected
    assert not caplog.records


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_reader_gives_what_pysam_gives(container, monkeypatch):
    import pysam

    monkeypatch.setattr(lookup, "LARGEST_CACHE", 12_000)
    monkeypatch.setattr(bgzf, "FRAME_SIZE", 100)
    monkeypatch.setattr(reentry, "BLOCK_SIZE", 5000)
    monkeypatch.setattr(reentry, "FRAMED_BLOCK_SIZE", 5000)
    peer, asked = pysam.FastaFile(str(save("peer.fa", GENOME))), list(intervals(150))
    with fastdoopy.open(stored(GENOME, container)) as reader, ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda each: reader.region(*each).sequence, asked))
        assert found == [peer.fetch(*each) for each in asked]
        assert reader.region("chr1", 89_990).sequence == peer.fetch("chr1", 89_990)
        assert reader.region("chr2", stop=99) == fastdoopy.Record("chr2:1-99", peer.fetch("chr2"))
        assert reader.region("chr2", 5, 5).sequence == reader.region("chr2:11").sequence == ""
        assert reader[1:].region("chrM:5-9").sequence == peer.fetch("chrM", 4, 9)
        with pytest.raises(fastdoopy.NotFoundError, match="no record called 'chr1'"):
            reader[1:].region("chr1:5-9")
        with pytest.raises(fastdoopy.UsageError, match="cannot run from -1"):
            reader.region("chr1", -1, 4)
    with pytest.raises(fastdoopy.UsageError, match="closed"):
        reader.region("chr2")


@pytest.mark.parametrize("seed", range(12))
def test_messy_text(seed, monkeypatch):
    monkeypatch.setattr(reentry, "BLOCK_SIZE", 100)
    text, first = texts.messy(seed)[0], {}
    for name, bases, qualities in oracle.parse(text):
        if name.split():
            first.setdefault(id_of([name]), (bases[2:90], qualities and qualities[2:90]))
    for container in ("text", "gzip", "bgzf", "columnar"):
        reader = fastdoopy.open(stored(text, container))
        for id, expected in list(first.items())[:10]:
            assert (
                rows([reader.region(id.decode(errors="surrogateescape"), 2, 90)])[0][1:] == expected
            )


def test_too_many_records_to_list_and_repeated_ids(monkeypatch, caplog):
    for most, container in itertools.product((2, 100), ("gzip", "columnar")):
        monkeypatch.setattr(lookup, "MOST_RECORDS", most)
        caplog.clear()
        reader = fastdoopy.open(stored(ODD + b">b:c again\nTT\n", container, f"in{most}"))
        assert reader.region("b:c:2-4").sequence == "CAA"
        assert "several records are called 'b:c'" in caplog.text


def test_version_1_archives():
    paths = [path for path in (DATA / "version1").glob("*.uc") if fastdoopy.open(path).count()]
    assert paths
    for path in paths:
        reader = fastdoopy.open(path)
        record = max(reader, key=len)
        expected = next(each for each in reader if each.id == record.id)[len(record) // 2 :]
        region = f"{{{record.id}}}:{len(record) // 2 + 1}"
        expected.name = region
        assert reader.region(region) == expected
        assert written(path, region=region) == rows([expected])


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_a_region_of_a_pair_is_cut_from_both(pairing):
    reader, region = paired(pairing), id_of(READS[400]) + b":11-20"
    expected = [(region, side[400][1][10:20], side[400][2][10:20]) for side in (READS, MATES)]
    assert (
        written(reader, region=region.decode()) == rows(reader.region(region.decode())) == expected
    )


def test_a_region_does_not_decode_its_chromosome(fetched):  # noqa: F811
    path = stored(GENOME, "columnar")
    fetched.clear()
    fastdoopy.cat(path, region="chr1:45,001-45,100", output="out")
    assert len(fetched["bases"]) == 1
    assert len(fetched["names"]) < 5
    fetched.clear()
    fastdoopy.open(path).region("chr1:45,001-45,100")
    assert len(fetched["bases"]) == 1
    assert "layout" not in fetched


def test_damage_is_noticed():
    data = bytearray(Path(stored(GENOME, "columnar")).read_bytes())
    data[700] ^= 1
    reader = fastdoopy.open(save("damaged.uc", data))
    assert reader.region("chr2").sequence.encode() == oracle.parse(GENOME)[1][1]
    with pytest.raises(fastdoopy.DamageError, match="block 0"):
        reader.region("chr1:1-10")


def test_what_is_absent_or_repeated_is_reported(cli, caplog):
    save("in", ODD + b">b:c again\nTT\n")
    status, _, err = cli("cat", "in", "--region", "a", "--region", "chrZ:1-5", "-o", "out")
    assert status == 1
    assert "no record called 'chrZ'" in err
    assert not Path("out").exists()
    assert "write {a:1-3} or {a}:1-3" in cli("cat", "in", "--region", "a:1-3").err
    assert "positions count from 1" in cli("cat", "in", "--region", "a:0-3").err
    status, _, err = cli("cat", "in", "--region=a:10-15", "--region=a:15", "--region=a:10-14")
    assert status == 0
    assert "cuts 2 regions short: 'a:10-15', 'a:15'" in err
    status, out, err = cli("cat", "in", "--region", "b:c")
    assert out == b">b:c\nCCAACC\n"
    assert "several records are called 'b:c'" in err


def test_bed_files(cli):
    save("in", ODD)
    text = (
        "\ufefftrack name=x\r\n# c\r\nchrom\tstart\tend\r\na\t0\t3\tgene 1\t0\t-\r\n\r\nb:c 2 2\r\n"
    )
    assert cli("cat", "in", "--bed", save("bed", text)) == (0, b">a:1-3\nACG\n>b:c:3-2\n\n", "")
    for line in ("a\t3\t2", "a\t1", "a,1,2", "a\t-1\t2", "a\t1\t2e1", "a\tx\ty", "a:1-2"):
        status, out, err = cli("cat", "in", "--bed", save("bed", f"a\t1\t2\n{line}\n"))
        assert (status, out) == (1, b"")
        assert "bed, line 2" in err


def test_a_pipe_and_a_job_file(cli):
    expected = samtools(save("in.fa", GENOME), "chrM:1,001-1,010", "chr2")
    options = ["--region", "chrM:1,001-1,010", "--region", "chr2"]
    assert oracle.parse(through([*COMMAND, "cat", "-", *options], GENOME)) == expected
    save("job.yaml", "task: cat\ninput: in.fa\nregion:\n- chrM:1,001-1,010\n- chr2\n")
    assert oracle.parse(cli("job.yaml").out) == expected
