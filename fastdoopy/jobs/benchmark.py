"""FASTdoopC's benchmarks, with the output folders that they leave."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Unpack

from fastdoopy import storage
from fastdoopy.config.values import check_choice
from fastdoopy.engines import RunOptions, run
from fastdoopy.errors import FormatError
from fastdoopy.jobs.count import CountJob
from fastdoopy.records.batch import Batch
from fastdoopy.storage import Path, Paths

BENCHES = ("map", "mapreduce")
_LETTER_OF_PART = "TAGCN"  # where Hadoop's hash sends each of them among five reducers


class _TypedCountJob(CountJob):
    def __init__(self, paths: list[str], sequence_type: str | None) -> None:
        self._paths, self._sequence_type = paths, sequence_type

    def map(self, batch: Batch) -> Iterator[tuple[int, Counter[str]]]:
        if batch and self._sequence_type not in (None, batch.format):
            cause = f"it is {batch.format.upper()}, but sequence.type is {self._sequence_type}"
            raise FormatError(self._paths[batch.source], None, cause)
        return super().map(batch)


def benchmark(
    inputs: Paths,
    output: Path,
    *,
    bench: str,
    sequence_type: str | None = None,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> tuple[int, int]:
    """Count bases, and return how many records and bases were read.

    "mapreduce" writes the counts to part-r-* files in the folder `output`; "map" writes none.
    """
    check_choice("bench", bench := bench.lower(), BENCHES)
    paths = storage.expand(inputs)
    with storage.create_folder(output, force=force, inputs=paths) as folder:
        job = _TypedCountJob(paths, sequence_type)
        (total,) = run(job, paths, **options)
        parts = {"part-m-00000": ""}
        if bench == "mapreduce":
            parts = {
                f"part-r-{part:05}": f"{letter}\t{total[letter]}\n"
                for part, letter in enumerate(_LETTER_OF_PART)
            }
        for name, text in parts.items():
            with storage.create(os.path.join(folder, name), force=False) as sink:
                sink.write(text.encode())
    return total["records"], total["bases"]
