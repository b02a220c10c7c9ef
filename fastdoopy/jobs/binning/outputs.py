"""Writes the table of bins, and the reads of each. On a cluster, the tasks write them."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack

import numpy as np

from fastdoopy import storage
from fastdoopy.engines import Engine, LocalEngine
from fastdoopy.engines.outputs import most_parts, part_folder
from fastdoopy.jobs.binning.listing import TABLE, FileText, ListedReads, ListingJob
from fastdoopy.jobs.binning.passes import Passes
from fastdoopy.jobs.binning.truth import Truth
from fastdoopy.storage import PartFile, Writable
from fastdoopy.storage.joining import TINY_OUTPUT, PartFolder, PartWriter, join

SMALL_FILE = 64 << 20  # the parts of all such files are merged in one job, and not in one for each
FILES_PER_TASK = 8


def write_listing(
    passes: Passes, job: ListingJob, folder: str, inputs: Sequence[str]
) -> Iterator[ListedReads]:
    """Run the listing job, write its files to a folder, and yield the reads that it lists."""
    engine = passes.engine
    if isinstance(engine, LocalEngine):
        yield from _write(
            passes.run(job),
            lambda name: storage.create(f"{folder}/{name}", force=False, inputs=inputs),
        )
        return
    parts: dict[str, list[PartFile]] = defaultdict(list)
    with part_folder(engine, f"{folder}/{TABLE}", False, inputs, False) as hidden:
        finish = functools.partial(_write_parts, hidden)
        for own, listed in passes.run_finishing(job, finish, most_parts(f"{folder}/{TABLE}")):
            for name, part in own.items():
                parts[name].append(part)
            yield from listed
        for name, own in (parts | _merged(parts, hidden, engine)).items():
            join(own, hidden, f"{folder}/{name}", functools.partial(engine.call, "Join"))


def note_reads(
    listed: Iterable[ListedReads], truth: Truth | None, wanted: Collection[int]
) -> dict[int, str]:
    """Give each read's bin to `truth`, and return the names of the `wanted` reads."""
    names: dict[int, str] = {}
    for reads, ids, bins in listed:
        for row in np.flatnonzero(np.isin(reads, list(wanted))).tolist():
            names[int(reads[row])] = ids[row].decode(errors="replace")
        if truth:
            truth.add(ids, bins.tolist())
    return names


def _write(
    results: Iterable[FileText | ListedReads],
    create: Callable[[str], AbstractContextManager[Writable]],
) -> Iterator[ListedReads]:
    """Write the text among some results to files that `create` opens, and pass on the rest."""
    with ExitStack() as stack:
        sinks: dict[str, Writable] = {}
        for result in results:
            if isinstance(result, ListedReads):
                yield result
                continue
            if result.file not in sinks:
                sinks[result.file] = stack.enter_context(create(result.file))
            sinks[result.file].write(result.text)


def _write_parts(
    folder: PartFolder, results: Iterable[FileText | ListedReads]
) -> tuple[dict[str, PartFile], list[ListedReads]]:
    """Write a task's part of each file, and return those with the reads that it has listed."""
    writers: dict[str, PartWriter] = defaultdict(folder.create)
    listed = list(_write(results, writers.__getitem__))
    return {name: writer.part for name, writer in writers.items()}, listed


def _merged(
    parts: dict[str, list[PartFile]], folder: PartFolder, engine: Engine
) -> dict[str, list[PartFile]]:
    """Return one part for each small file that has several."""
    names = [
        name
        for name, own in parts.items()
        if len(own) > 1 and TINY_OUTPUT < sum(part.size for part in own) < SMALL_FILE
    ]
    tasks = [
        {name: parts[name] for name in names[first : first + FILES_PER_TASK]}
        for first in range(0, len(names), FILES_PER_TASK)
    ]
    merged = engine.call(
        "Join", lambda files: {name: [folder.merge(own)] for name, own in files.items()}, tasks
    )
    return {name: own for files in merged for name, own in files.items()}
