"""Turns the keys of a job file or of a YAML definition into an external codec."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from fastdoopy.codecs.base import BlockCodec, Codec
from fastdoopy.codecs.command import CommandCodec
from fastdoopy.codecs.registry import SHIPPED
from fastdoopy.config import keyfiles
from fastdoopy.config.definitions import SHELL_WORDS, as_words, read_fields
from fastdoopy.config.units import parse_size
from fastdoopy.config.values import Value, as_choice, as_seconds, as_single, as_truth
from fastdoopy.errors import UsageError


def _command(value: Value) -> tuple[str, ...]:
    words = as_words(value)
    if not words or not words[0]:
        raise ValueError("it must start with the name of a program")
    if shell_words := SHELL_WORDS.intersection(words):
        raise ValueError(
            f"commands run without a shell, so {min(shell_words)} means nothing; "
            "use io.stdin and io.stdout, or a script"
        )
    return words


def _flag(value: Value) -> tuple[str, ...]:
    # A program would take an empty argument for the name of a file.
    return tuple(filter(None, as_words(value)))


def _extension(value: Value) -> str:
    extension = as_single(value).lstrip(".")
    if not re.fullmatch(r"[\w.+-]+", extension):
        raise ValueError(f"{value!r} is not a file extension")
    return extension


def _formats(value: Value) -> tuple[str, ...]:
    words = value.replace(",", " ").split() if isinstance(value, str) else value
    if not words:
        raise ValueError("it must name fasta, fastq or both")
    return tuple(as_choice(word, Codec.formats) for word in words)


KEYS: dict[str, Callable[[Value], Any]] = {
    "compress.cmd": _command,
    "decompress.cmd": _command,
    "compress.ext": _extension,
    "decompress.ext": _extension,
    "io.input.flag": _flag,
    "io.output.flag": _flag,
    "io.reverse": as_truth,
    "io.output.explicit": as_truth,
    "io.stdin": as_truth,
    "io.stdout": as_truth,
    "timeout": as_seconds,
    "block.size": lambda value: parse_size(as_single(value)),
    "formats": _formats,
}


def define(
    name: str,
    keys: Mapping[str, Value],
    origin: str,
    shadowed: BlockCodec | None = None,
    prefix: str = "",
) -> CommandCodec:
    """Make a codec from the keys that the file `origin` has for it, each after `prefix`.

    `shadowed` is the codec that had the name, and supplies what the keys leave out. Raises
    UsageError for an unknown key or a bad value.
    """
    if not isinstance(shadowed, Codec | None):
        raise UsageError(f"{origin}: {name} cannot be redefined; give your codec another name")
    fields = read_fields(keys, KEYS, origin, prefix)
    says_how_to_call = any(field.startswith("io_") or field.endswith("_ext") for field in fields)
    if isinstance(shadowed, CommandCodec) and not says_how_to_call:
        return replace(shadowed, origin=origin, **fields)
    if shadowed:
        fields = {"block_size": shadowed.block_size, "formats": shadowed.formats} | fields
    return CommandCodec(name.lower(), origin=origin, inherited=shadowed, **fields)


def read_definition(path: str, shadowed: BlockCodec | None) -> CommandCodec:
    """Return the codec that a YAML file defines, which is named after the file."""
    name = os.path.splitext(os.path.basename(path))[0]
    origin = "shipped" if os.path.dirname(path) == SHIPPED else path
    return define(name, keyfiles.read_keys(path), origin, shadowed)
