"""Defines mappers as data: their commands, and where their programs are."""

import fnmatch
import itertools
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fastdoopy.config import definitions, keyfiles
from fastdoopy.config.values import Value, as_truth, suggestion
from fastdoopy.errors import JobError, UsageError

log = logging.getLogger(__name__)

SHIPPED = os.path.join(os.path.dirname(__file__), "shipped")
_PLACEHOLDER = re.compile(r"\{([a-z-]+)\}")
_PLACEHOLDERS = (
    "index",
    "reference",
    "reads",
    "mates",
    "threads",
    "args",
    "final-args",
    "suffix-bases",
    "bin-bits",
)


class Command(NamedTuple):
    """This is a program with its arguments, and the file that takes its output, if any."""

    words: tuple[str, ...]
    stdout: str | None

    def filled(self, values: Mapping[str, str | tuple[str, ...]]) -> list[str]:
        """Return the words with values in place of their placeholders.

        A tuple of words replaces a whole word, and is never searched for placeholders itself.
        """
        words: list[str] = []
        for word in self.words:
            value = values.get(word[1:-1]) if _PLACEHOLDER.fullmatch(word) else None
            if isinstance(value, tuple):
                words += value
            else:
                words.append(
                    _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), word)
                )
        return words


@dataclass(frozen=True)
class Mapper:
    """A mapper says how to run one program that maps reads, and which options need care.

    Its fields are the keys that docs/mapping.md describes. `index`, `single` and `paired` are the
    commands to build the index, and to map reads without and with mates. But for `fasta_args`, the
    fields that end in `_args` are globs for the program's options of one kind.
    """

    name: str
    index: tuple[Command, ...] = ()
    single: tuple[Command, ...] = ()
    paired: tuple[Command, ...] = ()
    fasta_args: tuple[str, ...] = ()
    output: tuple[str, ...] = ()
    reports_every_read: bool = True
    file_args: tuple[str, ...] = ()
    filter_args: tuple[str, ...] = ()
    quality_args: tuple[str, ...] = ()
    input_args: tuple[str, ...] = ()
    fixed_args: tuple[str, ...] = ()
    indexing_args: tuple[str, ...] = ()
    pooling_args: tuple[str, ...] = ()

    def check_arguments(self, arguments: Sequence[str], index_arguments: Sequence[str]) -> None:
        """Raise UsageError for an option that would not do here what it does in a single run."""
        if option := first_match(self.file_args, arguments):
            raise UsageError(self.extra_file_message(option))
        if option := first_match(self.input_args, arguments):
            raise UsageError(
                f"{option}: {self.name} is given each chunk as plain reads and mates, so it cannot "
                "choose or parse them; to map only some, select them first with `fastdoopy cat`"
            )
        if option := first_match(self.fixed_args, [*arguments, *index_arguments]):
            raise UsageError(
                f"{option} clashes with the arguments that the mapper {self.name} always has; "
                "choose another mapper, or define your own"
            )
        for pattern in self.indexing_args:
            option = first_match([pattern], arguments)
            if option and not first_match([pattern], index_arguments):
                raise UsageError(
                    f"{option} shapes {self.name}'s index; give it in --index-args too"
                )
        if option := first_match(self.pooling_args, arguments):
            log.warning("%s: %s pools its evidence only within each chunk", option, self.name)

    def extra_file_message(self, cause: str) -> str:
        """Say why an option, or the file that it led to, is refused."""
        return (
            f"{cause}: {self.name} runs once for each chunk of reads, and only its alignments are "
            "kept; make other files from them, as `samtools fastq -f 4` does for unmapped reads"
        )


def first_match(patterns: Sequence[str], arguments: Iterable[str]) -> str | None:
    """Return the first of a user's arguments that is an option which one of some globs matches."""
    for argument in arguments:
        option = argument.partition("=")[0]
        if any(fnmatch.fnmatchcase(option, pattern) for pattern in patterns):
            return option
    return None


def _commands(value: Value) -> tuple[Command, ...]:
    commands = []
    for line in [value] if isinstance(value, str) else value:
        for is_separator, group in itertools.groupby(definitions.as_words(line), "&&".__eq__):
            if not is_separator:
                commands.append(_command(tuple(group)))
    return tuple(commands)


def _command(words: tuple[str, ...]) -> Command:
    command = Command(words[:-2], words[-1]) if words[-2:-1] == (">",) else Command(words, None)
    if not command.words or definitions.SHELL_WORDS.intersection(command.words):
        raise ValueError("commands run without a shell; only && and a final > FILE are understood")
    for name in _PLACEHOLDER.findall(" ".join(words)):
        if name not in _PLACEHOLDERS:
            raise ValueError(f"{{{name}}} is no placeholder{suggestion(name, _PLACEHOLDERS)}")
    return command


_KEYS: dict[str, Callable[[Value], Any]] = {
    "index": _commands,
    "single": _commands,
    "paired": _commands,
    "fasta.args": definitions.as_words,
    "file.args": definitions.as_words,
    "filter.args": definitions.as_words,
    "quality.args": definitions.as_words,
    "input.args": definitions.as_words,
    "fixed.args": definitions.as_words,
    "indexing.args": definitions.as_words,
    "pooling.args": definitions.as_words,
    "output": definitions.as_words,
    "reports.every.read": as_truth,
}


def define(name: str, keys: Mapping[str, Value], origin: str, prefix: str = "") -> Mapper:
    """Make a mapper from a job file's keys. Those left out come from any mapper of that name."""
    fields = definitions.read_fields(keys, _KEYS, origin, prefix)
    return replace(_defined(name) or Mapper(name.lower()), **fields)


def find(name: str, given: Iterable[Mapper]) -> Mapper:
    """Look for a mapper among those given, then the user's, then ours, or raise UsageError."""
    known = {mapper.name: mapper for mapper in given}
    if mapper := known.get(name.lower()) or _defined(name):
        return mapper
    names = [*known, *_defined_names()]
    hint = suggestion(name, names) or f"; there are {', '.join(names)}"
    raise UsageError(f"no mapper is called {name}{hint}")


def list_mappers(mappers: Iterable[Mapper] = ()) -> list[str]:
    """Return the names of the mappers whose programs are all on PATH, in alphabetical order.

    >>> "minimap2" in fastdoopy.list_mappers()

    Args:
        mappers: These definitions are looked at first, as by `align`.

    Raises:
        UsageError: One of the user's definition files is faulty.
    """
    given, installed = list(mappers), []
    for name in sorted({*(mapper.name for mapper in given), *_defined_names()}):
        mapper = find(name, given)
        with suppress(JobError, UsageError):
            locate(mapper.index + mapper.single + mapper.paired, mapper, None)
            installed.append(name)
    return installed


def _defined_names() -> list[str]:
    return [*definitions.users_files("mappers"), *definitions.files_in(SHIPPED)]


def _defined(name: str) -> Mapper | None:
    files = definitions.files_in(SHIPPED) | definitions.users_files("mappers")
    if (path := files.get(name.lower())) is None:
        return None
    return Mapper(
        name.lower(), **definitions.read_fields(keyfiles.read_keys(path), _KEYS, path, "")
    )


def locate(commands: Iterable[Command], mapper: Mapper, mapper_path: str | None) -> dict[str, str]:
    """Return the path of each program of some commands, or raise JobError for one that is missing.

    `mapper_path` is the folder of the programs, or the main program itself. A mapper that has no
    command for mapping raises UsageError.
    """
    if not (mapper.single or mapper.paired):
        raise UsageError(f"mapper {mapper.name} has no command to map; give it single or paired")
    main = (mapper.single or mapper.paired)[0].words[0]
    found = {}
    for name in {command.words[0] for command in commands}:
        path = _which(name, mapper_path, is_main=name == main)
        if not path:
            hint = (
                f"at {mapper_path}" if mapper_path else "on PATH; install it, or give --mapper-path"
            )
            raise JobError(f"mapper {mapper.name} needs the program {name}, which is not {hint}")
        found[name] = os.path.abspath(path)
    return found


def _which(name: str, mapper_path: str | None, is_main: bool) -> str | None:
    """Find a program. The main one must be where the user said, but helpers may be on PATH."""
    on_path = shutil.which(os.path.expanduser(name))
    if not mapper_path:
        return on_path
    is_folder = os.path.isdir(mapper_path)
    if is_main and not is_folder:
        return shutil.which(os.path.abspath(mapper_path))
    folder = mapper_path if is_folder else os.path.dirname(mapper_path) or os.curdir
    beside = shutil.which(name, path=folder)
    return beside if is_main else beside or on_path
