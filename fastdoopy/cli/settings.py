"""Reads a job file, and turns its keys into a command's arguments."""

import logging
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from fastdoopy.commands import Command, load_command, task_names
from fastdoopy.config import keyfiles
from fastdoopy.config.declarations import read_value
from fastdoopy.config.definitions import files_in, users_folder
from fastdoopy.config.options import Choice, Input, Option, PathOption
from fastdoopy.config.values import Value, as_single, canonical, suggestion
from fastdoopy.errors import UsageError
from fastdoopy.storage import hadoop_conf

if TYPE_CHECKING:
    from fastdoopy.codecs import BlockCodec
    from fastdoopy.jobs.align.mappers import Mapper

log = logging.getLogger(__name__)

_ALIASES = {"uc-codec": "codec", "inputs": "input"}
_OF_EVERY_TASK = ("task", "quiet", "verbose")
_OF_FASTDOOPC = ("codec", "bench", "sequence-type")  # which it passes over where they mean nothing
_OF_HADOOP = re.compile(
    r"(mapred|mapreduce|yarn|dfs|fs|io|ipc|hadoop|spark|stream|net|ha|rpc|ssl|security|file|ftp|s3)\."
    r"|(hive|tez|hbase|zookeeper|parquet|avro|java|map|reduce|tfile|seq|compression)\."
    r"|(compressed|uncompressed|look_ahead)_buffer_size$"
)
_OF_DASK = re.compile(r"(dask|slurm)[._-]", re.IGNORECASE)


class Settings(NamedTuple):
    """Settings are what a job file says."""

    path: str
    task: str | None
    options: Mapping[str, Value]
    """These are the keys of our commands, spelt as options are, and their values as typed."""
    codecs: tuple["BlockCodec", ...]
    """The job file defines these, or a codecs folder beside it does."""
    mappers: tuple["Mapper", ...]
    """The job file defines these."""
    cluster: Mapping[str, str]
    """These keys are not ours, and are for Hadoop, Spark, Dask and Slurm."""

    def arguments_for(self, command: Command, typed: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments for running the file, and refuse any key that would be ignored."""
        for key in self.options:
            if key not in (*command.options, *_OF_EVERY_TASK, *_OF_FASTDOOPC, "force"):
                default = "" if self.task else "; no task is set, and compress is the default"
                raise UsageError(
                    f"{self.path}: the task {command.name} has no use for {key}{default}"
                )
        return self._read(command, typed, may_drop_cluster="engine" in typed)

    def shared_with(self, command: Command, typed: Mapping[str, Any]) -> dict[str, Any]:
        """Return what `--conf` gives a command: no paths, no `force`, and none of another task."""
        is_for_another = self.task not in (None, command.name)
        own = {}
        for key, value in self.options.items():
            option = command.options[key][1] if key in command.options else _find_option(key)
            if option is None or option.traits.get("is_tuning"):
                own[key] = value
            elif isinstance(option, PathOption) or key == "force" or is_for_another:
                log.debug("%s: the key %s is not for --conf", self.path, key)
            elif key in command.options:
                own[key] = value
            elif self.task or key not in load_command("compress").options:
                raise UsageError(f"{self.path}: {command.name} has no use for {key}")
        if command.name != "compress":  # FASTdoopC's files all name a codec, also for reading
            own = {key: value for key, value in own.items() if key not in ("codec", "block-size")}
        return self._replace(options=own)._read(command, typed, may_drop_cluster=True)

    def _read(
        self, command: Command, typed: Mapping[str, Any], may_drop_cluster: bool
    ) -> dict[str, Any]:
        engine = typed.get("engine") or str(self.options.get("engine", "local")).lower()
        has_no_choice = may_drop_cluster and "engine" not in command.options
        is_chosen = "engine" in self.options or "engine" in typed
        self._refuse_strangers(engine, is_chosen or has_no_choice)
        arguments = {}
        for key, (parameter, option) in command.options.items():
            is_idle = may_drop_cluster and engine not in option.traits.get("engines", (engine,))
            if key in self.options and not is_idle:
                label = f"{self.path}: {key}"
                arguments[parameter.name] = _read_value(option, self.options[key], label)
        return arguments

    def _refuse_strangers(self, engine: str, is_chosen: bool) -> None:
        """Refuse a key that no cluster will get, lest a job for Slurm run on the login node."""
        for key in self.cluster:
            if _OF_DASK.match(key):
                if not is_chosen:
                    raise UsageError(f"{self.path}: the key {key} needs the engine dask")
            elif not _OF_HADOOP.match(key):
                is_plainly_local = engine == "local" and "engine" not in self.options
                if is_plainly_local or engine == "dask":
                    raise UsageError(f"{self.path}: unknown key {key}: it is not ours or Hadoop's")


def load_settings(path: str | os.PathLike[str]) -> Settings:
    """Read a job file: Java properties, as FASTdoopC's, or YAML if it ends in .yaml or .yml.

    >>> fastdoopy.count("old.uc", codecs=fastdoopy.load_settings("uc.conf").codecs)

    Raises:
        UsageError: A key is misspelt, or is set twice, or a definition is wrong.
    """
    path = os.fspath(path)
    options: dict[str, Value] = {}
    defined: dict[str, dict[str, dict[str, Value]]] = {"uc": {}, "mappers": {}}
    cluster = {}
    keys = keyfiles.read_keys(path)
    task = _task(path, keys)
    for typed, value in keys.items():
        key = canonical(typed).replace(".", "-")
        key = _ALIASES.get(key, key)
        if typed.count(".") > 1 and typed.lower().startswith(("uc.", "mappers.")):
            kind, name, rest = typed.split(".", 2)
            defined[kind.lower()].setdefault(name.lower(), {})[rest] = value
        elif not _is_for_cluster(typed) and (key in _OF_EVERY_TASK or _find_option(key, task)):
            if options.setdefault(key, value) != value:
                raise UsageError(f"{path}: {typed}: it is set twice, under two spellings")
        elif typed not in keys.variables:
            _refuse_misspelt(path, typed)
            cluster[typed] = value if isinstance(value, str) else ",".join(value)
    codecs, mappers = _define_codecs(path, defined["uc"]), _define_mappers(path, defined["mappers"])
    return Settings(path, task, options, codecs, mappers, cluster)


def start_using(path: str) -> Settings:
    """Read a job file, and reach S3 with its keys until the current command ends."""
    settings = load_settings(path)
    click.get_current_context().with_resource(hadoop_conf.using_s3_keys(settings.cluster))
    return settings


def _is_for_cluster(key: str) -> bool:
    return bool(_OF_HADOOP.match(key) or _OF_DASK.match(key))


def _task(path: str, keys: Mapping[str, Value]) -> str | None:
    for key, value in keys.items():
        if key.lower() == "task":
            task = _read_value(Choice("", [*task_names(), "compression"]), value, f"{path}: task")
            return "compress" if task == "compression" else str(task)
    return None


def _find_option(key: str, likeliest: str | None = None) -> Option | None:
    """Find an option in any command, importing as few as can be."""
    for name in dict.fromkeys([likeliest or "compress", "benchmark", *task_names()]):
        if key in (options := load_command(name).options):
            return options[key][1]
    return None


def _read_value(option: Option, value: Value, label: str) -> Any:
    """Check a value of a job file, where any may be a list and a path may start with ~."""
    try:
        texts = (
            value if option.traits.get("many") or isinstance(option, Input) else as_single(value)
        )
    except ValueError as error:
        raise UsageError(f"{label}: {error}") from None
    if isinstance(option, PathOption):
        texts = (
            _path(texts, label)
            if isinstance(texts, str)
            else [_path(each, label) for each in texts]
        )
    return read_value(option, texts, label)


def _path(text: str, label: str) -> str:
    if unknown := re.search(r"\$\{.*?\}", text):
        raise UsageError(f"{label}: {unknown[0]} stands for no key of this file")
    expanded = os.path.expanduser(text)
    return expanded if expanded == text else f"file://{expanded}"  # the home on this machine


def _refuse_misspelt(path: str, typed: str) -> None:
    """Refuse what cannot be meant for a cluster: a key that is nearly ours, or that has no dot."""
    if _is_for_cluster(typed):
        return
    key = canonical(typed)
    ours = {canonical(each) for name in task_names() for each in load_command(name).options}
    hint = suggestion(key, [*sorted(ours), *_OF_EVERY_TASK, "uc.codec"], cutoff=0.75)
    if command := re.search(r"([^.]+)\.((?:de)?compress\.cmd)$", typed):
        hint = f"; did you mean uc.{command[1].upper()}.{command[2]}?"
    if key in ("compress.cmd", "decompress.cmd"):
        hint = f"; if this file defines a codec, put it in {users_folder('codecs')}"
    if hint or key.startswith("uc.") or "." not in typed:
        raise UsageError(f"{path}: unknown key {typed}{hint}")


def _define_codecs(
    path: str, definitions: Mapping[str, Mapping[str, Value]]
) -> tuple["BlockCodec", ...]:
    from fastdoopy.codecs import Codecs
    from fastdoopy.codecs.definitions import define, read_definition

    known, files = Codecs(), files_in(os.path.join(os.path.dirname(path), "codecs"))
    codecs = {name: read_definition(file, known.get(name)) for name, file in files.items()}
    for name, keys in definitions.items():
        overridden = codecs.get(name) or known.get(name)
        codecs[name] = define(name, keys, path, overridden, f"uc.{name.upper()}.")
    return tuple(codecs.values())


def _define_mappers(
    path: str, definitions: Mapping[str, Mapping[str, Value]]
) -> tuple["Mapper", ...]:
    if not definitions:
        return ()
    from fastdoopy.jobs.align.mappers import define

    return tuple(define(name, keys, path, f"mappers.{name}.") for name, keys in definitions.items())
