"""Encodes and decodes the stream of names."""

import functools
from collections.abc import Sequence

from fastdoopy.codecs import zstd
from fastdoopy.codecs.columnar import strings
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.kernels import mate_names, names
from fastdoopy.records.batch import Batch, Column

ORDINARY_NAME_COST = 8  # bytes; dearer names may be hashes or prose, which fields do not suit
LEAST_STREAM_SIZE = 80  # about what a stream of names takes when they hold no information
_METHODS_ALONE = (Method.FIELDS, Method.CODED_FIELDS, Method.LENGTHS)


def encode_names(batches: Sequence[Batch], is_thorough: bool) -> list[memoryview]:
    """Return the stream of each member of a block, given the records of each."""
    first_names = batches[0].column("names")
    streams = [_encode_alone(first_names, is_thorough)]
    plainly_small = max(LEAST_STREAM_SIZE, len(streams[0]) // 4)
    for mate in batches[1:]:
        stream = _as_edits(first_names, mate)
        if stream is None or len(stream) > plainly_small:
            alone = _encode_alone(mate.column("names"), is_thorough)
            stream = min(alone, stream or alone, key=len)
        streams.append(stream)
    return streams


def read_names(block: ColumnarBlock, members: Sequence[int]) -> list[Column]:
    """Return the names of some members of a block. A mate's may need the first member's."""

    @functools.cache
    def first_names() -> Column:
        bundle = block.bundle(0, "names")
        return _read_alone(block, bundle, bundle.method(*_METHODS_ALONE))

    def mates_names(member: int) -> Column:
        bundle = block.bundle(member, "names")
        method = bundle.method(Method.EDITS, *_METHODS_ALONE)
        if method != Method.EDITS:
            return _read_alone(block, bundle, method)
        size, uses_lengths, script = bundle.count(), bundle.number(), bundle.section()
        first, read_offsets = first_names(), block.offsets(member) if uses_lengths else None
        data, offsets = mate_names.follow_script(
            script, first.data, first.offsets, read_offsets, size
        )
        return Column(offsets, data)

    return [mates_names(member) if member else first_names() for member in members]


def _as_edits(first_names: Column, mate: Batch) -> memoryview | None:
    column = mate.column("names")
    made = mate_names.make_script(
        first_names.data,
        first_names.offsets,
        column.data,
        column.offsets,
        mate.column("bases").offsets,
    )
    if made is None:
        return None
    script, uses_lengths = made
    bundle = BundleWriter()
    bundle.number(Method.EDITS, len(column.data), uses_lengths)
    bundle.section(script)
    return bundle.finish()


def _encode_alone(column: Column, is_thorough: bool) -> memoryview:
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


def _by_field(
    method: Method, size: int, labels: memoryview, columns: list[memoryview]
) -> memoryview:
    bundle = BundleWriter()
    bundle.number(method, size, len(columns))
    bundle.section(labels)
    write = bundle.column if method == Method.FIELDS else bundle.coded_column
    for place, values in enumerate(columns):
        write(values, may_differ=place >= 3)  # the first three are counts and masks
    return bundle.finish()


def _read_alone(block: ColumnarBlock, bundle: BundleReader, method: Method) -> Column:
    if method == Method.LENGTHS:
        offsets = bundle.offsets()
        data = strings.read(bundle, bundle.method(*strings.GENERAL_METHODS), offsets[-1], offsets)
    else:
        size, count, labels = bundle.count(), bundle.number(), bundle.section()
        read = bundle.column if method == Method.FIELDS else bundle.coded_column
        data, offsets = names.join(labels, [read() for _ in range(count)], size)
    block.check_rows(len(offsets) - 1)
    return Column(offsets, data)
