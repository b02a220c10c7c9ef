"""Prints for a person to read."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Make names from files and users harmless for a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Print rows with their columns aligned."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
