"""`cat` by name and by chance, and a reader's records by ID."""

import gzip
import pickle
import random
import subprocess
from collections import Counter

import oracle
import pytest
import texts
from conftest import COMMAND, rows, save, through

import fastdoopy
from fastdoopy.containers.uc import blocks
from fastdoopy.engines.base import Engine

READS, MATES = texts.reads(600, length=40), texts.reads(600, seed=2, length=40, mate=2)
GENOME = texts.genome([30_000, 10, 0, 9000, 700])
CONTAINERS = ["text", "gzip", "bgzf", "columnar", "columnar-max", "zstd"]
PAIRINGS = ["two texts", "interleaved text", "one archive", "two archives", "interleaved archive"]


class InSplits(fastdoopy.LocalEngine):
    """It runs a job as a cluster does: pickled, and with a task for each small split."""

    def run(self, job, reads, progress=None):
        return Engine.run(self, pickle.loads(pickle.dumps(job)), reads, progress)

    def size_of_splits(self, path):
        return 3000


class Cluster(Engine):
    """It does the same, without being the local engine."""

    size_of_splits = InSplits.size_of_splits

    def run_tasks(self, work, tasks, progress=None):
        return fastdoopy.LocalEngine().run_tasks(work, tasks, progress)


@pytest.fixture(autouse=True)
def small_batches(batch_size):
    batch_size(5000)


@pytest.fixture
def fetched(monkeypatch):
    """The blocks from which each stream has been fetched."""
    seen, keep = {}, blocks.BlockInFile._keep

    def spy(self, places, data, start):
        for place in places:
            seen.setdefault(place.name, set()).add(self._entry.number)
        keep(self, places, data, start)

    monkeypatch.setattr(blocks.BlockInFile, "_keep", spy)
    return seen


def stored(text, container, name="in"):
    if container == "gzip":
        return save(f"{name}.gz", gzip.compress(text))
    if container == "bgzf":
        return save(f"{name}.bgz", through(["bgzip"], text))
    if container == "text":
        return save(name, text)
    fastdoopy.compress(save(name, text), f"{name}.uc", codec=container, block_size="6K")
    return f"{name}.uc"


def paired(pairing, reads=READS, mates=MATES):
    container = "text" if "text" in pairing else "columnar"
    if pairing.startswith("interleaved"):
        both = [each for pair in zip(reads, mates, strict=True) for each in pair]
        return fastdoopy.open(stored(oracle.clean_text(both), container), interleaved=True)
    sides = [
        stored(oracle.clean_text(each), container, name)
        for each, name in ((reads, "a"), (mates, "b"))
    ]
    if pairing == "one archive":
        fastdoopy.cat(*sides, output="both.uc", block_size="6K")
        return fastdoopy.open("both.uc")
    return fastdoopy.open(*sides)


def written(*inputs, output="out", **options):
    fastdoopy.cat(*inputs, output=output, force=True, **options)
    return rows(fastdoopy.open(output))


def id_of(record):
    return record[0].split()[0]


def listing(records):
    return save("names", b"".join(id_of(record) + b"\n" for record in records))


@pytest.mark.parametrize("container", CONTAINERS)
def test_names_give_what_seqkit_grep_gives(container, caplog):
    text = oracle.clean_text(READS + READS[:50])
    names = listing(random.Random(1).sample(READS, 70))
    expected = oracle.parse(through(["seqkit", "grep", "-f", names], text))
    path = stored(text, container)
    assert len(expected) > 70
    assert written(path, names=names) == expected
    assert written(path, names=names, engine=InSplits(), output="out.uc") == expected
    assert not caplog.records


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("output", ["out.fa", "out.uc"])
def test_long_records_are_chosen_whole(container, output):
    records, path = oracle.parse(GENOME), stored(GENOME, container)
    for chosen in ([records[0], records[3]], records[1:3], records[3:]):
        for engine in ("local", InSplits()):
            assert written(path, names=listing(chosen), output=output, engine=engine) == chosen
    with fastdoopy.open(path) as reader:
        assert rows(reader[id_of(record).decode()] for record in records) == records
    assert written(path, sample=3, output=output) == written(save("plain", GENOME), sample=3)


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_a_pair_is_found_by_either_name_or_by_what_they_share(pairing):
    reads, mates = (
        [(b"SRR1.%d.%d x" % (n, mate), *record[1:]) for n, record in enumerate(side)]
        for mate, side in ((1, READS), (2, MATES))
    )
    reader = paired(pairing, reads, mates)
    names = save("names", "SRR1.599.2\nSRR1.7.1\nSRR1.300\nSRR1.7.2\n")
    expected = [side[n] for n in (7, 300, 599) for side in (reads, mates)]
    assert written(reader, names=names) == expected
    assert written(reader, names=names, engine=InSplits()) == expected
    assert written(reader, names=names, records="8:599") == expected[2:4]
    assert rows(reader["SRR1.300"]) == expected[2:4]


def test_lists_as_people_save_them(cli):
    save("in", ">a/1 x\nA\n>b\nC\n> c\td\nG\n>ab\nT\n>\xe9\nN\n>e/12\nA\n")
    text = '\ufeff# wanted\r\n@a\r\n\r\n  >b 1:N:0\r\n"c"\t7\r\n\xe9\rb'
    save("names.gz", gzip.compress(text.encode()))
    expected = ">a/1 x\nA\n>b\nC\n> c\td\nG\n>\xe9\nN\n".encode()
    assert cli("cat", "in", "--names", "names.gz") == (0, expected, "")
    assert "UTF-8" in cli("cat", "in", "--names", save("wide", "a\n".encode("utf-16"))).err
    assert "only once" in cli("cat", "-", "--names", "-").err
    assert cli("cat", "in", "--names", "names.gz", "-o", "names.gz", "-f").status


def test_absent_names_are_reported(cli):
    path = stored(oracle.clean_text(READS), "columnar")
    names = save("names", id_of(READS[3]) + b"".join(b"\nx%d" % n for n in range(12)))
    status, out, err = cli("cat", path, "--names", names, "--quiet")
    assert (status, oracle.parse(out)) == (0, [READS[3]])
    assert "lacks 12 of 13 names: 'x0', 'x1'" in err
    assert "'x9' and 2 more" in err
    assert "lists no names" in cli("cat", path, "--names", save("none", "")).err
    reader = fastdoopy.open(path)
    with pytest.raises(fastdoopy.NotFoundError, match="no record called 'x'"):
        reader["x"]
    assert "x" not in reader
    assert id_of(READS[9]).decode() in reader
    assert reader[9] in reader
    assert id_of(READS[9]).decode() not in reader[10:]


@pytest.mark.parametrize("pairing", ["one archive", "two archives", "interleaved archive"])
def test_an_archive_decodes_only_the_blocks_that_are_chosen_from(pairing, fetched):
    reader = paired(pairing)
    fetched.clear()
    fastdoopy.cat(reader, names=listing([READS[310]]), output="named")
    assert len(fetched["names"]) > 5
    assert len(fetched["bases"]) == len(fetched["qualities"]) == 1
    fetched.clear()
    fastdoopy.cat(reader, sample=1, output="drawn")
    assert len(fetched["bases"]) == 1
    assert "layout" not in fetched
    assert len(fetched["names"]) == 1 or pairing != "one archive"


def key(seed, number):
    """SplitMix64, from a mixed seed. A change would give users other samples than before."""

    def mix(value):
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
        return value ^ value >> 31

    return mix((mix(seed) + (number + 1) * 0x9E3779B97F4A7C15) % 2**64)


def drawn(amount, seed, numbers=range(600)):
    if isinstance(amount, float):
        return [n for n in numbers if key(seed, n) <= amount * 2**64]
    return sorted(sorted(numbers, key=lambda n: key(seed, n))[:amount])


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("amount", [0.1, 37])
def test_a_sample_is_the_same_from_any_container_on_any_engine(container, amount):
    path = stored(oracle.clean_text(READS), container)
    for options in ({"threads": 1}, {"threads": 3}, {"engine": Cluster()}):
        assert written(path, sample=amount, seed=5, **options) == [
            READS[n] for n in drawn(amount, 5)
        ]
    expected = [READS[n] for n in drawn(amount, 0, range(100, 450))]
    assert written(path, sample=amount, records="100:450") == expected


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_a_sample_keeps_mates_together(pairing):
    reader = paired(pairing)
    for amount, engine in ((0.25, "local"), (50, "local"), (50, Cluster())):
        fastdoopy.cat(reader, sample=amount, seed=9, output=["1", "2"], force=True, engine=engine)
        for name, side in (("1", READS), ("2", MATES)):
            assert rows(fastdoopy.open(name)) == [side[n] for n in drawn(amount, 9)]


def test_a_count_is_exact_over_several_inputs(caplog):
    inputs = [
        stored(oracle.clean_text(READS), "gzip"),
        stored(oracle.clean_text(MATES), "zstd", "b"),
    ]
    for count in (1, 599, 1200):
        assert len(set(written(inputs, sample=count))) == count
    assert len(written(inputs, sample=100, records="550:700")) == 100
    assert not caplog.records
    assert written(inputs, sample="2k") == READS + MATES
    assert "has only 1,200 records" in caplog.text


def test_every_record_has_the_same_chance_whatever_its_name():
    path = save("in", "".join(f">same\n{'A' * n}\n" for n in range(10)))
    times = Counter(each for seed in range(60) for each in written(path, sample=3, seed=seed))
    assert len(times) == 10
    assert sum((n - 18) ** 2 / 18 for n in times.values()) < 25


@pytest.mark.parametrize(
    ("typed", "amount"),
    [("10%", 0.1), (".1", 0.1), ("1e-1", 0.1), ("1", 1), ("1.0", 1.0), ("0.2k", 200), ("1e2", 100)],
)
def test_amounts(cli, typed, amount):
    out = cli("cat", save("in", oracle.clean_text(READS)), "--sample", typed).out
    assert oracle.parse(out) == [READS[n] for n in drawn(amount, 0)]


@pytest.mark.parametrize(
    "options",
    [
        *(f"--sample={amount}" for amount in ("0", "0.0", "0,5", "1.5", "101%", "-3", "nan", "")),
        "--seed=1",
        "--sample=1 --seed=-1",
        "--sample=1 --names=in",
        "--region=a --names=in",
    ],
)
def test_wrong_options_are_refused(cli, options):
    assert cli("cat", save("in", ">a\nA\n"), *options.split())[:2] == (2, b"")


def test_pipes():
    def piped(*options):
        command = [*COMMAND, "cat", "-", *options]
        data = gzip.compress(oracle.clean_text(READS))
        return oracle.parse(subprocess.run(command, input=data, capture_output=True).stdout)

    assert piped("--sample", "20") == [READS[n] for n in drawn(20, 0)]
    assert piped("--sample", "0.2") == [READS[n] for n in drawn(0.2, 0)]
    assert piped("--names", listing(READS[500:502])) == READS[500:502]


def test_job_files(cli):
    save("in", oracle.clean_text(READS))
    save("a.yaml", "task: cat\ninput: in\noutput: a.fq\nsample: 5%\nseed: 3\n")
    save("b.conf", f"task=cat\ninput=in\noutput=b.fq\nnames={listing(READS[:2])}\n")
    assert cli("a.yaml").status == cli("b.conf").status == 0
    assert rows(fastdoopy.open("a.fq")) == [READS[n] for n in drawn(0.05, 3)]
    assert rows(fastdoopy.open("b.fq")) == READS[:2]
