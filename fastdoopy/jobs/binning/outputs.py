"""Writes the table of bins, and the reads of each."""

import bisect
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack

from fastdoopy import storage
from fastdoopy.jobs.binning.listing import TABLE, Part
from fastdoopy.jobs.binning.truth import Truth
from fastdoopy.storage import Sink


def write_parts(
    parts: Iterable[Part],
    folder: str,
    inputs: Sequence[str],
    truth: Truth | None,
    wanted: Collection[int],
) -> dict[int, str]:
    """Returns the names of the `wanted` reads, and tells the truth of all."""
    names, numbers, done = {}, sorted(wanted), 0
    with ExitStack() as stack:
        sinks: dict[str, Sink] = {}
        for file, text in parts:
            if file not in sinks:
                output = storage.create(f"{folder}/{file}", force=False, inputs=inputs)
                sinks[file] = stack.enter_context(output)
                sinks[file].write(b"read\tbin\n" if file == TABLE else b"")
            sinks[file].write(text)
            if file != TABLE:
                continue
            lines = str(text, "utf-8", "surrogateescape").split("\n")[:-1]
            start, done = done, done + len(lines)
            for read in numbers[
                bisect.bisect_left(numbers, start) : bisect.bisect_left(numbers, done)
            ]:
                names[read] = lines[read - start].partition("\t")[0]
            if truth:
                cells = (line.partition("\t") for line in lines)
                truth.add((name, int(number)) for name, _, number in cells)
    return names
