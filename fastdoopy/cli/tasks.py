"""Makes a function of settings into both a command and a task of job files."""

import dataclasses
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from fastdoopy.cli.settings import Settings, load_settings
from fastdoopy.errors import UsageError

Perform = Callable[[Settings], None]
TASKS: dict[str, tuple[Perform, set[str]]] = {}  # each with the settings that it heeds

# With --conf, a command takes a job file's codecs and tuning, but not what it would do to what.
TUNING = (
    "codecs",
    "mappers",
    "cluster",
    "threads",
    "codec",
    "block_size",
    "replication",
    "hdfs_block_size",
    "engine",
    "memory",
    "queue",
    "priority",
    "job_name",
    "environment",
    "split_size",
)


def command(name: str, *parameters: click.Parameter) -> Callable[[Perform], click.Command]:
    conf = click.Option(
        ["--conf"], metavar="FILE", help="A job file to take codecs and settings from."
    )

    def register(perform: Perform) -> click.Command:
        def callback(conf: str | None, **values: Any) -> None:
            loaded = load_settings(conf) if conf else Settings()
            shared = {key: getattr(loaded, key) for key in TUNING}
            perform(with_options(Settings(name, **shared), values))

        TASKS[name] = perform, {str(parameter.name) for parameter in parameters}
        return click.Command(
            name, callback=callback, params=[*parameters, conf], help=perform.__doc__
        )

    return register


def with_options(settings: Settings, values: dict[str, Any]) -> Settings:
    """The settings, but for the options that the user typed."""
    source = click.get_current_context().get_parameter_source
    typed = {key: value for key, value in values.items() if source(key) != ParameterSource.DEFAULT}
    if typed.get("output") == "":
        raise UsageError("the output's name is empty")
    for key in ("input", "mates"):
        if isinstance(typed.get(key), str):
            typed[key] = (typed[key],)
    return dataclasses.replace(settings, **typed)


def only_input(settings: Settings) -> str:
    if len(settings.input) != 1:
        raise UsageError(f"{settings.task} takes one input, not {len(settings.input)}")
    return settings.input[0]


def given(settings: Settings, *names: str) -> dict[str, Any]:
    """Those of the settings that were set, so that the API's defaults hold for the others."""
    return {name: value for name in names if (value := getattr(settings, name)) is not None}
