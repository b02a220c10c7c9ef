"""Every command and API entry, on every container and engine, at three sizes. Each runs once.

In a shell that is a client of the test cluster, it compares the engines, and elsewhere the rest.
"""

import shlex
import shutil
import tempfile
from pathlib import Path

from benchmarks import datasets
from benchmarks.measure import FASTDOOPY, PYTHON, Run, header, row, run
from fastdoopy import storage
from fastdoopy.storage import hadoop_conf

TINY, USUAL, TENFOLD = "miseq0.05", "miseq25", "miseq250"

JOBS = {
    "compress": "compress -q {input} -o {out}",
    "count": "count -q {input}",
    "stats": "stats -q {input}",
    "kmers": "kmers -q {input} -o {out}.parquet",
    "search": "search -q {input} -p GAATTC,GGATCCGGATCC,TTGACAATTAATCATCGGCTCG",
    "compare": "compare -q {input} {input}",
    "bin": "bin -q {input} -o {out}",
    "align": "align -q {input} --reference {reference} --mapper minimap2 -o {out}.bam",
}
COMMANDS = {
    **JOBS,
    "compress --codec columnar-max": "compress -q {input} -o {out} --codec columnar-max",
    "stats --report": "stats -q {input} --report {out}",
    "search --edits 2": "search -q {input} -p TTGACAATTAATCATCGGCTCG --edits 2",
    "decompress": "decompress {input} -o -",
    "decompress to .gz": "decompress {input} -o {out}.gz",
    "cat": "cat {input}",
    "cat --shard 2/4": "cat {input} --shard 2/4",
    "cat --sample 0.1": "cat -q {input} --sample 0.1",
    "verify": "verify {input}",
    "info": "info {input}",
    "codecs try": "codecs try {input} --sample-size 1M",
}
CALLS = {
    "open, records": "for record in f.open(path): record.sequence",
    "open, pairs": "for read, mate in f.open(path, path): pass",
    "open, batches": "for batch in f.open(path).batches(): pass",
    "open, pieces": "for piece in f.open(path).pieces(24): pass",
    "open, one record": "f.open(path)[500]",
    "to_arrow": "for batch in f.open(path).to_arrow(): pass",
    "splits": "for split in f.splits(path):\n for batch in split.batches(): pass",
    "paired_splits": "for each in f.paired_splits(path, path):\n for _ in each.batches(): pass",
    "Writer, records": "with f.Writer(out + '.uc') as w: w.write_all(f.open(path))",
    "Writer, batches": (
        "with f.Writer(out + '.uc') as w:\n for b in f.open(path).batches(): w.write_batch(b)"
    ),
    "transform": "f.transform(lambda batch: batch.trim(5, -5), path, out + '.uc')",
    "to_ and from_seqrecords": "for _ in f.from_seqrecords(f.to_seqrecords(f.open(path))): pass",
    "kmer_batches": "for batch in f.kmer_batches(path, k=25): pass",
    "search_batches": "for batch in f.search_batches(path, sequences=['GAATTC']): pass",
    "RecordJob": "list(f.run(f.RecordJob(lambda r: [(len(r), 1)], lambda _, n: sum(n)), path))",
}


def command(arguments: str, path: object, folder: Path) -> str:
    places = {"input": path, "out": folder / "out", "reference": datasets.text(datasets.CHOLERA)}
    return f"{FASTDOOPY} {arguments.format(**places)}"


def call(source: str, path: object, folder: Path) -> str:
    source = f"import sys, fastdoopy as f\npath, out = sys.argv[1:]\n{source}"
    return f"{PYTHON} -c {shlex.quote(source)} {path} {folder}/out"


def once(make, what: str, path: object, more: str = "") -> Run:
    folder = Path(tempfile.mkdtemp(dir=datasets.FOLDER))
    try:
        return run(f"{make(what, path, folder)} {more}")
    finally:
        shutil.rmtree(folder)


def locally() -> None:
    inputs = {
        "Tiny": datasets.archive(TINY),
        "Archive": datasets.archive(USUAL),
        "Ten times": datasets.archive(TENFOLD),
        "columnar-max": datasets.archive(USUAL, "columnar-max"),
        "Text": datasets.text(USUAL),
        "gzip": datasets.gzipped(USUAL),
        "BGZF": datasets.bgzipped(USUAL),
    }
    header("", *inputs)
    for make, operations in ((command, COMMANDS), (call, CALLS)):
        for name, what in operations.items():
            once(make, what, inputs["Tiny"])
            row(name, *(once(make, what, path) for path in inputs.values()))


def on_engines(home: str) -> None:
    engines, names = ("local", "spark", "hadoop"), (TINY, USUAL)
    header("From HDFS", *(f"{engine}, {size}" for engine in engines for size in ("tiny", "usual")))
    with storage.scratch_folder(home) as folder:
        for name in names:
            run(f"{FASTDOOPY} compress -q {datasets.text(name)} -o {folder}/{name}")
        for job, arguments in JOBS.items():
            cases = [(f"{folder}/{name}", f"--engine {each}") for each in engines for name in names]
            row(job, *(f"{once(command, arguments, *case).seconds:.3g} s" for case in cases))


def main() -> None:
    home = hadoop_conf.on_default(".", hadoop_conf.load({}))
    if storage.root(home):
        on_engines(home)
    else:
        locally()
