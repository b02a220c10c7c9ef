"""A reference as large as a human's: chrX, padded with random contigs to 3.1 Gbases."""

import shutil
import time

from benchmarks import datasets
from benchmarks.measure import FASTDOOPY, header, in_turn, row, run, verdict
from benchmarks.reference import CACHE, SCRATCH, compress, prepare
from fastdoopy.codecs import Codecs
from fastdoopy.containers.uc.placing import Placing
from fastdoopy.containers.uc.writer import BlockSettings
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.references.cache import SETTLED_SECONDS
from fastdoopy.writing.archives import Archiving, Destination

BASES = 3_100_000_000


class _Free(Placing):
    """It is embedded even where it does not pay, which spares simulating 1.2x of a whole genome."""

    cost = 0


def main() -> None:
    prepare()
    *files, small = datasets.sample("hx")
    large, archive = datasets.padded("chrX", BASES), SCRATCH / "large.uc"
    time.sleep(SETTLED_SECONDS)  # a file that has only just been made is not cached
    header("At 3.1 Gbases", "fastdoopy", "Target")

    shutil.rmtree(CACHE, ignore_errors=True)
    built = run(compress([datasets.text("ecoli")], large, archive, "--no-embed"))
    is_met = built.seconds <= 20 and built.peak_mb <= 3000
    row("pack, index and write a copy", built, verdict("20 s, 3 GB", is_met))

    start = time.perf_counter()
    placing = _Free.of(Codecs((), large), is_embedded=True, threads=2)
    placing.genome()
    seconds = time.perf_counter() - start
    row("open and check", f"{seconds:.3f} s", verdict("0.1 s", seconds <= 0.1))

    on_small, on_large = in_turn(
        *(compress(files, each, archive, "--no-embed") for each in (small, large))
    )
    slowing = on_large.seconds / on_small.seconds
    row(
        "compress hx",
        f"{on_large}: {slowing:.2f}x its time on chrX",
        verdict("1.5x", slowing <= 1.5),
    )

    reads, embedded = ReadSet.of(*files), SCRATCH / "embedded.uc"
    usual = BlockSettings.of("columnar", None, Codecs())
    settings = BlockSettings(usual.codec, usual.block_size, placing=placing)
    Archiving(reads.samples[0], Destination(str(embedded), force=True)).run(
        reads.files, settings, 2
    )
    for title, path in ("beside", archive), ("inside", embedded):
        (one,) = in_turn(f"{FASTDOOPY} cat {path} --records 500000:500001")
        row(f"one pair, with the reference {title}", one, verdict("0.2 s", one.seconds <= 0.2))
    embedded.unlink()
