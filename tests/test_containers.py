"""Every kind of file gives the same records, whole, on threads and in splits."""

import itertools
import lzma
import struct
import subprocess
from pathlib import Path

import oracle
import pytest
import texts
from conftest import COMMAND, DATA, require, rows, save, through

import fastdoopy
from fastdoopy.codecs import bgzf as bgzf_codec
from fastdoopy.containers import bgzf

SAMPLES = DATA / "fastdoopc"
FASTQ, FASTA = texts.fastq(2500), texts.genome([150_000, 30, 90_000])
STREAMS = ["gzip", "bgzip", "bzip2", "xz", "zstd", "pzstd", "lz4"]


def in_splits(path, size):
    return rows(itertools.chain(*fastdoopy.splits(path, size=size)))


@pytest.mark.parametrize("text", [FASTQ, FASTA, b""], ids=["fastq", "fasta", "empty"])
@pytest.mark.parametrize("program", STREAMS)
def test_streams_of_several_members_are_known_by_their_content(program, text):
    middle = len(text) // 3
    data = b"".join(through([program, "-c"], part) for part in (text[:middle], b"", text[middle:]))
    save("misnamed.txt", data)
    assert rows(fastdoopy.open("misnamed.txt", threads=2)) == oracle.parse(text)
    assert in_splits("misnamed.txt", 7001) == oracle.parse(text)
    piped = subprocess.run([*COMMAND, "decompress", "-"], input=data, capture_output=True)
    assert (piped.returncode, piped.stdout) == (0, text)


@pytest.mark.parametrize("program", STREAMS)
@pytest.mark.parametrize("damage", ["half", "last byte", "junk after", "flip", "second cut short"])
def test_a_damaged_stream_is_refused(program, damage):
    data = through([program, "-c"], FASTQ)
    middle = len(data) // 2
    bad = {
        "half": data[:middle],
        "last byte": data[:-1],
        "junk after": data + b"@r\nA\n+\nI\n",
        "flip": data[:middle] + bytes([data[middle] ^ 16]) + data[middle + 1 :],
        "second cut short": data + data[:3],
    }[damage]
    with pytest.raises(fastdoopy.FormatError, match=r"^bad, line \d+: "):
        fastdoopy.compress(save("bad", bad))
    assert not Path("bad.uc").exists()


@pytest.mark.parametrize("text", [FASTQ, FASTA], ids=["fastq", "fasta"])
def test_bgzf_is_really_split(text, monkeypatch):
    monkeypatch.setattr(bgzf, "FRAME_SIZE", 30_000)
    save("in", through(["bgzip"], text))
    assert sum(any(split) for split in fastdoopy.splits("in", size=9000)) > 1
    for size in (500, 9000, 40_000):
        assert in_splits("in", size) == oracle.parse(text)


def test_plain_gzip_between_bgzf_files():
    part = texts.fastq(300)
    save("in", b"".join(through([program], part) for program in ("bgzip", "gzip", "bgzip")))
    assert rows(fastdoopy.open("in")) == in_splits("in", "1M") == oracle.parse(part) * 3
    with pytest.raises(fastdoopy.SplitError):
        in_splits("in", 5000)


@pytest.mark.parametrize("name", ["repetitive.fastq.4mc", "repetitive.fastq.4mz"])
def test_4mc(name):
    text = lzma.decompress((SAMPLES / "repetitive.fastq.xz").read_bytes())
    fastdoopy.decompress(SAMPLES / name, "out")
    assert Path("out").read_bytes() == text
    assert in_splits(SAMPLES / name, 3000) == oracle.parse(text)
    data = (SAMPLES / name).read_bytes()
    for at in [5, 13, 17, 21, 2000, *range(len(data) - 32, len(data))]:
        with pytest.raises(fastdoopy.DamageError):
            fastdoopy.count(save("bad", data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]))
    for bad in (data[:-1], data[:20], data[:5], data * 2):
        with pytest.raises(fastdoopy.DamageError):
            fastdoopy.count(save("bad", bad))


def test_dsrc_blocks_reach_the_codec_as_whole_files():
    whole = (SAMPLES / "tiny_reads.dsrc").read_bytes()
    blocks = []

    class Recorder(fastdoopy.Codec):
        name = "dsrc"
        compress = None

        def decompress(self, data):
            footer_size, footer_offset, _, count = struct.unpack_from(">IQQQ", data, 4)
            assert (footer_offset + footer_size, count) == (len(data), 1)
            assert (
                data[footer_offset:]
                == b"\xcc" + struct.pack("<I", footer_offset - 40) + whole[-13:]
            )
            blocks.append(bytes(data[40:footer_offset]))
            return b"@r\nA\n+\nI\n" * int.from_bytes(data[40:44])

    counts = fastdoopy.count(SAMPLES / "tiny_reads.dsrc", codecs=[Recorder()], threads=1)
    assert (len(blocks), b"".join(blocks)) == (3, whole[40:-26])
    assert counts["A"] == len(
        oracle.parse(lzma.decompress((SAMPLES / "tiny_reads.fastq.xz").read_bytes()))
    )
    with pytest.raises(fastdoopy.DamageError, match="truncated"):
        fastdoopy.count(save("bad", whole[:-1]))


@pytest.mark.parametrize("width", [60, 1_000_000])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_fai_lets_splits_share_a_chromosome(width, ending, batch_size):
    require("samtools")
    batch_size(5000)
    text = texts.genome([60_000, 30, 41_000], width=width).replace(b"\n", ending)
    save("ref.fa", text)
    assert (
        sum(any(split.batches(overlap=0)) for split in fastdoopy.splits("ref.fa", size=7001)) == 2
    )
    subprocess.run(["samtools", "faidx", "ref.fa"], check=True)
    splits = fastdoopy.splits("ref.fa", size=7001)
    assert all(any(split.batches(overlap=0)) for split in splits)
    sequences = {name: sequence for name, sequence, _ in oracle.parse(text)}
    owned = 0
    for batch in itertools.chain(*(split.batches(overlap=30) for split in splits)):
        assert sequences[batch.names[0]].startswith(batch.bases[0], batch.offset)
        owned += len(batch.bases.data) - batch.overlap
    assert owned == 101_030
    assert in_splits("ref.fa", 7001) == in_splits("ref.fa", 61) == oracle.parse(text)


def test_a_stale_fai_is_noticed(batch_size):
    require("samtools")
    batch_size(5000)
    subprocess.run(["samtools", "faidx", save("ref.fa", texts.genome([60_000]))], check=True)
    save("ref.fa", texts.genome([60_000], width=70))
    with pytest.raises(fastdoopy.SplitError, match="stale"):
        in_splits("ref.fa", 7001)
    assert len(fastdoopy.open("ref.fa")[0]) == 60_000


@pytest.mark.parametrize(
    ("place", "cause"),
    [(-8, "checksum does not match"), (-1, "checksum does not match"), (18, "Invalid deflate")],
    ids=["checksum", "size", "data"],
)
def test_damage_to_a_member_of_bgzf_is_named(place, cause):
    record = b"@r\nACGT\n+\nIIII\n"
    whole, damaged = bgzf_codec.compress(record), bytearray(bgzf_codec.compress(record))
    damaged[place] |= 0x06 if place > 0 else 0xFF  # there is no fourth type of deflate block
    path = save("in", whole + damaged + whole + bgzf_codec.END_MARKER)
    with pytest.raises(fastdoopy.FormatError, match=f"the BGZF stream is damaged: .*{cause}"):
        list(fastdoopy.open(path))
