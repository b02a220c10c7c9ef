"""An archive holds up to four files in step, and remembers where each came from."""

import pickle
import zlib
from pathlib import Path

import archives
import oracle
import pytest
import texts
from archives import opened, restored, texts_by_block
from conftest import DATA, rows
from format_reader import read_members

import fastdoopy
from fastdoopy.codecs import Codecs
from fastdoopy.containers.uc import Provenance, index, provenance
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, encode_block
from fastdoopy.records.batch import COLUMNS
from fastdoopy.storage.local import LocalFile

ALL = frozenset(COLUMNS)
SOURCES = [
    Provenance("s_R1.fastq.gz", "BGZF", 123_456_789_012, "ab" * 16, "01" * 16),
    Provenance("caf\udce9 ..é_R2.fq", "plain text", 0),
    Provenance(),
    Provenance(text_md5="ff" * 16),
]


class Deflating(fastdoopy.Codec):
    """A codec that first passes the text through `change`."""

    name = "deflating"

    def __init__(self, change):
        self.change = change

    def compress(self, text):
        return zlib.compress(self.change(bytes(text)))

    def decompress(self, data):
        return zlib.decompress(data)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("codec", ["columnar", "columnar-max", "zstd", "gzip"])
def test_every_member_comes_back(codec, count):
    members = archives.sample(50, count)
    blocks, whole = texts_by_block(members, 20), [oracle.clean_text(each) for each in members]
    done = archives.write("s.uc", blocks, codec, SOURCES[:count])
    assert (done.records, done.blocks, done.text_size) == (50, 3, sum(map(len, whole)))
    assert restored("s.uc") == blocks
    assert fastdoopy.find_damage("s.uc") == []
    assert [text for text, _ in read_members(Path("s.uc").read_bytes(), set())] == whole
    with opened("s.uc") as archive:
        assert archive.members == done.members == tuple(SOURCES[:count])
        assert archive.text_sizes == tuple(map(len, whole))
        for number, records in enumerate(members):
            view = archive.member(number)
            assert (view.members, view.count_records(1)) == ((SOURCES[number],), 50)
            assert b"".join(view.text()) == whole[number]
            own, _ = view.split(0, view.size, ALL, "fastq")
            assert [row for batch in own for row in rows(batch)] == records


def test_provenance_follows_the_document_and_costs_little():
    blocks = texts_by_block(archives.sample(3), 3)
    bare = archives.write("bare.uc", blocks).stored_size
    assert archives.write("s.uc", blocks, members=SOURCES[:2]).stored_size - bare < 150
    assert [source for _, source in read_members(Path("s.uc").read_bytes(), set())] == [
        (b"s_R1.fastq.gz", *SOURCES[0][1:]),
        (b"caf\xe9 ..\xc3\xa9_R2.fq", *SOURCES[1][1:]),
    ]


@pytest.mark.parametrize("name", ["../up", "/root", "a/b", "..", ".", "a\0b"])
def test_a_name_never_leads_out_of_a_folder(name, monkeypatch):
    blocks = [(texts.fastq(2),)]
    with pytest.raises(fastdoopy.UsageError, match="not the name of a file"):
        archives.write("s.uc", blocks, members=[Provenance(name)])
    with monkeypatch.context() as patch:
        patch.setattr(provenance, "unpack", lambda *_: None)
        archives.write("s.uc", blocks, members=[Provenance(name)])
    with opened("s.uc") as archive, pytest.raises(fastdoopy.DamageError, match="not the name"):
        _ = archive.members
    assert [damage.part for damage in fastdoopy.find_damage("s.uc")] == [
        "section PROV of the index"
    ]


def test_a_section_from_a_later_release_is_skipped_but_checked(monkeypatch):
    finish = index.IndexBuilder.finish

    def with_another_section(self, format, is_lossy, count, sections):
        return finish(self, format, is_lossy, count, {b"NEXT": b"unheard of", **sections})

    monkeypatch.setattr(index.IndexBuilder, "finish", with_another_section)
    blocks = texts_by_block(archives.sample(5), 5)
    archives.write("s.uc", blocks, members=SOURCES[:2])
    assert fastdoopy.find_damage("s.uc") == []
    Path("s.uc").write_bytes(Path("s.uc").read_bytes().replace(b"unheard", b"UNHEARD"))
    assert restored("s.uc") == blocks
    assert [member.name for member in fastdoopy.info("s.uc").members] == [
        source.name for source in SOURCES[:2]
    ]
    assert [damage.part for damage in fastdoopy.find_damage("s.uc")] == [
        "section NEXT of the index"
    ]


def test_a_sample_may_be_empty():
    archives.write("s.uc", [], members=SOURCES[:3])
    with opened("s.uc") as archive:
        assert (archive.members, archive.text_sizes) == (tuple(SOURCES[:3]), (0, 0, 0))
        assert list(archive.map_records(len, ALL, 2)) == list(archive.member(2).text()) == []
    assert fastdoopy.find_damage("s.uc") == []


@pytest.mark.parametrize(
    ("first", "stop"), [(0, None), (7, 31), (10, 20), (44, 99), (5, 5), (45, None)]
)
@pytest.mark.parametrize("codec", ["columnar", "zstd"])
def test_a_range_of_records_comes_in_step(codec, first, stop, monkeypatch):
    monkeypatch.setattr(index, "BLOCKS_PER_PAGE", 2)
    members = archives.sample(45, 3)
    archives.write("s.uc", texts_by_block(members, 10), codec)
    numbers = range(45)[first:stop]
    with opened("s.uc") as archive:
        groups = list(archive.map_records(lambda batches: batches, ALL, 2, first, stop))
        entries = list(archive.index.from_offset(0))
        start, end = archive.stored_range(first, stop)
    for number, records in enumerate(members):
        assert [row for group in groups for row in rows(group[number])] == records[first:stop]
        starts = [group[number].first_record for group in groups]
        assert starts == [n for n in numbers if n == first or n % 10 == 0]
    inside = [entry.number for entry in entries if start <= entry.offset and entry.end <= end]
    assert inside == sorted({number // 10 for number in numbers})


def test_a_sample_is_not_one_text():
    archives.write("s.uc", texts_by_block(archives.sample(5), 5))
    with opened("s.uc") as archive:
        for call in (archive.text, archive.stream, lambda: archive.split(0, 99, ALL, "fastq")):
            with pytest.raises(fastdoopy.UsageError, match="holds several files"):
                call()


def test_a_member_fetches_only_its_own_streams(monkeypatch):
    archives.write("s.uc", texts_by_block(archives.sample(3000), 1000))
    wanted = fastdoopy.info("s.uc").members[1].column_sizes
    fetched, read = [], LocalFile.read_into
    with opened("s.uc") as archive:
        archive.index.page(0)
        monkeypatch.setattr(
            LocalFile, "read_into", lambda *call: fetched.append(len(call[2])) or read(*call)
        )
        list(archive.member(1).map_records(len, frozenset(["bases"]), 1))
    assert (len(fetched), sum(fetched)) == (3, wanted["lengths"] + wanted["bases"])


def test_the_fingerprint_follows_the_records_and_not_the_names():
    blocks = texts_by_block(archives.sample(5), 5)
    archives.write("a.uc", blocks)
    archives.write("renamed.uc", blocks, members=SOURCES[:2])
    archives.write("swapped.uc", [block[::-1] for block in blocks])
    with opened("a.uc") as a, opened("renamed.uc") as renamed, opened("swapped.uc") as swapped:
        assert a.fingerprint == renamed.fingerprint
        assert len({each.fingerprint for each in (a, swapped, a.member(0), a.member(1))}) == 4


@pytest.mark.parametrize("codec", ["columnar", "zstd"])
def test_the_writer_places_blocks_that_were_encoded_elsewhere(codec):
    settings = BlockSettings.of(codec, None, Codecs())
    blocks = texts_by_block(archives.sample(9), 3)
    with Path("s.uc").open("wb") as file:
        writer = ArchiveWriter(file, settings)
        for block in blocks:
            stored = encode_block([archives.block_of(text) for text in block], settings)
            writer.add(pickle.loads(pickle.dumps(stored)))
        writer.finish("s.uc", "fastq", SOURCES[:2])
    assert restored("s.uc") == blocks
    with opened("s.uc") as archive:
        extents = [entry.members[1].extent for entry in archive.index.from_offset(0)]
    sizes = [len(mate) for _, mate in blocks]
    assert [(each.start, each.is_last) for each in extents] == [
        (0, False),
        (sizes[0], False),
        (sizes[0] + sizes[1], True),
    ]


@pytest.mark.parametrize(
    "blocks",
    [
        [(texts.fastq(2), texts.fastq(3))],
        [(texts.fastq(1), b">a\nAC\n")],
        [(texts.fastq(1),) * 5],
        [(texts.fastq(1),) * 2, (texts.fastq(1),)],
    ],
)
def test_members_that_are_out_of_step_are_refused(blocks):
    with pytest.raises(fastdoopy.UsageError):
        archives.write("s.uc", blocks)


def test_a_codec_that_alters_one_member_is_replaced_for_the_whole_block():
    blocks = texts_by_block(archives.sample(4), 2)
    codec = Deflating(lambda text: text.lower() if text == blocks[1][1] else text)
    done = archives.write("s.uc", blocks, codec)
    assert done.fallbacks == {"codec deflating altered the text": 1}
    assert restored("s.uc", [codec]) == blocks


def test_a_lossy_codec_may_alter_mates_but_not_drop_them():
    blocks = texts_by_block(archives.sample(4), 2)
    flattening = Deflating(lambda text: text.replace(b",", b"F"))
    assert archives.write("s.uc", blocks, flattening, allow_lossy=True).altered_blocks == 2
    assert restored("s.uc", [flattening]) == [tuple(map(flattening.change, b)) for b in blocks]
    dropping = Deflating(
        lambda text: text[text.index(b"\n@A01") + 1 :] if b" 2:N" in text else text
    )
    assert archives.write("s.uc", blocks, dropping, allow_lossy=True).altered_blocks == 0
    assert restored("s.uc", [dropping]) == blocks


def test_info_describes_each_member():
    members = archives.sample(50)
    archives.write("s.uc", texts_by_block(members, 20), members=SOURCES[:2])
    found = fastdoopy.info("s.uc")
    first, second = found.members
    assert (found.version, found.records, first.md5) == (2, 50, SOURCES[0].md5)
    assert (
        second.text_size == found.text_size - first.text_size == len(oracle.clean_text(members[1]))
    )
    assert found.column_sizes["bases"] == first.column_sizes["bases"] + second.column_sizes["bases"]


def test_version_1_is_one_member_of_unknown_origin():
    path = DATA / "version1/short.fastq.uc"
    assert fastdoopy.info(path).version == 1
    with opened(path) as archive:
        assert archive.members == (Provenance(),)
        assert archive.text_sizes == (len(b"".join(archive.member(0).text())),)


@pytest.mark.parametrize(("count", "marker"), [(1, 0xA2), (2, 0xA3)])
def test_fastdoopc_is_let_into_an_archive_of_one_file_only(count, marker):
    archives.write("s.uc", texts_by_block(archives.sample(9, count), 3), "zstd", SOURCES[:count])
    data = Path("s.uc").read_bytes()
    assert data[int.from_bytes(data[-8:])] == marker


def test_codecs_are_tried_on_a_samples_first_member():
    blocks = texts_by_block(archives.sample(50), 50)
    archives.write("s.uc", blocks)
    archives.write("first.uc", [blocks[0][:1]])
    ratios = [[(t.name, t.ratio) for t in fastdoopy.try_codecs(f)] for f in ("s.uc", "first.uc")]
    assert ratios[0] == ratios[1]
