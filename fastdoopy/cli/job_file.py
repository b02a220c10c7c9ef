"""Runs `fastdoopy [CONF]`, which stands in for `hadoop jar fastdoopc.jar [CONF]`."""

import re
from collections.abc import Mapping
from typing import Any, Unpack

import click

from fastdoopy import storage
from fastdoopy.cli.output import set_verbosity
from fastdoopy.cli.parsing import (
    COMMON_OPTIONS,
    SectionedCommand,
    call,
    click_parameters,
    typed_arguments,
)
from fastdoopy.cli.settings import Settings, start_using
from fastdoopy.codecs import Codecs
from fastdoopy.commands import Command, load_command
from fastdoopy.config.declarations import REQUIRED, parameters, read_value
from fastdoopy.config.options import Flag, Force, Input, LocalPath, PathOption
from fastdoopy.engines import RunOptions
from fastdoopy.errors import UsageError
from fastdoopy.reading.inputs import list_inputs
from fastdoopy.storage import hadoop_conf

DEFAULT = "uc.conf"
_BENCHES_OF_COMMANDS = {"kmer": "kmers", "bxs": "search"}
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")


def _overrides(force: Force = False, **options: Unpack[RunOptions]) -> None:
    """These options may follow the name of a job file, and override its keys."""


_OVERRIDES = Command("fastdoopy", "", _overrides, parameters(_overrides))


def _run(job_file: str, quiet: bool, verbose: bool, **values: object) -> None:
    """Run a job file: Java properties, as FASTdoopC's, or YAML."""
    settings, typed = start_using(job_file), typed_arguments(_OVERRIDES, values)
    quiet, verbose = quiet or _is_set(settings, "quiet"), verbose or _is_set(settings, "verbose")
    set_verbosity(quiet, verbose)
    conf, task = hadoop_conf.load(settings.cluster), settings.task or "compress"
    if task == "benchmark" and conf.get("mapreduce.framework.name") == "yarn":
        settings = settings._replace(options={"engine": "hadoop", **settings.options})
    bench = str(settings.options.get("bench")).lower() if task == "benchmark" else ""
    command = load_command(_BENCHES_OF_COMMANDS.get(bench, task))
    if unheeded := typed.keys() - command.parameters.keys():
        raise UsageError(f"the task {task} has no use for --{min(unheeded).replace('_', '-')}")
    arguments = _as_in_hadoop(command, settings.arguments_for(command, typed) | typed, conf)
    for key, (parameter, _) in command.options.items():
        is_required = parameter.default is REQUIRED or (bench and key == "output")
        if is_required and parameter.name not in arguments:
            raise UsageError(f"{job_file}: the key {key} is missing")
    for output in storage.as_texts(arguments["output"]) if "output" in arguments else ():
        storage.make_parent(output)  # as Hadoop does
    if bench in _BENCHES_OF_COMMANDS:
        _run_into_folder(command, arguments, settings)
    else:
        call(command, arguments, settings, quiet)


def _is_set(settings: Settings, key: str) -> bool:
    return bool(read_value(Flag(), settings.options.get(key, False), f"{settings.path}: {key}"))


def _as_in_hadoop(
    command: Command, arguments: Mapping[str, Any], conf: Mapping[str, str]
) -> dict[str, Any]:
    """Give paths the meaning that they have to FASTdoopC."""
    is_upload = command.name == "compress" and arguments.get("engine", "local") == "local"

    def resolved(path: str, option: PathOption) -> str:
        is_local = isinstance(option, LocalPath) or (is_upload and isinstance(option, Input))
        return storage.as_text(path if is_local else hadoop_conf.on_default(path, conf))

    def listed(text: str, option: PathOption) -> list[str]:
        """Commas separate inputs, unless a file has them in its name."""
        if (
            not isinstance(option, Input)
            or "," not in text
            or storage.matches(resolved(text, option))
        ):
            return [text]
        return [path.strip() for path in _COMMA_OUTSIDE_BRACES.split(text) if path.strip()]

    changed = dict(arguments)
    for name, value in arguments.items():
        if isinstance(option := command.parameters[name].option, PathOption):
            texts = [value] if isinstance(value, str) else value
            paths = [resolved(path, option) for text in texts for path in listed(text, option)]
            changed[name] = paths[0] if len(paths) == 1 else paths
    return changed


def _run_into_folder(command: Command, arguments: Mapping[str, Any], settings: Settings) -> None:
    """Run a command as one of FASTdoopC's benchmarks, whose table is a part in a folder."""
    sources = (arguments[name] for name in ("inputs", "patterns") if name in arguments)
    inputs = [
        each.path for paths in sources for each in list_inputs(paths, Codecs(settings.codecs)).found
    ]
    force = arguments.get("force", False)
    set_verbosity(quiet=True, verbose=False)  # a summary would name the hidden folder
    with storage.create_folder(arguments["output"], force=force, inputs=inputs) as folder:
        fixed = {"output": f"{folder}/part-r-00000"}
        if command.name == "search":
            fixed["algorithm"] = "bxs"
        call(command, {**arguments, **fixed}, settings, quiet=True)


job_file = SectionedCommand(
    "fastdoopy",
    callback=_run,
    params=[
        click.Argument(["job_file"], default=DEFAULT, metavar="[CONF]"),
        *click_parameters(_OVERRIDES),
        *COMMON_OPTIONS,
    ],
    help=_run.__doc__,
)
