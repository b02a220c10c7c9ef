"""Bases that are placed on a genome come back exactly, and cost what they should."""

import mmap
import os
import random
import subprocess
import sys

import oracle
import placing
import pytest
from placing import encoded, indexed, noisy, pack, random_bases, restored

from fastdoopy.codecs.columnar import placed
from fastdoopy.codecs.columnar.placed import Genome, WrongGenomeError

TEXT = random_bases(random.Random(1), 200_000)
GENOME = indexed(TEXT)
ADAPTER = b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC" + b"G" * 150
both_codecs = pytest.mark.parametrize("is_thorough", [False, True], ids=["usual", "max"])


@pytest.fixture
def rng():
    return random.Random(2)


def either_strand(rng, bases):
    return oracle.other_strand(bases) if rng.random() < 0.5 else bases


def fragment(rng, length, text=TEXT):
    start = rng.randrange(len(text) - length)
    return either_strand(rng, text[start : start + length])


def mates(rng, count, inserts=(200, 500)):
    fragments = [fragment(rng, rng.randrange(*inserts)) for _ in range(count)]
    return [
        [(strand + ADAPTER)[:150] for strand in strands]
        for strands in (fragments, map(oracle.other_strand, fragments))
    ]


def round_trip(members, genome=GENOME, is_thorough=False):
    """Check both readers, and return the bits that a row takes."""
    bases = encoded(members, genome, is_thorough)
    streams, joined = [each.stream for each in bases], [b"".join(rows) for rows in members]
    assert restored(members, streams, lambda: genome._replace(index=None)) == joined
    assert placing.restored_by_document(members, streams, genome) == joined
    return 8 * sum(map(len, streams)) / max(1, len(members[0]))


def with_deletion(rng):
    read = fragment(rng, 160)
    at = rng.randrange(20, 130)
    return read[:at] + read[at + rng.randint(1, 10) :]


def with_insertion(rng):
    read = fragment(rng, 150)
    at = rng.randrange(20, 130)
    return read[:at] + random_bases(rng, rng.randint(1, 4)) + read[at:]


def spliced(rng, longest_intron):
    intron, exon = rng.randrange(60, longest_intron), rng.randrange(16, 135)
    gene = fragment(rng, 150 + intron)
    return gene[:exon] + gene[exon + intron :]


def with_runs(rng):
    read = fragment(rng, 150)
    return read[:40].lower() + read[40:70] + b"NNNNNN" + read[76:]


# A place among 200,000 bases on two strands takes 18.6 bits, and 150 packed bases take 300.
@pytest.mark.parametrize(
    ("make", "most_bits"),
    [
        pytest.param(lambda rng: fragment(rng, 150), 21, id="exact"),
        pytest.param(lambda rng: fragment(rng, 50), 30, id="short"),
        pytest.param(lambda rng: noisy(rng, fragment(rng, 150), 0.02), 52, id="substitutions"),
        pytest.param(with_deletion, 36, id="deletion"),
        pytest.param(with_insertion, 42, id="insertion"),
        pytest.param(lambda rng: spliced(rng, 5000), 46, id="splice"),
        pytest.param(lambda rng: spliced(rng, 100_000), 64, id="long intron"),
        pytest.param(lambda rng: fragment(rng, 70) + fragment(rng, 80), 50, id="chimera"),
        pytest.param(lambda rng: random_bases(rng, 20) + fragment(rng, 130), 66, id="clipped"),
        pytest.param(
            lambda rng: (fragment(rng, rng.randrange(60, 120)) + ADAPTER)[:150], 32, id="adapter"
        ),
        pytest.param(with_runs, 22, id="lower case and N"),
        pytest.param(lambda rng: fragment(rng, 150).replace(b"T", b"U"), 21, id="RNA"),
    ],
)
def test_a_read_costs_its_place_and_its_differences(rng, make, most_bits):
    assert round_trip([[make(rng) for _ in range(1000)]]) < most_bits


def test_adapter_dimers_cost_little(rng):
    reads = mates(rng, 500, (60, 120))[0]
    assert round_trip([reads + [ADAPTER[:150]] * 500]) * 2 < round_trip([reads]) + 4


def test_sorted_reads_cost_only_the_steps_between_them(rng):
    starts = sorted(rng.sample(range(190_000), 2000))
    assert round_trip([[TEXT[start : start + 150] for start in starts]]) < 12


@both_codecs
@pytest.mark.parametrize("loci", [1, 8])
def test_amplicons_cost_little_more_than_the_choice_among_them(rng, loci, is_thorough):
    members = [rng.choices([fragment(rng, 150) for _ in range(loci)], k=3000)]
    (plain,) = encoded(members, None, is_thorough)
    assert round_trip(members, is_thorough=is_thorough) <= min(12, 8 * len(plain.stream) / 3000)


@both_codecs
def test_a_mate_costs_its_distance(rng, is_thorough):
    assert round_trip(mates(rng, 1000), is_thorough=is_thorough) < 19 + 9 + 4


def test_an_interleaved_mate_costs_its_distance(rng):
    rows = [row for pair in zip(*mates(rng, 1000), strict=True) for row in pair]
    assert 2 * round_trip([rows]) < 19 + 9 + 5


@pytest.mark.parametrize("spoilt", [0, 1])
def test_a_mate_rescues_a_read_that_has_no_seed(rng, spoilt):
    def without_seeds(read):
        bases = bytearray(read)
        for at in range(15, len(bases), 20):
            bases[at] = b"CGTA"[b"ACGT".index(bases[at])]
        return bytes(bases)

    members = mates(rng, 300)
    members[spoilt] = list(map(without_seeds, members[spoilt]))
    assert encoded([members[spoilt]], GENOME)[0].placed_rows == 0
    assert [each.placed_rows for each in encoded(members, GENOME)] == [300, 300]
    round_trip(members)


def test_a_read_in_a_repeat_goes_to_the_copy_near_its_mate(rng):
    repeat = random_bases(rng, 150)
    units = [repeat + random_bases(rng, 1350) for _ in range(500)]
    members = [[repeat] * 500, [oracle.other_strand(unit[200:350]) for unit in units]]
    assert round_trip(members, indexed(b"".join(units))) < 26


@both_codecs
def test_any_members_can_be_read_alone_and_index_reads_need_no_genome(rng, is_thorough):
    first, second = mates(rng, 300)
    foreign = random_bases(rng, 600)
    for row in range(0, 300, 3):  # so that the mates' literals share an assembly
        first[row], second[row] = fragment(rng, 150, foreign), fragment(rng, 150, foreign)
    members = [[random_bases(rng, 8) for _ in first], first, second]
    round_trip(members, is_thorough=is_thorough)
    streams = [each.stream for each in encoded(members, GENOME, is_thorough)]
    for member, source in enumerate([placed.no_genome, lambda: GENOME, lambda: GENOME]):
        assert restored(members, streams, source, [member]) == [b"".join(members[member])]


@pytest.mark.parametrize(("errors", "most_bits"), [(0, 0.02), (0.005, 0.11), (0.05, 0.9)])
def test_long_reads_are_placed_in_stretches(rng, errors, most_bits):
    reads = [noisy(rng, fragment(rng, 10_000), errors, indels=0.7) for _ in range(20)]
    assert round_trip([reads]) / 10_000 < most_bits


def test_a_rearranged_chromosome_is_placed_in_stretches(rng):
    pieces = [noisy(rng, fragment(rng, 20_000), 0.001, indels=0.1) for _ in range(8)]
    assert round_trip([[(b"N" * 300).join(pieces)]]) / 160_000 < 0.06


@both_codecs
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda rng: [random_bases(rng, 150) for _ in range(300)], id="foreign"),
        pytest.param(lambda rng: [noisy(rng, fragment(rng, 5000), 0.4, 0.7)] * 9, id="noisy"),
        pytest.param(lambda _: [b"N" * 150] * 300, id="all N"),
        pytest.param(lambda _: [b"MKVLAAGIVGLLLAQWERTYIPSDFHKL" * 5] * 50, id="protein"),
        pytest.param(lambda _: [b""] * 3, id="empty rows"),
        pytest.param(lambda _: [], id="no rows"),
    ],
)
def test_a_genome_that_does_not_help_changes_nothing(rng, make, is_thorough):
    members = [make(rng)]
    assert encoded(members, GENOME, is_thorough) == encoded(members, None, is_thorough)


@pytest.mark.parametrize("text", [TEXT, TEXT[:2000] * 2], ids=["thin", "deep"])
def test_the_saving_is_not_overstated(rng, text):
    members = [[fragment(rng, 150, text) for _ in range(2000)]]
    ((with_genome,), (without,)) = encoded(members, GENOME), encoded(members, None)
    saving = len(without.stream) - len(with_genome.stream)
    assert 0.7 * saving < with_genome.saving <= saving


def test_a_wrong_genome_gives_no_bases(rng):
    members = [[TEXT[:150], *(fragment(rng, 150) for _ in range(100))]]
    streams = [each.stream for each in encoded(members, GENOME)]
    for wrong in (oracle.other_strand(TEXT[:1]) + TEXT[1:], TEXT[:-1], TEXT + b"A", b""):
        with pytest.raises(WrongGenomeError):
            restored(members, streams, lambda wrong=wrong: pack(wrong))


def test_a_damaged_index_costs_only_size(rng):
    index = bytearray(GENOME.index)
    for start in range(0, len(index), 64):
        index[start : start + 32] = rng.randbytes(32)[: len(index) - start]
    assert round_trip(mates(rng, 300), GENOME._replace(index=memoryview(index))) < 60


def test_short_buffers_are_refused():
    for genome in (GENOME._replace(index=GENOME.index[4:]), GENOME._replace(size=len(TEXT) + 4)):
        with pytest.raises(ValueError, match="short"):
            encoded([[TEXT[:150]]], genome)


def test_the_index_is_the_same_however_it_is_built(monkeypatch):
    monkeypatch.setattr(placed, "BASES_PER_TASK", 9973)
    for threads in (1, 2, 7):
        assert indexed(TEXT, threads).index == GENOME.index


def test_positions_past_32_bits(rng):
    """Untouched pages of a mapping are all A, which has no seeds, and take no memory."""
    start, size = 2**32 + 2**20, 2**32 + 2**20 + len(TEXT)
    bases, index = (
        memoryview(mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE))
        for length in (size // 4 + 128, placed.index_size(size))
    )
    text = TEXT[:20_000]
    bases[64 + start // 4 :][: len(text) // 4] = pack(text).bases[64:-64]
    placed.build_index(Genome(bases, size), index, 2)
    reads = [noisy(rng, fragment(rng, 150, text), 0.005) for _ in range(500)]
    assert round_trip([reads], Genome(bases, size, index)) < 36


def test_both_builds_write_the_same_bytes():
    code = (
        "import placing, hashlib, random\n"
        "cases = (placing.awkward_case(random.Random(seed)) for seed in range(60))\n"
        "streams = [placing.encoded(members, genome) for genome, members in cases]\n"
        "print([hashlib.sha256(own.stream).hexdigest() for each in streams for own in each])"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=os.path.dirname(placing.__file__),
            env=os.environ | {"FASTDOOPY_BASELINE": baseline},
        )
        for baseline in ("", "1")
    }
    assert len(digests) == 1


@both_codecs
@pytest.mark.parametrize("seed", range(60))
def test_awkward_reads_come_back_and_are_never_larger(seed, is_thorough):
    genome, members = placing.awkward_case(random.Random(seed))
    plain = sum(len(each.stream) for each in encoded(members, None, is_thorough))
    assert round_trip(members, genome, is_thorough) <= 8 * plain / len(members[0])
