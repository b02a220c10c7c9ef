import itertools
import logging
import os
import random
import statistics
import subprocess
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import oracle
import pyarrow.parquet
import pytest
import texts
from conftest import COMMAND, save
from rehearsal import Rehearsal
from scipy.spatial import distance

import fastdoopy
from fastdoopy.jobs.compare import heatmap, jobs, totals
from fastdoopy.jobs.compare.filters import Filters
from fastdoopy.jobs.compare.measures import FILTERS, METRICS, WEIGHTINGS, Measure
from fastdoopy.jobs.kmers.job import KmerJob
from fastdoopy.reading.read_set import ReadSet


def make_samples(count, seed=0):
    """Reads of overlapping stretches of one genome, with a k-mer that is very frequent."""
    rng = random.Random(seed)
    genome, samples = texts.letters(rng, b"ACGT" * 60 + b"N", 1500), {}
    for number in range(count):
        starts = [rng.randrange(30 * number % 400, 1000) for _ in range(rng.randrange(20, 90))]
        reads = [genome[start : start + 90] for start in starts] + [b"A" * (70 + 80 * (number % 4))]
        samples[f"s{number}"] = [(b"r", read, None) for read in reads]
        save(f"s{number}", oracle.clean_text(samples[f"s{number}"]))
    return samples


def directly(samples, k=20, metric="cosine", weighting="log", filter="not-unique"):
    kept = []
    for records in samples.values():
        counts = oracle.kmers(records, k, "canonical")
        exact = [Fraction(count) for count in counts.values()]
        mean, variance = statistics.mean(exact), statistics.pvariance(exact)
        reach = {"stddev": variance, "stddev2": 4 * variance}.get(filter, np.inf)
        least = 2 if filter == "not-unique" else 1
        kept.append({m: n for m, n in counts.items() if n >= least and (n - mean) ** 2 <= reach})
    kmers = sorted(set().union(*kept))
    counts = np.array([[sample.get(kmer, 0) for kmer in kmers] for sample in kept], float)
    weights = {"count": counts, "presence": 1.0, "log": 1 + np.log10(counts.clip(1))}[weighting]
    vectors = weights * (counts > 0)
    distances = distance.cdist(vectors, vectors, metric.replace("-", ""))
    return 1 - (distances**2 / np.log(2) if metric == "jensen-shannon" else distances)


@pytest.mark.parametrize(
    ("metric", "weighting", "filter"), list(itertools.product(METRICS, WEIGHTINGS, FILTERS))
)
def test_scores_equal_a_direct_calculation(metric, weighting, filter):
    samples, options = make_samples(4), {"metric": metric, "weighting": weighting, "filter": filter}
    found = fastdoopy.compare(list(samples), k=9, **options).similarities
    assert found == pytest.approx(directly(samples, 9, **options), abs=1e-9)


@pytest.mark.parametrize(
    ("k", "count"), [(1, 2), (3, 300), (20, 9), (31, 4), (31, 5), (32, 2), (56, 3)]
)
def test_any_k_and_number_of_samples(k, count, batch_size):
    batch_size(1000)
    samples = make_samples(count, k)
    found = fastdoopy.compare(list(samples), k=k, threads=3).similarities
    assert found == pytest.approx(directly(samples, k), abs=1e-9)


@pytest.mark.parametrize("k", [6, 33])
@pytest.mark.slow
def test_spilling_and_dividing_change_nothing(k, batch_size):
    batch_size(1000)
    samples, measure = make_samples(3), Measure("cosine", "log", ["not-unique"] * 3)
    counter = KmerJob(k, min_count=2, tags=range(3))
    counter.memory = 1
    filters = Filters("not-unique", ReadSet.of(list(samples)), [1, 1, 1])
    job = jobs.CountAndScore(counter, filters, measure)
    found = measure.similarities(sum(fastdoopy.run(job, list(samples), memory=5000)))
    assert found == pytest.approx(directly(samples, k), abs=1e-9)


GENOME = texts.letters(random.Random(1), b"ACGT", 6000).decode()


def fasta(name, length, step):
    starts = range(0, len(GENOME) - length + 1, step)
    return "".join(f">{name.format(at)}\n{GENOME[at : at + length]}\n" for at in starts)


@pytest.mark.parametrize(
    ("text", "filter"),
    [
        (f">genome\n{GENOME}\n", "none"),
        (f">gene\n{GENOME[:900]}\n", "none"),
        (fasta("c{}", 100, 100) + f">long\n{GENOME}\n", "none"),
        (fasta("k141_{}", 300, 300), "none"),
        (fasta("r{}", 100, 30), "not-unique"),
        (fasta("m64011_190830_220126/{}/ccs", 3000, 900), "not-unique"),
        (fasta("{:08}-14b4-4ca7-b388-d67f8ecff246", 3000, 900), "not-unique"),
        (f"@r\n{GENOME}\n+\n{'I' * len(GENOME)}\n" * 2, "not-unique"),
    ],
    ids=["genome", "gene", "contigs", "megahit", "short", "pacbio", "nanopore", "fastq"],
)
@pytest.mark.parametrize("metric", ["cosine", "jensen-shannon"])
@pytest.mark.slow
def test_the_default_filter_follows_the_sample(text, filter, metric, caplog):
    caplog.set_level(logging.INFO)
    other = save("other", f">other\n{GENOME[:4000]}\n")
    fastdoopy.compress(save("in", text), "in.uc", block_size=1000)
    counts = oracle.kmers(oracle.parse(text.encode()), 20, "canonical")
    kept = {kmer for kmer, count in counts.items() if count > (filter != "none")}
    theirs = set(oracle.kmers(oracle.parse(other.read_bytes()), 20, "canonical"))
    vectors = [[kmer in each for kmer in kept | theirs] for each in (kept, theirs)]
    apart = distance.pdist(np.array(vectors, float), metric.replace("-", ""))[0]
    expected = 1 - (apart if metric == "cosine" else apart**2 / np.log(2))
    with subprocess.Popen(["cat", "in"], stdout=subprocess.PIPE) as cat:
        for path in ("in", "in.uc", f"/dev/fd/{cat.stdout.fileno()}"):
            found = fastdoopy.compare([other, path], metric=metric, weighting="presence")
            assert found.filters == ["none", filter]
            assert found.similarities[0, 1] == pytest.approx(expected)
            assert any(f"--filter {filter}: " in line and path in line for line in caplog.messages)


def test_a_count_on_the_filters_edge_is_kept():
    """The counts are 1 and 3, so both lie one standard deviation from the mean."""
    save("a", ">1\nAAAAA\n>2\nCCC\n")
    save("b", ">1\nCCC\n")
    found = fastdoopy.compare(["a", "b"], k=3, filter="stddev", weighting="count")
    assert found.similarities[0, 1] == pytest.approx(10**-0.5)


def test_each_sample_is_read_once_and_nothing_is_left(tmp_path):
    samples = make_samples(3)
    os.mkdir("tmp")
    text = subprocess.check_output(
        [*COMMAND, "compare", "-", "s1", "s2", "--metric", "jensen-shannon"],
        input=Path("s0").read_bytes(),
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
    )
    head, *rows = (line.split("\t") for line in text.decode().splitlines())
    assert head == ["sample_a", "sample_b", "similarity"]
    assert [tuple(row[:2]) for row in rows] == list(itertools.product(["-", "s1", "s2"], repeat=2))
    expected = directly(samples, metric="jensen-shannon").ravel()
    assert [float(row[2]) for row in rows] == pytest.approx(expected, abs=1e-9)
    assert os.listdir("tmp") == []


def test_a_folder_is_a_sample_unless_it_is_alone():
    samples = make_samples(3)
    os.makedirs("all/pair")
    for name, place in {"s0": "pair/1", "s1": "pair/2", "s2": "single"}.items():
        os.rename(name, f"all/{place}")
    expected = directly({"pair": samples["s0"] + samples["s1"], "single": samples["s2"]})
    assert fastdoopy.compare(["p=all/pair/*", "s=all/single"]).similarities == pytest.approx(
        expected
    )
    for given in ("all", "all/*", ["all/pair", "all/single"]):
        found = fastdoopy.compare(given, "out.parquet", force=True)
        assert found.samples == ["all/pair", "all/single"]
        assert found.similarities == pytest.approx(expected, abs=1e-9)
    assert pyarrow.parquet.read_table("out.parquet")["similarity"].to_pylist() == list(
        found.similarities.flat
    )


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("filter", ["not-unique", "stddev"])
def test_empty_samples_score_nothing(cli, metric, filter):
    make_samples(1)
    save("empty", "")
    save("short", ">r\nACGT\n")
    options = "--metric", metric, "--filter", filter, "--plot", "map.svg", "-f"
    for first, own in (("s0", 1), ("empty", 0)):
        outcome = cli("compare", first, "empty", "short", *options)
        assert [float(line.split()[2]) for line in outcome.out.splitlines()[1:]] == [own] + [0] * 8
        assert "short: no k-mer passes the filter" in outcome.err


def test_names_that_are_not_text_spoil_neither_the_table_nor_the_picture():
    make_samples(2)
    names = [os.fsdecode(b"caf\xe9"), "bell\a"]
    os.rename("s0", names[0])
    os.rename("s1", names[1])
    assert fastdoopy.compare(names, "out.parquet", plot="map.svg").samples == names
    assert pyarrow.parquet.read_table("out.parquet")["sample_b"].to_pylist()[0] == "caf\\xe9"
    assert ElementTree.parse("map.svg").getroot().tag.endswith("svg")


def test_the_heat_map_puts_like_samples_together():
    names = ["$a^$", "日本", "c\udce9", "<d>"]
    scores = np.array([[1, 0.1, 0.9, 0], [0.1, 1, 0.2, 0.8], [0.9, 0.2, 1, 0], [0, 0.8, 0, 1]])
    picture = heatmap.picture(names, scores, "cosine", "svg").decode()
    labels = ["$a^$", "c?", "日本", "&lt;d&gt;"]
    places = [picture.index(f"<!-- {label} -->") for label in labels]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["s0"], "samples must be from 2 to 2,048"),
        (["s0"] * 2049, "not 2049"),
        (["-", "-"], "read only once"),
        (["gut=s0", "gut=s1"], "two samples are called 'gut'"),
        (["s0", "s1", "-k", 57], "from 1 to 56"),
        (["s0", "s1", "--metric", "euclid"], "must be one of cosine"),
        (["s0", "s1", "--plot", "a.txt"], "end its name in .png"),
        (["s0", "s1", "--plot", "a.png", "-o", "./a.png"], "same name"),
        (["s0", "s1", "-fo", "s1"], "would replace the input"),
    ],
)
def test_mistakes_are_named(cli, arguments, message):
    make_samples(2)
    outcome = cli("compare", *arguments)
    assert outcome.status == 2
    assert message in outcome.err
    assert sorted(os.listdir()) == ["s0", "s1"]


@pytest.mark.parametrize("metric", ["cosine", "jensen-shannon"])
def test_on_a_cluster_tasks_add_up_large_results(metric, monkeypatch):
    samples = make_samples(4)
    for name, value in {"SMALL_SUBTOTAL": 50, "MOST_FETCHED": 100, "TERMS_PER_TASK": 3}.items():
        monkeypatch.setattr(totals, name, value)
    engine = Rehearsal(split_size="4K")
    found = fastdoopy.compare(list(samples), k=8, metric=metric, filter="not-unique", engine=engine)
    assert found.similarities == pytest.approx(directly(samples, 8, metric), abs=1e-9)
    assert engine.tasks_run["AddUp"] >= 3
    assert not list(Path().glob(".fastdoopy*"))


def test_a_pipe_is_judged_on_a_cluster_too():
    reads = fasta("read{}", 100, 30)
    reader, writer = os.pipe()
    os.write(writer, reads.encode())
    os.close(writer)
    found = fastdoopy.compare([f"/dev/fd/{reader}", save("a", reads)], engine=Rehearsal())
    os.close(reader)
    assert found.filters == ["not-unique"] * 2
    assert found.similarities[0, 1] == 1
