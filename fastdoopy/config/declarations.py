"""Derives the parameters of a function from its signature, and checks its arguments by them."""

import functools
import inspect
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar

from fastdoopy.config.options import Option
from fastdoopy.errors import UsageError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
REQUIRED: Any = inspect.Parameter.empty


class Parameter(NamedTuple):
    """This describes a function's parameter. One without an option is for Python alone."""

    name: str
    option: Option | None
    default: Any


@functools.cache
def parameters(function: Callable[..., object]) -> dict[str, Parameter]:
    """List a function's parameters, with the fields of a `**options: Unpack[...]` among them."""
    return {each.name: each for each in _parameters(function)}


def _parameters(function: Callable[..., object]) -> Iterator[Parameter]:
    for each in inspect.signature(function).parameters.values():
        if each.kind != each.VAR_KEYWORD:
            yield Parameter(each.name, _option_in(each.annotation), each.default)
            continue
        (fields,) = typing.get_args(each.annotation)
        for name, annotation in fields.__annotations__.items():
            option = _option_in(annotation)
            yield Parameter(name, option, option and option.traits.get("default"))


def _option_in(annotation: object) -> Option | None:
    is_annotated = typing.get_origin(annotation) is Annotated
    return typing.get_args(annotation)[1] if is_annotated else None


def read_value(option: Option, value: object, label: str) -> Any:
    """Return a checked value, or raise UsageError with `label`, the user's name for the option."""
    try:
        return option.read(value)
    except ValueError as error:
        raise UsageError(f"{label}: {error}") from None


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function check its arguments as they are declared, and fill in the defaults."""

    @functools.wraps(function)
    def call(*values: Arguments.args, **named: Arguments.kwargs) -> Result:
        declared = parameters(function)
        if unknown := named.keys() - declared.keys():
            raise TypeError(f"{function.__name__}() got an unexpected keyword {min(unknown)!r}")
        given = inspect.signature(function).bind(*values, **named).arguments
        given |= given.pop("options", {})
        return function(**_read_all(declared, given))  # type: ignore[call-arg]

    return call


def _read_all(declared: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given arguments as their options read them, with the declared defaults."""
    arguments = dict(given)
    for name, option, default in declared.values():
        if option and given.get(name) is not None:
            arguments[name] = read_value(option, given[name], name)
        elif option and "default" in option.traits:
            arguments[name] = default
    return arguments


def showing(
    function: Callable[Arguments, Result], show: Callable[[Result], object]
) -> Callable[Arguments, None]:
    """Make a command of a function whose result the user is to see. It has the same parameters."""

    @functools.wraps(function)
    def call(*values: Arguments.args, **named: Arguments.kwargs) -> None:
        show(function(*values, **named))

    return call
