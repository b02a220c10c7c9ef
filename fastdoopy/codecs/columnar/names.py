"""The names' stream."""

from collections.abc import Sequence

from fastdoopy.codecs import zstd
from fastdoopy.codecs.columnar import strings
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.kernels import names
from fastdoopy.records.batch import Batch, Column

ORDINARY_NAME_COST = 8  # bytes; dearer names may be hashes or prose, which fields do not suit


def encode_names(batches: Sequence[Batch], is_thorough: bool) -> list[bytes]:
    """Return the stream of each member of a block, given the records of each."""
    return [_encode_alone(batch.column("names"), is_thorough) for batch in batches]


def _encode_alone(column: Column, is_thorough: bool) -> bytes:
    candidates = []
    if fields := names.split(column.data, column.offsets):
        methods = (Method.FIELDS, Method.CODED_FIELDS) if is_thorough else (Method.FIELDS,)
        candidates = [_by_field(method, len(column.data), *fields) for method in methods]
    if not candidates or min(map(len, candidates)) > ORDINARY_NAME_COST * len(column):
        bundle = BundleWriter()
        bundle.number(Method.LENGTHS)
        bundle.offsets(column.offsets)
        strings.with_zstd(column.data, zstd.THOROUGH if is_thorough else zstd.USUAL).write(bundle)
        candidates.append(bundle.finish())
    return min(candidates, key=len)


def _by_field(method: Method, size: int, labels: memoryview, columns: list[memoryview]) -> bytes:
    bundle = BundleWriter()
    bundle.number(method, size, len(columns))
    bundle.section(labels)
    write = bundle.column if method == Method.FIELDS else bundle.coded_column
    for place, values in enumerate(columns):
        write(values, may_differ=place >= 3)  # the first three are counts and masks
    return bundle.finish()


def read_names(block: ColumnarBlock, members: Sequence[int]) -> list[Column]:
    """Return the names of some members of a block."""
    columns = [_read_alone(block.bundle(member, "names")) for member in members]
    for column in columns:
        block.check_rows(len(column))
    return columns


def _read_alone(bundle: BundleReader) -> Column:
    method = bundle.method(Method.FIELDS, Method.CODED_FIELDS, Method.LENGTHS)
    if method == Method.LENGTHS:
        offsets = bundle.offsets()
        method = bundle.method(*strings.GENERAL_METHODS)
        return Column(offsets, strings.read(bundle, method, offsets[-1], offsets))
    size, count, labels = bundle.count(), bundle.number(), bundle.section()
    read = bundle.column if method == Method.FIELDS else bundle.coded_column
    data, offsets = names.join(labels, [read() for _ in range(count)], size)
    return Column(offsets, data)
