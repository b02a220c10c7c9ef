"""Columns as Arrow arrays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import pyarrow

MATE = "mate_"


class Strings(Protocol):
    @property
    def offsets(self) -> memoryview: ...
    @property
    def data(self) -> memoryview: ...


class HasColumns(Protocol):
    def column(self, name: str) -> Strings: ...


def schema(names: Iterable[str]) -> pyarrow.Schema:
    return pyarrow.schema([(name, pyarrow.large_string()) for name in names])


def of_batches(group: Sequence[HasColumns], fields: Sequence[str]) -> pyarrow.RecordBatch:
    """Some columns of a batch, and of its mates if the group has them too."""
    columns = {
        field: group[field.startswith(MATE)].column(field.removeprefix(MATE)) for field in fields
    }
    return record_batch(columns)


def record_batch(columns: Mapping[str, Strings]) -> pyarrow.RecordBatch:
    arrays = [strings(column, name.endswith("names")) for name, column in columns.items()]
    return pyarrow.RecordBatch.from_arrays(arrays, schema=schema(columns))


def strings(column: Strings, may_be_any_bytes: bool = True) -> pyarrow.Array:
    buffers = [None, pyarrow.py_buffer(column.offsets), pyarrow.py_buffer(column.data)]
    array = pyarrow.Array.from_buffers(pyarrow.large_string(), len(column.offsets) - 1, buffers)
    if may_be_any_bytes:
        try:
            array.validate(full=True)
        except pyarrow.ArrowInvalid:  # Arrow's strings must be UTF-8
            values = array.view(pyarrow.large_binary()).to_pylist()
            escaped = [value.decode(errors="backslashreplace") for value in values]
            return pyarrow.array(escaped, pyarrow.large_string())
    return array
