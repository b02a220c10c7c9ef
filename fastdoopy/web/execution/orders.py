"""Defines what a worker can be told to do, through the public API. None of it uses Django."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import escape

import fastdoopy
from fastdoopy import storage
from fastdoopy.commands import load_command
from fastdoopy.web import data_folder, tables

LARGEST_SHUFFLE = 4 << 30
TABLE_HEAD = 1 << 20  # a table that names its inputs does so within these bytes
TABLE_SUFFIXES = (".tsv", ".bed")

Steps = Callable[[str], Callable[[int, int | None], None]]
"""Such a function announces a step, and returns the callback for that step's progress."""


class ResultFile(NamedTuple):
    """This is a file that a run has made. Only a table has `lines`."""

    path: str
    size: int
    lines: int | None


@dataclass(frozen=True)
class Order(ABC):
    """An order is carried out in `folder`, where files have the names that their user knows."""

    folder: Path
    threads: int
    job_conf: str | None

    @abstractmethod
    def carry_out(self, step: Steps) -> dict[str, Any]:
        """Do the work, and return the fields of the activity that hold its result."""

    @property
    def is_local(self) -> bool:
        """Nothing of the order runs on a cluster."""
        return True

    @property
    def cluster_keys(self) -> Mapping[str, str]:
        """These keys of the administrator's file also say how to reach S3."""
        return fastdoopy.load_settings(self.job_conf).cluster if self.job_conf else {}

    def _call(self, name: str, inputs: object, **arguments: Any) -> Any:
        """Call a command's function with what `--conf` would add from the administrator's file."""
        if self.job_conf:
            command, settings = load_command(name), fastdoopy.load_settings(self.job_conf)
            shared = {
                "codecs": settings.codecs,
                "mappers": settings.mappers,
                "conf": settings.cluster,
            }
            arguments |= {key: shared[key] for key in shared.keys() & command.parameters}
            keys = settings.shared_with(command, arguments)
            arguments = {key: keys[key] for key in self._heeded_keys if key in keys} | arguments
        return getattr(fastdoopy, name)(inputs, **arguments)

    @property
    def _heeded_keys(self) -> Collection[str]:
        """These keys of that file say where and how to run. Others would change the results."""
        return fastdoopy.RunOptions.__annotations__


@dataclass(frozen=True)
class ImportOrder(Order):
    """This order stores the files of a sample as an archive, and checks and measures that."""

    files: Sequence[str]
    archive: str
    report: Path
    scratch: Path

    def carry_out(self, step: Steps) -> dict[str, Any]:
        common = {"engine": "local", "threads": self.threads, "force": True}
        storage.file_system(self.archive).make_folder(os.path.dirname(self.archive), 0o700)
        self._call(
            "compress",
            self.files[0],
            output=self.archive,
            mates=self.files[1:],
            md5=True,
            progress=step("Checking and compressing"),
            **common,
        )
        if not storage.root(self.archive):
            data_folder.sync(Path(self.archive).parents[1])
        self._call("verify", self.archive, threads=self.threads, progress=step("Reading it back"))
        os.chdir(self.scratch)
        name = os.path.basename(self.archive)
        with _under_own_names({name: self.archive}, self.report):
            path = self.archive if storage.root(self.archive) else name
            figures = self._call(
                "stats", path, report=self.report, progress=step("Measuring"), **common
            )
        _sync_files(self.report)
        found = fastdoopy.info(self.archive)
        members = [
            asdict(member) | stats._asdict() | {"file": name}
            for member, stats in zip(found.members, figures, strict=True)
        ]
        return {
            "archive_size": found.stored_size,
            "format": found.format or "fastq",
            "records": found.records,
            "members": members,
        }

    @property
    def _heeded_keys(self) -> Collection[str]:
        return ("replication", "hdfs_block_size") if storage.is_on_hdfs(self.archive) else ()


@dataclass(frozen=True)
class RunOrder(Order):
    """This order runs a command, and indexes the tables that this leaves."""

    command: str
    inputs: object
    arguments: Mapping[str, Any]
    files: Mapping[str, str]
    """This says where each input is, by the name that the user knows."""
    memory: int
    row_indexes: Path

    @property
    def is_local(self) -> bool:
        return bool(self.arguments.get("engine", "local") == "local")

    @property
    def _may_work_on_hdfs(self) -> bool:
        """A failed mapping may leave its work there for a rerun, which would never find it."""
        engine = self.arguments.get("engine", "local")
        reads_hdfs = any(map(storage.is_on_hdfs, self.files.values()))  # maybe in a zone
        return engine in ("hadoop", "spark") or (engine == "local" and reads_hdfs)

    def carry_out(self, step: Steps) -> dict[str, Any]:
        limits: dict[str, object] = {"threads": self.threads}  # Dask may run on this machine too
        if self.is_local:
            limits |= {"engine": "local", "memory": min(self.memory // 2, LARGEST_SHUFFLE)}
        declared = load_command(self.command).parameters
        tuning = {key: limits[key] for key in limits if key in declared}
        arguments = tuning | {**self.arguments}
        with _under_own_names(self.files, self.folder):
            try:
                self._call(self.command, self.inputs, progress=step("Working"), **arguments)
            except BaseException:
                if "steps" in declared and self._may_work_on_hdfs:
                    with suppress(fastdoopy.FastdoopyError, OSError):  # the first error matters
                        self._call(self.command, self.inputs, steps=["clean"], **arguments)
                raise
        step("Preparing the results")
        self.row_indexes.mkdir()
        files = []
        for number, path in enumerate(_files_in(self.folder)):
            is_table = path.suffix in TABLE_SUFFIXES
            lines = tables.write_index(path, self.row_indexes / str(number)) if is_table else None
            files.append(ResultFile(str(path.relative_to(self.folder)), path.stat().st_size, lines))
        _sync_files(self.folder.parent)
        return {"files": [each._asdict() for each in files]}


@contextmanager
def _under_own_names(files: Mapping[str, str], results: Path) -> Iterator[None]:
    """Keep the server's paths out of the results that name their inputs.

    A local input is read through a link in the working folder. There can be no link to a URI, so
    that is replaced afterwards.
    """
    uris = {place: name for name, place in files.items() if storage.root(place)}
    links = {name: place for name, place in files.items() if place not in uris}
    for name, place in links.items():
        os.symlink(place, name)
    yield
    for name in links:
        os.unlink(name)
    for path in _files_in(results) if uris else ():
        if path.suffix == ".html":
            _replace_in(path, {escape(uri): escape(name) for uri, name in uris.items()})
        elif path.suffix in TABLE_SUFFIXES:
            with path.open("rb") as table:
                head = table.read(TABLE_HEAD)
            if any(uri.encode() in head for uri in uris):
                _replace_in(path, uris)


def _replace_in(path: Path, replacements: Mapping[str, str]) -> None:
    pattern = re.compile("|".join(map(re.escape, replacements)).encode())
    with path.open("rb") as old, storage.create(path, force=True) as new:
        for line in old:
            new.write(pattern.sub(lambda found: replacements[found[0].decode()].encode(), line))


def _files_in(folder: Path) -> list[Path]:
    """List a job's outputs without its markers, and with bin-2 before bin-10."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    shown = (path for path in paths if not path.name.startswith(".") and path.name != "_SUCCESS")
    return sorted(shown, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(9), str(path)))


def _sync_files(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        data_folder.sync(path)
