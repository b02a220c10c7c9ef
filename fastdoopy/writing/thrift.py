"""Reads and writes Thrift's compact protocol, as far as a Parquet footer uses it.

pyarrow can merge footers, but cannot move the row groups that they point to.
"""

import io
from typing import Any

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, _MAP, STRUCT = range(1, 13)

Struct = dict[int, tuple[int, Any]]
"""A struct gives a type and a value for each field's ID. A list is a type and its items."""

_LONG_LIST = 15


def read_struct(stream: io.BytesIO) -> Struct:
    """Read a struct of any kind, with all of its fields."""
    fields: Struct = {}
    field = 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        field = field + step if step else _read(stream, I16)
        fields[field] = kind, None if kind in (TRUE, FALSE) else _read(stream, kind)
    return fields


def _read(stream: io.BytesIO, kind: int) -> Any:
    if kind == STRUCT:
        return read_struct(stream)
    if kind in (LIST, SET):
        count, item_kind = divmod(stream.read(1)[0], 16)
        count = _read_varint(stream) if count == _LONG_LIST else count
        return item_kind, [_read(stream, item_kind) for _ in range(count)]
    if kind in (I16, I32, I64):
        zigzag = _read_varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == BINARY:
        return stream.read(_read_varint(stream))
    return stream.read({TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8}[kind])


def _read_varint(stream: io.BytesIO) -> int:
    number = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
    return number | byte << shift


def pack_struct(fields: Struct) -> bytes:
    """Return the bytes of a struct."""
    return pack_fields(fields) + b"\0"


def pack_fields(fields: Struct, previous: int = 0) -> bytes:
    """Return the bytes of the fields that follow the one with the ID `previous`."""
    packed = []
    for field, (kind, value) in fields.items():
        packed.append(field_header(field, kind, previous))
        packed.append(b"" if kind in (TRUE, FALSE) else _pack(kind, value))
        previous = field
    return b"".join(packed)


def field_header(field: int, kind: int, previous: int) -> bytes:
    """Return what comes before a field's value."""
    if 0 < field - previous < 16:
        return bytes([16 * (field - previous) + kind])
    return bytes([kind]) + _pack(I16, field)


def list_header(item_kind: int, count: int) -> bytes:
    """Return what comes before the items of a list."""
    header = bytes([16 * min(count, _LONG_LIST) + item_kind])
    return header if count < _LONG_LIST else header + _varint(count)


def _pack(kind: int, value: Any) -> bytes:
    if kind == STRUCT:
        return pack_struct(value)
    if kind in (LIST, SET):
        item_kind, items = value
        return list_header(item_kind, len(items)) + b"".join(_pack(item_kind, v) for v in items)
    if kind in (I16, I32, I64):
        return _varint((value << 1) ^ (value >> 63))
    return _varint(len(value)) + bytes(value) if kind == BINARY else bytes(value)


def _varint(number: int) -> bytes:
    packed = bytearray()
    while number >= 0x80:
        packed.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*packed, number])
