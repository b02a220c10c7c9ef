"""Finds and reads the definitions of external programs: codecs and mappers."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from fastdoopy.config.values import Value, canonical, suggestion
from fastdoopy.errors import UsageError

SHELL_WORDS = frozenset({"|", "<", ">", ">>", "&&", "2>", "2>&1"})


def files_in(folder: str) -> dict[str, str]:
    """Return the YAML files of a folder, by the name that each defines."""
    files = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return {
        stem.lower(): os.path.join(folder, stem + extension)
        for stem, extension in map(os.path.splitext, files)
        if extension in (".yaml", ".yml") and not stem.startswith(".")
    }


def users_folder(kind: str) -> str:
    """Return the folder for the user's definitions of a kind, such as "codecs"."""
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(home, "fastdoopy", kind)


def users_files(kind: str) -> dict[str, str]:
    """Return the user's definition files of a kind, by name.

    They never come from the working folder, where downloaded data could bring its own commands.
    """
    folders = os.environ.get(f"FASTDOOPY_{kind.upper()}", "").split(os.pathsep)
    found = files_in(users_folder(kind))
    for folder in filter(None, reversed(folders)):
        found |= files_in(folder)
    return found


def read_fields(
    keys: Mapping[str, Value],
    readers: Mapping[str, Callable[[Value], Any]],
    origin: str,
    prefix: str,
) -> dict[str, Any]:
    """Read the value of each key with its reader, and return the values by field name.

    Args:
        keys: These are the keys of one definition, as they were typed, with their values.
        readers: For each known key, a function returns its value or raises ValueError.
        origin: Errors name this file.
        prefix: The file has this before each key.

    Raises:
        UsageError: A key is unknown, or its value is wrong.
    """
    fields = {}
    for typed, value in keys.items():
        key = canonical(typed)
        if key not in readers:
            hint = suggestion(prefix + key, [prefix + known for known in readers])
            raise UsageError(f"{origin}: unknown key {prefix}{typed}{hint}")
        try:
            fields[key.replace(".", "_")] = readers[key](value)
        except ValueError as error:
            raise UsageError(f"{origin}: {prefix}{typed}: {error}") from None
    return fields


def as_words(value: Value) -> tuple[str, ...]:
    """Split a command as a shell would, unless it is already a list of words."""
    import shlex

    return tuple(shlex.split(value) if isinstance(value, str) else value)
