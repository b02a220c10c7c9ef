"""Copies reads to where an engine's tasks can see them."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from fastdoopy import storage
from fastdoopy.containers.uc.writer import BlockSettings
from fastdoopy.engines.cluster import ClusterEngine
from fastdoopy.engines.references import share_references
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.writing.archives import Archiving, Destination

if TYPE_CHECKING:
    from fastdoopy.engines.base import Engine

log = logging.getLogger(__name__)


@contextmanager
def staged(
    reads: ReadSet,
    engine: "Engine",
    near: str | None = None,
    *,
    numbered: bool = False,
    as_is: bool = False,
) -> Iterator[ReadSet]:
    """Yield the same reads, with temporary copies of the samples that tasks could not read.

    Args:
        reads: These are the inputs of a job.
        engine: Its tasks are to read them.
        near: The copies go in this folder, if the tasks can see it.
        numbered: Tasks must be able to start at any record, as they can in an archive.
        as_is: Files are copied byte for byte, and are not made into archives.
    """
    share_references(reads, engine)
    to_stage = [each for each in reads.samples if needs_staging(reads, each, engine, numbered)]
    with engine.reading(reads.paths):
        if not to_stage:
            yield reads
            return
        with engine.shared_folder(engine.zone_scratch() or near) as folder:
            places = {each: f"{folder}/{each.source}" for each in to_stage}
            yield stage(reads, places, engine, as_is)


def needs_staging(reads: ReadSet, sample: Sample, engine: "Engine", numbered: bool) -> bool:
    """Tell whether tasks cannot see a sample or, if they must, cannot enter it at a record."""
    paths = list(map(reads.files.absolute, sample.paths))
    has_local_file = not all(map(storage.root, paths))
    if any(map(storage.is_pipe, paths)) or (engine.home() and has_local_file):
        return True
    return numbered and not reads.only(sample).is_indexed()


def stage(
    reads: ReadSet,
    places: Mapping[Sample, str],
    engine: "Engine",
    as_is: bool = False,
    may_resume: bool = False,
) -> ReadSet:
    """Store some samples at their places, unless they are there, and read those copies instead.

    Text becomes archives, unless it is wanted `as_is`. Archives are copied. All that a cluster's
    tasks can see is archived by them, in one job, which `may_resume` if the places outlive it.
    """
    settings = BlockSettings.of("columnar", None, reads.files.codecs)
    copies: dict[Sample, tuple[str, ...]] = {}
    by_tasks: list[Archiving] = []
    for sample, place in places.items():
        log.debug("staging %s at %s", sample.name, place)
        paths = list(map(reads.files.absolute, sample.paths))
        has_pipe = any(map(storage.is_pipe, paths))
        are_seen = isinstance(engine, ClusterEngine) and all(map(engine.sees, paths))
        if not has_pipe and (as_is or reads.only(sample).is_indexed()):
            copies[sample] = tuple(_copy(path, f"{place}-{at}") for at, path in enumerate(paths))
        elif found := _archives_at(place, len(paths)):
            copies[sample] = found
        elif are_seen and not has_pipe:
            # Mates are archived apart, since only so can many tasks share their files.
            copies[sample] = _names_apart(place, len(paths))
            for path, copy in zip(sample.paths, copies[sample], strict=True):
                if not storage.exists(copy):
                    by_tasks.append(
                        Archiving(Sample((path,), path, len(by_tasks)), Destination(copy))
                    )
        else:
            copies[sample] = (f"{place}.uc",)
            whole = Sample(sample.paths, sample.name, sample.source)
            archiving = Archiving(whole, Destination(f"{place}.uc"))
            archiving.run(reads.files, settings, thread_count(engine.threads))
    if by_tasks:
        from fastdoopy.engines.archiving import archive_on_cluster

        files = reads.only(*(each.sample for each in by_tasks))
        originals = files if may_resume else None
        outcomes = archive_on_cluster(engine, files, by_tasks, settings, None, originals)
        for outcome in outcomes.values():
            if isinstance(outcome, Exception):
                raise outcome
    samples = (each._replace(paths=copies.get(each, each.paths)) for each in reads.samples)
    return replace(reads, samples=tuple(samples))


def is_staged_at(place: str, sample: Sample) -> bool:
    """Tell whether `stage` has put a sample at a place."""
    return bool(_archives_at(place, len(sample.paths))) or storage.exists(f"{place}-0")


def _archives_at(place: str, files: int) -> tuple[str, ...] | None:
    """Return the archive of a sample of some files, or one for each file, if they are there."""
    choices = (f"{place}.uc",), _names_apart(place, files)
    return next((paths for paths in choices if all(map(storage.exists, paths))), None)


def _names_apart(place: str, files: int) -> tuple[str, ...]:
    return tuple(f"{place}-{number}.uc" for number in range(files))


def _copy(path: str, folder: str) -> str:
    """Copy a file into a folder of its own, where it can keep its name."""
    copy = f"{folder}/{os.path.basename(path).replace(':', '_')}"
    if not storage.exists(copy):
        storage.make_parent(copy)
        with storage.create(copy, force=False, inputs=[path]) as file:
            storage.copy(path, file)
    return copy
