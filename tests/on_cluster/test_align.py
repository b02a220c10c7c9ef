from pathlib import Path

import mapping
from conftest import require

import fastdoopy

from .conftest import download


def test_a_killed_task_changes_nothing(engine, hdfs, tmp_path):
    """The mapper and the index must be shipped: their folders are gone when the tasks start."""
    require("minimap2", "samtools")
    mapping.simulate()
    script = mapping.wrapper(
        f"[ -e reads.fq ] && mkdir {tmp_path}/killed && rm -r {tmp_path}/bin {tmp_path}/indexes"
        " && kill -9 $PPID && exit"
    )
    options = {"reference": "ref.fa", "chunk_size": 400, "mapper": "minimap2"}
    fastdoopy.compress("1.fq", f"{hdfs}/1.uc", block_size="16K")
    done = fastdoopy.align(
        f"{hdfs}/1.uc",
        "2.fq",
        output=f"{hdfs}/it's out.bam",
        mapper_path=script,
        index_dir="indexes",
        engine=engine,
        **options,
    )
    assert Path("killed").exists()
    assert done == fastdoopy.align("1.fq", "2.fq", output="local.bam", **options)
    assert download(f"{hdfs}/it's out.bam") == Path("local.bam").read_bytes()
