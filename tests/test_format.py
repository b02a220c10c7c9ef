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
    assert seen == {*range(7), "width 1", "width 2", "width 4", "zones", "no zones"}


@pytest.mark.parametrize("seed", range(30))
def test_new_archives_follow_the_document(seed):
    text, _ = texts.messy(seed)
    fastdoopy.compress(save("in", text), block_size=len(text) // (1 + seed % 3) + 1)
    assert read_archive(Path("in.uc").read_bytes(), set()) == text
