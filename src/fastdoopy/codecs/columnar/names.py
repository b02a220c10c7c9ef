"""The names' stream."""

from fastdoopy.codecs.columnar import strings
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.kernels import names
from fastdoopy.records.batch import Column

ORDINARY_NAME_COST = (
    8  # bytes; beyond it the names may be hashes or prose, which fields do not suit
)


def encode_names(column: Column) -> bytes:
    by_field = _by_field(column)
    if by_field and len(by_field) <= ORDINARY_NAME_COST * len(column):
        return by_field
    bundle = BundleWriter()
    bundle.number(Method.LENGTHS)
    bundle.offsets(column.offsets)
    strings.with_zstd(column.data).write(bundle)
    whole = bundle.finish()
    return min(by_field or whole, whole, key=len)


def _by_field(column: Column) -> bytes | None:
    if (fields := names.split(column.data, column.offsets)) is None:
        return None
    labels, columns = fields
    bundle = BundleWriter()
    bundle.number(Method.FIELDS, len(column.data), len(columns))
    bundle.section(labels)
    for place, values in enumerate(columns):
        bundle.column(values, may_differ=place >= 3)  # the first three are counts and masks
    return bundle.finish()


def read_names(bundle: BundleReader) -> Column:
    if bundle.method(Method.FIELDS, Method.LENGTHS) == Method.LENGTHS:
        offsets = bundle.offsets()
        method = bundle.method(*strings.GENERAL_METHODS)
        return Column(offsets, strings.read(bundle, method, offsets[-1], offsets))
    size, count, labels = bundle.count(), bundle.number(), bundle.section()
    data, offsets = names.join(labels, [bundle.column() for _ in range(count)], size)
    return Column(offsets, data)
