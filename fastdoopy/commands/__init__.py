"""Each module here is a command, a task of job files, and a function of the API.

Its docstring is the command's help, and its `main` is what the command calls. The options and the
keys of job files are the annotated parameters of that function (see `fastdoopy.config.options`).
A module's `check_options`, if it has one, refuses arguments that conflict, and opens no file.
Modules whose names start with an underscore serve several commands.
"""

import importlib.util
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from fastdoopy.config.declarations import Parameter, parameters
from fastdoopy.config.options import Option


class Command(NamedTuple):
    """A command is what a module of this package declares."""

    name: str
    help: str
    main: Callable[..., object]
    parameters: dict[str, Parameter]
    check_options: Callable[..., object] | None = None

    @property
    def options(self) -> dict[str, tuple[Parameter, Option]]:
        """These are the parameters that users can type, by what they type: "min-count"."""
        return {
            each.option.traits.get("key", name).replace("_", "-"): (each, each.option)
            for name, each in self.parameters.items()
            if each.option
        }

    def check(self, arguments: Mapping[str, object]) -> None:
        """Raise the UsageError that `main` would for some arguments, if they conflict."""
        if self.check_options:
            names = parameters(self.check_options)
            self.check_options(
                **{name: arguments.get(name, self.parameters[name].default) for name in names}
            )


def command_names() -> list[str]:
    """List the commands, without importing any."""
    files = (os.path.splitext(file) for folder in __path__ for file in os.listdir(folder))
    return sorted(name for name, suffix in files if suffix == ".py" and not name.startswith("_"))


def task_names() -> list[str]:
    """List the commands that a job file can run."""
    return [name for name in command_names() if name != "serve"]


def load_command(name: str) -> Command:
    """Import one command."""
    module = importlib.import_module(f"{__name__}.{name}")
    check = getattr(module, "check_options", None)
    return Command(name, module.__doc__ or "", module.main, parameters(module.main), check)


def summary(name: str) -> str:
    """Return the first line of a command's help, without the time that importing it would take."""
    spec = importlib.util.find_spec(f"{__name__}.{name}")
    assert spec
    assert spec.origin
    with open(spec.origin, encoding="utf-8") as source:
        return source.readline().strip().strip('"')
