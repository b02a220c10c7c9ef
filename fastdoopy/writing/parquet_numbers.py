"""Encodes row groups whose columns all hold unsigned 64-bit numbers, without pyarrow.

Such tables can have billions of rows. pyarrow takes several times as long to encode them, and
longer to import than a small one takes to make. Structs and their fields are those of
parquet.thrift.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import fastdoopy
from fastdoopy.kernels import deltas
from fastdoopy.storage import Bytes
from fastdoopy.writing.parquet import MAGIC, Encoded
from fastdoopy.writing.thrift import (
    BINARY,
    BYTE,
    FALSE,
    I32,
    I64,
    LIST,
    STRUCT,
    Struct,
    pack_struct,
)

PLAIN, DELTA_BINARY_PACKED = 0, 5
PAGE_SIZE = 2 << 20  # bytes, before they are encoded

_VERSION = 2
_INT64, _REQUIRED, _UINT_64, _RLE, _UNCOMPRESSED, _DATA_PAGE = 2, 0, 14, 3, 0, 0
_UNSIGNED_64: Struct = {10: (STRUCT, {1: (BYTE, bytes([64])), 2: (FALSE, None)})}  # a LogicalType
_ORDER_OF_TYPE: Struct = {1: (STRUCT, {})}  # a ColumnOrder, without which bounds are ignored


class NumberColumn(NamedTuple):
    """This describes a column, which has no nulls."""

    name: str
    encoding: int
    is_sorted: bool = False
    """Its bounds are then recorded, by which a reader can skip row groups."""


def encode(
    columns: Sequence[NumberColumn],
    metadata: Mapping[str, str],
    batches: Sequence[Sequence[memoryview]],
) -> Encoded:
    """Encode batches, each with a raw buffer of one or more numbers for each column."""
    rows = sum(len(batch[0]) for batch in batches) // 8
    pages: list[Bytes] = []
    chunks: list[Struct] = []
    size = 0
    for column, buffers in zip(columns, zip(*batches, strict=True), strict=False):
        own_pages = [part for buffer in buffers for part in _pages(buffer, column.encoding)]
        own_size = sum(map(len, own_pages))
        chunks.append(_column_chunk(column, buffers, len(MAGIC) + size, own_size))
        pages += own_pages
        size += own_size
    row_group: Struct = {
        1: (LIST, (STRUCT, chunks)),
        2: (I64, size),  # total_byte_size
        3: (I64, rows),
    }
    return Encoded(pages, _footer(columns, metadata, rows, [row_group] if rows else []))


def _pages(numbers: memoryview, encoding: int) -> list[Bytes]:
    """Return the header and then the body of each page for some numbers."""
    parts: list[Bytes] = []
    for start in range(0, len(numbers), PAGE_SIZE):
        page = numbers[start : start + PAGE_SIZE]
        body = page if encoding == PLAIN else deltas.encode(page)
        data_page_header: Struct = {
            1: (I32, len(page) // 8),  # num_values
            2: (I32, encoding),
            3: (I32, _RLE),  # of the definition and the repetition levels, though there are none
            4: (I32, _RLE),
        }
        header: Struct = {
            1: (I32, _DATA_PAGE),
            2: (I32, len(body)),  # uncompressed_page_size
            3: (I32, len(body)),  # compressed_page_size
            5: (STRUCT, data_page_header),
        }
        parts += pack_struct(header), body
    return parts


def _column_chunk(
    column: NumberColumn, buffers: Sequence[memoryview], offset: int, size: int
) -> Struct:
    """Describe a column's pages, which take `size` bytes from `offset` on."""
    statistics: Struct = {3: (I64, 0)}  # null_count
    if column.is_sorted:
        statistics |= {5: (BINARY, buffers[-1][-8:]), 6: (BINARY, buffers[0][:8])}  # max, min
    column_metadata: Struct = {
        1: (I32, _INT64),
        2: (LIST, (I32, [_RLE, column.encoding])),
        3: (LIST, (BINARY, [column.name.encode()])),
        4: (I32, _UNCOMPRESSED),
        5: (I64, sum(map(len, buffers)) // 8),  # num_values
        6: (I64, size),  # total_uncompressed_size
        7: (I64, size),  # total_compressed_size
        9: (I64, offset),  # data_page_offset
        12: (STRUCT, statistics),
    }
    return {2: (I64, 0), 3: (STRUCT, column_metadata)}  # file_offset is required, and unused


def _footer(
    columns: Sequence[NumberColumn],
    metadata: Mapping[str, str],
    rows: int,
    row_groups: list[Struct],
) -> Struct:
    root: Struct = {4: (BINARY, b"schema"), 5: (I32, len(columns))}
    leaves: list[Struct] = [
        {
            1: (I32, _INT64),
            3: (I32, _REQUIRED),
            4: (BINARY, column.name.encode()),
            6: (I32, _UINT_64),
            10: (STRUCT, _UNSIGNED_64),
        }
        for column in columns
    ]
    key_values: list[Struct] = [
        {1: (BINARY, key.encode()), 2: (BINARY, value.encode())} for key, value in metadata.items()
    ]
    return {
        1: (I32, _VERSION),
        2: (LIST, (STRUCT, [root, *leaves])),
        3: (I64, rows),
        4: (LIST, (STRUCT, row_groups)),
        5: (LIST, (STRUCT, key_values)),
        6: (BINARY, f"fastdoopy version {fastdoopy.__version__}".encode()),  # created_by
        7: (LIST, (STRUCT, [_ORDER_OF_TYPE] * len(columns))),
    }
