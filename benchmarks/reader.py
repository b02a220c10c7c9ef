"""The Python API beside dnaio, as whole processes."""

import shlex

from benchmarks import datasets
from benchmarks.measure import PYTHON, in_turn, race, race_header, row, verdict

DNAIO = "import dnaio\nprint(sum(len(record.sequence) for record in dnaio.open({path!r})))"
RECORDS = (
    "import fastdoopy\nreader = fastdoopy.open({path!r}, threads=2)\n"
    "print(sum(len(record.sequence) for record in reader))"
)
BATCHES = (
    "import fastdoopy\nreader = fastdoopy.open({path!r}, threads=2)\n"
    "print(sum(len(batch.bases.data) for batch in reader.batches(['bases'])))"
)
MIDDLE = "import fastdoopy\nreader = fastdoopy.open({path!r})\nprint(reader[reader.count() // 2])"
WRITE = (
    "import fastdoopy, sys\nreader = fastdoopy.open({path!r}, threads=2)\n"
    "with fastdoopy.Writer(sys.argv[1], threads=2) as writer:\n "
)
COMPRESS = "import fastdoopy, sys\nfastdoopy.compress({path!r}, sys.argv[1], threads=2)"
# A split is one worker's share, and so is read on one thread.
SPLITS = (
    "import fastdoopy\nfor split in fastdoopy.splits({path!r}, size='16M'):\n"
    " for batch in split.batches(): pass"
)
ON_ONE_THREAD = "import fastdoopy\nfor batch in fastdoopy.open({path!r}, threads=1).batches(): pass"
LENGTHS = (
    "import fastdoopy\njob = fastdoopy.RecordJob(lambda r: [(len(r), 1)], lambda _, n: sum(n))\n"
    "print(dict(fastdoopy.run(job, {path!r}, threads=2)))"
)
LENGTHS_IN_A_LOOP = (
    "import collections, fastdoopy\nlengths = collections.Counter()\n"
    "for record in fastdoopy.open({path!r}, threads=2): lengths[len(record)] += 1"
)
# a job and its program, another and its program, and how many times as long the first may take
OWN_PAIRS = [
    ("Writer.write_all", WRITE + "writer.write_all(reader)", "compress", COMPRESS, 1.2),
    ("Writer.write", WRITE + "for each in reader: writer.write(each)", "compress", COMPRESS, 1.2),
    ("splits", SPLITS, "batches, on one thread", ON_ONE_THREAD, 1.2),
    ("RecordJob", LENGTHS, "a loop over records", LENGTHS_IN_A_LOOP, None),
]


def program(source: str, path: object) -> str:
    return f"{PYTHON} -c {shlex.quote(source.format(path=str(path)))}"


def beside_ourselves(name: str) -> None:
    """Both sides of a row are Python programs, with the same input, output and threads."""
    archive, output = datasets.archive(name), datasets.FOLDER / "written.uc"
    for job, source, other_job, other_source, target in OWN_PAIRS:
        programs = (f"{program(each, archive)} {output}" for each in (source, other_source))
        ours, other = in_turn(*programs, output=output)
        cost = ours.seconds / other.seconds
        met = verdict(target and f"{target}x the time", cost <= (target or 0))
        row(f"{name}: {job}", ours, other_job, other, f"{1 / cost:.2f}x", met)
    output.unlink(missing_ok=True)


def main() -> None:
    race_header()
    for name in ("art100", "novaseq", "pacbiox4", "sra"):
        text, gzipped, archive = datasets.text(name), datasets.gzipped(name), datasets.archive(name)
        on_text, on_gzip, batches, from_text, from_gzip, from_archive = in_turn(
            *(program(DNAIO, path) for path in (text, gzipped)),
            program(BATCHES, archive),
            *(program(RECORDS, path) for path in (text, gzipped, archive)),
        )
        is_timed = name == "art100" or None
        race(f"{name}: batches of bases, archive", batches, "dnaio, text", on_text, is_timed and 5)
        race(f"{name}: records, text", from_text, "dnaio, text", on_text, 1)
        race(f"{name}: records, archive", from_archive, "dnaio, gzip", on_gzip, is_timed and 1)
        race(f"{name}: records, gzip", from_gzip, "dnaio, gzip", on_gzip, 1)

    for name in ("miseq25", "art100"):
        beside_ourselves(name)

    large, small = in_turn(
        *(program(MIDDLE, datasets.archive(name)) for name in ("art100x10", "art1")), rounds=11
    )
    race("one record from the middle of 10 GB", large, "the same from 10 MB", small)
