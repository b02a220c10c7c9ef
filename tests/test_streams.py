"""Compressed streams as other programs write them, and what is shown to an observer."""

import gzip
import os
import struct
import threading
import zlib
from pathlib import Path

import oracle
import pytest
import texts
from conftest import DATA, rows, save, through

import fastdoopy
from fastdoopy.codecs import Codecs, streams
from fastdoopy.containers import open_container
from fastdoopy.kernels.memory import allocate

FASTQ, FASTA = texts.fastq(6000), texts.genome([150_000, 30])


def piped(name, data):
    os.mkfifo(name)
    threading.Thread(target=save, args=(name, data), daemon=True).start()
    return name


def unmarked(text):
    return through(["bgzip"], text)[:-28]


@pytest.mark.parametrize("store", [save, piped])
def test_bgzf_fastq_without_its_end_marker_is_read_with_a_notice(store, caplog):
    name = f"{store.__name__}.fq.gz"
    assert rows(fastdoopy.open(store(name, unmarked(FASTQ)))) == oracle.parse(FASTQ)
    assert caplog.text.count(f"{name}: BGZF's end marker is missing") == 1


def test_bgzf_without_its_end_marker_can_be_split_and_joined():
    splits = fastdoopy.splits(save("in", unmarked(FASTQ)), size=50_000)
    assert len(splits) > 3
    assert [row for split in splits for row in rows(split)] == oracle.parse(FASTQ)
    save("joined", unmarked(FASTQ) + gzip.compress(FASTQ))
    assert rows(fastdoopy.open("joined")) == oracle.parse(FASTQ) * 2


@pytest.mark.parametrize(
    "text", [FASTA, FASTQ[:-1], FASTQ[:-101], FASTQ + b"@next\n", FASTQ[:-5] + b"\n"], ids=len
)
def test_other_bgzf_without_its_end_marker_is_refused(text):
    with pytest.raises(fastdoopy.FormatError, match="end marker"):
        fastdoopy.decompress(save("bad", unmarked(text)), "out")


def razip(text):
    deflate = zlib.compressobj(wbits=-15)
    member = b"\x1f\x8b\x08\x04\0\0\0\0\0\x03\x07\0RAZF\x01\x80\0"
    member += deflate.compress(text) + deflate.flush()
    member += struct.pack("<II", zlib.crc32(text), len(text))
    cells = len(text) >> 15
    return member + struct.pack(f">IQ{cells}IQQ", cells, 0, *range(cells), len(text), len(member))


@pytest.mark.parametrize("text", [FASTA, b">a\nACGT\n"], ids=len)
def test_razip_is_read(text):
    assert rows(fastdoopy.open(save("in", razip(text) * 2))) == oracle.parse(text) * 2
    for bad in (razip(text)[:-1], razip(text) + b"junk"):
        with pytest.raises(fastdoopy.FormatError, match="what follows a member"):
            fastdoopy.count(save("bad", bad))


def test_trailing_bytes_are_named_and_the_text_can_be_salvaged():
    save("bad", gzip.compress(FASTQ) + b"<html>")
    with pytest.raises(fastdoopy.FormatError, match=r"<html>.*--salvage"):
        fastdoopy.count("bad")
    (problem,) = fastdoopy.decompress("bad", "saved.fq", salvage=True)
    assert "intact" in problem
    assert Path("saved.fq").read_bytes() == FASTQ


@pytest.mark.parametrize("name", ["x.fq.gz", "x.uc", "x.fa.zst", "x.FQ.BZ2"])
def test_an_empty_file_is_not_a_compressed_one(name):
    with pytest.raises(fastdoopy.DamageError, match="empty"):
        fastdoopy.verify(save(name, b""))


@pytest.mark.parametrize("program", ["gzip", "bzip2", "xz", "zstd", "lz4"])
def test_a_stream_that_expands_greatly_comes_in_small_chunks(program):
    data = through([program, "-1", "-c"], b"A" * (16 << 20))
    sizes = list(map(len, streams.stream_format(data).decode([data])))
    assert (sum(sizes), max(sizes)) == (16 << 20, streams.CHUNK_SIZE)


@pytest.mark.parametrize("store", [save, piped])
@pytest.mark.parametrize("program", ["cat", "gzip", "bgzip", "zstd", "4mc"])
@pytest.mark.parametrize("threads", [1, 3])
def test_an_observer_sees_every_stored_byte_once(program, store, threads):
    if program == "4mc":
        data = (DATA / "fastdoopc/repetitive.fastq.4mc").read_bytes()
    else:
        data = through([program], FASTQ * 3)
    seen = bytearray()
    with open_container(str(store("in", data)), Codecs(), seen.extend) as container:
        assert container.format == "fastq"
        stream, buffer = container.stream(threads), memoryview(bytearray(10_000))
        assert sum(iter(lambda: stream.read_some(buffer), 0))
    assert (len(seen), hash(bytes(seen))) == (len(data), hash(data))  # a diff would take minutes


def test_memory_that_cannot_be_had_is_a_memory_error():
    with pytest.raises(MemoryError):
        allocate(1 << 60)


@pytest.mark.parametrize("program", ["gzip", "bgzip"])
def test_records_outlive_the_buffers_that_threads_inflate(program):
    text = b"".join(b"@%d\n%s\n+\n%s\n" % (n, b"ACGT" * n, b"FI#5" * n) for n in range(1, 2000))
    assert len(text) > 10 * streams.LARGE_CHUNK_SIZE
    reader = fastdoopy.open(save("in", through([program], text)), threads=2)
    records = list(reader)
    assert records == [fastdoopy.Record(str(n), "ACGT" * n, "FI#5" * n) for n in range(1, 2000)]
    assert list(reader[1500:1600]) == records[1500:1600]
