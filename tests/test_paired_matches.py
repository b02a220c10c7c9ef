"""`columnar-max` lets mates share an assembly, and places the second by the first."""

import random
from pathlib import Path

import archives
import oracle
import pytest
import texts
from format_reader import read_members

from fastdoopy.codecs.base import EncodedBlock
from fastdoopy.codecs.columnar import ColumnarMaxCodec
from fastdoopy.codecs.columnar.bundle import BundleReader, Method

CODEC = ColumnarMaxCodec()


def encoded(members):
    blocks = [archives.block_of(oracle.clean_text(records)) for records in members]
    return [block.extent for block in blocks], CODEC.encode(blocks)


def bases_size(members):
    return sum(len(streams["bases"]) for streams in encoded(members)[1])


def methods(members):
    return [BundleReader(memoryview(each["bases"]), 1000).number() for each in encoded(members)[1]]


def changed(records, change):
    rows = [(name, change(bases)) for name, bases, _ in records]
    return [(name, bases, b"F" * len(bases)) for name, bases in rows]


def round_trip(members):
    """Check both readers, and return the methods that the independent one met."""
    blocks = archives.texts_by_block(members, len(members[0]))
    archives.write("a.uc", blocks, "columnar-max")
    assert archives.restored("a.uc") == blocks
    found = read_members(Path("a.uc").read_bytes(), seen := set())
    assert [tuple(text for text, _ in found)] == blocks
    return seen


@pytest.mark.parametrize(("length", "errors"), [(36, 0), (100, 0.02), (250, 0.05), (3000, 0.05)])
def test_pairs_follow_the_document(length, errors):
    members = texts.pairs(60_000 // length, length, length, 9000, errors)
    assert round_trip(members) >= {11, "action 8", "ahead"}


def test_a_mate_may_lie_before_the_point_where_its_read_was_found():
    assert "behind" in round_trip(texts.pairs(600, errors=0.02))


@pytest.mark.parametrize(
    "change",
    [
        lambda bases: bases.replace(b"T", b"U"),
        lambda bases: b"N" * 30 + bases[30:],
        lambda bases: b"N" * len(bases) if bases[0] == ord("A") else bases,
        lambda bases: b"" if bases[0] == ord("A") else bases,
        lambda bases: bases[:5] if bases[0] == ord("A") else bases,
    ],
    ids=["RNA", "masked starts", "masked reads", "empty reads", "tiny reads"],
)
@pytest.mark.parametrize("member", [0, 1])
def test_one_mate_may_be_unlike_the_other(change, member):
    members = texts.pairs(300)
    members[member] = changed(members[member], change)
    assert 11 in round_trip(members)


def test_the_mates_are_found_among_index_reads():
    first, second = texts.pairs(300)
    index = changed(first, lambda bases: bases[:8])
    members = [index, first, index, second]
    assert [method == Method.PAIRED_MATCHES for method in methods(members)] == [0, 1, 0, 1]
    round_trip(members)


def test_a_barcode_read_is_not_a_mate():
    first, second = texts.pairs(300)
    assert Method.PAIRED_MATCHES not in methods([changed(first, lambda bases: bases[:28]), second])


def test_mates_cost_less_together_and_less_still_in_step():
    first, second = texts.pairs(6000, size=100_000, errors=0)
    shuffled = random.Random(1).sample(second, len(second))
    apart = bases_size([first]) + bases_size([second])
    assert bases_size([first, shuffled]) < 0.75 * apart
    assert bases_size([first, second]) < 0.95 * bases_size([first, shuffled])


@pytest.mark.parametrize("member", [0, 1])
def test_a_mates_bases_need_only_bases_and_lengths(member):
    members = texts.pairs(300)
    extents, streams = encoded(members)
    streams = [{name: each[name] for name in ("bases", "lengths")} for each in streams]
    (batch,) = CODEC.read(EncodedBlock(extents, streams), [member], frozenset(["bases"]))
    assert batch.bases.data == b"".join(bases for _, bases, _ in members[member])


def test_a_stream_that_names_the_wrong_mate_is_refused():
    extents, streams = encoded(texts.pairs(300))
    with pytest.raises(ValueError, match="a mate that is not theirs"):
        CODEC.read(EncodedBlock(extents, streams[::-1]), [0], frozenset(["bases"]))
