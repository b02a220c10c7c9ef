"""Count A, C, G, T, N and other letters, in either case.

Example: fastdoopy count sample.uc
"""

from contextlib import ExitStack
from typing import Unpack

from fastdoopy.codecs import Codecs
from fastdoopy.commands._shared import InputReads, TableOutput
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Force
from fastdoopy.engines import RunOptions, run_job
from fastdoopy.jobs.count import StoredCountJob, by_letter
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.writing.tables import table_output


@checked
def count(
    inputs: InputReads,
    output: TableOutput = None,
    *,
    force: Force = False,
    **options: Unpack[RunOptions],
) -> dict[str, int]:
    """Count the bases of some inputs together.

    >>> fastdoopy.count("sample.uc")["N"]

    Args:
        inputs: These are paths, folders and globs, or a reader from `open`.
        output: The counts are also written to this table.

    Returns:
        The number of each of "A", "C", "G", "T" and "N", in either case, and of "other" letters.
    """
    reads = ReadSet.of(inputs, codecs=Codecs.of(options))
    with ExitStack() as stack:
        table = output and stack.enter_context(
            table_output(output, force=force, inputs=reads.paths)
        )
        (total,) = run_job(StoredCountJob(), reads, options)
        counts = by_letter(total)
        if table:
            table.write_table(
                {"letter": list(counts), "count": list(counts.values())}, (str, int), header=False
            )
    return counts


main = count
