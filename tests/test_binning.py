import collections
import csv
import errno
import gzip
import html.parser
import os
import random
import re
import subprocess
from pathlib import Path

import communities
import numpy as np
import oracle
import pytest
import texts
from conftest import COMMAND, ROOT, require, save
from rehearsal import Rehearsal

import fastdoopy
from fastdoopy.engines.pickling import dump_job
from fastdoopy.jobs.binning import clusters, composition, neighbourhoods, outputs, overlaps, report
from fastdoopy.jobs.binning.reads import NumberedReads
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.storage.local import LocalFileSystem

TWO = communities.species(2)


def listed(folder="out"):
    head, *lines = Path(folder, "bins.tsv").read_bytes().splitlines()
    assert head == b"read\tbin"
    return [(name, int(number)) for name, number in (line.split(b"\t") for line in lines)]


def scores_by_hand(rows, truth):
    species = dict(line.split(b"\t") for line in truth.read_bytes().splitlines())
    cells = collections.Counter((number, species[name]) for name, number in rows)
    best = [
        sum(
            max(n for cell, n in cells.items() if cell[side] == key)
            for key in {c[side] for c in cells}
        )
        for side in (0, 1)
    ]
    return best[0] / len(rows), best[1] / len(rows)


def staged(records):
    archive = fastdoopy.compress(save("in", oracle.clean_text(records)), force=True).output
    return NumberedReads.of(ReadSet.of(archive))


@pytest.mark.parametrize("count", [1, 2, 5, 9])
@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.slow
def test_species_are_found_and_counted(count, paired):
    genomes = communities.species(count, seed=count)
    shares = tuple(1 + number % 3 for number in range(count))
    files, truth = communities.sequence(
        genomes, count * (8000 if paired else 2000), paired, shares=shares
    )
    done = fastdoopy.bin(*files, output="out", truth=truth)
    assert list(done.sizes) == list(range(1, count + 1))
    assert list(done.sizes.values()) == sorted(done.sizes.values(), reverse=True)
    assert done.sizes == collections.Counter(number for _, number in listed())
    assert (done.scores.precision, done.scores.recall) == scores_by_hand(listed(), truth)
    assert done.scores.f_measure > 0.98


def test_coverage_parts_species_of_one_composition():
    (genome,) = communities.species(1, 800_000).values()
    files, truth = communities.sequence(
        {"a": genome[:400_000], "b": genome[400_000:]}, 20_000, shares=(1, 7)
    )
    assert fastdoopy.bin(*files, output="out", truth=truth).scores.f_measure > 0.98


def test_trimmed_and_faulty_reads_of_a_deep_genome_get_no_bin_of_their_own():
    rng = random.Random(1)
    genomes = [bytes(b"ACGT"[base] for base in each[:60_000]) for each in TWO.values()]
    records, species = [], [number % 10 == 0 for number in range(100_000)]
    for is_rare in species:
        start, size = rng.randrange(59_750), 250 - int(rng.random() ** 4 * 230)
        read = bytearray(genomes[is_rare][start : start + size])
        for at in rng.sample(range(size), int(size * rng.choice([0, 0.01, 0.01, 0.04]))):
            read[at] = rng.choice(b"ACGT")
        records.append((b"r", bytes(read), None))
    done = fastdoopy.bin(save("in", oracle.clean_text(records)), output="out")
    assert len(done.sizes) == 2
    assert np.mean([number - 1 for _, number in listed()] == np.array(species)) > 0.99


def test_an_adapter_joins_nothing_and_a_very_abundant_genome_stays_whole():
    (reads,), truth = communities.sequence(
        {**TWO, "phage": communities.species(1, 20_000, 9)["species 0"]}, 54_000, shares=(1, 1, 25)
    )
    adapter = texts.letters(random.Random(1), b"ACGT", 120)
    save(
        reads,
        oracle.clean_text([(n, b + adapter, q) for n, b, q in oracle.parse(reads.read_bytes())]),
    )
    assert fastdoopy.bin(reads, output="out", truth=truth, clusters=3).scores.f_measure > 0.99


def test_standard_input_may_be_a_file():
    (reads,), _ = communities.sequence(TWO, 1000)
    with reads.open() as file:
        subprocess.run([*COMMAND, "bin", "-", "-o", "piped"], stdin=file, check=True)
    fastdoopy.bin(reads, output="out")
    assert listed("piped") == listed()


def test_many_unrelated_reads_of_one_kind_are_one_bin():
    save("in", texts.fastq(60_000))
    assert fastdoopy.bin("in", output="out").sizes == {1: 60_000}


@pytest.mark.parametrize("wanted", [1, 2, 3, 12])
def test_a_given_number_of_bins_is_made(wanted, monkeypatch):
    monkeypatch.setattr(clusters, "MOST_STUDIED", 100)
    files, truth = communities.sequence(communities.species(3), 4000)
    done = fastdoopy.bin(*files, output="out", clusters=wanted, truth=truth)
    assert list(done.sizes) == list(range(1, wanted + 1))
    assert (done.scores.recall if wanted <= 3 else done.scores.precision) > 0.97


def test_the_bins_depend_on_the_reads_and_the_seed_alone(monkeypatch):
    (reads, mates), truth = communities.sequence(TWO, 3000, paired=True)
    options = {"output": "out", "force": True, "clusters": 3}
    fastdoopy.bin(reads, mates, **options)
    expected, page = listed(), Path("out/report.html").read_bytes()
    fastdoopy.bin(reads, mates, threads=3, memory=20_000, **options)
    assert (listed(), Path("out/report.html").read_bytes()) == (expected, page)

    monkeypatch.setattr(overlaps, "SMALLEST_MERGE", 0)
    monkeypatch.setattr(composition, "GROUPS_PER_PARTITION", 7)
    fastdoopy.cat(reads, mates, output="both.fa")
    fastdoopy.compress("both.fa", block_size=1111)
    for side, path in enumerate((reads, mates)):
        fastdoopy.cat(path, output=f"a{side}.gz", records=":1000")
        fastdoopy.cat(path, output=f"b{side}", records="1000:")
    messy = save("messy", b"\xef\xbb\xbf" + reads.read_bytes().lower().replace(b"\n", b"\r\n"))
    for inputs, more in [
        (["both.fa.uc"], {"interleaved": True}),
        ([["a0.gz", "b0"], ["a1.gz", "b1"]], {}),
        ([messy, mates], {"truth": truth, "threads": 1}),
    ]:
        fastdoopy.bin(*inputs, **more, **options)
        assert listed() == expected
    fastdoopy.bin(reads, mates, seed=1, **options)
    assert listed() != expected


def test_links_are_those_of_a_direct_search(monkeypatch):
    monkeypatch.setattr(overlaps, "QMERS_PER_READ", 1000)
    monkeypatch.setattr(overlaps, "MOST_SHARERS", 6)
    rng = random.Random(1)
    genome = texts.letters(rng, b"ACGT" * 30 + b"N", 3000)
    starts = [rng.randrange(len(genome)) for _ in range(200)]
    pieces = [genome[start : start + rng.randrange(150)] for start in starts]
    other_strand = bytes.maketrans(b"ACGT", b"TGCA")
    records = [(b"r", rng.choice([p, p.translate(other_strand)[::-1]]), None) for p in pieces]
    sharers = collections.defaultdict(list)
    for number in sorted(range(200), key=lambda number: number * 0x9E3779B1 % 2**32):
        for qmer in oracle.kmers([records[number]], 15, "canonical"):
            sharers[qmer].append(number)
    qmers = [oracle.kmers([record], 15, "canonical").total() for record in records]
    frequent = collections.Counter(
        r for _, *rest in sharers.values() if len(rest) >= 6 for r in rest
    )
    expected = collections.Counter(
        (junior, senior)
        for senior, *rest in sharers.values()
        for junior in rest
        if len(rest) < 6 or frequent[junior] > qmers[junior] / 3
    )
    reads = staged(records)
    found = overlaps.Overlaps.gather(
        fastdoopy.run(overlaps.OverlapJob(reads, 15), reads.read_set), 200
    )
    links = collections.Counter()
    for junior, senior, shared in zip(found.juniors, found.seniors, found.shared, strict=True):
        links[junior, senior] += shared
    assert links == expected
    assert max(map(len, sharers.values())) > 6
    assert found.bases.tolist() == [len(piece) for piece in pieces]


@pytest.mark.parametrize("length", [2, 4, 5])
def test_composition_is_that_of_a_direct_count(length):
    rng = random.Random(length)
    records = [
        (b"r", texts.letters(rng, b"AAACGTtN", rng.randrange(5000)), None) for _ in range(40)
    ]
    reads, groups = staged(records), np.arange(40, dtype=np.int32) % 4 - 1
    job = composition.CompositionJob(reads, groups, 3, length)
    for group, row in enumerate(job.gather(fastdoopy.run(job, reads.read_set))):
        counts = oracle.kmers(records[group + 1 :: 4], length, "canonical")
        assert row[row > 0].tolist() == [count for _, count in sorted(counts.items())]


@pytest.mark.parametrize("shape", ["single", "mates", "interleaved"])
def test_each_bins_reads_are_written(shape):
    sides = [
        [
            (b"p%d/%d note" % (n, side), *read[1:])
            for n, read in enumerate(texts.reads(300, seed=side))
        ]
        for side in (1, 2)
    ]
    files = {"": sides[0]} if shape == "single" else {"_1": sides[0], "_2": sides[1]}
    if shape == "interleaved":
        files = {"": [read for pair in zip(*sides, strict=True) for read in pair]}
    for side, records in files.items():
        fastdoopy.compress(save(f"in{side}", oracle.clean_text(records)), block_size=999)
    inputs = [f"in{side}.uc" for side in files]
    fastdoopy.bin(
        *inputs, output="out", clusters=3, write_reads=True, interleaved=shape == "interleaved"
    )
    ending = b"/1" if shape == "single" else b""
    assert [name for name, _ in listed()] == [b"p%d%s" % (n, ending) for n in range(300)]
    bins = [number for _, number in listed()]
    for side, records in files.items():
        for number in (1, 2, 3):
            own = [r for at, r in enumerate(records) if bins[at * 300 // len(records)] == number]
            assert Path(f"out/bin-{number}{side}.fastq").read_bytes() == oracle.clean_text(own)


@pytest.mark.parametrize("layout", ["fruchterman-reingold", "kamada-kawai", "circular"])
@pytest.mark.parametrize(
    ("sequences", "wanted", "expected"),
    [
        (["ACGTACGTAC"], None, [1]),
        (["AAAAAAAA", "AAAAAAAT", "GCGCGGCG", "", "NNNNNNNN", "ACG"], 2, [1, 1, 2, 0, 0, 0]),
        (["ACGTTGCA"] * 4, None, [1] * 4),
        (["ACGTTGCA"] * 2, 2, [1, 2]),
        (["A" * 100] * 3000, None, [1] * 3000),
    ],
)
def test_degenerate_reads_get_bins(sequences, wanted, expected, layout):
    save("in", "".join(f">r\n{each}\n" for each in sequences))
    fastdoopy.bin("in", output="out", clusters=wanted, layout=layout)
    assert [number for _, number in listed()] == expected
    assert "nan" not in Path("out/report.html").read_text().lower()


def test_all_layouts_draw_one_graph_in_three_ways():
    fastdoopy.bin(ROOT / "examples/sample.fastq.gz", output="out", clusters=1, layout="all")
    figures = Path("out/report.html").read_text().split('<figure class="graph">')[1:]
    captions = [re.search("<figcaption>Bin 1, (.*?)<", each)[1] for each in figures]
    assert captions == ["Fruchterman-Reingold", "Kamada-Kawai", "Circular"]
    assert len({tuple(re.findall("<title>(.*?)<", each)) for each in figures}) == 1


@pytest.mark.parametrize(
    ("text", "arguments", "status", "message"),
    [
        ("", [], 1, "there are 0"),
        (">a\nNNNNNN\n", [], 1, "too few reads"),
        (">a\nACGTAA\n>b\nGGCTAA\n", ["--clusters", 3], 1, "too few reads"),
        (">a\nACGT\n", ["--clusters", 0], 2, "--clusters: it must be a whole number from 1 to 256"),
        (">a\nACGT\n", ["--qmer", 33], 2, "--qmer: it must be"),
        (">a\nACGT\n", ["--layout", "x"], 2, "--layout: it must be"),
        (">a\nACGT\n", ["--interleaved"], 1, "in: mates differ in number"),
        (">b\nACGT\n", ["mates"], 1, "in and mates: mates differ in name at pair 1"),
        (">a\nACGT\n>b\nACGT\n", ["mates"], 1, "in and mates: mates differ in number"),
        (">a\nACGT\n", ["--truth", "mates"], 1, "mates, line 1: expected a read's name"),
        (">a\nACGT\n", ["--truth", "swapped"], 1, "names none of the reads, such as 'a'"),
        (">a\nACGT\n", ["--truth", "twice"], 1, "line 2: read 'a' has two species"),
        (">a\nACGT\n", ["-o", "-"], 2, "cannot be standard output"),
    ],
)
def test_what_cannot_be_binned_gets_a_message(cli, text, arguments, status, message):
    files = {"in": text, "mates": ">a\nACGT\n", "swapped": "x\ta\n", "twice": "a\tx\na\ty\n"}
    for name, content in files.items():
        save(name, content)
    outcome = cli("bin", "in", *([] if "-o" in arguments else ["-o", "out"]), *arguments)
    assert (outcome.status, outcome.out) == (status, b"")
    assert message in outcome.err
    assert sorted(os.listdir()) == sorted(files)


@pytest.mark.parametrize(
    "truth",
    [
        "a\tE. coli\nb\tE. coli\nc\tE. faecalis\nd\tE. faecalis\n",
        "\ufeffread\tspecies\r\na/1\tE. coli \r\n\r\nb x\tE. coli\t9\r\n# note\r\n"
        "c\tE. faecalis\r\nd\tE. faecalis",
        '"a","E. coli"\rb, E. coli\rc,"E. faecalis"\rd,E. faecalis\r,\r',
        "Species\tRead\nE.\xa0coli\ta\nE. coli\tb\nE. faecalis\tc\nE. faecalis\td\n",
        "a;E. coli\nb;E. coli\nc;E. faecalis\nd;E. faecalis\n",
        ">a  E. coli\n>b E. coli\n>c   E. faecalis\n>d E. faecalis\n",
        "a coli 12\nb coli 345\nc faecalis 12\nd faecalis 6\n",
        "read species start\na E. coli 1 +\nb E. coli 2 -\nc E. faecalis 3 +\nd E. faecalis 4 -\n",
        "a Ecoli forward\nb Ecoli reverse\nc Efaecalis forward\nd Efaecalis reverse\n",
        "a Bacillus sp. A 1\nb Bacillus sp. A 2\nc Bacillus sp. B 3\nd Bacillus sp. B 4\n",
        "a genome 1 70\nb genome 1 80\nc genome 2 90\nd genome 2 99\n",
        '"a" "my one" 1\n"b" "my one" 2\n"c" "my other" 3\n"d" "my other" 4\n',
        "a my one 7\nb\tmy one\nc\tmy other\nd\tmy other\n",
        "a E. coli\nb\tE. coli\nc\tE. faecalis\nd\tE. faecalis\n",
    ],
)
def test_a_truth_as_people_save_it(cli, truth):
    save("in", ">a/1\nAAAAAA\n>b/1\nAAAAAT\n>c/1\nGCGCGC\n>d/1\n\n>e/1\nGCGCGG\n")
    save("truth.gz", gzip.compress(truth.encode()))
    outcome = cli("bin", "in", "in", "-o", "out", "--clusters", 2, "--truth", "truth.gz")
    assert outcome.out == b"precision\t1.0000\nrecall\t0.7500\nf_measure\t0.8571\n"
    assert "the truth lacks 1" in outcome.err


def test_a_truth_whose_second_column_is_no_species_is_refused():
    save("truth", "".join(f"r{number}\t{7 * number}\tE. coli\n" for number in range(300)))
    with pytest.raises(fastdoopy.FormatError, match="300 species for 300 reads"):
        fastdoopy.bin(save("in", ">r1\nACGTAC\n"), output="out", truth="truth")


@pytest.mark.parametrize("is_paired", [False, True])
def test_a_table_reader_finds_every_name(is_paired):
    names = ['"a/1', "c1", 'b"c/1', "/1", "d/11"]
    save("in", "".join(f"> {name} text\nACGTAC\n" for name in names))
    save("truth", "".join(f"{name}\tx\n" for name in names))
    done = fastdoopy.bin(*["in"] * (1 + is_paired), output="out", clusters=1, truth="truth")
    with open("out/bins.tsv", newline="") as file:
        found = [row["read"] for row in csv.DictReader(file, delimiter="\t")]
    assert found == (['"a', "c1", 'b"c', "/1", "d/11"] if is_paired else names)
    assert done.scores.reads == 5


def test_mates_within_one_input_are_refused(cli):
    for mate in (1, 2):
        save(f"r_{mate}.fq", texts.fastq(30, mate=mate))
    save("s.fq", oracle.clean_text(texts.reads(31)[1:]))
    assert "r_1.fq and r_2.fq hold mates" in cli("bin", "r_*.fq", "-o", "out").err
    outcome = cli("bin", "{r_1,s}.fq", "-o", "out")
    assert "60 reads in 1 bin" in outcome.err
    assert "only 0% of the reads overlap another" not in outcome.err
    assert "only 0% of the reads overlap another" in cli("bin", "s.fq", "-o", "thin").err


def test_only_our_own_folder_is_replaced(cli):
    save("in", texts.fastq(20))
    arguments = "bin", "in", "-o", "out", "--write-reads"
    assert [cli(*arguments, *force).status for force in ([], [], ["-f"])] == [0, 1, 0]
    assert "would replace the input" in cli("bin", "out/bin-1.fastq", "-o", "out", "-f").err
    save("out/bin-1.contigs.fasta", "precious")
    assert "holds bin-1.contigs.fasta" in cli(*arguments, "-f").err
    assert Path("out/bin-1.contigs.fasta").read_text() == "precious"


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = collections.Counter(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes.update(dict(attributes))

    def handle_data(self, data):
        self.texts.append(data)


def test_a_browser_shows_names_as_text(tmp_path):
    require("chromium")
    (reads,), truth = communities.sequence(TWO, 3000)
    markup = b"</title></svg><script>document.write('&amp;')</script><img/src=x>"
    name = save("<b>reads", reads.read_bytes().replace(b">r", b">" + markup + b"\xe9"))
    lines = truth.read_bytes().replace(b"r", markup + b"\xe9").replace(b"species", b"<i>")
    fastdoopy.bin(name, output="out", truth=save(truth, lines))
    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    browser = ["chromium", "--headless", "--no-first-run", *(f"--disable-{each}" for each in quiet)]
    browser += [f"--user-data-dir={tmp_path}/profile", *["--no-sandbox"] * (os.geteuid() == 0)]
    address = Path("out/report.html").absolute().as_uri()
    page = Page(subprocess.check_output([*browser, "--dump-dom", address], text=True, timeout=120))
    assert not page.tags.keys() & {"script", "img", "b", "i", "link"}
    assert not page.attributes & {"src", "href"}
    assert page.tags["svg"] == 4
    assert (
        sum(text.startswith(markup.decode()) for text in page.texts) == page.tags["title"] - 1 > 20
    )
    assert {"<b>reads", "<i> 0 100.0%"} <= set(page.texts)


@pytest.mark.slow
def test_tasks_write_the_files_and_are_sent_no_array_of_all_reads(monkeypatch):
    files, truth = communities.sequence(TWO, 12_000, paired=True)
    fastdoopy.compress(files[0], "mix.uc", mates=files[1], block_size="100K")
    options = {"clusters": 2, "write_reads": True, "truth": truth}
    monkeypatch.setattr(overlaps, "QMERS_PER_PARTITION", 1000)
    monkeypatch.setattr(outputs, "SMALL_FILE", 500_000)  # so that only the table is small
    expected = fastdoopy.bin("mix.uc", output="here", **options)

    engine, plans, execute = Rehearsal(split_size="200K", attempts=2), [], Rehearsal._execute

    def watched(engine, plan, *others):
        plans.append(plan)
        return execute(engine, plan, *others)

    monkeypatch.setattr(Rehearsal, "_execute", watched)
    assert fastdoopy.bin("mix.uc", output="there", engine=engine, **options) == expected
    assert sorted(os.listdir("there")) == sorted(os.listdir("here"))
    for name in os.listdir("here"):
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes(), name
    assert engine.tasks_run["ListingJob"] > 2
    assert plans[0].work.shuffle.partitions == 1024
    assert max(len(dump_job(plan)) for plan in plans) < 12_000


@pytest.mark.parametrize("step", ["report", "rename"])
def test_the_bins_outlive_a_failure_of_the_last_steps(step, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "the disk is tired")

    monkeypatch.setattr(
        *{"report": (report, "page"), "rename": (LocalFileSystem, "rename")}[step], fail
    )
    with pytest.raises(fastdoopy.FastdoopyError, match="the disk is tired") as raised:
        fastdoopy.bin(ROOT / "examples/sample.fastq.gz", output="out", clusters=1)
    folder = "out" if step == "report" else str(raised.value).rpartition(" kept in ")[2]
    assert len(listed(folder)) == len(list(fastdoopy.open(ROOT / "examples/sample.fastq.gz")))


def test_the_bins_and_the_report_outlive_a_failed_layout(monkeypatch, caplog):
    def fail(*_):
        raise FloatingPointError("it does not converge")

    sample = ROOT / "examples/sample.fastq.gz"
    fastdoopy.bin(sample, output="whole", clusters=1)
    monkeypatch.setattr(neighbourhoods, "_layout", fail)
    fastdoopy.bin(sample, output="out", clusters=1)
    assert listed("out") == listed("whole")
    assert "no overlap graph: it does not converge" in caplog.text
    assert "could not be drawn" in Path("out/report.html").read_text()
    assert "could not be drawn" not in Path("whole/report.html").read_text()
