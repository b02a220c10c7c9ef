"""Prints for a person to read."""

import re
from collections.abc import Sequence

WIDTH = 80  # columns

Row = tuple[str, str, str]
"""It has a label, a subject and a detail."""


def printable(text: str) -> str:
    """Make names from files and users harmless for a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Print rows with their columns aligned."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_wrapped(rows: Sequence[Row]) -> None:
    """Print rows, each on as many lines as it needs. All but the first of those are indented."""
    indent = max((len(label) for label, _, _ in rows), default=0) + 2
    for label, subject, detail in rows:
        lines = [printable(f"{subject}: {detail}")]
        if indent + len(lines[0]) > WIDTH:
            lines = [line for text in (subject, detail) for line in _wrap(text, WIDTH - indent)]
        print(label.ljust(indent) + f"\n{' ' * indent}".join(lines))


def _wrap(text: str, width: int) -> list[str]:
    """Break a text only between its clauses, so that usual paths and phrases stay whole."""
    first, *clauses = re.split(r"(?<=[,:;]) | (?=and )", printable(text))
    lines = [first]
    for clause in clauses:
        if len(lines[-1]) + len(clause) < width:
            lines[-1] += f" {clause}"
        else:
            lines.append(clause)
    return lines
