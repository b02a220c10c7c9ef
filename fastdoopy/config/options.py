"""Defines the kinds of option that a function can declare, by annotating a parameter with one.

    k: Annotated[int, Number("The length of a k-mer.", most=64)] = 25

Each kind has one `read`, which takes a value as Python gives it or as a user types it. So the API,
the command line and job files accept and refuse the same things.
"""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any, TypedDict, Unpack

from fastdoopy.config.units import format_size, parse_size
from fastdoopy.config.values import as_choice, as_truth

LARGEST_NUMBER = 2**63 - 1
LEAST_BARE_SIZE = 4096  # a smaller number that was typed without a unit was not meant as bytes
RUNNING, ON_A_CLUSTER = "Running", "On a cluster"  # the sections of a command's help


class Traits(TypedDict, total=False):
    """Traits are the settings that an option of any kind can have."""

    key: str
    """The command line and job files call it this, if not by the parameter's name."""
    short: str
    """The command line also has this letter for it."""
    metavar: str
    """The help shows this in place of its value."""
    is_argument: bool
    """The command line takes it by its position."""
    many: bool
    """It may be given several times, and its value is then a list."""
    default: object
    """This is its default, where it has no place in the signature."""
    command_default: object
    """This is its default on the command line and in job files, where that differs."""
    is_tuning: bool
    """It says how to run and not what to do, so it may stand in any file that `--conf` names."""
    engines: tuple[str, ...]
    """It means something only on these engines."""
    section: str
    """The help lists it under this heading, after the command's own options."""
    known_values: Callable[[], Iterable[str]]
    """A shell offers what this returns, when the user asks it to complete the value."""
    is_common: bool
    """Most users set it, so the help and the dashboard's form show it first."""
    is_for_shell: bool
    """The dashboard never offers it, although its kind is plain."""


class Option:
    """An option takes text, unless it is of one of the subclasses."""

    metavar = "NAME"
    is_plain = False
    """Its value is mere data, and never a path, a URI, a command or the name of one.

    The dashboard offers only the kinds that say so, and a new kind is therefore safe.
    """

    def __init__(self, help: str = "", **traits: Unpack[Traits]) -> None:
        self.help, self.traits = help, traits
        self.metavar = traits.get("metavar", self.metavar)

    def read(self, value: Any) -> Any:
        """Return the checked value of one or several occurrences, or raise ValueError."""
        if self.traits.get("many") and isinstance(value, list | tuple | set | Iterator):
            return [self.read_one(each) for each in value]
        return self.read_one(value)

    def read_one(self, value: Any) -> Any:
        """Return the checked value of one occurrence. Objects, such as codecs, pass as they are."""
        return value


class Text(Option):
    """Text is only parsed, as a range is. It is never looked up, opened or given to a program."""

    is_plain = True


class Flag(Option):
    """A flag is true or false."""

    is_plain = True

    def read_one(self, value: Any) -> bool:
        return as_truth(value) if isinstance(value, str) else bool(value)


class Number(Option):
    """A number is whole, and lies from `least` to `most`."""

    metavar = "N"
    is_plain = True

    def __init__(
        self, help: str, least: int = 1, most: int | None = None, **traits: Unpack[Traits]
    ) -> None:
        super().__init__(help, **traits)
        self.least, self.most = least, most

    def read_one(self, value: Any) -> int:
        most = LARGEST_NUMBER if self.most is None else self.most
        try:
            number = int(value) if isinstance(value, str) else operator.index(value)
        except (TypeError, ValueError):  # as for thousands of digits, too
            number = most + 1 if str(value).isdecimal() else self.least - 1
        if not self.least <= number <= most:
            limit = "" if self.most is None and number < most else f" to {most:,}"
            raise ValueError(f"it must be a whole number from {self.least}{limit}, not {value!r}")
        return number


class Size(Option):
    """A size is a number of bytes, or text such as "16M"."""

    metavar = "SIZE"

    def __init__(self, help: str, most: int | None = None, **traits: Unpack[Traits]) -> None:
        super().__init__(help, **traits)
        self.most = most

    def read_one(self, value: Any) -> int:
        size = parse_size(value)
        if size < 1 or (self.most and size > self.most):
            limit = f" to {format_size(self.most)}" if self.most else ""
            raise ValueError(f"it must be from 1 B{limit}")
        if isinstance(value, str) and re.fullmatch(r"[\d. ]+", value) and size < LEAST_BARE_SIZE:
            raise ValueError(
                f"{value} would be bytes; did you mean {value}M? If not, write {size}B"
            )
        return size


class Choice(Option):
    """A choice is one of some words, in any case."""

    is_plain = True

    def __init__(self, help: str, choices: Iterable[str], **traits: Unpack[Traits]) -> None:
        self.choices = tuple(choices)
        self.metavar = f"[{'|'.join(self.choices)}]"
        traits["known_values"] = lambda: self.choices
        super().__init__(help, **traits)

    def read_one(self, value: Any) -> Any:
        return as_choice(value, self.choices) if isinstance(value, str) else value


class PathOption(Option):
    """A path names a file or a folder. In a job file it means what it would mean to Hadoop."""

    metavar = "FILE"

    def read_one(self, value: Any) -> Any:
        if value == "":
            raise ValueError("the name is empty")
        return value


class LocalPath(PathOption):
    """A local path is on this machine unless it has a scheme, even in a job file."""


class Input(PathOption):
    """An input is a path, a folder, a glob or "-"."""

    metavar = "IN"


class Output(PathOption):
    """An output is a path that is written to, or "-"."""

    metavar = "OUT"


class Words(Option):
    """Words may be given one at a time, or with commas between them."""

    def read(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return value
        texts = [value] if isinstance(value, str) else value
        return [word.strip() for text in texts for word in text.split(",")]


Force = Annotated[
    bool, Flag("Replace the output if it exists.", short="f", default=False, is_for_shell=True)
]
