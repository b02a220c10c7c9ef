"""Mappers as data: their commands, and where their programs are."""

import itertools
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fastdoopy.config import definitions, keyfiles
from fastdoopy.config.values import Value, as_truth, suggestion
from fastdoopy.errors import JobError, UsageError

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
)


class Command(NamedTuple):
    words: tuple[str, ...]
    stdout: str | None

    def filled(self, values: Mapping[str, str | tuple[str, ...]]) -> list[str]:
        """A tuple of words replaces a whole word, and is never searched for placeholders itself."""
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
    """Its fields are the keys of docs/mapping.md."""

    name: str
    index: tuple[Command, ...] = ()
    single: tuple[Command, ...] = ()
    paired: tuple[Command, ...] = ()
    fasta_args: tuple[str, ...] = ()
    output: tuple[str, ...] = ()
    reports_every_read: bool = True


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
    "output": definitions.as_words,
    "reports.every.read": as_truth,
}


def define(name: str, keys: Mapping[str, Value], origin: str, prefix: str = "") -> Mapper:
    """Keys that are left out are those of any mapper that is known by that name."""
    fields = definitions.read_fields(keys, _KEYS, origin, prefix)
    return replace(_defined(name) or Mapper(name.lower()), **fields)


def find(name: str, given: Iterable[Mapper]) -> Mapper:
    known = {mapper.name: mapper for mapper in given}
    if mapper := known.get(name.lower()) or _defined(name):
        return mapper
    names = [*known, *definitions.users_files("mappers"), *definitions.files_in(SHIPPED)]
    hint = suggestion(name, names) or f"; there are {', '.join(names)}"
    raise UsageError(f"no mapper is called {name}{hint}")


def _defined(name: str) -> Mapper | None:
    files = definitions.files_in(SHIPPED) | definitions.users_files("mappers")
    if (path := files.get(name.lower())) is None:
        return None
    return Mapper(
        name.lower(), **definitions.read_fields(keyfiles.read_keys(path), _KEYS, path, "")
    )


def locate(commands: Iterable[Command], mapper: Mapper, mapper_path: str | None) -> dict[str, str]:
    """Each program of some commands. `mapper_path` is their folder, or the main one itself."""
    main = (mapper.single or mapper.paired)[0].words[0]
    folder = mapper_path and (
        mapper_path if os.path.isdir(mapper_path) else os.path.dirname(mapper_path) or os.curdir
    )
    found = {}
    for name in {command.words[0] for command in commands}:
        if mapper_path and name == main:
            path = (
                shutil.which(name, path=mapper_path)
                if folder == mapper_path
                else shutil.which(os.path.abspath(mapper_path))
            )
        else:
            path = (folder and shutil.which(name, path=folder)) or shutil.which(
                os.path.expanduser(name)
            )
        if not path:
            hint = (
                f"at {mapper_path}" if mapper_path else "on PATH; install it, or give --mapper-path"
            )
            raise JobError(f"mapper {mapper.name} needs the program {name}, which is not {hint}")
        found[name] = os.path.abspath(path)
    return found
