"""FASTdoopC's own files and job files, and the faults that it has and we must not."""

import gzip
import itertools
import lzma
import os
import shutil
from pathlib import Path

import oracle
import pytest
import texts
from conftest import DATA, require, rows, save

import fastdoopy

SAMPLES = DATA / "fastdoopc"
INPUTS = {
    "fastq_zstd_single.uc": "reads.fastq",
    "fastq_zstd_multi.uc": "reads.fastq",
    "fastq_gzip_multi.uc": "reads.fastq",
    "fastq_bzip2_multi.uc": "reads.fastq",
    "fastq_dsrc_multi.uc": "reads.fastq",
    "fastq_fqzcomp_multi.uc": "reads.fastq",
    "fasta_zstd_single.uc": "reads.fasta",
    "fasta_zstd_multi.uc": "reads.fasta",
    "fasta_mfcompress_multi.uc": "reads.fasta",
    "wrapped_zstd_multi.uc": "wrapped.fasta",
    "midrecord_stream.uc": "at_quality.fastq",
    "midrecord_wrapped.uc": "wrapped.fastq",
    "tiny_reads.dsrc": "tiny_reads.fastq.xz",
}
NOT_IN_DEBIAN = {"dsrc": "dsrc", "fqzcomp": "fqz_comp", "mfcompress": "MFCompressD"}


def text_of(name):
    data = (SAMPLES / INPUTS[name]).read_bytes()
    return lzma.decompress(data) if INPUTS[name].endswith(".xz") else data


def counted(folder):
    return "".join(path.read_text() for path in sorted(Path(folder).glob("part-r-*")))


def true_counts(text):
    counts = oracle.count(oracle.parse(text))
    return "".join(f"{letter}\t{counts[letter]}\n" for letter in "TAGCN")


def bench(input, mode="mapreduce", extra=""):
    return save("uc.conf", f"task=benchmark\nbench={mode}\ninput={input}\noutput=counts\n{extra}")


@pytest.fixture(params=INPUTS)
def sample(request):
    require("zstd", "gzip", "bzip2")
    for codec, program in NOT_IN_DEBIAN.items():
        if codec in request.param and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    return request.param


def test_samples_decode_to_their_input(sample):
    path, text = SAMPLES / sample, text_of(sample)
    fastdoopy.decompress(path, "out")
    assert Path("out").read_bytes() == text
    assert rows(fastdoopy.open(path)) == oracle.parse(text)
    for size in (10, 9000):
        assert rows(
            itertools.chain(*fastdoopy.splits(path, size=max(size, len(text) // 5000)))
        ) == oracle.parse(text)


def test_benchmark_job_files_run_unchanged(sample, cli):
    shutil.copy(SAMPLES / sample, ".")
    assert cli(SAMPLES / f"{Path(sample).stem}.bench.conf").status == 0
    assert counted("counts") == true_counts(text_of(sample))
    theirs = (SAMPLES / f"{Path(sample).stem}.counts").read_text()
    assert (counted("counts") == theirs) == (sample != "midrecord_wrapped.uc")
    assert sorted(os.listdir("counts")) == ["_SUCCESS", *(f"part-r-0000{n}" for n in range(5))]


def test_compression_job_files_run_unchanged(sample, cli):
    if sample in ("tiny_reads.dsrc", "midrecord_stream.uc"):
        assert "input=" not in "".join(
            p.read_text() for p in SAMPLES.glob(f"{Path(sample).stem}.conf")
        )
        return
    shutil.copy(SAMPLES / INPUTS[sample], ".")
    shutil.copy(SAMPLES / f"{Path(sample).stem}.conf", "uc.conf")
    assert cli().status == 0
    fastdoopy.decompress(sample, "out")
    assert Path("out").read_bytes() == text_of(sample)
    assert Path(sample).read_bytes()[:17] == (SAMPLES / sample).read_bytes()[:17]


def test_the_map_benchmark_reports_and_writes_no_counts(cli):
    save("in", texts.fastq(30))
    assert cli(bench("in", "map")) == (0, b"records\t30\nbases\t3000\n", "")
    assert {path.name: path.read_text() for path in Path("counts").iterdir()} == {
        "_SUCCESS": "",
        "part-m-00000": "",
    }


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("fastq_dsrc_multi.uc", "uc.DSRC.decompress.cmd"),
        ("tiny_reads.dsrc", "uc.DSRC.decompress.cmd"),
        ("fastq_fqzcomp_multi.uc", "uc.FQZCOMP.decompress.cmd"),
        ("fasta_mfcompress_multi.uc", "uc.MFCOMPRESS.decompress.cmd"),
    ],
)
def test_a_missing_program_names_the_key_to_set(name, key, cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, _, err = cli("count", SAMPLES / name)
    assert status == 1
    assert key in err


def test_an_unknown_codec_names_the_key_to_set(cli):
    data = (SAMPLES / "fastq_zstd_multi.uc").read_bytes()
    assert (
        "uc.NAME.decompress.cmd" in cli("count", save("a.uc", data[:1] + bytes(16) + data[17:])).err
    )


def test_its_archives_can_be_described_converted_and_salvaged(cli):
    path, text = SAMPLES / "fastq_zstd_multi.uc", text_of("fastq_zstd_multi.uc")
    assert (fastdoopy.info(path).codec, fastdoopy.info(path).blocks) == ("zstd", 6)
    fastdoopy.compress(path, "new.uc")
    assert cli("decompress", "new.uc", "-o", "-").out == text
    data = path.read_bytes()
    save("bad.uc", data[:100] + bytes([data[100] ^ 1]) + data[101:])
    status, out, _ = cli("decompress", "bad.uc", "--salvage", "-o", "-")
    assert (status, text.endswith(out), len(text) - len(out) < 17_000) == (1, True, True)


def test_our_archives_have_the_frame_that_it_reads():
    fastdoopy.compress(save("in", texts.fastq(100)), codec="gzip", block_size=5000)
    data = Path("in.uc").read_bytes()
    count, footer = int.from_bytes(data[-12:-8]), int.from_bytes(data[-8:])
    sizes = [
        int.from_bytes(data[at : at + 4]) for at in range(footer + 1, footer + 1 + 4 * count, 4)
    ]
    assert (data[footer], data[footer + 1 + 4 * count]) == (0xA2, 0xFF)
    ends = itertools.pairwise(itertools.accumulate(sizes, initial=17))
    blocks = [gzip.decompress(data[start:end]) for start, end in ends]
    assert [read for block in blocks for read in oracle.parse(block)] == texts.reads(100)

    fastdoopy.compress(save("cut", texts.genome([9000])), codec="gzip", block_size=5000)
    data = Path("cut.uc").read_bytes()
    assert data[int.from_bytes(data[-8:])] != 0xA2


class TestItsFaults:
    """Those about misbehaving programs and their temporary files are in test_external_codecs.py."""

    @pytest.mark.parametrize(
        "extra", ["", "uc.ZSTD.decompress.cmd=zstd -d -q\nuc.ZSTD.io.output.flag=-o"]
    )
    def test_a_flipped_byte_fails_the_job_and_leaves_nothing(self, extra, cli):
        require("zstd")
        data = (SAMPLES / "fastq_zstd_multi.uc").read_bytes()
        save("bad.uc", data[:9000] + bytes([data[9000] ^ 1]) + data[9001:])
        status, _, err = cli(bench("bad.uc", extra=extra))
        assert (status, sorted(os.listdir())) == (1, ["bad.uc", "uc.conf"])
        assert "block 1" in err

    def test_the_output_may_be_named_after_input_and_codec(self, cli):
        save("in", texts.fastq(5))
        assert cli(save("uc.conf", "input=in\noutput=in.zstd.uc\nuc.codec=zstd")).status == 0
        assert cli("cat", "in.zstd.uc").out == texts.fastq(5)

    @pytest.mark.parametrize(
        "input", ["part*.uc", "part1.uc,part2.uc", "part{1,2}.uc", "part1.uc, part2.*"]
    )
    def test_every_file_is_counted(self, input, cli):
        for seed in (1, 2):
            fastdoopy.compress(save(f"part{seed}", texts.fastq(9, seed=seed)))
        cli(bench(input))
        assert counted("counts") == true_counts(texts.fastq(9) + texts.fastq(9, seed=2))

    @pytest.mark.parametrize(
        "text",
        [texts.genome([50_000]), texts.fastq(9, length=5000), b"", text_of("midrecord_wrapped.uc")],
        ids=["chromosome", "long reads", "empty", "wrapped"],
    )
    def test_awkward_inputs_are_counted_right(self, text, cli):
        fastdoopy.compress(save("in.gz", gzip.compress(text)), codec="zstd", block_size="16K")
        for input in ("in.gz", "in.gz.uc"):
            assert cli(bench(input), "--force").status == 0
            assert counted("counts") == true_counts(text)

    def test_a_value_keeps_its_commas(self, cli):
        save("a,b", texts.fastq(5))
        assert cli(save("uc.conf", "input=a,b\noutput=new/c,d.uc")).status == 0
        assert cli("cat", "new/c,d.uc").out == texts.fastq(5)

    def test_an_existing_output_is_not_deleted_unasked(self, cli):
        save("in", texts.fastq(5))
        assert [cli(bench("in")).status, cli().status, cli("--force").status] == [0, 1, 0]
        save("counts/thesis.tex", "mine")
        assert cli("--force").status == 1
        assert Path("counts/thesis.tex").exists()
        assert sorted(os.listdir()) == ["counts", "in", "uc.conf"]
