"""The command line. Expected failures become one message and an exit status here."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

import fastdoopy
from fastdoopy.cli import compress, count, decompress, info, verify
from fastdoopy.cli.output import complain
from fastdoopy.errors import FastdoopyError, UsageError

FAILED, MISUSED, KILLED_BY = 1, 2, 128


@click.group(
    commands=[module.command for module in (compress, decompress, verify, info, count)],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(fastdoopy.__version__, prog_name="fastdoopy", message="%(prog)s %(version)s")
def group() -> None:
    """Store FASTA and FASTQ in splittable compressed blocks, and run jobs on them.

    An input is a path, a glob, or - for standard input.
    """


def execute(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    try:
        # Not `group.main`, which has its own ideas about Ctrl-C and closed pipes.
        with group.make_context("fastdoopy", list(arguments)) as context:
            group.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except KeyboardInterrupt:
        return KILLED_BY + signal.SIGINT
    except BrokenPipeError:
        return KILLED_BY + signal.SIGPIPE
    except (FastdoopyError, OSError, MemoryError) as error:
        complain(error)
        return MISUSED if isinstance(error, UsageError) else FAILED
    return 0


def main() -> NoReturn:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # unwinding removes temporary files
            signal.signal(number, lambda number, _: sys.exit(KILLED_BY + number))
    status = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # already dealt with; without this, Python would report it again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
