"""Derives a command's options from its declaration, and calls it with what the user typed."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from fastdoopy.cli.output import progress_bar, set_verbosity
from fastdoopy.commands import Command
from fastdoopy.config.declarations import REQUIRED, Parameter, read_value
from fastdoopy.config.options import ON_A_CLUSTER, RUNNING, Flag, Option
from fastdoopy.errors import UsageError

if TYPE_CHECKING:
    from fastdoopy.cli.settings import Settings

_OWN = "Options"
_WIDEST_NAMES = 24  # after longer ones, the help starts on the next line


class _Option(click.Option):
    """It knows the section of the help that it belongs to."""

    def __init__(self, names: list[str], section: str = RUNNING, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.section = section


class SectionedCommand(click.Command):
    """Its help keeps the options for running and for clusters apart from its own."""

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {_OWN: [], RUNNING: [], ON_A_CLUSTER: []}
        for parameter in self.get_params(context):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(context)):
                sections[getattr(parameter, "section", RUNNING)].append(row)
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows, col_max=_WIDEST_NAMES)

    def format_help_text(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        """Set the example apart, and do not wrap it, so that it can be copied."""
        description, _, example = (self.help or "").partition("Example: ")
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(description)
        if example:
            formatter.write(f"\nExample:\n  {example.strip()}\n")


COMMON_OPTIONS = [
    _Option(["-q", "--quiet"], is_flag=True, help="Show no progress and no summary."),
    _Option(["-v", "--verbose"], is_flag=True, help="Say what is going on."),
]
_CONF = _Option(
    ["--conf", "conf_files"],
    type=click.Path(readable=False),  # which a shell can complete
    metavar="FILE",
    multiple=True,
    help="A job file to take settings from.",
)


def click_command(command: Command) -> click.Command:
    """Make the command that parses a command line for one of ours."""

    def callback(conf_files: tuple[str, ...], quiet: bool, verbose: bool, **typed: Any) -> None:
        set_verbosity(quiet, verbose)
        arguments = typed_arguments(command, typed)
        if conf := _only_one(conf_files, "--conf"):
            from fastdoopy.cli.settings import start_using

            settings = start_using(conf)
            call(command, settings.shared_with(command, arguments) | arguments, settings, quiet)
        else:
            call(command, arguments, None, quiet)

    parameters = [*click_parameters(command), _CONF, *COMMON_OPTIONS]
    return SectionedCommand(command.name, callback=callback, params=parameters, help=command.help)


def click_parameters(command: Command) -> list[click.Parameter]:
    """Make click's parameters, with those that most users need first."""

    def is_rare(key: str) -> bool:
        parameter, option = command.options[key]
        return parameter.default is not REQUIRED and not option.traits.get("is_common")

    keys = sorted(command.options, key=is_rare)
    return [_click_parameter(key, *command.options[key]) for key in keys]


def _click_parameter(key: str, parameter: Parameter, option: Option) -> click.Parameter:
    """Every option may be repeated as far as click knows, so that no occurrence is dropped."""
    traits, default = option.traits, parameter.default
    settings: dict[str, Any] = {"shell_complete": functools.partial(_completions, option)}
    if traits.get("is_argument"):
        count, is_required = -1 if traits.get("many") else 1, default is REQUIRED
        return click.Argument(
            [parameter.name], is_required, metavar=option.metavar, nargs=count, **settings
        )
    names = [*([f"-{traits['short']}"] if "short" in traits else []), _spelling(key)]
    help = option.help
    if default is REQUIRED:
        help += "  [required]"
    elif default and isinstance(default, str | int):
        help += f"  [default: {'yes' if default is True else default}]"
    settings |= {"multiple": True, "help": help, "section": traits.get("section", _OWN)}
    if isinstance(option, Flag):
        names[-1] += f"/--no-{key}" if default else ""
        return _Option([*names, parameter.name], is_flag=True, **settings)
    return _Option([*names, parameter.name], metavar=option.metavar, **settings)


def _completions(option: Option, context: object, parameter: object, start: str) -> list[Any]:
    from fastdoopy.cli.completion import values_of

    return values_of(option, start)


def _spelling(key: str) -> str:
    return f"-{key}" if len(key) == 1 else f"--{key}"


def typed_arguments(command: Command, typed: Mapping[str, Any]) -> dict[str, Any]:
    """Check what was typed, and return it under the names of the parameters."""
    arguments = {}
    for key, (parameter, option) in command.options.items():
        if (value := typed.get(parameter.name)) in (None, ()):
            continue
        label = option.metavar.strip("[].") if option.traits.get("is_argument") else _spelling(key)
        if isinstance(value, tuple) and not option.traits.get("many"):
            value = _only_one(value, label)
        arguments[parameter.name] = read_value(option, value, label)
    return arguments


def _only_one(values: tuple[Any, ...], label: str) -> Any:
    if len(set(values)) > 1:
        raise UsageError(f"{label} takes one value, but was given {values[0]} and {values[-1]}")
    return values[0] if values else None


def call(
    command: Command, given: Mapping[str, Any], settings: "Settings | None", quiet: bool
) -> None:
    """Run a command with some arguments, and with the definitions and keys of a job file."""
    arguments = dict(given)
    for key, (parameter, option) in command.options.items():
        if parameter.default is REQUIRED and parameter.name not in given:
            raise UsageError(f"{command.name} needs {_spelling(key)}")
        if "command_default" in option.traits:
            arguments.setdefault(parameter.name, option.traits["command_default"])
    with progress_bar(command.name, quiet) as progress:
        offered: dict[str, Any] = {"progress": progress}
        if settings:
            offered |= {
                "codecs": settings.codecs,
                "mappers": settings.mappers,
                "conf": settings.cluster,
                "conf_file": settings.path,
            }
        command.main(
            **arguments, **{name: offered[name] for name in offered.keys() & command.parameters}
        )
