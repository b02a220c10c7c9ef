"""A reference is packed alike from any FASTA of its sequences, and its cache is never trusted."""

import gzip
import os
import random
import subprocess
from pathlib import Path

import genomes
import pytest
import texts
from conftest import COMMAND, save
from format_reader import packed_reference

import fastdoopy
from fastdoopy.codecs import Codecs
from fastdoopy.containers.uc import placing
from fastdoopy.containers.uc.reference import packer
from fastdoopy.references import cache, packing

CONTIGS = genomes.contigs()
READS, _ = genomes.texts_of_pairs(CONTIGS, 1500)


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    """Each test has an empty cache, which takes a new file to be settled."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(cache, "SETTLED_SECONDS", -1)
    save("g.fa", genomes.fasta(CONTIGS))
    save("r.fq", READS)
    return tmp_path / "cache/fastdoopy/references"


@pytest.fixture
def work_done(monkeypatch):
    """Lists each time that a reference is packed or indexed."""
    done = []
    for module, name in [(packing, "pack_fasta"), (placing, "build_index")]:
        function = getattr(module, name)
        noting = lambda *values, name=name, call=function: done.append(name) or call(*values)  # noqa: E731
        monkeypatch.setattr(module, name, noting)
    return done


def packed(text):
    return bytes(packer(Codecs())(str(save("any", text))).data)


def stored(reference="g.fa"):
    fastdoopy.compress("r.fq", "r.uc", reference=reference, force=True)
    return Path("r.uc").read_bytes()


@pytest.mark.parametrize("seed", range(20))
def test_packing_follows_the_document(seed, batch_size):
    rng = random.Random(seed)
    batch_size(rng.choice([100, 1000, 1 << 20]))
    alphabets = [b"ACGT", b"ACGTacgt", b"ACGT" * 30 + b"NnRy-U", b"N"]
    sequences = [
        b"".join(
            texts.letters(rng, rng.choice(alphabets), rng.choice([0, 1, 2, 3, 70, 700]))
            for _ in range(rng.randrange(4))
        )
        for _ in range(30)
    ]
    assert packed(genomes.fasta(sequences, rng.choice([7, 60, 5000]))) == packed_reference(
        sequences
    )


def test_long_contigs_of_one_size_may_come_in_any_order():
    sequences = genomes.contigs(sizes=[20_001] * 3)
    assert packed(genomes.fasta(sequences)) == packed_reference(sequences[::-1])


def test_only_the_sequences_matter():
    expected = packed(genomes.fasta(CONTIGS))
    assert packed(genomes.fasta(CONTIGS[::-1], 1 << 20, b"other name ")) == expected
    assert packed(genomes.fasta([each.lower() for each in CONTIGS])) == expected
    assert packed(genomes.fasta(CONTIGS).replace(b"\n", b"\r\n")) == expected
    assert packed(gzip.compress(genomes.fasta(CONTIGS))) == expected
    fastdoopy.compress("g.fa", block_size=5000)
    assert packed(Path("g.fa.uc").read_bytes()) == expected
    assert packed(genomes.fasta([CONTIGS[0] + b"A", *CONTIGS[1:]]))[16:32] != expected[16:32]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (READS, "must be FASTA"),
        (b"", "no bases"),
        (b">a\nNNNN\n>b\n", "no bases"),
        (b">p\nMKVLAAGIVGLLLAQPSWEFDHK\n", "protein"),
    ],
    ids=["reads", "empty", "only N", "protein"],
)
def test_what_is_no_reference_is_refused(text, cause):
    with pytest.raises(fastdoopy.FormatError, match=f"bad.*{cause}"):
        stored(save("bad", text))
    assert not Path("r.uc").exists()


def test_a_reference_is_prepared_once(work_done):
    assert stored() == stored()
    assert work_done == ["pack_fasta", "build_index"]


def test_another_fasta_of_the_same_sequences_shares_the_index(work_done):
    stored()
    stored(save("other.fa", genomes.fasta(CONTIGS[::-1])))
    assert work_done == ["pack_fasta", "build_index", "pack_fasta"]


def test_a_change_is_noticed_though_the_size_and_time_are_kept():
    stored()
    before, status = fastdoopy.info("r.uc").reference.digest, os.stat("g.fa")
    save("g.fa", genomes.fasta([*CONTIGS[:-1], b"CCCCCC"]))
    os.utime("g.fa", ns=(status.st_atime_ns, status.st_mtime_ns))
    stored()
    assert fastdoopy.info("r.uc").reference.digest != before


def test_a_file_that_has_just_changed_is_read_again(work_done, monkeypatch):
    monkeypatch.setattr(cache, "SETTLED_SECONDS", 3600)
    assert stored() == stored()
    assert work_done.count("pack_fasta") == 2


@pytest.mark.parametrize("suffix", ["ucref", "index*", "source"])
@pytest.mark.parametrize("damage", ["flipped", "truncated", "emptied"])
def test_damage_to_the_cache_is_mended(folder, suffix, damage):
    expected = stored()
    (path,) = (each for each in folder.glob(f"*.{suffix}") if each.suffix != ".lock")
    intact = path.read_bytes()
    half = len(intact) // 2
    flipped = intact[:half] + bytes([intact[half] ^ 4]) + intact[half + 1 :]
    path.write_bytes({"flipped": flipped, "truncated": intact[:half], "emptied": b""}[damage])
    assert stored() == expected
    assert path.read_bytes() == intact


def test_a_cache_that_cannot_be_made_has_a_spare(monkeypatch, work_done):
    monkeypatch.setenv("XDG_CACHE_HOME", "r.fq")
    assert stored() == stored()
    assert work_done == ["pack_fasta", "build_index"]


def test_no_cache_is_needed(monkeypatch, caplog):
    expected = stored()
    monkeypatch.setenv("XDG_CACHE_HOME", "r.fq")
    monkeypatch.setenv("TMPDIR", "r.fq")
    assert stored() == expected
    assert "cannot be written to" in caplog.text


def test_a_full_cache_keeps_no_fragments(folder):
    limit = "ulimit -f 8; trap '' XFSZ; exec \"$@\""
    command = [*COMMAND, "compress", "r.fq", "--reference", "g.fa", "-o", "-"]
    done = subprocess.run(["sh", "-c", limit, "sh", *command], capture_output=True, check=True)
    assert not [*folder.glob(".*"), *folder.glob("*.index?")]
    assert done.stdout == stored()


def test_processes_may_start_at_once():
    command = [*COMMAND, "compress", "-q", "r.fq", "--reference", "g.fa", "-o"]
    processes = [subprocess.Popen([*command, f"{number}.uc"]) for number in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert {Path(f"{number}.uc").read_bytes() for number in range(3)} == {stored()}
