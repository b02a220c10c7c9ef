"""Converts columns to and from Arrow arrays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow

from fastdoopy.config.values import check_range
from fastdoopy.errors import UsageError
from fastdoopy.records.column import Column

if TYPE_CHECKING:
    from fastdoopy.records.batch import Batch

PREFIXES = ("", "mate_", "mate2_", "mate3_")  # of the fields of each member


def schema(fields: Iterable[str]) -> pyarrow.Schema:
    """Return the schema of some fields of strings."""
    return pyarrow.schema([(field, pyarrow.large_string()) for field in fields])


def column_name(field: str) -> str:
    """Return the name of a field without its member's prefix."""
    return field.rpartition("_")[2]


def of_batches(batches: Sequence["Batch"], fields: Sequence[str]) -> pyarrow.RecordBatch:
    """Put some fields, such as `bases` and `mate_bases`, of batches in step side by side."""

    def column(field: str) -> Column:
        member = PREFIXES.index(field.removesuffix(column_name(field)))
        return batches[member].column(column_name(field))

    return record_batch({field: column(field) for field in fields})


def record_batch(columns: Mapping[str, Column]) -> pyarrow.RecordBatch:
    """Put columns side by side, without a copy."""
    arrays = [strings(column, field.endswith("names")) for field, column in columns.items()]
    return pyarrow.RecordBatch.from_arrays(arrays, schema=schema(columns))


def strings(column: Column, may_be_any_bytes: bool = True) -> pyarrow.Array:
    """View a column as Arrow's strings, in which bytes that are not UTF-8 must be escaped."""
    buffers = [None, pyarrow.py_buffer(column.offsets), pyarrow.py_buffer(column.data)]
    array = pyarrow.Array.from_buffers(pyarrow.large_string(), len(column), buffers)
    if may_be_any_bytes:
        try:
            array.validate(full=True)
        except pyarrow.ArrowInvalid:
            escaped = [row.decode(errors="backslashreplace") for row in column]
            return pyarrow.array(escaped, pyarrow.large_string())
    return array


def integers(numbers: memoryview) -> pyarrow.Array:
    """View signed 64-bit numbers as Arrow's."""
    return pyarrow.Array.from_buffers(
        pyarrow.int64(), len(numbers), [None, pyarrow.py_buffer(numbers)]
    )


def columns_of(source: Any, member: int) -> dict[str, Column]:
    """Take the columns of one member from anything that Arrow can make a table of."""
    check_range("the member", member, 0, len(PREFIXES) - 1)
    table, prefix = pyarrow.table(source), PREFIXES[member]
    names = ["names", "bases"]
    if f"{prefix}qualities" in table.column_names:
        names.append("qualities")
    return {name: _column(table, prefix + name) for name in names}


def _column(table: pyarrow.Table, field: str) -> Column:
    import numpy as np

    if field not in table.column_names:
        raise UsageError(f"the table has no column {field}, only {', '.join(table.column_names)}")
    if table[field].null_count:
        raise UsageError(f"the column {field} has a null")
    try:
        array = table[field].cast(pyarrow.large_binary()).combine_chunks()
    except pyarrow.ArrowNotImplementedError:
        raise UsageError(f"the column {field} must hold strings, not {table[field].type}") from None
    _, offset_buffer, data = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[array.offset :][: len(array) + 1]
    return Column((offsets - offsets[0]).data, memoryview(data)[offsets[0] : offsets[-1]])
