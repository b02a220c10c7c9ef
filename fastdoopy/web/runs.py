"""Records runs and queues them, and deletes them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from fastdoopy.errors import UsageError
from fastdoopy.web import catalogue, data_folder, quotas
from fastdoopy.web.execution import queue
from fastdoopy.web.execution.procedures import input_arguments
from fastdoopy.web.models import BUSY, WITHOUT_A_WORKER, DataSet, Run, RunInput, State, User
from fastdoopy.web.names import unique_name
from fastdoopy.web.refusals import RefusedError

MOST_BUSY_RUNS = 100  # of one user


class Submission(NamedTuple):
    """A submission is what a valid form asks for."""

    job: catalogue.Job
    data_sets: Mapping[str, Sequence[DataSet]]
    """These go to each parameter of the command."""
    arguments: Mapping[str, Any]
    lists: Mapping[str, bytes]
    """This is the content of each list, by its parameter."""
    values: Mapping[str, Any]
    parameters: Sequence[tuple[str, str]]


def submit(owner: User, submission: Submission) -> Run:
    """Queue a run. Raises RefusedError if its options conflict, or for want of room or data."""
    job, size = submission.job, sum(map(len, submission.lists.values()))
    reads = submission.data_sets[job.input_parameter]
    arguments = {
        name: _for_each_member(value, reads[0]) for name, value in submission.arguments.items()
    }
    arguments |= {name: list_name(name) for name in submission.lists}
    try:
        job.command.check(arguments)
    except UsageError as error:
        raise RefusedError(str(error)) from None
    inputs = _inputs(submission.data_sets, taken=map(str, arguments.values()))
    run = Run(
        owner=owner,
        state=State.WAITING,
        size=size,
        command=job.name,
        subject=reads[0].name + (f" and {len(reads) - 1:,} more" if len(reads) > 1 else ""),
        arguments=arguments,
        values=submission.values,
        parameters=submission.parameters,
        command_line=job.command_line(arguments | input_arguments(job, inputs, {})),
    )
    with quotas.locked(owner):
        _check_room(owner, size, inputs)
        run.save()
        for each in inputs:
            each.run = run
        RunInput.objects.bulk_create(inputs)
        run.lists.mkdir(parents=True)
        for name, content in submission.lists.items():
            (run.lists / list_name(name)).write_bytes(content)
            data_folder.sync(run.lists / list_name(name))
        queue.add(run)
    return run


def list_name(parameter: str) -> str:
    """Name the file of a list. It never has its sender's name, which programs might heed."""
    return f"{parameter}.txt"


def _for_each_member(value: Any, sample: DataSet) -> Any:
    if not (isinstance(value, str) and value.endswith(catalogue.MEMBER)):
        return value
    count = len(sample.members)
    suffixes = [f"_{number}" for number in range(1, count + 1)] if count > 1 else [""]
    stem = value.removesuffix(catalogue.MEMBER)
    return [stem + catalogue.MEMBER.format(member=each, format=sample.format) for each in suffixes]


def _inputs(data_sets: Mapping[str, Sequence[DataSet]], taken: Iterable[str]) -> list[RunInput]:
    """Give each data set's archive a name that no other file of the run has."""
    inputs, names = [], set(taken)
    for parameter, chosen in data_sets.items():
        for each in chosen:
            names.add(name := unique_name(f"{each.name}.uc", names))
            inputs.append(
                RunInput(data_set=each, parameter=parameter, name=each.name, file_name=name)
            )
    return inputs


def _check_room(owner: User, size: int, inputs: Sequence[RunInput]) -> None:
    quotas.check_room(owner, size)
    if Run.objects.filter(owner=owner, state__in=BUSY).count() >= MOST_BUSY_RUNS:
        raise RefusedError(f"You have {MOST_BUSY_RUNS} runs in the queue. Let some finish first.")
    wanted = {each.data_set_id for each in inputs}
    if DataSet.of(owner).filter(pk__in=wanted, state=State.DONE).count() < len(wanted):
        raise RefusedError("One of the data sets has just been deleted.")


def delete(run: Run) -> None:
    """Delete a run with its results. Raises RefusedError while it has a worker."""
    if not run.change(WITHOUT_A_WORKER, state=State.DELETING):
        raise RefusedError("This run is still going. Cancel it first.")
    queue.purge(run)
