"""Spells the rows of a table as text: TSV, CSV, JSON, JSON lines or BED."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from fastdoopy.kernels.rows import any_row_has
from fastdoopy.records.batch import Column
from fastdoopy.storage import Bytes

JSON_SEPARATOR = b",\n"
_FORMULA_STARTS = b"=+-@\t\r"
_CSV_SPECIALS = b'",;\n\r'
_JSON_SPECIALS = b'"\\' + bytes(range(0x20))
NOT_ASCII = bytes(range(0x80, 0x100))


def as_unicode(text: bytes) -> str:
    r"""Decode UTF-8, and spell any other byte in the manner of `\xe9`."""
    return text.decode(errors="backslashreplace")


def _quoted(cell: bytes) -> bytes:
    return b'"%s"' % cell.replace(b'"', b'""')


def _bed_cell(cell: bytes) -> bytes:
    return cell.replace(b"\t", rb"\t").replace(b"\n", rb"\n").replace(b"\r", rb"\r")


def _tsv_cell(cell: bytes) -> bytes:
    """Readers of TSV take a quote for what it is, except at the start of a cell."""
    cell = _bed_cell(cell)
    return _quoted(cell) if cell.startswith(b'"') else cell


def _csv_cell(cell: bytes) -> bytes:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    cell = as_unicode(cell).encode()
    if len(cell) > 1 and cell[0] in _FORMULA_STARTS:
        cell = b"'" + cell
    return _quoted(cell) if re.search(b"[%s]" % _CSV_SPECIALS, cell) else cell


def _json_cell(cell: bytes) -> bytes:
    import json

    return json.dumps(as_unicode(cell), ensure_ascii=False)[1:-1].encode()


class _Escaping(NamedTuple):
    """An escaping is how a format writes text, with the bytes that make it change a name."""

    apply: Callable[[bytes], bytes]
    at_start: bytes
    anywhere: bytes


_ESCAPINGS = {
    "tsv": _Escaping(_tsv_cell, b'"', b""),
    "csv": _Escaping(_csv_cell, _FORMULA_STARTS, _CSV_SPECIALS + NOT_ASCII),
    "json": _Escaping(_json_cell, b"", _JSON_SPECIALS + NOT_ASCII),
    "jsonl": _Escaping(_json_cell, b"", _JSON_SPECIALS + NOT_ASCII),
    "bed": _Escaping(_bed_cell, b"", b""),
}


def escape_names(names: Column, format: str) -> Column:
    """Return names, which hold no tab or line end, as cells of a table in this format."""
    escape, at_start, anywhere = _ESCAPINGS[format]
    if not any_row_has(names.offsets, names.data, at_start, anywhere):
        return names
    return Column.of([escape(name) for name in names])


class TextTable(NamedTuple):
    """A text table makes the parts for `TableWriter.write_part`, on any thread or machine."""

    format: str
    fields: Mapping[str, type]
    """This maps the name of each column to its type, which is `str` if it holds text."""
    compress: Callable[[Bytes], Bytes]

    @property
    def separators(self) -> list[bytes]:
        """These are the bytes before each cell of a row, and lastly those that end the row."""
        if self.format not in ("json", "jsonl"):
            delimiter = b"," if self.format == "csv" else b"\t"
            return [b"", *[delimiter] * (len(self.fields) - 1), b"\n"]
        separators = [b"{"]
        for name, kind in self.fields.items():
            quote = b'"' if kind is str else b""
            separators[-1] += b'"%s":%s' % (_json_cell(name.encode()), quote)
            separators.append(quote + b",")
        separators[-1] = separators[-1][:-1] + b"}"
        separators[-1] += JSON_SEPARATOR if self.format == "json" else b"\n"
        return separators

    def part(self, text: Bytes) -> Bytes:
        """Return the part for rows that were spelled with `separators`. No rows give no bytes."""
        if self.format == "json":  # only the writer knows which row is the last
            text = text[: -len(JSON_SEPARATOR)]
        return self.compress(text) if text else b""

    def part_of_rows(self, rows: Iterable[Sequence[object]]) -> Bytes:
        """Return the part for a few rows of Python's strings and numbers. None is no number."""
        escape, separators = _ESCAPINGS[self.format].apply, self.separators

        def spell(cell: object) -> bytes:
            if cell is None:
                return b"null" if self.format in ("json", "jsonl") else b""
            text = str(cell).encode(errors="surrogateescape")
            return escape(text) if isinstance(cell, str) else text

        spelled = (zip(separators, [*map(spell, row), b""], strict=True) for row in rows)
        return self.part(b"".join(map(b"".join, itertools.chain.from_iterable(spelled))))
