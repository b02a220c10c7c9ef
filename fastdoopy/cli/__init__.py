"""Runs the command line. Expected failures become one message and an exit status here."""

import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

import fastdoopy
from fastdoopy.cli.output import showing_log
from fastdoopy.cli.parsing import click_command
from fastdoopy.commands import command_names, load_command, summary
from fastdoopy.config.values import suggestion
from fastdoopy.errors import FastdoopyError, UsageError, describe, without_secrets

FAILED, MISUSED, KILLED_BY = 1, 2, 128
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_COMPLETING = "_FASTDOOPY_COMPLETE"  # the script of --completion sets this variable
_CONTEXT: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 100}

log = logging.getLogger(__name__)


class _Commands(click.Group):
    """It imports only the command that is run."""

    def list_commands(self, context: click.Context) -> list[str]:
        return command_names()

    def get_command(self, context: click.Context, name: str) -> click.Command:
        if name not in command_names():
            hint = suggestion(name, [*command_names(), "--help", "--version"])
            context.fail(f"no command is called {name}{hint}")
        return click_command(load_command(name))

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary(name)) for name in command_names()])

    def shell_complete(self, context: click.Context, start: str) -> list[Any]:
        from fastdoopy.cli.completion import beginning_with

        commands = beginning_with(start, {name: summary(name) for name in command_names()})
        return commands + click.Command.shell_complete(self, context, start)


def _complete(instruction: str) -> int:
    """Print a shell's script, or the words that it asks for."""
    from click.shell_completion import shell_complete

    return shell_complete(group, _CONTEXT, "fastdoopy", _COMPLETING, instruction)


def _print_script(context: click.Context, _: object, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        context.exit(_complete(f"{shell}_source"))


@click.group(cls=_Commands, subcommand_metavar="[CONF | COMMAND [ARGS]...]")
@click.version_option(fastdoopy.__version__, prog_name="fastdoopy", message="%(prog)s %(version)s")
@click.option(
    "--completion",
    type=click.Choice(["bash", "zsh", "fish"]),
    callback=_print_script,
    expose_value=False,
    help="Print a script that makes the Tab key complete commands.",
)
def group() -> None:
    """Store FASTA and FASTQ in splittable compressed blocks, and run jobs on them.

    Without a command, run the job file CONF, by default ./uc.conf. An input is a path, a folder, a
    glob, or - for standard input. For the options of a command, and an example, give it --help.
    """


def _choose(arguments: Sequence[str]) -> click.Command:
    """Return the group of commands, unless the arguments are for a job file."""
    first = arguments[0] if arguments else "-"
    own_words = (*command_names(), *_CONTEXT["help_option_names"], "--version")
    if first in own_words or first.startswith("--completion"):
        return group
    from fastdoopy.cli.job_file import DEFAULT, job_file

    is_named = not first.startswith("-")
    has_path = any("." in word or "/" in word for word in ([first] if is_named else arguments))
    return job_file if has_path or os.path.isfile(first if is_named else DEFAULT) else group


def _advise_on_order(arguments: Sequence[str]) -> None:
    """Say so if a command is among the arguments, but the first is not even like one."""
    names = command_names()
    commands = [word for word in arguments if word in names]
    if commands and not suggestion(arguments[0], [*names, "help"], cutoff=0.8):
        log.warning("The command comes first: fastdoopy %s ...", commands[0])


def execute(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    with showing_log():
        try:
            # Not `command.main`, which has its own ideas about Ctrl-C and closed pipes.
            command = _choose(arguments)
            with command.make_context("fastdoopy", list(arguments), **_CONTEXT) as context:
                command.invoke(context)
            sys.stdout.flush()
        except click.exceptions.Exit as finished:
            return finished.exit_code
        except click.ClickException as error:
            error.show(message := io.StringIO())
            sys.stderr.write(without_secrets(message.getvalue()))
            _advise_on_order(arguments)
            return error.exit_code
        except KeyboardInterrupt:
            return KILLED_BY + signal.SIGINT
        except BrokenPipeError:
            return KILLED_BY + signal.SIGPIPE
        except (FastdoopyError, OSError, MemoryError) as error:
            log.error("%s", describe(error), exc_info=log.isEnabledFor(logging.DEBUG))
            return MISUSED if isinstance(error, UsageError) else FAILED
    return 0


def _unwind(number: int, _: object) -> NoReturn:
    """Exit by an exception, which removes temporary files. Another signal would break that off."""
    for each in _ENDING_SIGNALS:
        signal.signal(each, lambda *_: None)
    sys.exit(KILLED_BY + number)


def main() -> int:
    """Run the process's command line, and return its exit status."""
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _unwind)
    # A stream that was closed gets a stand-in. The first two fail when they are used.
    for name, flags in (("stdin", os.O_WRONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.open(os.devnull, flags), "w"))  # noqa: SIM115
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # else importing NumPy sets threads spinning
    if instruction := os.environ.get(_COMPLETING):
        return _complete(instruction)
    return execute(sys.argv[1:])
