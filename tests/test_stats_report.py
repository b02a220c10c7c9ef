"""The report of `stats`, against plain Python, FastQC and MultiQC."""

import csv
import gzip
import html.parser
import itertools
import math
import os
import random
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from conftest import require, save
from quality_reads import KINDS, InSplits, as_text, reads

import fastdoopy
from fastdoopy.jobs.stats import duplication
from fastdoopy.jobs.stats.profile import ADAPTERS, FASTA_HEAD
from fastdoopy.kernels import cycles
from fastdoopy.records.batch import Column


def modules(path):
    """The verdict and the rows of each module in a zip file like FastQC's."""
    with zipfile.ZipFile(path) as file:
        text = file.read(f"{Path(path).stem}/fastqc_data.txt").decode()
    found = {}
    for module in text.split("\n", 1)[1].split(">>END_MODULE\n")[:-1]:
        title, *lines = module.splitlines()
        name, verdict = title[2:].split("\t")
        found[name] = verdict, [line.split("\t") for line in lines]
    return found


def numbers(rows, columns=slice(None)):
    return [float(cell) for row in rows if row[0][0] != "#" for cell in row[columns]]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_the_same_however_the_file_is_stored_and_read(kind, batch_size, monkeypatch):
    monkeypatch.setattr(duplication, "MOST_SAMPLED", 100)  # so that duplication is an estimate
    monkeypatch.setattr(duplication, "MOST_SLOTS", 512)
    text = as_text(reads(kind))
    assert fastdoopy.stats(save("in", text), report="whole") == fastdoopy.stats("in")
    batch_size(5000)
    fastdoopy.compress("in", "archive.uc", block_size="6K")
    for stored in (text, Path("archive.uc").read_bytes(), gzip.compress(text, 1)):
        for options in ({"threads": 3}, {"engine": InSplits(2, memory=1000)}):
            fastdoopy.stats(save("in", stored), report="parts", force=True, **options)
            assert contents("parts") == contents("whole")


@pytest.mark.parametrize("kind", KINDS)
def test_cycles_against_plain_python(kind):
    records = reads(kind)
    fastdoopy.stats(save("in", as_text(records)), report="out")
    found = {name: rows[1:] for name, (_, rows) in modules("out/in_fastqc.zip").items()}
    sequences = [bases[:FASTA_HEAD].upper() for bases, _ in records]
    firsts = [[each.find(adapter.decode()) for each in sequences] for adapter in ADAPTERS.values()]
    end = 0
    for at, (label, *shares) in enumerate(found["Per base sequence content"]):
        start, end = end, int(label.split("-")[-1])
        assert int(label.split("-")[0]) == start + 1
        letters = Counter("".join(each[start:end] for each in sequences))
        known = sum(letters[base] for base in "GATC") or 1
        expected = [100 * letters[base] / known for base in "GATC"]
        expected.append(100 * (letters["N"] + letters["."]) / letters.total())
        expected += [100 * sum(0 <= at < end for at in each) / len(records) for each in firsts]
        shares += found["Per base N content"][at][1:] + found["Adapter Content"][at][1:]
        if KINDS[kind]:
            scores = "".join(qualities[start:end] for _, qualities in records).encode()
            expected.append(sum(scores) / len(scores) - KINDS[kind])
            shares.append(found["Per base sequence quality"][at][1])
        assert numbers([shares]) == pytest.approx(expected, abs=1e-5)
    assert end == max(map(len, sequences))
    assert sum(int(count) for _, count in found["Sequence Length Distribution"]) == len(records)
    gc = [100 * (each.count("G") + each.count("C")) / len(each) for each in sequences if each]
    counts = numbers(found["Per sequence GC content"], slice(1, 2))
    assert sum(counts) == pytest.approx(len(gc))
    if kind != "long":  # whose read of one base stands for half of the scale
        mean = sum(percent * count for percent, count in enumerate(counts)) / len(gc)
        assert mean == pytest.approx(sum(gc) / len(gc), abs=0.3)


@pytest.mark.parametrize("length", [1, 31, 32, 33, 151, 512, 600])
def test_cycles_of_reads_that_are_all_as_long(length):
    chance = random.Random(length)
    rows = [bytes(chance.choices(b"ACGTN.a", [90, 1, 1, 1, 1, 1, 1], k=length)) for _ in range(600)]
    column, bins = Column.of(rows), list(itertools.pairwise(cycles.bin_edges(length)))
    found = cycles.count_by_cycle(column.offsets, column.data, b"ACGTN.a")
    in_bins = [Counter(b"".join(row[start:end] for row in rows)) for start, end in bins]
    assert list(map(list, found)) == [[each[letter] for each in in_bins] for letter in b"ACGTN.a"]


def test_reads_by_quality_and_adapters_at_every_place():
    qualities = [each.encode() for _, each in reads("long")] + [b"", b"5" * 1000, b"~" * 3000]
    column = Column.of(qualities)
    means = Counter(sum(each) // len(each) for each in qualities if each)
    errors = Counter(
        int(1e-6 - 10 * math.log10(sum(10 ** (-byte / 10) for byte in each) / len(each)))
        for each in qualities
        if len(each) >= 1000
    )
    assert Counter(dict(enumerate(cycles.count_by_mean(column.offsets, column.data)))) == means
    by_error = cycles.count_by_error(column.offsets, column.data, 1000)
    assert Counter(dict(enumerate(by_error))) == errors
    for number, adapter in enumerate(ADAPTERS.values()):
        rows = [adapter[:7], adapter[7:], *(b"N" * at + adapter.lower() * 2 for at in range(70))]
        column = Column.of([*rows, b"N" * 70 + adapter])
        found = cycles.count_adapters(column.offsets, column.data, b"".join(ADAPTERS.values()))
        assert list(found[number]) == [1] * 71 + [0] * 22


def test_fastqc_agrees():
    require("fastqc")
    names = [str(save(f"{kind}.fq", as_text(reads(kind)))) for kind in ("binned", "phred64")]
    save("phred64.fq", Path("phred64.fq").read_bytes().replace(b".", b"N"))  # it counts no dots
    subprocess.run(["fastqc", "--quiet", "--nogroup", *names], check=True, capture_output=True)
    fastdoopy.stats(names, report="out")
    for name in ("binned_fastqc.zip", "phred64_fastqc.zip"):
        ours, theirs = modules(f"out/{name}"), modules(name)

        def both(module, columns=slice(None), rows=slice(None), files=(ours, theirs)):
            return [numbers(file[module][1][rows], columns) for file in files]

        basics, their_basics = (dict(each["Basic Statistics"][1]) for each in (ours, theirs))
        for key in ("Encoding", "Total Sequences", "Sequence length", "%GC"):
            assert basics[key] == their_basics[key]
        for one, other in (
            both("Per base sequence quality"),
            both("Per sequence quality scores"),
            both("Per base sequence content"),
            both("Per base N content"),
            both("Sequence Length Distribution"),
            both("Sequence Duplication Levels", slice(-1, None)),
            both("Adapter Content", slice(5), slice(90)),  # its rows end where no adapter fits
        ):
            assert one == pytest.approx(other, abs=1e-5)
        distinct = (float(each["Sequence Duplication Levels"][1][0][1]) for each in (ours, theirs))
        assert next(distinct) == pytest.approx(next(distinct))
        frequent = [
            {row[0]: row[1] for row in each["Overrepresented sequences"][1]}
            for each in (ours, theirs)
        ]
        assert frequent[0] == frequent[1]
        means = [
            sum(percent * count for percent, count in enumerate(counts)) / sum(counts)
            for counts in both("Per sequence GC content", slice(1, 2))
        ]
        assert means[0] == pytest.approx(means[1], abs=0.5)
        for module in ours.keys() - {"Per sequence GC content"}:
            assert ours[module][0] == theirs[module][0], module


def test_estimates_of_duplication_are_close_and_do_not_depend_on_order():
    chance = random.Random(1)
    spelling = bytes(b"ACGT"[byte % 4] for byte in range(256))
    distinct = [chance.randbytes(30).translate(spelling) for _ in range(230_000)]
    rows = distinct + distinct[:40_000] * 2 + distinct[-1:] * 30_000 + distinct[-2:-1] * 400
    rows += distinct[-3:-2] * 300  # which is just under one in a thousand
    results = []
    for size in (900, 50_000):
        parts = [duplication.Sketches() for _ in range(3)]
        for start in range(0, len(rows), size):
            starts = duplication.Starts.of(Column.of(rows[start : start + size]))
            chance.choice(parts).add_starts(starts)
        parts[0].add(parts[1]), parts[0].add(parts[2])
        results.append(parts[0].duplication())
        chance.shuffle(rows)
    assert results[0] == results[1]
    sequences, frequent, is_exact = results[0]
    assert not is_exact
    assert sum(sequences.values()) == pytest.approx(230_000, rel=0.01)
    assert sequences[3] == pytest.approx(40_000, rel=0.03)
    assert [each for each, _ in frequent] == [distinct[-1], distinct[-2]]
    assert [count for _, count in frequent] == pytest.approx([30_001, 401], abs=len(rows) / 20_000)


def a_run():
    """Files of every kind, whose names clash or hold markup."""
    for lane in ("run/one", "run/two"):
        os.makedirs(lane)
        save(f"{lane}/same.fq", as_text(reads("phred64")[:50]))
    pair = [save(f"s_R{member}.fq", as_text(reads("binned"))) for member in (1, 2)]
    fastdoopy.compress(pair[0], "run/s.uc", mates=pair[1])
    save("run/long.fq", as_text(reads("long")))
    save("run/empty.fq", b"")
    save("run/blank.fq", "@r\n\n+\n\n")
    save('run/<img src=x>"\t.fa', ">a\nACGT<b&amp;ACGT\n>b\nACGTACGTACGTACGT\n")
    return {
        "img_src_x": 2,
        "blank": 1,
        "empty": 0,
        "long": 25,
        "one_same": 50,
        "s_R1": 1500,
        "s_R2": 1500,
        "two_same": 50,
    }


def test_the_page_stands_alone_and_names_stay_text(cli):
    names = a_run()
    assert cli("stats", "run", "--report", "out").status == 0
    zips = {f"{name}_fastqc.zip" for name in names}
    assert set(os.listdir("out")) == {"_SUCCESS", "report.html", "stats.tsv", *zips}
    assert Path("out/stats.tsv").read_bytes() == cli("stats", "run").out
    assert cli("stats", "run", "--report", "new", "-o", "new/table.csv").status == 2
    tags, texts = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(Path("out/report.html").read_text())
    assert not {"img", "b", "script", "link"} & {tag for tag, _ in tags}
    assert all("src" not in each and each.get("href", "#")[0] == "#" for _, each in tags)
    assert 'run/<img src=x>"\t.fa' in "".join(texts)
    assert "ACGT<B&AMP;ACGT" in texts
    captions = {each["aria-label"] for tag, each in tags if tag == "svg"}
    assert captions >= {"Quality by cycle", "Composition by cycle", "Adapter content", "Length"}
    assert captions >= {"Quality of reads", "GC content", "Duplication"}
    assert cli("stats", "run", "--report", "out").status == 1
    assert cli("stats", "run/empty.fq", "--report", "out", "--force").status == 0
    assert cli("stats", "s_R1.fq", "--report", "run", "--force").status == 1


def test_multiqc_reads_the_folder():
    records = a_run()
    fastdoopy.stats("run", report="out")
    command = [
        sys.executable,
        "-m",
        "multiqc",
        "--no-version-check",
        "--strict",
        "--no-report",
        "out",
    ]
    subprocess.run(command, check=True)
    with open("multiqc_data/multiqc_fastqc.txt") as file:
        rows = {row["Sample"]: row for row in csv.DictReader(file, delimiter="\t")}
    assert {name: float(row["Total Sequences"]) for name, row in rows.items()} == records
    starts = {bases[:50] for bases, _ in reads("binned")}
    distinct = float(rows["s_R1"]["total_deduplicated_percentage"])
    assert distinct == pytest.approx(100 * len(starts) / 1500)
    assert rows["s_R1"]["adapter_content"] == "fail"
