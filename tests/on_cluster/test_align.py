import os
import subprocess
from pathlib import Path

import mapping
import pytest
from conftest import require, save

import fastdoopy
from fastdoopy.jobs.align import sorting

from .conftest import download


def test_tasks_sort_as_samtools_does_though_one_is_killed(engine, hdfs, tmp_path, monkeypatch):
    """The mapper and the index must be shipped: their folders are gone when the tasks start."""
    require("minimap2", "samtools")
    mapping.simulate()
    script = mapping.wrapper(
        f"[ -e reads.fq ] && mkdir {tmp_path}/killed && rm -r {tmp_path}/bin {tmp_path}/indexes"
        " && kill -9 $PPID && exit"
    )
    options = {"reference": "ref.fa", "chunk_size": 450, "mapper": "minimap2"}
    fastdoopy.compress("1.fq", f"{hdfs}/1.uc", block_size="16K")
    monkeypatch.setattr(sorting, "SMALLEST_PARTITION", 80_000)
    engine.split_size, output = "40K", f"{hdfs}/it's out.bam"  # so that there are two reducers
    done = fastdoopy.align(
        f"{hdfs}/1.uc",
        "2.fq",
        output=output,
        sort=True,
        mapper_path=script,
        index_dir="indexes",
        engine=engine,
        **options,
    )
    assert Path("killed").exists()
    assert done == fastdoopy.align("1.fq", "2.fq", output="local.bam", sort=True, **options)
    for suffix in ("", ".bai"):
        assert download(output + suffix) == Path(f"local.bam{suffix}").read_bytes()
    fastdoopy.align("1.fq", "2.fq", output="unsorted.bam", **options)
    subprocess.run(["samtools", "sort", "-o", "theirs.bam", "unsorted.bam"], check=True)
    assert mapping.view("local.bam") == mapping.view("theirs.bam")


def test_an_upload_is_kept_while_a_job_may_need_it(hdfs):
    Path("index").mkdir()
    save("index/file", "content")
    name = os.path.basename(hdfs)
    fastdoopy.SideFolder("index", name, "an index").upload(os.path.dirname(hdfs))

    def uploads():
        return [each for each in fastdoopy.cache(hdfs=True) if each.name == name]

    with pytest.raises(fastdoopy.StorageError, match=r"in use.*--force"):
        fastdoopy.cache(hdfs=True, remove=name)
    assert [(each.description, each.is_in_use) for each in uploads()] == [("an index", True)]
    fastdoopy.cache(hdfs=True, remove=name, force=True)
    assert not uploads()
