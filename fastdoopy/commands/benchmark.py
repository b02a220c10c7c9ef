"""Count bases as FASTdoopC's benchmarks do, into a folder of parts.

Example: fastdoopy benchmark sample.uc --bench mapreduce -o counts
"""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._shared import InputReads
from fastdoopy.config.declarations import checked, showing
from fastdoopy.config.options import Choice, Force, Output
from fastdoopy.engines import RunOptions, run_job
from fastdoopy.errors import FormatError
from fastdoopy.jobs.count import CountJob
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.records.batch import Batch
from fastdoopy.storage import Path

_LETTER_OF_PART = "TAGCN"  # where Hadoop's hash sends each of them among five reducers


class _TypedCountJob(CountJob):
    def __init__(self, names: list[str], sequence_type: str | None) -> None:
        self._names, self._sequence_type = names, sequence_type

    def map(self, batch: Batch) -> Iterator[tuple[int, Counter[str]]]:
        if batch and self._sequence_type not in (None, batch.format):
            cause = f"it is {batch.format.upper()}, but sequence.type is {self._sequence_type}"
            raise FormatError(self._names[batch.source], None, cause)
        return super().map(batch)


@checked
def benchmark(
    inputs: InputReads,
    output: Annotated[Path, Output("The folder to write.", short="o")],
    *,
    bench: Annotated[str, Choice("Only mapreduce writes the counts.", ("map", "mapreduce"))],
    sequence_type: Annotated[
        str | None, Choice("Refuse an input of the other format.", ("fasta", "fastq"))
    ] = None,
    force: Force = False,
    **options: Unpack[RunOptions],
) -> tuple[int, int]:
    """Count bases into the folder `output`, and return how many records and bases were read."""
    reads = ReadSet.of(inputs, codecs=Codecs.of(options))
    with storage.create_folder(output, force=force, inputs=reads.paths) as folder:
        job = _TypedCountJob([sample.name for sample in reads.samples], sequence_type)
        (total,) = run_job(job, reads, options)
        parts = {"part-m-00000": ""}
        if bench == "mapreduce":
            parts = {
                f"part-r-{part:05}": f"{letter}\t{total[letter]}\n"
                for part, letter in enumerate(_LETTER_OF_PART)
            }
        for name, text in parts.items():
            with storage.create(os.path.join(folder, name), force=False) as file:
                file.write(text.encode())
    return total["records"], total["bases"]


main = showing(benchmark, lambda totals: print("records\t{}\nbases\t{}".format(*totals)))
