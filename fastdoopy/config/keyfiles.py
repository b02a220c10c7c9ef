"""Reads job files and codec definitions, in Java's properties syntax or YAML, as flat keys."""

import re
from collections.abc import Iterator

from fastdoopy.config.values import Value
from fastdoopy.errors import UsageError

LARGEST_FILE = 1 << 20
MOST_KEYS = 10_000
MOST_LEVELS = 16

_VARIABLE = re.compile(r"\$\{([^${}]+)\}")


class Keys(dict[str, Value]):
    """Keys map each key of a file, as it was typed, to its value."""

    variables: frozenset[str] = frozenset()
    """Other values refer to these keys, as ${key}."""


def read_keys(path: str) -> Keys:
    """Read a file. Nested YAML keys are joined with dots, and one without a value is left out."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        text = file.read(LARGEST_FILE + 1)
    if len(text) > LARGEST_FILE or "\0" in text:
        raise UsageError(
            f"{path}: not a job file, which is UTF-8 text of at most 1 MiB; "
            "if it is data, name a command before it"
        )
    keys = Keys()
    keys.variables = frozenset(_VARIABLE.findall(text))
    try:
        pairs = _yaml(text) if path.lower().endswith((".yaml", ".yml")) else _properties(text)
        for count, (key, value) in enumerate(pairs):
            if count == MOST_KEYS:
                raise UsageError(f"it has more than {MOST_KEYS:,} keys")
            # FASTdoopC would take the first, and Java's own reader the last.
            if value and keys.setdefault(key, value) != value:
                raise UsageError(f"{key} is set twice, to different values")  # which may be secret
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    return keys


def _properties(text: str) -> Iterator[tuple[str, Value]]:
    """Yield the keys and values of Java properties, with each ${key} replaced by its value."""
    import javaproperties

    pairs = [(key, value.strip()) for key, value in javaproperties.loads(text, list)]
    values = dict(pairs)
    size = 0

    def expanded(value: str, depth: int = 0) -> str:
        nonlocal size
        size += len(value) + 1
        if size > 2 * LARGEST_FILE or depth > MOST_LEVELS:
            raise UsageError(f"its ${{...}} references exceed 1 MiB or {MOST_LEVELS} levels")
        return _VARIABLE.sub(
            lambda match: expanded(values[match[1]], depth + 1) if match[1] in values else match[0],
            value,
        )

    for key, value in pairs:
        if key.startswith((">", "@")):
            raise UsageError("this is sequence data, not a job file; name a command before it")
        yield key, expanded(value)


def _yaml(text: str) -> Iterator[tuple[str, Value]]:
    """Yield the keys and values of YAML, with nested keys joined by dots."""
    import yaml

    visits = 0

    # Nodes keep every scalar as it was typed, and keep repeated keys.
    def flatten(node: yaml.Node, path: tuple[str, ...]) -> Iterator[tuple[str, Value]]:
        nonlocal visits
        visits += 1
        if len(path) > MOST_LEVELS or visits > 2 * MOST_KEYS:
            raise UsageError(f"it has over {MOST_KEYS:,} keys, or over {MOST_LEVELS} levels")
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                yield from flatten(value, path if key.value == "<<" else (*path, scalar(key)))
        elif not path:
            raise UsageError("it must hold lines of the form 'key: value'")
        elif isinstance(node, yaml.SequenceNode):
            yield ".".join(path), [scalar(item) for item in node.value]
        else:
            yield ".".join(path), scalar(node)

    def scalar(node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise UsageError(f"line {node.start_mark.line + 1}: expected a single value")
        return "" if node.tag.endswith(":null") else str(node.value).strip()

    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"it is not UTF-8 YAML: {str(error).splitlines()[0]}") from None
    if root is not None:
        yield from flatten(root, ())
