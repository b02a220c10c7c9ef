"""Mapped chunks become the file that samtools would make of them, whoever writes it."""

import itertools
import os
import pickle
import random
import subprocess
from pathlib import Path

import mapping
import pysam
import pytest
from conftest import require, save
from mapping import view
from rehearsal import Rehearsal

import fastdoopy
from fastdoopy.engines.plan import Plan
from fastdoopy.jobs.align import bam, chunk_files, merging, reference, sorting
from fastdoopy.jobs.align.encoding import Encoding
from fastdoopy.jobs.align.header import header_lines
from fastdoopy.kernels import alignments

LENGTHS = {"empty": 900, "long": 90_000_000, "short": 300, "middling": 200_000, "last": 50}


@pytest.fixture
def shares(monkeypatch):
    """The bytes of records that each reducer is sent."""
    sizes, reduce = [], Plan.reduce

    def watched(plan, pairs):
        sizes.append(sum(pickle.loads(value).size for _, value in pairs if value))
        random.Random(0).shuffle(pairs)
        return reduce(plan, sorted(pairs, key=lambda pair: pair[0]))

    monkeypatch.setattr(Plan, "reduce", watched)
    return sizes


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    require("samtools")
    monkeypatch.setattr(chunk_files, "SEGMENT_SIZE", 40_000)
    monkeypatch.setattr(chunk_files, "LEAST_SPACING", 500)
    monkeypatch.setattr(sorting, "SMALLEST_PARTITION", 150_000)


def place(rng, layout, lengths):
    """The flag, contig and position of a record."""
    kind = layout if rng.random() < 0.97 else rng.choice(["spread", "unmapped", "beside its mate"])
    if kind == "unmapped":
        return 4, "*", 0
    if kind == "one position":
        return 0, "short", 17
    contig = rng.choice(["long", "long", "middling", "short"])
    flag = rng.choice([4, 20]) if kind == "beside its mate" else rng.choice([0, 16, 256])
    return flag, contig, rng.choice([rng.randint(1, lengths[contig]), rng.randint(1, 300)])


def mapped_chunks(layout, lengths=LENGTHS, sizes=(3000, 0, 1, 2500)):
    """Stores chunks of made-up records, which all.sam gets too."""
    rng, header = random.Random(layout), bam.as_text(bam.references(lengths)).decode()
    numbers, texts = itertools.count(), []
    for chunk, size in enumerate(sizes):
        lines = []
        for number in itertools.islice(numbers, size):
            flag, contig, position = place(rng, layout, lengths)
            bases = 70_000 if number == 99 else 100
            gap = rng.choice([1, 1, 1, 20_000, 3_000_000]) if contig == "long" else 1
            cigar = "*" if flag & 4 else f"5S45M{gap}{rng.choice('DN')}{bases - 50}="
            letters = rng.randbytes(bases).translate(b"ACGT" * 64).decode()
            qualities = rng.randbytes(bases).translate(bytes(range(33, 97)) * 4).decode()
            fields = f"r{number}", flag, contig, position, 9, cigar, "*", 0, 0, letters, qualities
            lines.append("\t".join(map(str, fields)) + "\n")
        texts.append("".join(lines))
        converted = bam.convert([save("chunk.sam", header + texts[-1])], lengths, (), Path("c.bam"))
        chunk_files.store(converted, Path("c.bam"), f"chunk-{chunk}", [], threads=2)
    save("all.sam", header + "".join(texts))
    return chunk_files.in_order([f"chunk-{chunk}" for chunk in range(len(sizes))], 1)


def merge(files, output, engine, sort=True, lengths=LENGTHS):
    target = merging.AlignmentOutput(output, sort, False, [], max(lengths.values()))
    encoding = Encoding.of(header_lines(files, lengths, [], "", sort), target.is_bam, target.depth)
    merging.Merger(target, files, encoding, engine, 2, None).write()


def samtools(*arguments):
    return subprocess.run(["samtools", *arguments], check=True, capture_output=True).stdout


def assert_as_samtools(path, index_option="-b", lengths=LENGTHS):
    samtools("sort", "-o", "theirs.bam", "all.sam")
    samtools("index", index_option, "theirs.bam")
    assert samtools("view", path) == samtools("view", "theirs.bam")
    assert samtools("idxstats", path) == samtools("idxstats", "theirs.bam")
    assert samtools("view", path, "*") == samtools("view", "theirs.bam", "*")
    rng = random.Random(1)
    with pysam.AlignmentFile(path) as ours, pysam.AlignmentFile("theirs.bam") as theirs:
        for contig in [*lengths, *["long"] * 40, *["middling"] * 15]:
            start = rng.randrange(lengths[contig])
            for region in [
                (contig, start, start + rng.choice([1, 16_384, 2_000_000])),
                (contig, 16, 17),
            ]:
                found, expected = ([r.query_name for r in f.fetch(*region)] for f in (ours, theirs))
                assert found == expected, region


@pytest.mark.parametrize("layout", ["spread", "one position", "unmapped"])
def test_sorting_equals_samtools_and_every_reducer_has_a_share(layout, shares):
    files, engine = mapped_chunks(layout), Rehearsal(split_size=130_000)
    merge(files, "out.bam", engine)
    assert_as_samtools("out.bam")
    assert len(shares) >= 4
    assert max(shares) < 3 * min(shares)
    merge(files, "local.bam", fastdoopy.LocalEngine(3, memory="200K"))
    for suffix in ("", ".bai"):
        assert Path(f"local.bam{suffix}").read_bytes() == Path(f"out.bam{suffix}").read_bytes()


def test_a_partition_beyond_memory_is_divided_again(monkeypatch):
    monkeypatch.setattr(merging, "MOST_PARTITIONS", 2)
    monkeypatch.setattr(sorting, "USUAL_PARTITION", 50_000)
    sizes, sort = [], sorting.SortJob._sorted

    def watched(job, values):
        sizes.append(sum(value.size for value in values))
        return sort(job, values)

    monkeypatch.setattr(sorting.SortJob, "_sorted", watched)
    merge(mapped_chunks("spread"), "out.bam", Rehearsal())
    assert_as_samtools("out.bam")
    assert max(sizes) < 200_000  # of which one record takes half


def test_a_contig_too_long_for_bai_gets_csi():
    lengths = LENGTHS | {"long": 2**31 - 4_000_000}
    merge(mapped_chunks("spread", lengths), "out.bam", Rehearsal(), lengths=lengths)
    assert not Path("out.bam.bai").exists()
    assert_as_samtools("out.bam", "-c", lengths)


@pytest.mark.parametrize(
    ("output", "sort"), [("out.bam", False), ("out.sam", True), ("out/", True), ("out.sam/", False)]
)
def test_tasks_write_any_kind_of_output(output, sort):
    merge(
        mapped_chunks("spread", sizes=(800, 900)),
        output,
        Rehearsal(split_size=150_000, attempts=2),
        sort,
    )
    paths = [output]
    if output.endswith("/"):
        suffix = ".bam" if sort else ".sam"
        paths = [f"{output}part-0000{number}{suffix}" for number in range(2)]
        names = ["_SUCCESS", *paths, *(f"{path}.bai" for path in paths if sort)]
        assert sorted(os.listdir(output)) == sorted(map(os.path.basename, names))
    expected = save("sorted.bam", samtools("sort", "all.sam")) if sort else "all.sam"
    assert [row for path in paths for row in view(path)] == view(expected)
    if output == "out/":
        in_long = b"".join(samtools("view", path, "long") for path in paths)
        assert in_long.count(b"\n") == sum(row[2] == "long" for row in view(expected))


@pytest.mark.parametrize("sort", [False, True])
def test_a_folder_has_no_more_parts_than_can_be_numbered(sort, monkeypatch):
    files = mapped_chunks("spread")
    merge(files, "free/", Rehearsal(split_size=130_000), sort)
    monkeypatch.setattr(merging, "MOST_NUMBERED", 2)
    merge(files, "limited/", Rehearsal(split_size=130_000), sort)
    free, limited = (sorted(Path(folder).glob("*.bam")) for folder in ("free", "limited"))
    assert len(limited) <= 2 < len(free)
    assert [row for path in limited for row in view(path)] == [
        row for path in free for row in view(path)
    ]


@pytest.mark.parametrize("output", ["out.bam", "out/"])
def test_no_records_make_a_file_with_an_index(output):
    merge(mapped_chunks("spread", sizes=(0,)), output, Rehearsal())
    assert_as_samtools("out/part-00000.bam" if output == "out/" else output)


def test_an_impossible_record_is_refused():
    with pytest.raises(ValueError, match="too short"):
        alignments.scan(memoryview((32).to_bytes(4, "little") + b"\xff" * 32))


@pytest.mark.slow
def test_on_workers_the_records_stay_out_of_this_process(monkeypatch):
    require("minimap2")
    mapping.simulate(pairs=12_000)
    options = {"reference": "ref.fa", "mapper": "minimap2", "sort": True, "chunk_size": 4000}
    monkeypatch.setattr(chunk_files, "SEGMENT_SIZE", 8 << 20)  # as the workers have them
    monkeypatch.setattr(chunk_files, "LEAST_SPACING", 16 << 10)
    done = fastdoopy.align("1.fq", "2.fq", output="local.bam", **options)
    engine = fastdoopy.DaskEngine(threads=2, split_size="600K")
    with engine.running():
        steps = {"output": "out.bam", "engine": engine, "index_dir": "indexes", **options}
        monkeypatch.setattr(reference, "_clean_batches", None)  # here, but not in the workers
        fastdoopy.align("1.fq", "2.fq", steps=["index", "stage", "map"], **steps)
        assert len(list(Path().glob(".fastdoopy-align-*/reads-*-[01].uc"))) == 2
        monkeypatch.setattr(chunk_files.Segments, "_bounds", None)  # here, but not in the workers
        assert fastdoopy.align("1.fq", "2.fq", **steps).mapped == done.mapped
    for suffix in ("", ".bai"):
        assert Path(f"local.bam{suffix}").read_bytes() == Path(f"out.bam{suffix}").read_bytes()
