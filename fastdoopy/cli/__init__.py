"""The command line. Expected failures become one message and an exit status here."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

import fastdoopy
from fastdoopy.cli import (
    align,
    bin,
    cat,
    codecs,
    compare,
    compress,
    count,
    decompress,
    info,
    job_file,
    kmers,
    search,
    verify,
)
from fastdoopy.cli.output import complain
from fastdoopy.errors import FastdoopyError, UsageError

FAILED, MISUSED, KILLED_BY = 1, 2, 128
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_CONTEXT: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


@click.group(
    commands=[
        compress.compress,
        decompress.decompress,
        cat.cat,
        verify.verify,
        info.info,
        codecs.codecs,
        count.count,
        kmers.kmers,
        search.search,
        compare.compare,
        align.align,
        bin.bin,
    ],
    subcommand_metavar="[CONF | COMMAND [ARGS]...]",
)
@click.version_option(fastdoopy.__version__, prog_name="fastdoopy", message="%(prog)s %(version)s")
def group() -> None:
    """Store FASTA and FASTQ in splittable compressed blocks, and run jobs on them.

    Without a command, run the job file CONF, by default ./uc.conf. An input is a path, a folder, a
    glob, or - for standard input.
    """


def _choose(arguments: Sequence[str]) -> click.Command:
    """The commands, unless the arguments are for a job file."""
    if arguments and arguments[0] in (*group.commands, *_CONTEXT["help_option_names"], "--version"):
        return group
    is_named = bool(arguments) and not arguments[0].startswith("-")
    conf = arguments[0] if is_named else job_file.DEFAULT
    is_path = any("." in word or "/" in word for word in (arguments[:1] if is_named else arguments))
    return job_file.job_file if is_path or os.path.isfile(conf) else group


def execute(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    try:
        # Not `command.main`, which has its own ideas about Ctrl-C and closed pipes.
        command = _choose(arguments)
        with command.make_context("fastdoopy", list(arguments), **_CONTEXT) as context:
            command.invoke(context)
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


def _unwind(number: int, _: object) -> NoReturn:
    """Exit by an exception, which removes temporary files. Another signal would break that off."""
    for each in _ENDING_SIGNALS:
        signal.signal(each, lambda *_: None)
    sys.exit(KILLED_BY + number)


def main() -> NoReturn:
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _unwind)
    # A stream that was closed gets a stand-in. The first two fail when they are used.
    for name, flags in (("stdin", os.O_WRONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.open(os.devnull, flags), "w"))  # noqa: SIM115
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # else importing NumPy sets threads spinning
    gc.set_threshold(20_000)  # importing would set off dozens of collections
    status = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # already dealt with; without this, Python would report it again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # spares a last collection, which is a tenth of a short run
    sys.exit(status)
