"""What is a record, and what is refused."""

import gzip
from pathlib import Path

import oracle
import pytest
import texts
from conftest import rows, save

import fastdoopy
from fastdoopy.records import cutting

BOM = oracle.BOM
FASTQ = [(b"a 1", b"ACGT", b"@+II"), (b"b", b"GG", b"+I")]
FASTA = [(b"a 1", b"ACGT", None), (b"b", b"GG", None)]


@pytest.mark.parametrize(
    ("text", "records"),
    [
        (b"", []),
        (b"\n\n; nothing yet\n", []),
        (b"@a 1\nACGT\n+\n@+II\n@b\nGG\n+\n+I", FASTQ),
        (BOM + b"@a 1\r\nACGT\r\n+a 1\r\n@+II\r\n" + BOM + b"@b\nGG\n+old name\n+I\n\n", FASTQ),
        (b"# run 7\n\n@a 1 \nAC\nGT\n+\n@+\nII\n\n@b\nGG \n+\n+I\t\n; end\n", FASTQ),
        (b"@a 1\r\r\nACGT\r\r\n+\r\r\n@+II\r\r\n@b\rGG\r+\r+I\r", FASTQ),
        (b"@a\n\n+\n\n@\n\n+\n", [(b"a", b"", b""), (b"", b"", b"")]),
        (b"From the lab\n>a 1\n;note\nA C\tG\n\n T\n#\n" + BOM + b">b \r\nGG", FASTA),
        (b"Primers\n-------\nRun 3\nref.fa\n>a 1\nACGT\n>b\nGG\n", FASTA),
        (
            b">a\nA-\n--\n>b\nAC\nGT\n--\n>c",
            [(b"a", b"A---", None), (b"b", b"ACGT--", None), (b"c", b"", None)],
        ),
        (b">a\t>\xff\n>\n.-*uRY", [(b"a\t>\xff", b"", None), (b"", b".-*uRY", None)]),
    ],
)
def test_files_as_people_save_them(text, records):
    assert rows(fastdoopy.open(save("in", text))) == records
    fastdoopy.compress("in")
    fastdoopy.decompress("in.uc", "out")
    assert Path("out").read_bytes() == text
    assert rows(fastdoopy.open("in.uc")) == records


GOOD = b"@a\nACGT\n+\nIIII\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (GOOD + b"@b", 5, "ends inside a record"),
        (GOOD + b"@b\nACGT", 6, "ends inside a record"),
        (GOOD + b"@b\nACGT\n+\nII", 8, "2 of 4 quality values"),
        (GOOD + b"@b\nACGT\n+\nIIIII\n", 8, "5 values, but the sequence has 4"),
        (GOOD + b"@b\nACGT\n+\nIII\n" + GOOD, 8, "3 values, but the sequence has 4"),
        (GOOD + b"@b\nACGTAC\n+\nI\n@c d\nA\n+\nI\n", 8, "1 values, but the sequence has 6"),
        (GOOD + b"@b\n\n+\n#III\n", 8, "quality before it may be longer"),
        (GOOD + b"@b\nACGT\n+\nII I\n", 8, "' ', which is outside"),
        (GOOD + b"@b\nACGT\n+\nII\xe9I\n", 8, r"\\xe9', which is outside"),
        (GOOD + b"@b\nAC GT\n+\nIIIII\n", 6, "sequence holds the character ' '"),
        (GOOD + b"@b\nACGT\n" + GOOD, 7, r"no '\+' line"),
        (GOOD + b">b\nACGT\n", 5, "expected a header"),
        (GOOD[:-1] + GOOD, 4, "6 values"),
        (b">a\nACGT>b\nACGT\n", 2, "a header must start its line"),
        (b" >a\nACGT\n", 1, "a header must start its line"),
        (b">a\nACGT\n" + GOOD, 3, "as in FASTQ"),
        (b">a\r\nAC\r\nAC\xc2\xa0GT\r\n", 3, "character"),
        (b"ACGTACGTACGT\n>b\nACGT\n", 1, "does not start with a header"),
        (b"ACGTRYACGT-ACGT\n>b\nACGT\n", 1, "does not start with a header"),
        (b"acg\n>b\nACGT\n", 1, "does not start with a header"),
        (b"sp|P1 kinase\nMKVLAAGIVGLLE*\n>b\nMKV\n", 1, "does not start with a header"),
        (b"p\n  1 mkvlaagivg llqe\n>b\nMKV\n", 1, "does not start with a header"),
        (b"ATG GCC aaa TGA\n>b\nACGT\n", 1, "does not start with a header"),
        (b"# Notes\n\n> Note\nContact the core facility\n", 3, "prose"),
        (GOOD + b"--\n" + GOOD, 5, "'--' line"),
        (b">a\nACGT\r\n--\r\n>b\nACGT\n", 3, "'--' line"),
        (b"r.fq".ljust(257, b"\0") + b"ustar  \0", 1, "tar archive"),
        (b"CRAM\x03\0", 1, r"samtools fastq -T '\*'"),
        (b"+\n>III\n" + GOOD, 1, "does not start with a header"),
        (b"\nid,count\na,1\n", 2, "not FASTA or FASTQ"),
        (b"@HD\tVN:1.6\n", 1, "SAM"),
        (">a\nACGT\n".encode("utf-16"), 1, "UTF-16"),
        (b"\x7fELF\x02\0\0", 1, "binary"),
        (gzip.compress(gzip.compress(GOOD)), 1, "compressed twice"),
    ],
)
def test_bad_input_is_refused_with_file_line_and_cause(text, line, cause):
    for operation in (fastdoopy.count, fastdoopy.compress):
        with pytest.raises(fastdoopy.FormatError, match=f"^bad, line {line}: .*{cause}") as caught:
            operation(save("bad", text))
        assert (caught.value.path, caught.value.line) == ("bad", line)
    assert [path.name for path in Path().iterdir()] == ["bad"]


@pytest.mark.parametrize("threads", [1, 3])
def test_the_line_is_right_deep_inside_a_split_file(threads, batch_size):
    batch_size(1000)
    save("in", texts.fastq(500) + b"@b\nACGT\n+\nIIIII\n" + texts.fastq(500))
    with pytest.raises(fastdoopy.FormatError, match="line 2004"):
        fastdoopy.count("in", threads=threads)


@pytest.mark.parametrize("is_fastq", [False, True])
def test_megabase_lines(is_fastq):
    sequence = b"ACGGTCA" * 3_000_000  # longer than a block, and than one step of the layout
    record = b"@long\n%s\nA\n+\n%s\nI\n" if is_fastq else b">long\n%s\nA\n>again\n%s\n"
    text = record % (sequence, sequence)
    for block_size in ("1M", "64M"):
        fastdoopy.compress(save("in", text), block_size=block_size, force=True)
        fastdoopy.decompress("in.uc", "out", force=True)
        assert Path("out").read_bytes() == text
        assert rows(fastdoopy.open("in.uc")) == oracle.parse(text)


def test_only_a_fasta_record_longer_than_a_block_is_cut():
    fastdoopy.compress(save("in", texts.genome([900] * 9 + [5000, 900])), block_size=1000)
    pieces = list(fastdoopy.open("in.uc").pieces())
    assert {piece.name for piece in pieces if piece.offset} == {"chr10 assembled"}


def test_a_record_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(cutting, "LONGEST_RECORD", 1 << 20)
    with pytest.raises(fastdoopy.FormatError, match="over 1 MiB"):
        fastdoopy.compress(save("in", b"@a\n" + b"A" * (3 << 20)), block_size="64K")


@pytest.mark.parametrize("codec", ["columnar", "columnar-max", "zstd"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b">a\nACGT\n>b\n        1 cagagcagac aactaagtgc\n//\n", "record 2 .*position numbers"),
        (b">a\n" + b"ACGT" * 999 + b"\nsp|P9\n" + b"ACGT" * 99, "record 1 .*lost its '>'"),
        (b">r1\n40 40 30 20\n", r"\.qual"),
        (b"@s\nT0120.3\n+\n!IIIIII\n", "colour space"),
    ],
    ids=["genbank", "lost marker", "qual", "colour"],
)
def test_digits_are_stored_but_never_read_as_bases(text, cause, codec):
    fastdoopy.compress(save("in", text), codec=codec)
    fastdoopy.decompress("in.uc", "out")
    assert Path("out").read_bytes() == text
    for path in ("in", "in.uc"):
        with pytest.raises(fastdoopy.FormatError, match=cause):
            fastdoopy.count(path)


def test_colour_space_without_a_quality_for_its_primer_is_named():
    with pytest.raises(fastdoopy.FormatError, match="colour space"):
        fastdoopy.count(save("in", b"@s\nT0120\n+\nIIII\n" * 2))


@pytest.mark.parametrize("record", [GOOD, b">a\nACGT\n", b"@a\nAC"])
def test_endless_blank_lines_are_refused(record):
    with pytest.raises(fastdoopy.FormatError, match="8,000,000 lines"):
        fastdoopy.compress(save("in", record + b"\n" * (20 << 20)), block_size="1M")
