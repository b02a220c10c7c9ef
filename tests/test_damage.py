"""Damage is always found, never gives wrong data, and costs only the blocks that it touches."""

import re
import zlib
from contextlib import closing, suppress
from pathlib import Path

import archives
import oracle
import pytest
import texts
from conftest import DATA, count_decoded, require, rows, save

import fastdoopy
from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.columnar import lengths
from fastdoopy.containers import open_container
from fastdoopy.containers.uc import Provenance, index
from fastdoopy.containers.uc.salvage import Salvage

CASES = {
    "columnar": ("columnar", texts.fastq(9, length=40)),
    "columnar-max": ("columnar-max", oracle.clean_text(texts.overlapping(9, size=0, length=40))),
    "cut FASTA": ("columnar", texts.genome([1000, 50])),
    "zstd": ("zstd", texts.fastq(9, length=40)),
    "gzip": ("gzip", texts.fastq(9, length=40)),
}


def archive_of(codec, text, block_size=450):
    fastdoopy.compress(save("in", text), codec=codec, block_size=block_size)
    with open_container("in.uc", Codecs()) as container:
        return Path("in.uc").read_bytes(), list(container.index.from_offset(0))


def assert_no_wrong_data(text):
    with suppress(fastdoopy.FastdoopyError):
        assert rows(fastdoopy.open("bad.uc", threads=1)) == oracle.parse(text)
    for count in (fastdoopy.count, count_decoded):
        with suppress(fastdoopy.FastdoopyError):
            assert count("bad.uc", threads=1) == oracle.count(oracle.parse(text))
    with pytest.raises(fastdoopy.FastdoopyError):
        fastdoopy.decompress("bad.uc", "out", threads=1)
    assert not Path("out").exists()


def salvaged():
    try:
        assert fastdoopy.decompress(
            "bad.uc", save("saved", b"old"), salvage=True, force=True, threads=1
        )
    except fastdoopy.FastdoopyError:  # when there is nothing to recover
        assert Path("saved").read_bytes() == b"old"
        return b""
    return re.sub(rb"\n?>[^\n]*\[salvaged[^\n]*\n", b"", Path("saved").read_bytes())


def text_of(entries, text):
    return b"".join(text[e.extent.start : e.extent.start + e.extent.size] for e in entries)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_every_flipped_byte(case):
    codec, text = CASES[case]
    archive, entries = archive_of(codec, text)
    footer = entries[-1].offset + entries[-1].stored_size
    for at in range(len(archive)):
        save("bad.uc", archive[:at] + bytes([archive[at] ^ 1 << at % 8]) + archive[at + 1 :])
        hit = [e for e in entries if e.offset <= at < e.offset + e.stored_size]
        if hit:
            part = f"block {hit[0].number}"
        elif at < 17:
            part = "the header"
        elif at < footer + 4 * len(entries) + 2:
            part = "the footer"
        else:
            part = "the tail" if at >= len(archive) - 12 else "the index"
        (damage,) = fastdoopy.find_damage("bad.uc", threads=1)
        assert damage.part.endswith(part), at
        assert_no_wrong_data(text)
        lost = [e for e in hit if at >= e.offset + e.label_size]
        expected = text_of([e for e in entries if e not in lost], text)
        assert salvaged().split() == expected.split(), at


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_every_truncation(case):
    codec, text = CASES[case]
    archive, entries = archive_of(codec, text)
    for size in range(len(archive)):
        save("bad.uc", archive[:size])
        with pytest.raises(fastdoopy.DamageError, match="the index"):
            fastdoopy.verify("bad.uc")
        assert_no_wrong_data(text)
        assert salvaged() == text_of([e for e in entries if e.offset + e.stored_size <= size], text)


def test_bytes_lost_from_the_middle_cost_one_block(cli):
    text = texts.fastq(100)
    archive, entries = archive_of("columnar", text, 5000)
    hole = entries[2].offset + 300
    save("bad.uc", archive[:hole] + archive[hole + 200 :])
    status, _, err = cli("decompress", "bad.uc", "--salvage", "-o", "saved")
    assert status == 1
    assert f"lost bytes {entries[2].extent.start:,} to {entries[3].extent.start:,}" in err
    assert Path("saved").read_bytes() == text_of(entries[:2] + entries[3:], text)


def test_salvage_does_not_join_bases_across_a_hole():
    text = texts.genome([3000])
    archive, entries = archive_of("columnar", text, 1000)
    save("bad.uc", archive[: entries[1].offset] + archive[entries[2].offset :])
    salvaged()
    (sequence,) = (sequence for _, sequence, _ in oracle.parse(text))
    resumed = entries[2].extent.resumed_offset
    assert rows(fastdoopy.open("saved")) == [
        (b"chr1 assembled", sequence[: entries[1].extent.resumed_offset], None),
        (b"chr1 assembled [salvaged from base %d]" % (resumed + 1), sequence[resumed:], None),
    ]


def test_salvaging_an_intact_archive_succeeds(cli):
    archive_of("columnar", texts.fastq(20))
    assert cli("decompress", "in.uc", "--salvage", "-o", "-") == (0, texts.fastq(20), "")


def test_verify_names_every_damaged_block_of_every_archive(cli):
    archive, entries = archive_of("columnar", texts.fastq(20))
    damaged = bytearray(archive)
    for entry in entries[1:5:3]:
        damaged[entry.offset + entry.stored_size - 1] ^= 1
    status, out, err = cli("verify", save("bad.uc", bytes(damaged)), "in.uc")
    assert (status, out) == (1, b"in.uc: OK\n")
    assert re.findall(r"bad.uc: block (\d+) is damaged: the checksum of its layout", err) == [
        "1",
        "4",
    ]


@pytest.mark.parametrize("extra", [b"\n", None])
def test_appended_bytes_are_damage(extra):
    archive, _ = archive_of("zstd", texts.fastq(20))
    with pytest.raises(fastdoopy.DamageError):
        fastdoopy.count(save("bad.uc", archive + (extra or archive)))


def test_a_later_version_is_not_called_damaged(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(index, "VERSION", 3)
        fastdoopy.compress(save("in", texts.fastq(2)))
    with pytest.raises(fastdoopy.VersionError, match="version 3; upgrade"):
        fastdoopy.count("in.uc")


def test_a_reader_needs_only_its_own_page_of_the_index(monkeypatch):
    monkeypatch.setattr(index, "BLOCKS_PER_PAGE", 4)
    archive, entries = archive_of("columnar", texts.fastq(40))
    first_page = entries[-1].offset + entries[-1].stored_size + 4 * len(entries) + 2
    save("bad.uc", archive[:first_page] + b"\0" + archive[first_page + 1 :])
    assert rows(fastdoopy.open("bad.uc")[30:]) == texts.reads(40)[30:]
    assert [damage.part for damage in fastdoopy.find_damage("bad.uc")] == ["page 0 of the index"]


def test_compress_catches_a_codec_that_is_wrong(monkeypatch):
    monkeypatch.setattr(
        "fastdoopy.kernels.packing.pack",
        lambda bases, spare: memoryview(bytes(-(-len(bases) // 4) + spare)),
    )
    with pytest.raises(fastdoopy.CodecError, match="altered"):
        fastdoopy.compress(save("in", texts.fastq(5)))
    assert not Path("in.uc").exists()


def without_ends(archive, head=17, tail=40):
    return bytes(head) + archive[head:-tail] + bytes(tail)


def salvage_of(data, codecs=()):
    """The members, the texts of each block, and the problems."""
    with closing(storage.open_file(str(save("bad.uc", data)))) as file:
        salvage = Salvage(file, Codecs(codecs), 2)
        members = salvage.members
        return members, [tuple(map(bytes, block)) for block in salvage], salvage.problems


@pytest.mark.parametrize("codec", ["columnar", "zstd", "gzip", "bzip2", "xz"])
@pytest.mark.parametrize("text", [texts.fastq(30), texts.genome([4000, 90])], ids=["reads", "cut"])
def test_losing_both_ends_costs_no_block(codec, text, cli):
    require(*{codec} - {"columnar"})
    archive, entries = archive_of(codec, text, 1500)
    status, out, err = cli(
        "decompress", save("bad.uc", without_ends(archive)), "--salvage", "-o", "-"
    )
    assert (status, out) == (1, text)
    assert "both its ends are lost" in err
    save("bad.uc", without_ends(archive, head=entries[0].end - 9))
    assert salvaged() == text_of(entries[1:], text)


@pytest.mark.parametrize("codec", ["zstd", "gzip", "bzip2"])
def test_losing_both_ends_of_fastdoopcs_archive_costs_no_block(codec):
    archive = (DATA / f"fastdoopc/fastq_{codec}_multi.uc").read_bytes()
    save("bad.uc", without_ends(archive, tail=12))
    assert salvaged() == (DATA / "fastdoopc/reads.fastq").read_bytes()


class Reversing(fastdoopy.Codec):
    """It fails on one read, whose block falls back. With `wbits` of 31 its blocks are gzip."""

    name = "reversing"

    def __init__(self, wbits):
        self.wbits = wbits

    def compress(self, text):
        assert texts.reads(30)[12][0] not in bytes(text)
        return zlib.compress(bytes(text)[::-1], wbits=self.wbits)

    def decompress(self, data):
        return zlib.decompress(data, self.wbits)[::-1]


@pytest.mark.parametrize("part", ["root", "page"])
def test_blocks_that_do_not_delimit_themselves_are_found_through_the_footer(part):
    codec, text = Reversing(15), texts.fastq(30)
    archive, entries = archive_of(codec, text, 1500)
    assert sum(entry.is_labelled for entry in entries) == 1
    at = entries[-1].end + 4 * len(entries) + 20 if part == "page" else len(archive) - 40
    _, blocks, problems = salvage_of(archive[:at] + b"damage" + archive[at + 6 :], [codec])
    assert b"".join(block for (block,) in blocks) == text
    assert f"checksums of {len(entries) - 1} recovered blocks are lost" in problems[1]


def test_a_codec_of_any_name_decodes_the_blocks_that_delimit_themselves():
    codec, text = Reversing(31), texts.fastq(30)
    archive, entries = archive_of(codec, text, 1500)
    _, blocks, _ = salvage_of(archive[: entries[-1].end - 1], [codec])
    assert b"".join(block for (block,) in blocks) == text_of(entries[:-1], text)


SOURCES = (Provenance("a_1.fq.gz", "gzip", 99), Provenance("a_2.fq.gz", "gzip", 98))


def archive_of_sample(codec):
    blocks = archives.texts_by_block(archives.sample(6, length=12), 2)
    archives.write("in.uc", blocks, codec, SOURCES)
    with archives.opened("in.uc") as container:
        return Path("in.uc").read_bytes(), list(container.index.from_offset(0)), blocks


@pytest.mark.parametrize("codec", ["columnar", "zstd"])
@pytest.mark.slow
def test_every_flipped_byte_of_a_sample(codec):
    archive, entries, blocks = archive_of_sample(codec)
    for at in range(len(archive)):
        damaged = archive[:at] + bytes([archive[at] ^ 1 << at % 8]) + archive[at + 1 :]
        members, found, problems = salvage_of(damaged)
        lost = [e.number for e in entries if e.offset + e.label_size <= at < e.end]
        assert found == [block for number, block in enumerate(blocks) if number not in lost], at
        assert members == SOURCES or (at > entries[-1].end and members == (Provenance(),) * 2)
        assert problems
        assert len(fastdoopy.find_damage("bad.uc", threads=1)) == 1, at
        with pytest.raises(fastdoopy.DamageError):
            archives.restored("bad.uc")


@pytest.mark.parametrize("codec", ["columnar", "zstd", "gzip", "xz"])
@pytest.mark.parametrize("head", [0, 17])
def test_mates_stay_in_step_without_the_index(codec, head):
    require(*{codec} - {"columnar"})
    archive, entries, blocks = archive_of_sample(codec)
    archive = bytes(head) + archive[head : entries[-1].end]
    assert salvage_of(archive)[:2] == ((Provenance(),) * 2, blocks)
    assert salvage_of(archive[:-1])[1] == blocks[:2]
    for number, entry in enumerate(entries):
        for at in (entry.offset + 20, entry.offset + entry.label_size + 9, entry.end - 9):
            _, found, problems = salvage_of(archive[:at] + archive[at + 1 :])
            assert found == blocks[:number] + blocks[number + 1 :]
            assert "lost" in problems[-1]


def test_a_damaged_mate_is_named_and_leaves_the_other_readable():
    archive, entries, blocks = archive_of_sample("columnar")
    save("bad.uc", archive[: entries[1].end - 1] + b"?" + archive[entries[1].end :])
    (damage,) = fastdoopy.find_damage("bad.uc")
    assert "block 1 is damaged: the checksum of its layout for file 2" in str(damage)
    with archives.opened("bad.uc") as container:
        assert list(container.member(0).text()) == [first for first, _ in blocks]


@pytest.fixture(params=["bases", "qualities"])
def miscounting(request, monkeypatch):
    """Every block stores counts, in which one letter of a column has become a Z."""
    count_bytes, common = lengths.count_bytes, {"bases": b"A", "qualities": b"F"}[request.param]
    encode_lengths = lengths.encode_lengths
    monkeypatch.setattr(lengths, "SMALLEST_COUNTED", 0)
    monkeypatch.setattr(lengths, "encode_lengths", lambda batch, _: encode_lengths(batch, None))
    monkeypatch.setattr(
        lengths,
        "count_bytes",
        lambda data: count_bytes(memoryview(bytes(data).replace(common, b"Z", 1))),
    )
    return save("in", b"@r\nACGT\n+\nFFFF\n" * 9)


def test_a_block_with_wrong_counts_is_not_written(miscounting):
    with pytest.raises(fastdoopy.CodecError, match="faulty block: its stored counts"):
        fastdoopy.compress(miscounting)
    assert not Path("in.uc").exists()


def test_verify_finds_wrong_counts_and_the_text_is_still_restored(miscounting):
    archives.write("in.uc", [(miscounting.read_bytes(),)], verify=False)
    for against in ((), miscounting):
        with pytest.raises(fastdoopy.DamageError, match=r"block 0.*its stored counts"):
            fastdoopy.verify("in.uc", against=against)
    fastdoopy.decompress("in.uc", "out")
    assert Path("out").read_bytes() == miscounting.read_bytes()


def test_salvage_says_that_mates_are_lost_together():
    blocks = archives.texts_by_block(archives.sample(6), 2)
    archives.write("in.uc", blocks)
    with archives.opened("in.uc") as archive:
        _, middle, last = archive.index.page(0)
    data = bytearray(Path("in.uc").read_bytes())
    data[middle.end - 1] ^= 1
    assert salvage_of(bytes(data))[2][-1] == (
        f"bad.uc: lost bytes {middle.extent.start:,} to {last.extent.start:,} of the first file's "
        "original text, and the same records of every other file"
    )
