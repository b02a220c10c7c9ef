"""Makes reads reachable by their numbers, as archives that every task can see."""

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.containers import Archive, open_container
from fastdoopy.engines import Engine
from fastdoopy.errors import UsageError
from fastdoopy.jobs.compression import compress
from fastdoopy.records.mates import check_one_source
from fastdoopy.storage import Paths


def read_sets(reads: Paths, mates: Paths | None, interleaved: bool) -> list[tuple[str, ...]]:
    """Each file of reads, with the file of mates in the same place."""
    check_one_source(interleaved, mates is not None)
    sides = [storage.expand(paths) for paths in (reads, mates) if paths is not None]
    if len(sides[0]) != len(sides[-1]):
        raise UsageError(f"there are {len(sides[0])} files of reads, but {len(sides[1])} of mates")
    return list(zip(*sides, strict=True))


def is_staged(source: str, engine: Engine, codecs: tuple[BlockCodec, ...]) -> bool:
    """Whether it can be used where it is."""
    if storage.is_pipe(source) or (engine.home() and not storage.root(source)):
        return False
    with open_container(source, Codecs(codecs)) as container:
        return isinstance(container, Archive)


def stage(
    source: str, path: str, engine: Engine, codecs: tuple[BlockCodec, ...], threads: int
) -> None:
    is_on_cluster = storage.root(source) and engine.home()
    compress(
        source,
        path,
        force=True,
        engine=engine if is_on_cluster else "local",
        threads=threads,
        codecs=codecs,
    )
