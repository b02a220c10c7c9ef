"""Estimates the memory of a job's values and results."""

import sys


def size_of(value: object) -> int:
    """Return roughly the memory that a value holds."""
    if (size := getattr(value, "nbytes", None)) is not None:
        return int(size) + 256  # for the object around the buffer
    if isinstance(value, dict):
        return sys.getsizeof(value) + size_of(list(value.items()))
    if isinstance(value, tuple | list | set) and value:
        few = list(value)[:: len(value) // 8 + 1]  # up to eight items stand for all
        return sys.getsizeof(value) + sum(map(size_of, few)) * len(value) // len(few)
    return sys.getsizeof(value) + (size_of(vars(value)) if hasattr(value, "__dict__") else 0)
