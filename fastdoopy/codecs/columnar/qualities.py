"""Codes qualities, with a general method or, for `columnar-max`, with a model that has history."""

from collections.abc import Sequence

from fastdoopy.codecs.columnar import models, strings
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.records.batch import Column

SMALLEST_WITH_HISTORY = 64 << 10


def encode_qualities(column: Column, is_thorough: bool) -> tuple[memoryview, dict[int, int] | None]:
    """Return the stream of one member's qualities, and their counts if coding them gave those."""
    bundle, coded = BundleWriter(), models.code_letters(column, are_qualities=True)
    coded.write(bundle)
    stream = bundle.finish()
    if is_thorough and len(column.data) >= SMALLEST_WITH_HISTORY:
        from fastdoopy.codecs.columnar.quality_history import with_history

        stream = min(stream, with_history(column), key=len)
    return stream, coded.letter_counts


def read_qualities(block: ColumnarBlock, members: Sequence[int]) -> list[memoryview]:
    """Return the joined qualities of some members of a block."""
    return [_read_member(block.bundle(each, "qualities"), block.offsets(each)) for each in members]


def _read_member(bundle: BundleReader, offsets: memoryview) -> memoryview:
    method = bundle.method(Method.HISTORY, *strings.GENERAL_METHODS)
    if method == Method.HISTORY:
        from fastdoopy.codecs.columnar.quality_history import read_history

        return read_history(bundle, offsets)
    return strings.read(bundle, method, offsets[-1], offsets)
