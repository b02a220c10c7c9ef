"""The settings of one run, whether they come from a job file or from options."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from fastdoopy.config import keyfiles
from fastdoopy.config.definitions import files_in, users_folder
from fastdoopy.config.units import parse_size
from fastdoopy.config.values import (
    Value,
    as_choice,
    as_count,
    as_text,
    as_truth,
    canonical,
    suggestion,
)
from fastdoopy.errors import UsageError

if TYPE_CHECKING:
    from fastdoopy.codecs import BlockCodec
    from fastdoopy.jobs.align.mappers import Mapper

TASKS = (
    "compress",
    "decompress",
    "cat",
    "info",
    "verify",
    "codecs",
    "count",
    "kmers",
    "search",
    "compare",
    "align",
    "bin",
    "benchmark",
)
ENGINES = ("local", "spark", "hadoop")
_ALIASES = {
    "uc.codec": "codec",
    "inputs": "input",
    "dfs.replication": "replication",
    "dfs.blocksize": "hdfs.block.size",
}
_CLUSTER_KEY = re.compile(r"(mapred|mapreduce|yarn|dfs|fs|io|ipc|hadoop|spark|stream|net|ha)\.")


def _key(read: Callable[[Value], object], default: Any = None) -> Any:
    return field(default=default, metadata={"read": read})


def _as_task(value: Value) -> str:
    task = as_choice(value, (*TASKS, "compression"))
    return "compress" if task == "compression" else task


def _as_path(value: Value) -> str:
    if unknown := re.search(r"\$\{.*?\}", as_text(value)):
        raise ValueError(f"{unknown[0]} stands for no key of this file")
    expanded = os.path.expanduser(as_text(value))
    return expanded if expanded == value else f"file://{expanded}"  # the home on this machine


def _as_texts(value: Value) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _as_paths(value: Value) -> tuple[str, ...]:
    return tuple(map(_as_path, _as_texts(value)))


def _as_name(value: Value) -> str:
    return as_text(value).lower()


def _as_size(value: Value) -> int:
    return parse_size(as_text(value))


@dataclass(frozen=True)
class Settings:
    """A field's name is its key in a job file and, where there is one, its option."""

    task: str = _key(_as_task, "compress")
    input: tuple[str, ...] = _key(_as_paths, ())
    mates: tuple[str, ...] = _key(_as_paths, ())
    output: str | None = _key(_as_path)
    force: bool = _key(as_truth, False)
    quiet: bool = _key(as_truth, False)
    threads: int | None = _key(as_count)

    engine: str | None = _key(lambda value: as_choice(value, ENGINES))
    memory: int | None = _key(_as_size)
    queue: str | None = _key(as_text)
    priority: str | None = _key(as_text)
    job_name: str | None = _key(as_text)
    environment: str | None = _key(_as_path)
    split_size: int | None = _key(_as_size)

    codec: str = _key(as_text, "columnar")
    replication: int | None = _key(as_count)
    hdfs_block_size: int | None = _key(_as_size)
    block_size: int | None = _key(_as_size)
    verify: bool = _key(as_truth, True)
    allow_lossy: bool = _key(as_truth, False)
    salvage: bool = _key(as_truth, False)
    interleaved: bool = _key(as_truth, False)
    records: str | None = _key(as_text)
    shard: str | None = _key(as_text)
    json: bool = _key(as_truth, False)
    sample_size: int = _key(_as_size, 8 << 20)
    k: int | None = _key(as_count)
    strand: str | None = _key(_as_name)
    min_count: int = _key(as_count, 1)
    max_count: int | None = _key(as_count)
    histogram: str | None = _key(_as_path)
    patterns: str | None = _key(_as_path)
    pattern: tuple[str, ...] = _key(_as_texts, ())
    counts: bool = _key(as_truth, False)
    algorithm: str = _key(_as_name, "auto")
    metric: str | None = _key(_as_name)
    weighting: str | None = _key(_as_name)
    filter: str | None = _key(_as_name)
    plot: str | None = _key(_as_path)
    clusters: int | None = _key(as_count)
    truth: str | None = _key(_as_path)
    write_reads: bool = _key(as_truth, False)
    layout: str | None = _key(_as_name)
    qmer: int | None = _key(as_count)
    lmer: int | None = _key(as_count)
    seed: int | None = _key(lambda value: int(as_text(value)))
    reference: str | None = _key(_as_path)
    mapper: str | None = _key(as_text)
    mapper_path: str | None = _key(_as_path)
    mapper_args: str = _key(as_text, "")
    final_args: str = _key(as_text, "")
    index_args: str = _key(as_text, "")
    read_group: tuple[str, ...] = _key(_as_texts, ())
    sort: bool = _key(as_truth, False)
    chunk_size: int | None = _key(as_count)
    step: tuple[str, ...] = _key(_as_texts, ())
    index_dir: str | None = _key(_as_path)
    work_dir: str | None = _key(_as_path)
    bench: str | None = _key(as_text)
    sequence_type: str | None = _key(lambda value: as_choice(value, ("fasta", "fastq")))

    codecs: tuple["BlockCodec", ...] = ()
    """Those that the job file defines, or that a codecs folder beside it does."""
    mappers: tuple["Mapper", ...] = ()
    """Those that the job file defines."""
    cluster: Mapping[str, str] = field(default_factory=dict)
    """The keys that are not ours, for Hadoop and Spark."""


_READERS = {
    canonical(each.name): each.metadata["read"] for each in fields(Settings) if each.metadata
}


def load_settings(path: str | os.PathLike[str]) -> Settings:
    """Read a job file: Java properties, as FASTdoopC's, or YAML if it ends in .yaml or .yml."""
    path = os.fspath(path)
    ours: dict[str, Any] = {}
    defined: dict[str, dict[str, dict[str, Value]]] = {"uc": {}, "mappers": {}}
    cluster = {}
    for typed, value in keyfiles.read_keys(path).items():
        key = _ALIASES.get(canonical(typed), canonical(typed))
        if key in _READERS:
            try:
                setting = _READERS[key](value)
                if ours.setdefault(key.replace(".", "_"), setting) != setting:
                    raise ValueError("it is set twice, under two spellings")
            except ValueError as error:
                raise UsageError(f"{path}: {typed}: {error}") from None
        elif typed.count(".") > 1 and typed.lower().startswith(("uc.", "mappers.")):
            kind, name, rest = typed.split(".", 2)
            defined[kind.lower()].setdefault(name.lower(), {})[rest] = value
        else:
            _refuse_misspelt(path, typed)
            cluster[typed] = value if isinstance(value, str) else ",".join(value)
    codecs, mappers = _define_codecs(path, defined["uc"]), _define_mappers(path, defined["mappers"])
    return Settings(**ours, codecs=codecs, mappers=mappers, cluster=cluster)


def _refuse_misspelt(path: str, typed: str) -> None:
    if _CLUSTER_KEY.match(typed):
        return
    key = canonical(typed)
    hint = suggestion(key, [*_READERS, "uc.codec"], cutoff=0.75)
    if command := re.search(r"([^.]+)\.((?:de)?compress\.cmd)$", typed):
        hint = f"; did you mean uc.{command[1].upper()}.{command[2]}?"
    if key in ("compress.cmd", "decompress.cmd"):
        hint = f"; if this file defines a codec, put it in {users_folder('codecs')}"
    if hint or key.startswith("uc."):
        raise UsageError(f"{path}: unknown key {typed}{hint}")


def _define_codecs(
    path: str, definitions: Mapping[str, Mapping[str, Value]]
) -> tuple["BlockCodec", ...]:
    from fastdoopy.codecs import Codecs
    from fastdoopy.codecs.definitions import define, read_definition

    known = Codecs()
    folder = os.path.join(os.path.dirname(path), "codecs")
    codecs = {
        name: read_definition(file, known.get(name)) for name, file in files_in(folder).items()
    }
    for name, keys in definitions.items():
        codecs[name] = define(
            name, keys, path, codecs.get(name) or known.get(name), f"uc.{name.upper()}."
        )
    return tuple(codecs.values())


def _define_mappers(
    path: str, definitions: Mapping[str, Mapping[str, Value]]
) -> tuple["Mapper", ...]:
    if not definitions:
        return ()
    from fastdoopy.jobs.align.mappers import define

    return tuple(define(name, keys, path, f"mappers.{name}.") for name, keys in definitions.items())
