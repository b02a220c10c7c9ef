"""A reference reaches each node once, and all tasks there map the same copy."""

import os
import shutil
from pathlib import Path

import genomes
import oracle
import pytest
from conftest import count_decoded, save

import fastdoopy

from .conftest import download, upload

CONTIGS = genomes.contigs()
READS, MATES = genomes.texts_of_pairs(CONTIGS, 1500)


class MappedReferences(fastdoopy.MapJob):
    """For each batch, it gives the process, the inodes of the mapped reference, and the bases."""

    columns = ("bases",)

    def __init__(self, digest):
        self.name = f"{digest}.ucref"

    def map(self, batch):
        lines = Path("/proc/self/maps").read_text().splitlines()
        inodes = {line.split()[4] for line in lines if line.endswith(self.name)}
        yield os.getpid(), inodes, list(batch.bases)


@pytest.fixture(autouse=True)
def files(workspace):
    save("g.fa", genomes.fasta(CONTIGS))
    save("r_1.fq", READS)
    save("r_2.fq", MATES)


@pytest.mark.parametrize("no_embed", [False, True])
def test_tasks_share_one_copy(engine, hdfs, no_embed):
    options = {"block_size": "40K", "hdfs_block_size": "8K", "no_embed": no_embed}
    done = fastdoopy.compress("r_1.fq", f"{hdfs}/a.uc", reference="g.fa", **options)
    mapped = list(
        fastdoopy.run(MappedReferences(done.reference.digest), done.output, engine=engine)
    )
    assert len(mapped) >= done.blocks
    assert len(fastdoopy.splits(done.output)) > 1
    processes, inodes, bases = zip(*mapped, strict=True)
    assert os.getpid() not in processes
    assert len(set().union(*inodes)) == 1
    assert all(inodes)
    assert [row for rows in bases for row in rows] == [row for _, row, _ in oracle.parse(READS)]


@pytest.mark.parametrize("no_embed", [False, True])
def test_the_same_archives_as_on_local_threads(quick_engine, hdfs, no_embed):
    """One file is compressed in splits, and a sample by one task."""
    reads, mates = upload(READS, f"{hdfs}/r_1.fq", 120 << 10), upload(MATES, f"{hdfs}/r_2.fq")
    for name, others in ("one.uc", []), ("two.uc", [mates]):
        options = {"mates": others, "reference": "g.fa", "no_embed": no_embed, "block_size": "40K"}
        done = fastdoopy.compress(reads, f"{hdfs}/{name}", engine=quick_engine, **options)
        fastdoopy.compress(reads, name, **options)
        assert done.reference
        assert download(done.output) == Path(name).read_bytes()
        fastdoopy.verify(done.output)


def test_a_local_reference_reaches_the_nodes(quick_engine, hdfs):
    """It is unlike any that a node may have cached, and the tasks cannot use the FASTA."""
    contigs = genomes.contigs(seed=os.urandom(8))
    reads, _ = genomes.texts_of_pairs(contigs, 1500)
    os.mkdir("here")
    genome = save("here/g.fa", genomes.fasta(contigs))
    done = fastdoopy.compress(save("r.fq", reads), "here/a.uc", reference=genome, no_embed=True)
    genome.unlink()
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    expected = oracle.count(oracle.parse(reads))
    assert count_decoded(done.output, engine=quick_engine) == expected
    alone = upload(Path(done.output).read_bytes(), f"{hdfs}/alone.uc")
    given = f"here/{done.reference.digest}.ucref"
    fastdoopy.cat(alone, output="copy.uc", reference=given, engine=quick_engine)
    assert fastdoopy.info("copy.uc").reference.is_embedded
    assert count_decoded("copy.uc") == expected
