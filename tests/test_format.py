"""Archives of every released format version keep opening, and docs/format.md is true.

Never remake the files in data/version1: users hold archives like them.
"""

import hashlib
from pathlib import Path

import oracle
import pytest
import texts
from conftest import DATA, require, rows, save
from format_reader import read_archive

import fastdoopy

FIXTURES = DATA / "version1"
ACTIONS = {f"action {number}" for number in range(8)}
DIGESTS = dict(line.split()[::-1] for line in (FIXTURES / "SHA256SUMS").read_text().splitlines())


@pytest.mark.parametrize("name", DIGESTS)
def test_version_1_opens(name):
    require("xz")
    archive = FIXTURES / f"{name}.uc"
    fastdoopy.verify(archive)
    fastdoopy.decompress(archive, "out")
    text = Path("out").read_bytes()
    assert hashlib.sha256(text).hexdigest() == DIGESTS[name]
    assert rows(fastdoopy.open(archive)) == oracle.parse(text)


def test_the_fixtures_follow_the_document_and_use_all_of_it():
    seen = set()
    for name, digest in DIGESTS.items():
        text = read_archive((FIXTURES / f"{name}.uc").read_bytes(), seen)
        assert hashlib.sha256(text).hexdigest() == digest
    assert seen == {*range(10), *ACTIONS, "width 1", "width 2", "width 4", "zones", "no zones"}


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("codec", ["columnar", "columnar-max"])
def test_new_archives_follow_the_document(seed, codec):
    text, _ = texts.messy(seed)
    fastdoopy.compress(save("in", text), codec=codec, block_size=len(text) // (1 + seed % 3) + 1)
    assert read_archive(Path("in.uc").read_bytes(), set()) == text


@pytest.mark.parametrize(("length", "errors"), [(36, 0.02), (100, 0.03), (5000, 0.1)])
def test_new_matches_and_histories_follow_the_document(length, errors):
    text = oracle.clean_text(texts.overlapping(200_000 // length, length, length, 9000, errors))
    fastdoopy.compress(save("in", text), codec="columnar-max")
    assert read_archive(Path("in.uc").read_bytes(), seen := set()) == text
    assert seen >= {7, 8}
