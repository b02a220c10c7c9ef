"""Compresses splits on a cluster's nodes. The driver only joins what they made."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_container
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.uc import Provenance
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, Compression
from fastdoopy.engines import Engine, SplitJob
from fastdoopy.errors import SplitError
from fastdoopy.reading.splits import Split
from fastdoopy.runtime.progress import Progress
from fastdoopy.writing import parts
from fastdoopy.writing.compression import Destination, compress_file


class _Measure(SplitJob[tuple[int, int, int]]):
    def map(self, split: Split) -> Iterator[tuple[int, int, int]]:
        yield split.source, split.start, parts.text_size(split)


@dataclass(frozen=True)
class _Compress(SplitJob[tuple[int, parts.Part | Compression]]):
    recipe: BlockSettings
    folder: str
    shifts: dict[tuple[int, int], int]
    renamed: dict[int, Destination]
    """The files of one split, whose archives can be moved into place without a copy."""

    def map(self, split: Split) -> Iterator[tuple[int, parts.Part | Compression]]:
        path = f"{self.folder}/{os.urandom(8).hex()}"
        if destination := self.renamed.get(split.source):
            here = destination._replace(path=path)
            yield (
                split.source,
                compress_file(split.path, here, self.recipe, Codecs(split.codecs), 1, None),
            )
        else:
            shift = self.shifts.get((split.source, split.start), 0)
            yield split.source, parts.compress_part(split, shift, self.recipe, path)


def compress_on(
    engine: Engine,
    files: Sequence[tuple[str, Destination]],
    recipe: BlockSettings,
    codecs: Codecs,
    progress: Progress | None,
) -> list[Compression]:
    planned = engine.plan([source for source, _ in files], codecs)
    by_file = [list(own) for _, own in itertools.groupby(planned, lambda split: split.source)]
    done: dict[int, Compression] = {}
    with engine.shared_folder(os.path.dirname(files[0][1].path) or os.curdir) as folder:
        while todo := [own for own in by_file if own[0].source not in done]:
            renamed = {
                own[0].source: destination
                for own in todo
                for destination in [files[own[0].source][1]]
                if len(own) == 1
                and storage.is_on_hdfs(folder)
                and storage.root(destination.path) == storage.root(folder)
            }
            job = _Compress(recipe, folder, _shifts(engine, todo, codecs), renamed)
            outcomes = engine.run_splits(job, list(itertools.chain(*todo)), progress)
            for number, group in itertools.groupby(outcomes, lambda outcome: outcome[0]):
                own = by_file[number]
                try:
                    done[number] = _finish(
                        [made for _, made in group], files[number], own[0], recipe
                    )
                except SplitError:
                    if len(own) == 1:
                        raise
                    _merge(own)
    return [done[number] for number in range(len(files))]


def _merge(splits: list[Split]) -> None:
    splits[:] = [replace(splits[0], end=splits[-1].end)]


def _shifts(
    engine: Engine, by_file: list[list[Split]], codecs: Codecs
) -> dict[tuple[int, int], int]:
    """Where each split's text starts, for the files that only a first pass can tell that of."""
    framed = []
    for own in by_file:
        with open_container(own[0].path, codecs) as container:
            if len(own) > 1 and not isinstance(container, PlainFile):
                framed += own
    shifts, totals = {}, defaultdict[int, int](int)
    for source, start, size in engine.run_splits(_Measure(), framed, None) if framed else ():
        shifts[source, start] = totals[source]
        totals[source] += size
    for own in by_file:
        if own[0].source in totals and (own[0].source, own[-1].start) not in shifts:
            _merge(own)  # as the engine has found it must
    return shifts


def _finish(
    made: list[parts.Part | Compression],
    file: tuple[str, Destination],
    split: Split,
    recipe: BlockSettings,
) -> Compression:
    source, destination = file
    if isinstance(whole := made[0], Compression):
        storage.check_output(destination.path, force=destination.force, inputs=[source])
        storage.file_system(destination.path).rename(whole.output, destination.path)
        return replace(whole, output=destination.path)
    with destination.create(source) as sink:
        writer = ArchiveWriter(sink, recipe)
        parts.join([part for part in made if isinstance(part, parts.Part)], writer, source)
        return writer.finish(destination.path, split.format, [Provenance()])
