"""Archives of every released format version keep opening, and docs/format.md is true.

Never remake the files in data/version1 or data/version2: users hold archives like them.
"""

import hashlib
import json
import os
from pathlib import Path

import archives
import oracle
import pytest
import texts
from conftest import DATA, require, rows, save
from format_reader import read_archive, read_members

import fastdoopy
from fastdoopy.codecs.columnar.bundle import Method

FIXTURES = DATA / "version1"


def numbered(kind, numbers):
    return {f"{kind} {number}" for number in numbers}


# The parts of each version, as format_reader names them. A bare number is a method.
PARTS_OF_1 = {
    *range(10),
    *numbered("action", range(8)),
    *numbered("layout", range(6)),
    *numbered("line end", range(4)),
    *numbered("width", (1, 2, 4)),
    *numbered("entry flag", (1, 2, 4, 8, 16)),
    *numbered("root flag", (1, 2, 4)),
    *("zones", "no zones", "marker A2", "marker A3", "codec 0", "codec 1", "several pages"),
}
PARTS_OF_2 = {
    *PARTS_OF_1,
    *range(10, 14),
    *numbered("edit", range(1, 5)),
    *numbered("step", range(8)),
    *numbered("kind", range(3)),
    *numbered("entry flag", (32, 64)),
    *numbered("section", ("PROV", "REFN", "REFP")),
    *("action 8", "ahead", "behind", "placed by the row before"),
}
DIGESTS = dict(line.split()[::-1] for line in (FIXTURES / "SHA256SUMS").read_text().splitlines())
VERSION_2 = sorted((DATA / "version2").glob("*.uc"))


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
    assert seen == PARTS_OF_1 - {"root flag 4"}  # none of them is lossy


def expected_members(archive):
    members = json.loads(archive.with_suffix(".json").read_text())
    return [(member["sha256"], tuple(member["provenance"])) for member in members]


@pytest.mark.parametrize("path", VERSION_2, ids=lambda path: path.stem)
def test_version_2_opens(path):
    require("xz")
    fastdoopy.verify(path)
    found = []
    with archives.opened(path) as archive:
        for number, source in enumerate(archive.members):
            text = b"".join(archive.member(number).text())
            found.append((hashlib.sha256(text).hexdigest(), source))
            columns = frozenset(["names", "bases", "qualities"])
            batches = archive.member(number).map_records(lambda one: rows(one[0]), columns, 1)
            bases = b"".join(row[1] for batch in batches for row in batch)
            assert bases == b"".join(row[1] for row in oracle.parse(text))
    assert found == expected_members(path)


def test_the_fixtures_of_version_2_follow_the_document_and_use_all_of_it():
    seen = set()
    for path in VERSION_2:
        assert [
            (hashlib.sha256(text).hexdigest(), (name and os.fsdecode(name), *facts))
            for text, (name, *facts) in read_members(path.read_bytes(), seen, path.parent)
        ] == expected_members(path)
    assert seen == PARTS_OF_2
    assert seen >= set(Method)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("codec", ["columnar", "columnar-max"])
def test_new_archives_follow_the_document(seed, codec):
    text, _ = texts.messy(seed)
    fastdoopy.compress(save("in", text), codec=codec, block_size=len(text) // (1 + seed % 3) + 1)
    assert read_archive(Path("in.uc").read_bytes(), seen := set()) == text
    assert seen <= PARTS_OF_2


@pytest.mark.parametrize(("length", "errors"), [(36, 0.02), (100, 0.03), (5000, 0.1)])
def test_new_matches_and_histories_follow_the_document(length, errors):
    text = oracle.clean_text(texts.overlapping(200_000 // length, length, length, 9000, errors))
    fastdoopy.compress(save("in", text), codec="columnar-max")
    assert read_archive(Path("in.uc").read_bytes(), seen := set()) == text
    assert seen >= {7, 8}
