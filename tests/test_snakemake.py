"""The example workflow, run by Snakemake itself."""

import os
import subprocess
import sys
from pathlib import Path

import mapping
import pytest
from conftest import ROOT, require

import fastdoopy


@pytest.mark.slow
def test_mapped_shards_hold_what_one_run_of_the_mapper_gives():
    require("minimap2", "samtools")
    mapping.simulate()
    fastdoopy.compress("1.fq", "my sample.uc", mates="2.fq", block_size="16K")
    programs = Path(sys.executable).parent
    workflow = ["--snakefile", ROOT / "examples/snakemake/Snakefile", "--cores", "2"]
    settings = ["--config", "archive=my sample.uc", "reference=ref.fa", "shards=3"]
    subprocess.run(
        [programs / "snakemake", *workflow, *settings],
        env=os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
        check=True,
    )
    assert sorted(mapping.view("mapped.bam")) == sorted(mapping.direct("minimap2", is_paired=True))
    assert Path("mapped.bam.bai").exists()
