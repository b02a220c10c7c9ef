"""The bases' stream."""

from collections.abc import Sequence

from fastdoopy.codecs import zstd
from fastdoopy.codecs.columnar import models, strings
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.codecs.columnar.strings import GENERAL_METHODS, Coded, Shape
from fastdoopy.kernels import matches, packing
from fastdoopy.records.batch import Column

BASES_PER_RUN = 24  # with runs any closer, a general method does better
LEAST_SAVING = 0.025  # packed bases read several times faster than those compressed further
SMALLEST_MODELLED, SMALLEST_MODELLED_DEEPLY = 256 << 10, 4 << 20

# A byte of four bases, after the two bases before it.
_BASE_MODEL = Shape(bytes(range(256)), 1, 12, bytes(byte >> 4 for byte in range(256)))
_DEEP_BASE_MODEL = _BASE_MODEL._replace(classes=bytes(range(256)))  # after the four before it


def encode_bases(columns: Sequence[Column], is_fastq: bool, is_thorough: bool) -> list[bytes]:
    """Return the stream of each member of a block, given the bases of each."""
    return [_encode_member(column, is_fastq, is_thorough) for column in columns]


def _encode_member(column: Column, is_fastq: bool, is_thorough: bool) -> bytes:
    bases, bundle = column.data, BundleWriter()
    most_runs = len(bases) // BASES_PER_RUN
    for thymine in b"TU":
        other_letters = packing.find_runs(bases, thymine, most_runs)
        if other_letters:
            break
    lower_case = other_letters and packing.find_runs(bases, 0, most_runs)
    if not other_letters or not lower_case:
        models.code_letters(column).write(bundle)
        return bundle.finish()
    runs = (*lower_case[:2], *other_letters)
    bundle.number(Method.PACKED, thymine)
    for values in runs:
        bundle.column(values, may_differ=False)
    # Long reads' qualities are close to noise, so the bases are all there is to gain on.
    is_long_fastq = is_fastq and not models.has_short_reads(column)
    _code_packed(packing.pack(bases), is_long_fastq).write(bundle)
    quick = bundle.finish()
    thorough = _with_matches(column, thymine, runs) if is_thorough else None
    return min(quick, thorough or quick, key=len)


def _with_matches(column: Column, thymine: int, runs: Sequence[memoryview]) -> bytes | None:
    if not (parsed := matches.parse(column.data, column.offsets)):
        return None
    (script, literals, cells), bundle = parsed, BundleWriter()
    bundle.number(Method.MATCHES, thymine)
    for values in (*runs, *script):
        bundle.coded_column(values, may_differ=False)
    bundle.number(cells, len(literals))
    packed = packing.pack(literals)
    candidates = [_code_packed(packed, True)]
    if len(packed) >= SMALLEST_MODELLED_DEEPLY:
        candidates.append(strings.with_model(packed, _DEEP_BASE_MODEL))
    strings.smallest(*candidates).write(bundle)
    return bundle.finish()


def _code_packed(packed: memoryview, any_saving_counts: bool) -> Coded:
    candidates = [strings.stored(packed)]
    repeats, bias = packing.redundancy(packed)
    if max(repeats / 3, bias) >= LEAST_SAVING:  # zstd turns about a third of the repeats to account
        with_repeats = strings.with_zstd(packed, zstd.SPARSE_REPEATS)
        if with_repeats.size < len(packed) * (1 - LEAST_SAVING):
            return with_repeats
        candidates.append(with_repeats)
    if any_saving_counts and len(packed) >= SMALLEST_MODELLED:
        candidates.append(strings.with_model(packed, _BASE_MODEL))
    return strings.smallest(*candidates) if any_saving_counts else candidates[0]


def read_bases(block: ColumnarBlock, members: Sequence[int]) -> list[memoryview]:
    """Return the joined bases of some members of a block."""
    return [_read_member(block.bundle(each, "bases"), block.offsets(each)) for each in members]


def _read_member(bundle: BundleReader, offsets: memoryview) -> memoryview:
    size = offsets[-1]
    method = bundle.method(Method.PACKED, Method.MATCHES, *GENERAL_METHODS)
    if method in GENERAL_METHODS:
        return strings.read(bundle, method, size, offsets)
    if (thymine := bundle.number()) not in b"TU":
        raise ValueError("the packed bases have neither T nor U")
    read = bundle.column if method == Method.PACKED else bundle.coded_column
    lower_gaps, lower_lengths, gaps, lengths, letters = (read() for _ in range(5))
    if method == Method.PACKED:
        bases = _read_packed(bundle, size, thymine)
    else:
        script, cells = [read() for _ in range(matches.COLUMN_COUNT)], bundle.count()
        literals = _read_packed(bundle, bundle.count(), thymine)
        bases = matches.replay(script, literals, cells, offsets, thymine)
    packing.apply_runs(bases, lower_gaps, lower_lengths, None)
    packing.apply_runs(bases, gaps, lengths, letters)
    return bases


def _read_packed(bundle: BundleReader, size: int, thymine: int) -> memoryview:
    packed = strings.read(bundle, bundle.method(*GENERAL_METHODS), (size + 3) // 4)
    return packing.unpack(packed, size, thymine)
