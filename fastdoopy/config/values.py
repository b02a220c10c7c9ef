"""Reads and checks what users type: in job files, as options and as arguments."""

import math
import re
from collections.abc import Iterable

from fastdoopy.errors import UsageError

Value = str | list[str]
_TRUTHS = {"true": True, "yes": True, "on": True, "1": True}
_TRUTHS |= {"false": False, "no": False, "off": False, "0": False}


def canonical(key: str) -> str:
    """Our keys mean the same in any case, and with dots, hyphens or underscores."""
    return re.sub("[-_]", ".", key.lower())


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A hint to end a message with, or nothing."""
    import difflib

    close = difflib.get_close_matches(word, list(known), 1, cutoff)
    return f"; did you mean {close[0]}?" if close else ""


def as_text(value: Value) -> str:
    if not isinstance(value, str):
        raise ValueError("it must be a single value, not a list")
    return value


def as_truth(value: Value) -> bool:
    if as_text(value).lower() not in _TRUTHS:
        raise ValueError(f"it must be true or false, not {value!r}")
    return _TRUTHS[as_text(value).lower()]


def as_count(value: Value) -> int:
    if not as_text(value).isdecimal() or int(as_text(value)) < 1:
        raise ValueError(f"it must be a whole number from 1, not {value!r}")
    return int(as_text(value))


def as_seconds(value: Value) -> float:
    is_number = re.fullmatch(r"\d+(\.\d+)?", as_text(value))
    if not is_number or not 0 < float(as_text(value)) < math.inf:
        raise ValueError(f"it must be a number of seconds, not {value!r}")
    return float(as_text(value))


def as_choice(value: Value, choices: Iterable[str]) -> str:
    choice, choices = as_text(value).lower(), list(choices)
    if choice not in choices:
        hint = suggestion(choice, choices)
        raise ValueError(f"it must be one of {', '.join(choices)}, not {value!r}{hint}")
    return choice


def check_range(what: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise UsageError(f"{what} must be from {least} to {most:,}, not {value}")
