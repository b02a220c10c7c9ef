import subprocess
from pathlib import Path

import mapping
import pytest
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


def test_tasks_sort_as_samtools_does_and_the_uploads_can_be_removed(quick_engine, hdfs):
    require("minimap2", "samtools")
    mapping.simulate(seed=hdfs, pairs=12_000)  # so that no other run has uploaded this index
    for number in (1, 2):
        fastdoopy.compress(f"{number}.fq", f"{hdfs}/{number}.uc", block_size="200K")
    options = {"reference": "ref.fa", "chunk_size": 6000, "mapper": "minimap2"}
    reads, output = (f"{hdfs}/1.uc", f"{hdfs}/2.uc"), f"{hdfs}/out.bam"
    fastdoopy.align(*reads, output=output, sort=True, engine=quick_engine, **options)
    for suffix in ("", ".bai"):
        Path(f"out.bam{suffix}").write_bytes(download(output + suffix))
    fastdoopy.align("1.fq", "2.fq", output="unsorted.bam", **options)
    subprocess.run(["samtools", "sort", "-o", "theirs.bam", "unsorted.bam"], check=True)
    expected = mapping.view("theirs.bam")
    assert mapping.view("out.bam") == expected
    in_two = subprocess.check_output(["samtools", "view", "-c", "out.bam", "two"])
    assert int(in_two) == sum(row[2] == "two" for row in expected)

    def uploads():
        return [each for each in fastdoopy.cache(hdfs=True) if str(Path.cwd()) in each.description]

    (index,) = uploads()
    with pytest.raises(fastdoopy.StorageError, match=r"in use.*--force"):
        fastdoopy.cache(hdfs=True, remove=index.name)
    assert uploads() == [index]
    fastdoopy.cache(hdfs=True, remove=index.name, force=True)
    assert not uploads()
