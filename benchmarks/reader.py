"""The Python API beside dnaio, as whole processes."""

import shlex

from benchmarks import datasets
from benchmarks.measure import PYTHON, in_turn, race, race_header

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


def program(source: str, path: object) -> str:
    return f"{PYTHON} -c {shlex.quote(source.format(path=str(path)))}"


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
        race(f"{name}: records, text", from_text, "dnaio, text", on_text, is_timed and 1)
        race(f"{name}: records, archive", from_archive, "dnaio, gzip", on_gzip, is_timed and 1)
        race(f"{name}: records, gzip", from_gzip, "dnaio, gzip", on_gzip)

    large, small = in_turn(
        *(program(MIDDLE, datasets.archive(name)) for name in ("art100x10", "art1")), rounds=11
    )
    race("one record from the middle of 10 GB", large, "the same from 10 MB", small)
