"""What the Hadoop and Spark engines share."""

import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from fastdoopy import storage
from fastdoopy.config.units import parse_size
from fastdoopy.engines.base import Engine
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.job import Result, Stage
from fastdoopy.engines.tasks import Plan
from fastdoopy.errors import FormatError, SplitError
from fastdoopy.reading.splits import SPLIT_SIZE, Split
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import hadoop_conf

LOCALITY_JAR = os.path.join(os.path.dirname(__file__), "locality", "locality.jar")
LOCALITY_FORMAT = "fastdoopy.LocalityInputFormat"
ENVIRONMENT_LINK = "fastdoopy-environment"


@dataclass(kw_only=True)
class ClusterEngine(Engine):
    queue: str | None = None
    priority: str | None = None
    job_name: str | None = None
    environment: str | None = None
    """A packed Python environment with bin/python, for nodes that lack ours."""
    split_size: int | str | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    """Keys for Hadoop and Spark."""

    @abstractmethod
    def _execute(
        self, plan: Plan, splits: Sequence[Split], stack: ExitStack, progress: Progress | None
    ) -> Iterator[Result]:
        """Run every task, and only then return the results, which `stack` keeps readable."""

    def run_splits(
        self, job: Stage[Result], splits: Sequence[Split], progress: Progress | None
    ) -> Iterator[Result]:
        with ExitStack() as stack:
            splits = self._within_reach(splits, stack)
            while True:
                try:
                    results: Iterator[Result] = self._execute(
                        Plan.of(job, splits), splits, stack, progress
                    )
                    break
                except TaskError as failure:
                    splits = _without_guesses(splits, failure)
            yield from results

    def size_of_splits(self, path: str) -> int:
        if self.split_size:
            return parse_size(self.split_size)
        conf, key = hadoop_conf.load(self.conf), "mapreduce.input.fileinputformat.split."
        size = storage.block_size(path) or SPLIT_SIZE
        return max(
            parse_size(conf.get(key + "minsize", 1)),
            min(parse_size(conf.get(key + "maxsize", size)), size),
        )

    def home(self) -> str | None:
        home = hadoop_conf.on_default(".", hadoop_conf.load(self.conf))
        return home if storage.root(home) else None

    def _environment_uri(self) -> str:
        assert self.environment
        path = storage.absolute(storage.expand_one(self.environment))
        return f"{path if storage.root(path) else Path(path).as_uri()}#{ENVIRONMENT_LINK}"

    def _side_archives(self, job: Stage[Result]) -> list[str]:
        home = self.home() if job.side_folders else None
        return [folder.upload(home) for folder in job.side_folders] if home else []

    def _within_reach(self, splits: Sequence[Split], stack: ExitStack) -> list[Split]:
        """Copy local inputs to the cluster."""
        local = dict.fromkeys(split.path for split in splits if not storage.root(split.path))
        if not local or not (home := self.home()):
            return list(splits)
        folder, copies = stack.enter_context(storage.scratch_folder(home)), {}
        for number, path in enumerate(local):
            copies[path] = f"{folder}/{number}-{os.path.basename(path).replace(':', '_')}"
            with storage.create(copies[path], force=False) as sink:
                storage.copy(path, sink)
        return [replace(split, path=copies.get(split.path, split.path)) for split in splits]


def _without_guesses(splits: Sequence[Split], failure: TaskError) -> list[Split]:
    """The splits, with the failed file as one. That also finds the line of a real fault."""
    cause = failure.cause
    own = [split for split in splits if split.source == failure.source]
    may_be_a_guess = isinstance(cause, SplitError) or (
        isinstance(cause, FormatError) and cause.line is None
    )
    if not may_be_a_guess or len(own) < 2:
        raise cause from None
    whole = replace(own[0], end=own[-1].end)
    return [
        whole if split is own[0] else split
        for split in splits
        if split.source != failure.source or split is own[0]
    ]
