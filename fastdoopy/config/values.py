"""Reads and checks what users type: in job files, as options and as arguments."""

import math
import re
from collections.abc import Iterable

from fastdoopy.errors import UsageError

Value = str | list[str]
DIGITS = r"\d{1,18}"
"""This matches a whole number that fits in 64 bits. `int` raises an error for a very long one."""
_TRUTHS = {"true": True, "yes": True, "on": True, "1": True}
_TRUTHS |= {"false": False, "no": False, "off": False, "0": False}


def canonical(key: str) -> str:
    """Return a key in lower case and with dots, since case and punctuation do not count."""
    return re.sub("[-_]", ".", key.lower())


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Return a hint of the closest known word, to end a message with, or "" if none is close."""
    import difflib

    close = difflib.get_close_matches(word, list(known), 1, cutoff)
    return f"; did you mean {close[0]}?" if close else ""


def as_single(value: Value) -> str:
    """Return a single value, or raise ValueError for a list."""
    if not isinstance(value, str):
        raise ValueError("it must be a single value, not a list")
    return value


def as_truth(value: Value) -> bool:
    """Read a word such as "yes" or "off" as a boolean, or raise ValueError."""
    word = as_single(value).lower()
    if word not in _TRUTHS:
        raise ValueError(f"it must be true or false, not {value!r}")
    return _TRUTHS[word]


def as_count(value: Value) -> int:
    """Read a whole number from 1, or raise ValueError."""
    text = as_single(value)
    if not re.fullmatch(DIGITS, text) or int(text) < 1:
        raise ValueError(f"it must be a whole number from 1, not {value!r}")
    return int(text)


def as_seconds(value: Value) -> float:
    """Read a positive number of seconds, or raise ValueError."""
    text = as_single(value)
    is_number = re.fullmatch(r"\d+(\.\d+)?", text)
    if not is_number or not 0 < float(text) < math.inf:
        raise ValueError(f"it must be a number of seconds, not {value!r}")
    return float(text)


def as_choice(value: Value, choices: Iterable[str]) -> str:
    """Return the choice that a value names in any case, or raise ValueError."""
    choice, choices = as_single(value).lower(), list(choices)
    if choice not in choices:
        hint = suggestion(choice, choices)
        raise ValueError(f"it must be one of {', '.join(choices)}, not {value!r}{hint}")
    return choice


def check_range(what: str, value: int, least: int, most: int) -> None:
    """Raise UsageError unless a value lies from `least` to `most`."""
    if not least <= value <= most:
        raise UsageError(f"{what} must be from {least} to {most:,}, not {value}")
