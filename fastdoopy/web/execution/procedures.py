"""Says what comes before and after the worker, for an import and for a run."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic

from django.db import DatabaseError

from fastdoopy import storage
from fastdoopy.web import catalogue, data_folder, deployment, offered
from fastdoopy.web.execution.orders import ImportOrder, Order, RunOrder
from fastdoopy.web.models import WITH_A_WORKER, Activity, AnyActivity, DataSet, Run, RunInput, State
from fastdoopy.web.refusals import RefusedError


class Procedure(ABC, Generic[AnyActivity]):
    """A procedure has the steps that differ between the kinds of activity."""

    def __init__(self, activity: AnyActivity) -> None:
        self.activity = activity

    @abstractmethod
    def prepare(self) -> Order:
        """Make what the worker needs, and return its order. Raises RefusedError."""

    @abstractmethod
    def measure(self) -> int:
        """Return the bytes that now count against the owner's quota."""

    @abstractmethod
    def discard(self) -> None:
        """Remove all that an unsuccessful worker may have left, and nothing that the user gave."""

    @property
    def is_within_reservation(self) -> bool:
        """The activity takes no more than the room that was set aside for it."""
        return False

    def tidy(self) -> None:
        """Remove what is no longer needed, once success is on record."""

    def purge(self) -> None:
        """Remove all the activity's files."""
        data_folder.remove(self.activity.folder)


class Importing(Procedure[DataSet]):
    """This procedure turns a data set's original files into an archive."""

    def __init__(self, activity: DataSet) -> None:
        super().__init__(activity)
        self._reserved = activity.size

    @property
    def is_within_reservation(self) -> bool:
        return self.activity.size <= self._reserved

    def prepare(self) -> Order:
        data_set, chosen = self.activity, deployment.current()
        sources = list(data_set.sources.all())
        for source in sources:
            if source.offered_path is not None:  # what it leads to may have changed in the queue
                target = offered.resolve(Path(os.fsdecode(bytes(source.offered_path))))
                source.path.unlink(missing_ok=True)
                source.path.symlink_to(target)
        folder = f"{chosen.archives.rstrip('/')}/{data_set.id}" if chosen.archives else ""
        data_set.change(WITH_A_WORKER, archive_folder=folder)
        return ImportOrder(
            data_set.originals,
            chosen.limits.threads,
            chosen.job_conf,
            files=[source.name for source in sources],
            archive=data_set.archive,
            report=data_set.report,
            scratch=data_set.scratch,
        )

    def measure(self) -> int:
        """Count the originals or their archive, since only one of them is going to stay."""
        data_set = self.activity
        originals = data_folder.size_of(data_set.originals)
        made = data_folder.size_of(data_set.folder) - originals
        return max(originals, made + (data_set.archive_size if data_set.archive_folder else 0))

    def discard(self) -> None:
        self.activity.archive_size = 0
        for path in self.activity.folder.iterdir():
            if path != self.activity.originals:
                storage.file_system(str(path)).remove(str(path))
        self._remove_archive_folder()

    def tidy(self) -> None:
        data_folder.remove(self.activity.originals)

    def purge(self) -> None:
        self._remove_archive_folder()
        super().purge()

    def _remove_archive_folder(self) -> None:
        if (folder := self.activity.archive_folder) and storage.exists(folder):
            storage.file_system(folder).remove(folder)


class Running(Procedure[Run]):
    """This procedure runs a job in the folder of its results."""

    def prepare(self) -> Order:
        run, chosen = self.activity, deployment.current()
        inputs = list(run.inputs.select_related("data_set"))
        files = {each.file_name: each.data_set.archive for each in inputs if each.data_set}
        if len(files) < len(inputs):
            raise RefusedError("One of its data sets has been deleted.")
        engine = run.arguments.get("engine", "local")
        if "engine" in run.job.command.parameters and engine not in chosen.engines:
            raise RefusedError(f"The administrator no longer allows the engine {engine}.")
        uris = {name: place for name, place in files.items() if storage.root(place)}
        arguments = run.arguments | input_arguments(run.job, inputs, uris)
        if reference := self._indexed_reference():
            arguments["index_dir"] = str(reference.indexes)
        run.results.mkdir()
        return RunOrder(
            run.results,
            chosen.limits.threads,
            chosen.job_conf,
            command=run.command,
            inputs=arguments.pop(run.job.input_parameter),
            arguments=arguments,
            files=files | {path.name: str(path) for path in run.lists.iterdir()},
            memory=chosen.limits.memory,
            row_indexes=run.row_indexes,
        )

    def measure(self) -> int:
        """Count the run's own folder. A mapper's index is charged to its reference."""
        if reference := self._indexed_reference():
            with suppress(DatabaseError):  # on a full disk, the next run corrects it
                reference.change(State.DONE, size=Importing(reference).measure())
        return data_folder.size_of(self.activity.folder)

    def discard(self) -> None:
        run = self.activity
        data_folder.remove(run.results)
        data_folder.remove(run.row_indexes)
        if reference := self._indexed_reference():
            others = reference.uses.filter(run__state__in=WITH_A_WORKER)
            if not others.exclude(run=run).exists():
                for unfinished in reference.indexes.glob(f"{storage.TEMPORARY_PREFIX}*"):
                    data_folder.remove(unfinished)

    def _indexed_reference(self) -> DataSet | None:
        if "index_dir" not in self.activity.job.command.parameters:
            return None
        return DataSet.objects.filter(uses__run=self.activity, uses__parameter="reference").first()


def procedure_of(activity: Activity) -> Procedure[Any]:
    """Return the procedure for a data set or a run."""
    if isinstance(activity, DataSet):
        return Importing(activity)
    assert isinstance(activity, Run)
    return Running(activity)


def input_arguments(
    job: catalogue.Job, inputs: Iterable[RunInput], uris: Mapping[str, str]
) -> dict[str, Any]:
    """Return the arguments that name a run's data sets, by their file names or else by `uris`."""
    arguments: dict[str, Any] = {}
    for each in inputs:
        path = uris.get(each.file_name, each.file_name)
        if job.compares_inputs:
            path = f"{each.file_name.removesuffix('.uc')}={path}"
        if job.takes_several and each.parameter == job.input_parameter:
            arguments.setdefault(each.parameter, []).append(path)
        else:
            arguments[each.parameter] = path
    return arguments
