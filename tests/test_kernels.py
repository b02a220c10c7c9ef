import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import fuzz_jobs
import numpy
import pytest
from conftest import ROOT

from fastdoopy.kernels.letters import alphabet
from fastdoopy.kernels.memory import allocate, concatenate


def test_the_kernels_of_jobs_agree_with_oracles_on_random_input():
    compared = fuzz_jobs.fuzz(45 * len(fuzz_jobs.TARGETS))
    assert len(compared) == len(fuzz_jobs.TARGETS)
    assert min(compared.values()) > 1000


@pytest.mark.parametrize("usual", [range(33, 75), range(128), range(100, 160), range(0, 256, 3)])
def test_one_rare_letter_is_found_among_many(usual):
    rng = random.Random(0)
    text = bytes(rng.choices(usual, k=100_003))
    for rare in range(256):
        at = rng.choice([rng.randrange(len(text)), len(text) - 1])
        changed = text[:at] + bytes([rare]) + text[at + 1 :]
        assert alphabet(memoryview(changed)) == bytes(sorted({*usual, rare}))


def test_small_and_large_buffers_are_concatenated():
    parts = [b"", b"abc", random.Random(0).randbytes(1 << 20), memoryview(b"xyz")[1:]]
    assert bytes(concatenate(parts)) == b"".join(parts)


def test_a_thread_gets_back_its_own_buffer_and_no_other():
    def address():
        return numpy.asarray(allocate(3 << 20)).ctypes.data

    with ThreadPoolExecutor(1) as other:
        held = allocate(3 << 20)
        mine, theirs = numpy.asarray(held).ctypes.data, other.submit(address).result()
        del held
        assert other.submit(address).result() == theirs
        assert address() == mine


def test_a_buffer_may_outlive_its_module():
    """Python empties `sys` last of all."""
    program = "import sys; import fastdoopy.kernels.memory as m; sys.kept = m, m.allocate(1 << 20)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stderr == b""


def test_a_column_that_was_pickled_out_of_band_can_be_collected():
    program = """if True:
        import gc, pickle, fastdoopy
        buffers = []
        pickled = pickle.dumps(fastdoopy.Column.of([b"AC"]), 5, buffer_callback=buffers.append)
        cycle = [pickle.loads(pickled, buffers=buffers)]
        cycle.append(cycle)
        print(list(cycle[0]))
        del buffers, cycle
        gc.collect()
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"[b'AC']\n", b"")


def test_an_uncompiled_clone_says_what_to_run(tmp_path):
    ignore = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(ROOT / "fastdoopy", tmp_path / "fastdoopy", ignore=ignore)
    command = [sys.executable, "-c", "from fastdoopy import count"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr.splitlines()[-1] == (
        "ImportError: fastdoopy's kernels are not compiled for this Python: "
        f"run `pip install .` in {tmp_path}"
    )
