"""The test files of Biopython and htslib, read in place. docs/contributing.md says where from."""

import gzip
import os
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.SeqIO.QualityIO import FastqGeneralIterator
from conftest import ROOT, rows

import fastdoopy

FOLDER = Path(os.environ.get("FASTDOOPY_CONFORMANCE", ROOT.parent / "shared/data/conformance"))
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is absent")

QUALITY = sorted(FOLDER.glob("biopython/Quality/*"))
INVALID = [p for p in QUALITY if p.name.startswith("error_") and p.stem != "error_diff_ids"]
VALID = [p for p in QUALITY if p not in INVALID] + sorted(FOLDER.glob("biopython/Fasta/*"))
HTSLIB = sorted(FOLDER.glob("htslib/*.f[aq]"))
DIALECTS = {"aster_blast.pro": "fasta-blast", "aster_pearson.pro": "fasta-pearson"}


def opener(path):
    return gzip.open if path.suffix in (".gz", ".bgz") else open


def stored_and_read(path):
    fastdoopy.compress(path, "a.uc", block_size=300)
    fastdoopy.decompress("a.uc", "out")
    with opener(path)(path, "rb") as file:
        assert Path("out").read_bytes() == file.read()
    records = list(fastdoopy.open(path))
    assert rows(fastdoopy.open("a.uc")) == rows(records)
    return records


def test_the_collection_is_whole():
    assert (len(INVALID), len(VALID), len(HTSLIB)) == (21, 64, 20)


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.name)
def test_valid_files_agree_with_biopython(path):
    found = [(record.name, record.sequence, record.qualities) for record in stored_and_read(path)]
    with opener(path)(path, "rt") as file:
        if path.stem == "error_diff_ids":  # Biopython wants the + line to repeat the header
            lines = file.read().splitlines()
            expected = [(lines[n][1:], lines[n + 1], lines[n + 3]) for n in range(0, 20, 4)]
        elif ".fastq" in path.name:
            expected = list(FastqGeneralIterator(file))
        else:
            records = SeqIO.parse(file, DIALECTS.get(path.name, "fasta-pearson"))
            expected = [(record.description, str(record.seq), None) for record in records]
    assert found == expected


@pytest.mark.parametrize("path", INVALID, ids=lambda path: path.name)
def test_invalid_files_are_refused(path, cli):
    status, out, err = cli("count", path)
    assert (status, out) == (1, b"")
    assert err.startswith(f"fastdoopy: {path}, line ")
    assert err.count("\n") == 1


@pytest.mark.parametrize("path", HTSLIB, ids=lambda path: path.name)
def test_htslib_files_agree_with_their_sam(path):
    stem = {"single": "single_noaux", "interleaved": "inter_noaux"}.get(path.stem, path.stem)
    stem = stem.replace("interleaved_", "inter_")
    sam = path.with_name(f"{stem}.sam").read_text().splitlines()
    alignments = [line.split("\t") for line in sam if not line.startswith("@")]
    records = stored_and_read(path)
    if stem == "filter_casava":
        assert len(records) >= len(alignments)
    else:
        assert len(records) == len(alignments)
    found = {(record.sequence, record.qualities) for record in records}
    for fields in alignments:
        assert (fields[9], fields[10] if path.suffix == ".fq" else None) in found
