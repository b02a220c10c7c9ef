"""No number that a user can type ends in a traceback."""

import pytest
import texts
from conftest import save

import fastdoopy
from fastdoopy.commands import load_command
from fastdoopy.config.options import Number, Size
from fastdoopy.config.values import as_count
from fastdoopy.engines.liveness import TIMEOUT_KEY, timeout_of

# These are past 32 bits, 64 bits, a float, and what `int` will convert.
NUMBERS = {"10 digits": "9" * 10, "20 digits": "9" * 20, "400": "9" * 400, "5000": "9" * 5000}
LINES = {
    "bin": "in.fq -o out",
    "cat": "in.fq -o out.fq.gz",
    "codecs": "",
    "compare": "in.fq in.uc",
    "compress": "in.fq -o out.uc",
    "count": "in.fq",
    "decompress": "in.uc -o out.fq.gz",
    "kmers": "in.fq",
    "search": "in.fq -p ACGT",
    "stats": "in.fq",
    "verify": "in.uc",
    "cache": "",
}
OPTIONS = [
    f"{name} {line} {'-' if len(key) == 1 else '--'}{key} {{}}"
    for name, line in LINES.items()
    for key, (_, option) in load_command(name).options.items()
    if isinstance(option, Number | Size) and (name != "bin" or key not in ("threads", "memory"))
]
TEXTS = [
    *(
        f"cat {file} --records {bounds}"
        for file in ("in.fq", "in.uc")
        for bounds in (":{}", "-{}:")
    ),
    "cat in.fq --records {}:",
    "cat in.uc --shard 1/{}",
    "cat in.fq --sample {}",
    "cat in.fq --sample {}G",
    "cat in.fq --sample 0.{}",
    *(f"cat {file} --region a:{to}" for file in ("in.fa", "fa.uc") for to in ("{}", "1-{}e99")),
    "kmers in.fq --memory {}T",
    "count in.fq --memory 1.{}G",
]


@pytest.mark.parametrize("line", OPTIONS + TEXTS)
def test_a_huge_number_is_heeded_or_refused(line, cli):
    fastdoopy.compress(save("in.fq", texts.fastq(3)), "in.uc")
    fastdoopy.compress(save("in.fa", ">a\nACGT\n"), "fa.uc")
    force = ["-f"] if " -o " in line else []
    for number in NUMBERS.values():
        status, _, err = cli(*line.format(number).split(), *force)
        assert status == 0 or err.startswith("fastdoopy: ")
        assert "set_int_max_str_digits" not in err


def test_a_range_may_reach_far_past_the_end(cli):
    save("in.fa", ">a\nAC\n>b\nGT\n")
    fastdoopy.compress("in.fa", "in.uc")
    for path in ("in.fa", "in.uc"):
        assert cli("cat", path, "--records", f"1:{2**64 - 1}").out == b">b\nGT\n"
        assert cli("cat", path, "--records", f"{2**64 - 1}:").out == b""
    status, _, err = cli("cat", "in.fa", "--records", f"1:{NUMBERS['5000']}")
    assert (status, "is not a range of records" in err) == (2, True)


@pytest.mark.parametrize("number", ["400", "5000"])
def test_a_huge_number_in_a_job_file_is_refused(number):
    with pytest.raises(fastdoopy.UsageError, match="must be a number of milliseconds"):
        timeout_of({TIMEOUT_KEY: NUMBERS[number]})
    with pytest.raises(ValueError, match="must be a whole number from 1"):
        as_count(NUMBERS[number])
