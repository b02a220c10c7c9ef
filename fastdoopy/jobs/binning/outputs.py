"""Writes the table of bins, and the reads of each."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack

import numpy as np

from fastdoopy import storage
from fastdoopy.jobs.binning.listing import HEADING, TABLE, FilePart, Listed
from fastdoopy.jobs.binning.truth import Truth
from fastdoopy.storage import Sink


def write_parts(
    results: Iterable[FilePart | Listed],
    folder: str,
    inputs: Sequence[str],
    truth: Truth | None,
    wanted: Collection[int],
) -> dict[int, str]:
    """Write a listing's files, give each read's bin to `truth`, and return the `wanted` names."""
    names: dict[int, str] = {}
    with ExitStack() as stack:
        sinks: dict[str, Sink] = {}

        def write(part: FilePart) -> None:
            if part.file not in sinks:
                output = storage.create(f"{folder}/{part.file}", force=False, inputs=inputs)
                sinks[part.file] = stack.enter_context(output)
            sinks[part.file].write(part.text)

        write(FilePart(TABLE, HEADING))
        for result in results:
            if isinstance(result, FilePart):
                write(result)
                continue
            for row in np.flatnonzero(np.isin(result.reads, list(wanted))).tolist():
                names[int(result.reads[row])] = result.ids[row].decode(errors="replace")
            if truth:
                truth.add(result.ids, result.bins.tolist())
    return names
