"""Which files of a folder, a glob or a shell's expansion are the input."""

import glob
import gzip
import os
import subprocess
from pathlib import Path

import archives
import pytest
import texts
from conftest import require

import fastdoopy
from fastdoopy.codecs import Codecs
from fastdoopy.containers.uc import Provenance
from fastdoopy.reading.inputs import find_inputs, list_inputs

READS, OTHER_READS = texts.fastq(100), texts.fastq(100, seed=2)
FASTA = b">a\nACGT\n"
README = b"# Run notes\n\nSequenced in March.\n\n> Note\nContact the core facility about lane 2\n"


def make(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") and data else data)


def found(*paths):
    return find_inputs(paths, Codecs())


def listed(*paths, wanted="reads"):
    listing = list_inputs(paths, Codecs(), wanted)
    return [each.relative for each in listing.found], dict(listing.passed_over)


NOT_SEQUENCES = {
    "README.md": README,
    "README": README,
    "notes.txt": b"> Note\nplease call us about lane two\n",
    "howto.txt": b"Input looks like this:\n>a\nACGTACGTACGT\n",
    "SampleSheet.csv": b"[Header]\nIEMFileVersion,4\n",
    "Stats/Stats.json.gz": b'{"a": 1}',
    "Reports/html/index.html": b"<html\n>\nACGT\n",
    "InterOp/QMetricsOut.bin": b"\x06\xce\0\0" * 50,
    "Data/s_1_1101.bcl": b"\xa1\x03\0\0" + bytes(range(256)),
    "RTAComplete.txt": b"",
    "md5sum.txt": b"0b444d59706e1f9243eecd8e9edb45b3  s.fq.gz\n",
    "s.fq.gz.md5": b"0b444d59706e1f9243eecd8e9edb45b3\n",
    "s.fa.fai": b"a\t4\t3\t4\t5\n",
    "s.qual": b">r1\n40 40 30 20\n",
    "barcodes.tsv": b"ACGTACGTACGTACGT\nTTGTACGTACGTACGT\n",
    "papers.bib": b"@article{a,\n  title = {On reads},\n}\n",
    "otus.uc": b"S\t0\t253\t*\t*\t*\t*\t*\tr1\t*\n",
    "._s.fq.gz": b"\0\5\x16\7",
    ".fastdoopy-0123.partial": READS,
    "_SUCCESS": b"",
    "t.fq._COPYING_": READS[:999],
}


def test_what_is_not_sequences_is_passed_over_and_named(caplog):
    make({f"run/{name}": data for name, data in {**NOT_SEQUENCES, "s.fq.gz": READS}.items()})
    files, passed_over = listed("run")
    assert (files, set(passed_over)) == (["s.fq.gz"], {f"run/{name}" for name in NOT_SEQUENCES})
    assert not caplog.records
    caplog.set_level("DEBUG")
    assert found("run") == ["run/s.fq.gz"]
    assert all(f"run/{name}" in caplog.text for name in NOT_SEQUENCES)
    assert found("run/*") == found("run/**") == found(*glob.glob("run/*")) == ["run/s.fq.gz"]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("_b.fa", FASTA),
        ("_old/z.fa", FASTA),
        ("s_1_sequence.txt", READS),
        ("part-00000.gz", READS),
        ("proteins", b"; by hand\n>p\nmkvlaagivgllqe\n"),
        ("lost_header.txt", READS.partition(b"\n")[2]),
        ("cut.txt", READS[:150]),
        ("junk.FASTQ", b"\0\1\2"),
        ("empty.fq.gz", b""),
        ("empty.uc", b""),
        ("junk.uc", b"\0\1\2"),
    ],
)
def test_sequences_by_name_or_content_are_kept_even_if_damaged(name, data):
    make({f"F/{name}": data})
    assert listed("F") == ([name], {})


def test_a_bam_is_named_with_advice_that_keeps_its_tags(caplog):
    require("samtools")
    tags = b"MM:Z:C+m,0;\tML:B:C,200"
    make({"F/a.fa": FASTA, "x.sam": b"r\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII\t" + tags + b"\n"})
    subprocess.run(["samtools", "view", "-o", "F/x.bam", "x.sam"], check=True)
    assert found("F") == ["F/a.fa"]
    assert "F/x.bam" in caplog.text
    assert "samtools fastq -T '*'" in caplog.text
    advised = subprocess.run(["samtools", "fastq", "-T", "*", "F/x.bam"], capture_output=True)
    assert tags in advised.stdout


def test_a_folder_without_sequences_is_an_error():
    make({"F/README.md": README, "a.fa": FASTA, "b.fa": FASTA})
    with pytest.raises(fastdoopy.StorageError, match=r"F: holds no input.*README"):
        found("a.fa", "F")


def test_a_named_file_is_kept():
    make({"F/a.fa": FASTA, "F/b.csv": b"1,2\n", "F/a.fa.fai": b"a\t4\t3\t4\t5\n"})
    assert found("F/a.fa", "F/b.csv", "F/a.fa") == ["F/a.fa", "F/b.csv", "F/a.fa"]
    assert found("F/a.fa.fai") == ["F/a.fa.fai"]
    assert found("F/a.fa", "F/a.fa.fai") == ["F/a.fa"]


def test_links_loops_and_pipes():
    make({"F/b.fa": FASTA, "elsewhere/c.fa": FASTA})
    for target, link in [("b.fa", "a.fa"), (".", "loop"), ("../elsewhere", "z"), ("gone", "note")]:
        os.symlink(target, f"F/{link}")
    os.mkfifo("F/p.fq")
    files, passed_over = listed("F")
    assert (files, set(passed_over)) == (
        ["b.fa", "z/c.fa"],
        {"F/a.fa", "F/loop", "F/note", "F/p.fq"},
    )
    assert found("F", "F/b.fa", "F/z") == ["F/b.fa", "F/z/c.fa"]
    assert found("F/p*.fq") == ["F/p.fq"]
    os.symlink("gone", "F/lost.fq")
    assert "F/lost.fq" in found("F")


@pytest.mark.parametrize("source", ["F/x.fq", "F/x.fq.gz"])
@pytest.mark.parametrize("archive", ["F/x.fq.gz.uc", "F/x.fq.uc", "F/x.uc", "F/kept/x.fq.uc"])
def test_an_archive_and_its_source_are_not_both_read(source, archive):
    make({source: READS, "F/kept/y.fq": OTHER_READS})
    fastdoopy.compress(source, archive)
    assert set(found("F")) == {source, "F/kept/y.fq"}
    assert found(archive, source) == [source]
    assert found(archive) == [archive]
    assert len(listed("F", wanted="all")[0]) == 3
    assert listed("F", wanted="archives")[0] == [archive[2:]]
    assert list(listed("F", wanted="sources")[1]) == [archive]
    assert listed(archive, wanted="sources")[0] == [os.path.basename(archive)]
    os.remove(source)
    assert set(found("F")) == {archive, "F/kept/y.fq"}


@pytest.mark.parametrize("now", [READS + OTHER_READS, texts.fastq(99), OTHER_READS], ids=len)
def test_a_source_that_differs_from_its_archive_is_refused(now):
    make({"F/x.fq": READS})
    fastdoopy.compress("F/x.fq")
    make({"F/x.fq": now})
    with pytest.raises(fastdoopy.UsageError, match="texts differ"):
        found("F")


def test_like_names_with_other_reads_are_all_read():
    late_change = READS[:-2] + b"I\n"
    make({"x.fq": READS, "F/x.fa": FASTA, "F/a/x.fq": late_change, "F/b/x.fq": late_change})
    fastdoopy.compress("x.fq", "F/x.uc")
    assert found("F") == ["F/a/x.fq", "F/b/x.fq", "F/x.fa", "F/x.uc"]


def test_a_compressed_copy_is_not_read_again():
    make({"F/x.fq": READS, "F/x.fq.gz": READS, "F/y.fq": READS, "F/y.fq.gz": OTHER_READS})
    assert found("F") == ["F/x.fq", "F/y.fq", "F/y.fq.gz"]


def test_paths_are_relative_to_what_was_given():
    make({"F/a/x.fa": FASTA, "F/b/x.fa": FASTA})
    for paths in (["F"], ["F/"], ["F/*/x.fa"], ["F/a", "F/b"]):
        assert listed(*paths)[0] == ["a/x.fa", "b/x.fa"]


def test_the_notice_is_short_for_many_files(caplog):
    make({f"F/{number}.json": b"{}" for number in range(300)} | {"F/a.fa": FASTA})
    found("F")
    assert "290 more" in caplog.text
    assert len(caplog.text) < 500


def test_a_samples_archive_is_matched_to_its_files_by_their_recorded_names():
    mates = {"F/R1.fq": READS, "F/R2.fq": texts.fastq(100, mate=2)}
    make(mates)
    sources = [Provenance(name[2:], "plain text", len(text)) for name, text in mates.items()]
    archives.write("F/S.uc", [tuple(mates.values())], members=sources)
    assert found("F") == ["F/R1.fq", "F/R2.fq"]
    os.remove("F/R2.fq")
    assert found("F") == ["F/S.uc"]
    make({"F/R1.fq": READS + OTHER_READS})
    with pytest.raises(fastdoopy.UsageError, match="texts differ"):
        found("F")


def test_a_qual_file_is_stored_and_restored_but_holds_no_reads():
    make({"F/a.fa": FASTA, "F/a.qual": b">a\n40 40 30 20\n"})
    assert listed("F", wanted="sources")[0] == ["a.fa", "a.qual"]
    fastdoopy.compress("F/a.qual")
    assert listed("F", wanted="archives")[0] == ["a.qual.uc"]
    assert found("F") == found("F/a.fa", "F/a.qual") == ["F/a.fa"]
