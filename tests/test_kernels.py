import shutil
import subprocess
import sys

import fuzz_jobs
from conftest import ROOT


def test_the_kernels_of_jobs_agree_with_oracles_on_random_input():
    compared = fuzz_jobs.fuzz(45 * len(fuzz_jobs.TARGETS))
    assert len(compared) == len(fuzz_jobs.TARGETS)
    assert min(compared.values()) > 1000


def test_a_buffer_may_outlive_its_module():
    """Python empties `sys` last of all."""
    program = "import sys; import fastdoopy.kernels.memory as m; sys.kept = m, m.allocate(1 << 20)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stderr == b""


def test_an_uncompiled_clone_says_what_to_run(tmp_path):
    ignore = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(ROOT / "fastdoopy", tmp_path / "fastdoopy", ignore=ignore)
    command = [sys.executable, "-c", "from fastdoopy import count"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr.splitlines()[-1] == (
        "ImportError: fastdoopy's kernels are not compiled for this Python: "
        f"run `pip install .` in {tmp_path}"
    )
