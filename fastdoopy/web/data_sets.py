"""Makes data sets of files from any source, and deletes them."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from django.db import models

import fastdoopy
from fastdoopy.web import data_folder, offered, quotas
from fastdoopy.web.execution import queue
from fastdoopy.web.models import BUSY, UNSUCCESSFUL, WITHOUT_A_WORKER, DataSet, Source, State, User
from fastdoopy.web.names import safe_name, unique_name, without_extensions
from fastdoopy.web.refusals import RefusedError

MOST_FILES = 1000  # in one drop
SAMPLE_FILES = [
    Path(__file__).parent / "sample" / name
    for name in ("metagenome_1.fa.gz", "metagenome_2.fa.gz", "sample.fastq.gz", "reference.fa")
]


class Grouping(models.TextChoices):
    """A grouping says which of the files that come together are one sample."""

    BY_NAME = "by-name", "Pair by name, as _R1 and _R2"
    APART = "apart", "Keep every file apart"
    TOGETHER = "together", "All are mates of one sample"


def grouped(sources: Sequence[Source], grouping: str) -> list[tuple[str, list[Source]]]:
    """Give new sources safe names, and return the name and sources of each sample.

    Raises:
        RefusedError: There are too many, or two have one name. Numbering those would make mates
            of them.
    """
    if not 1 <= len(sources) <= MOST_FILES:
        raise RefusedError(f"Choose from 1 to {MOST_FILES:,} files at a time.")
    by_name: dict[str, Source] = {}
    for source in sources:
        source.name = safe_name(source.name)
        if source.name in by_name:
            raise RefusedError(f"Two of these files are called {source.name}. Add one at a time.")
        by_name[source.name] = source
    samples = {} if grouping == Grouping.APART else fastdoopy.group_by_name(by_name)
    if grouping == Grouping.TOGETHER and len(by_name) not in map(len, samples.values()):
        samples = {without_extensions(min(by_name)): tuple(sorted(by_name))}
    groups = [(name, [by_name.pop(each) for each in files]) for name, files in samples.items()]
    return groups + [(without_extensions(name), [source]) for name, source in by_name.items()]


def create(owner: User, name: str, sources: Sequence[Source]) -> DataSet:
    """Record a data set whose files are yet to arrive. Call it while the owner is `locked`."""
    stem = without_extensions(safe_name(name))
    taken = DataSet.of(owner).filter(name__startswith=stem).values_list("name", flat=True)
    name = unique_name(stem, set(taken))
    data_set = DataSet.objects.create(
        owner=owner,
        state=State.UPLOADING,
        name=name,
        archive_name=f"{name}.uc",
        size=sum(each.size for each in sources if each.offered_path is None),
    )
    for number, source in enumerate(sources):
        source.data_set, source.number = data_set, number
        source.save()
    data_set.originals.mkdir(parents=True)
    return data_set


def queue_if_complete(data_set: DataSet) -> None:
    """Queue the import of a data set, once all of its files have arrived."""
    is_complete = not data_set.sources.filter(received__lt=models.F("size")).exists()
    if is_complete and data_set.change(State.UPLOADING, state=State.WAITING):
        queue.add(data_set)


def add_offered(owner: User, entries: Sequence[offered.Entry], grouping: str) -> list[DataSet]:
    """Import files of offered folders. Only their archives count against the quota."""
    if any(each.is_folder for each in entries):
        raise RefusedError("Choose files, not folders.")
    sources = [
        Source(
            name=each.name, size=each.size, received=each.size, offered_path=os.fsencode(each.path)
        )
        for each in entries
    ]
    with quotas.locked(owner):
        quotas.check_room(owner, 0)
        made = [create(owner, *sample) for sample in grouped(sources, grouping)]
        for data_set in made:
            queue_if_complete(data_set)
    return made


def add_files(owner: User, paths: Sequence[Path], prefix: str = "") -> list[DataSet]:
    """Import the bundled sample or a run's results, as if they had been uploaded."""
    sizes = [path.stat().st_size for path in paths]
    sources = [
        Source(name=path.name, size=size, received=size)
        for path, size in zip(paths, sizes, strict=True)
    ]
    made = []
    with quotas.locked(owner):
        quotas.check_room(owner, sum(sizes))
        for name, members in grouped(sources, Grouping.BY_NAME):
            made.append(create(owner, prefix + name, members))
        for path, source in zip(paths, sources, strict=True):
            place = shutil.copyfile if path in SAMPLE_FILES else os.link
            place(path, source.path)
        for data_set in made:
            queue_if_complete(data_set)
    return made


def separate(data_set: DataSet) -> None:
    """Import each file of a sample that has failed as a data set of its own."""
    with quotas.locked(data_set.owner):
        if not data_set.change(UNSUCCESSFUL, state=State.DELETING):
            raise RefusedError("Only files that could not be stored together can be separated.")
        for source in data_set.sources.all():
            old_path = source.path
            single = create(data_set.owner, source.name, [source])
            if source.offered_path is None:
                os.link(old_path, source.path)  # not a move, which a crash could leave half done
                data_folder.sync(single.originals)
            queue_if_complete(single)
    delete(data_set)


def delete(data_set: DataSet) -> None:
    """Delete a data set. Past runs keep their results. Raises RefusedError while it is in use."""
    with quotas.locked(data_set.owner):
        if data_set.uses.filter(run__state__in=BUSY).exists():
            raise RefusedError(
                f"A run that is waiting or running needs {data_set.name}. "
                "Cancel it, or let it finish."
            )
        if not data_set.change(WITHOUT_A_WORKER, state=State.DELETING):
            raise RefusedError(f"{data_set.name} is being stored. Cancel that first.")
    try:
        queue.purge(data_set)
    except (fastdoopy.StorageError, OSError):
        raise RefusedError(
            f"The storage that holds {data_set.name} cannot be reached. "
            "Its room is freed when the server next starts."
        ) from None
