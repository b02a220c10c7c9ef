"""Selections are the same on a cluster as on local threads."""

from pathlib import Path

import oracle
import texts
from conftest import save

import fastdoopy

from .conftest import upload


def test_names_regions_and_samples(quick_engine, hdfs, caplog):
    reads, genome = texts.reads(300), texts.genome([30_000, 10, 9000])
    text = upload(oracle.clean_text(reads), f"{hdfs}/reads.fq", 40 << 10)
    archive = f"{hdfs}/genome.uc"
    fastdoopy.compress(save("genome", genome), archive, block_size="7K", hdfs_block_size="6K")

    def selected(path, **selection):
        fastdoopy.cat(path, output="there", force=True, engine=quick_engine, **selection)
        fastdoopy.cat(path, output="here", force=True, **selection)
        assert Path("there").read_bytes() == Path("here").read_bytes()
        return oracle.parse(Path("there").read_bytes())

    names = save("names", b"\n".join([b"absent", reads[290][0], reads[3][0]]))
    assert selected(text, names=names) == [reads[3], reads[290]]
    assert caplog.text.count("lacks 1 of 3 names") == 2
    assert len(selected(text, sample=25, seed=3)) == 25
    name, bases, _ = oracle.parse(genome)[0]
    region = name.split()[0] + b":5,001-25,000"
    assert selected(archive, region=region.decode()) == [(region, bases[5000:25_000], None)]
