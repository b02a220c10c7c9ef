"""A mate's names cost almost nothing when they follow from the first member's."""

import random
from pathlib import Path

import archives
import oracle
import pytest
import texts
from archives import NAMINGS, named
from format_reader import read_members

import fastdoopy


def names_sizes(members, codec="columnar"):
    blocks = archives.texts_by_block(members, len(members[0]))
    archives.write("s.uc", blocks, codec, verify=False)
    assert archives.restored("s.uc") == blocks
    return [member.column_sizes["names"] for member in fastdoopy.info("s.uc").members]


@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize("codec", ["columnar", "columnar-max"])
def test_mates_names_cost_under_a_twentieth(naming, codec):
    first, *others = names_sizes(named(NAMINGS[naming], 6000), codec)
    assert max(others) < first / 20


def test_a_few_names_that_do_not_follow_cost_only_themselves():
    members = named(NAMINGS["Casava"], 6000, 2)
    for row in range(0, 6000, 1000):
        members[1][row] = (b"another name altogether, number %d" % row, b"A", b"F")
    first, second = names_sizes(members)
    assert second < first / 20


@pytest.mark.parametrize("naming", ["{place}", "{number}", "a b c d e f g h {place}"])
def test_names_that_do_not_follow_cost_what_they_would_alone(naming):
    (first,), (mates,) = named(NAMINGS["Casava"], 2000, 1), named(naming, 2000, 1)
    assert names_sizes([first, mates[::-1]])[1] == names_sizes([mates[::-1]])[0]


def test_a_difference_too_long_for_an_edit_is_stored_alone():
    names_sizes([[(b"r/1", b"A", b"F")], [(b"r/" + b"2" * 70_000, b"A", b"F")]])


@pytest.mark.parametrize("naming", NAMINGS)
def test_one_mates_names_can_be_read_alone(naming):
    members = named(NAMINGS[naming], 40)
    archives.write("s.uc", archives.texts_by_block(members, 25))
    with archives.opened("s.uc") as archive:
        names = archive.member(1).map_records(
            lambda batches: list(batches[0].names), frozenset(["names"]), 1
        )
        assert [name for block in names for name in block] == [name for name, _, _ in members[1]]


@pytest.mark.parametrize("seed", range(150))
def test_any_names_are_restored_as_the_document_says(seed):
    rng = random.Random(seed)
    alphabet = rng.choice([b"ab01 \t/=\xff\x01", b"0123456789 ", b"abcdefghijkl1 "])
    members = [[], []]
    for _ in range(rng.choice([1, 3, 60])):
        name = bytearray(texts.letters(rng, alphabet, rng.choice([0, 1, 9, 70])))
        for records in members:
            length = rng.choice([0, 1, 10, 11])
            ending = rng.choice([b"", b"", b"%d" % length, b"0%d" % length])
            records.append((bytes(name + ending).rstrip(b" \t"), b"A" * length, b"F" * length))
            at = rng.randint(0, len(name))
            name[at : at + rng.randrange(3)] = texts.letters(rng, alphabet, rng.randrange(3))
    names_sizes(members)
    found = read_members(Path("s.uc").read_bytes(), set())
    assert [text for text, _ in found] == [oracle.clean_text(records) for records in members]
