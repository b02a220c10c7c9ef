"""The encoder of tables of numbers, as pyarrow and DuckDB read them."""

import functools
import random
from array import array
from typing import NamedTuple

import duckdb
import pyarrow.parquet
import pytest

from fastdoopy.writing import parquet, parquet_numbers
from fastdoopy.writing.parquet_numbers import DELTA_BINARY_PACKED, PLAIN, NumberColumn
from fastdoopy.writing.tables import table_output

COLUMNS = [
    NumberColumn("rising", DELTA_BINARY_PACKED, is_sorted=True),
    NumberColumn("plain", PLAIN),
    NumberColumn("any", DELTA_BINARY_PACKED),
]


class Rows(NamedTuple):
    columns: list[memoryview]
    num_rows: int
    nbytes: int = 0


def write(batches):
    def encode(group):
        return parquet_numbers.encode(COLUMNS, {"key": "é"}, [each.columns for each in group])

    with table_output("t.parquet", force=True, inputs=[]) as writer:
        writer.start_parquet(encode, 2)
        for rows in batches:
            columns = [memoryview(array("Q", each)).cast("B") for each in zip(*rows, strict=True)]
            writer.write_batch(Rows(columns, len(rows)))
    return pyarrow.parquet.ParquetFile("t.parquet")


@pytest.mark.parametrize("size", [0, 1, 2, 32, 33, 34, 128, 129, 130, 700])
def test_numbers_of_every_width(size, monkeypatch):
    monkeypatch.setattr(parquet, "ROWS_PER_GROUP", 1000)
    monkeypatch.setattr(parquet_numbers, "PAGE_SIZE", 8 * 300)
    rng = random.Random(size)
    draws = [functools.partial(rng.getrandbits, bits) for bits in range(65)]
    draws.append(functools.partial(rng.choice, [0, 1, 2**63 - 1, 2**63, 2**64 - 1]))
    numbers = [draw() for draw in draws for _ in range(size)]
    rows = list(zip(sorted(numbers), numbers, numbers, strict=True))
    file = write(rows[size * at : size * (at + 1)] for at in range(len(draws)))
    assert [tuple(row.values()) for row in file.read().to_pylist()] == rows
    assert duckdb.sql("from 't.parquet'").fetchall() == rows
    assert file.schema_arrow.metadata == {b"key": "é".encode()}


def test_bounds_of_row_groups_are_unsigned(monkeypatch):
    monkeypatch.setattr(parquet, "ROWS_PER_GROUP", 3)
    batches = [[1, 5], [2**63 + 1], [2**63 + 2, 2**64 - 1]]
    metadata = write([(number, 0, 0) for number in each] for each in batches).metadata
    found = [metadata.row_group(at).column(0).statistics for at in range(metadata.num_row_groups)]
    assert [(each.min, each.max) for each in found] == [(1, 2**63 + 1), (2**63 + 2, 2**64 - 1)]
    query = f"select rising from 't.parquet' where rising between 5 and {2**63 + 2}"
    assert duckdb.sql(query).fetchall() == [(5,), (2**63 + 1,), (2**63 + 2,)]
