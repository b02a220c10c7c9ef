"""The bases' stream: packed at two bits each or, for `columnar-max`, as matches with earlier reads.

Both leave out lower case and letters such as N, which are stored beside them as runs.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fastdoopy.codecs import zstd
from fastdoopy.codecs.columnar import models, strings
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.codecs.columnar.strings import GENERAL_METHODS, Coded, Shape
from fastdoopy.kernels import matches, packing
from fastdoopy.kernels.replay import replay
from fastdoopy.records.batch import Column

BASES_PER_RUN = 24  # with runs any closer, a general method does better
LEAST_SAVING = 0.025  # packed bases read several times faster than those compressed further
SMALLEST_MODELLED = 256 << 10  # packed bytes; fewer do not pay for the tables
SMALLEST_MODELLED_DEEPLY = 4 << 20
LEAST_MATE_FRACTION = 1 / 3  # of the longer mate's bases; a shorter read is an index or a barcode

# A byte of four bases, after the two bases before it.
_BASE_MODEL = Shape(bytes(range(256)), 1, 12, bytes(byte >> 4 for byte in range(256)))
_DEEP_BASE_MODEL = _BASE_MODEL._replace(classes=bytes(range(256)))  # after the four before it

Script = tuple[list[memoryview], memoryview, int]
"""What `matches.parse` makes of one member: its columns, its literals and its number of cells."""


class _Runs(NamedTuple):
    """What two bits a base cannot say."""

    thymine: int
    """The letter, T or U, that the fourth code stands for."""
    columns: Sequence[memoryview]
    """The gaps and lengths of lower case, and then the gaps, lengths and letters of the others."""

    def apply_to(self, bases: memoryview, block: ColumnarBlock) -> memoryview:
        """Write the runs into upper-case bases, and return those."""
        lower_gaps, lower_lengths, gaps, lengths, letters = self.columns
        block.note_letters(letters.cast("B"))  # each is a wider integer, padded with zeros
        packing.apply_runs(bases, lower_gaps, lower_lengths, None)
        packing.apply_runs(bases, gaps, lengths, letters)
        return bases


def encode_bases(columns: Sequence[Column], is_fastq: bool, is_thorough: bool) -> list[bytes]:
    """Return the stream of each member of a block, given the bases of each."""
    runs = [_find_runs(column.data) for column in columns]
    streams = [_quickly(column, own, is_fastq) for column, own in zip(columns, runs, strict=True)]
    if not is_thorough:
        return streams
    packable = {member: own for member, own in enumerate(runs) if own}
    for group in _assembly_groups({member: len(columns[member].data) for member in packable}):
        scripts = matches.parse(
            [columns[member].data for member in group],
            [columns[member].offsets for member in group],
        )
        if scripts is None:
            continue
        matched = [
            _with_matches(script, packable[member], member, group)
            for member, script in zip(group, scripts, strict=True)
        ]
        if sum(map(len, matched)) < sum(len(streams[member]) for member in group):
            for member, stream in zip(group, matched, strict=True):
                streams[member] = stream
    return streams


def _find_runs(bases: memoryview) -> _Runs | None:
    """Find the runs, or return None if they are too many, as in a protein."""
    most = len(bases) // BASES_PER_RUN
    for thymine in b"TU":
        if other_letters := packing.find_runs(bases, thymine, most):
            lower_case = packing.find_runs(bases, 0, most)
            return _Runs(thymine, [*lower_case[:2], *other_letters]) if lower_case else None
    return None


def _assembly_groups(sizes: dict[int, int]) -> list[list[int]]:
    """Group the members, given the bases in each, that are to share an assembly.

    The two largest are taken to be mates, unless one is far smaller. Any other is alone.
    """
    largest_first = sorted(sizes, key=lambda member: -sizes[member])
    mates, others = largest_first[:2], largest_first[2:]
    if len(mates) == 2 and sizes[mates[1]] >= LEAST_MATE_FRACTION * sizes[mates[0]]:
        return [sorted(mates), *([member] for member in others)]
    return [[member] for member in largest_first]


def _quickly(column: Column, runs: _Runs | None, is_fastq: bool) -> bytes:
    """Return a stream of packed bases or, without runs, of letters."""
    bundle = BundleWriter()
    if runs is None:
        models.code_letters(column).write(bundle)
        return bundle.finish()
    bundle.number(Method.PACKED, runs.thymine)
    for values in runs.columns:
        bundle.column(values, may_differ=False)
    # Long reads' qualities are close to noise, so the bases are all there is to gain on.
    is_long_fastq = is_fastq and not models.has_short_reads(column)
    _code_packed(packing.pack(column.data), any_saving_counts=is_long_fastq).write(bundle)
    return bundle.finish()


def _with_matches(script: Script, runs: _Runs, member: int, group: list[int]) -> bytes:
    """Return the stream of one of a group of members that share an assembly."""
    columns, literals, cells = script
    bundle = BundleWriter()
    if mates := [other for other in group if other != member]:
        bundle.number(Method.PAIRED_MATCHES, *mates, runs.thymine)
    else:
        bundle.number(Method.MATCHES, runs.thymine)
    for values in (*runs.columns, *columns):
        bundle.coded_column(values, may_differ=False)
    bundle.number(cells, len(literals))
    packed = packing.pack(literals)
    candidates = [_code_packed(packed, any_saving_counts=True)]
    if len(packed) >= SMALLEST_MODELLED_DEEPLY:
        candidates.append(strings.with_model(packed, _DEEP_BASE_MODEL))
    strings.smallest(*candidates).write(bundle)
    return bundle.finish()


def _code_packed(packed: memoryview, any_saving_counts: bool) -> Coded:
    """Compress packed bases further, if that saves enough to be worth the slower reading."""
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
    decoded: dict[int, memoryview] = {}
    for member in members:
        if member not in decoded:
            decoded |= _read_member(block, member)
    return [decoded[member] for member in members]


def _read_member(block: ColumnarBlock, member: int) -> dict[int, memoryview]:
    """Decode a member's bases, and those of any mate that shares its assembly."""
    bundle, offsets = block.bundle(member, "bases"), block.offsets(member)
    method = bundle.method(Method.PACKED, Method.MATCHES, Method.PAIRED_MATCHES, *GENERAL_METHODS)
    if method in GENERAL_METHODS:
        bases = strings.read(bundle, method, offsets[-1], offsets)
        block.note_letters(bases)
        return {member: bases}
    if method == Method.PACKED:
        runs = _Runs(_read_thymine(bundle), [bundle.column() for _ in range(5)])
        return {member: runs.apply_to(_read_packed(bundle, offsets[-1], runs.thymine), block)}
    bundles = {member: bundle}
    if method == Method.PAIRED_MATCHES:
        mate = bundle.number()
        bundles[mate] = _open_mate(block, member, mate)
    return _read_matches(block, bundles)


def _open_mate(block: ColumnarBlock, member: int, mate: int) -> BundleReader:
    """Open the stream of the mate that a member names, and check that it names the member."""
    if mate != member and mate < len(block.extents):
        bundle = block.bundle(mate, "bases")
        bundle.method(Method.PAIRED_MATCHES)
        if bundle.number() == member:
            return bundle
    raise ValueError("a member's bases name a mate that is not theirs")


def _read_matches(block: ColumnarBlock, bundles: dict[int, BundleReader]) -> dict[int, memoryview]:
    """Decode the members that share an assembly, from streams that are open at their thymine."""
    group, runs, scripts = sorted(bundles), [], []
    for member, column_count in zip(group, matches.COLUMN_COUNTS, strict=False):
        bundle = bundles[member]
        runs.append(_Runs(_read_thymine(bundle), [bundle.coded_column() for _ in range(5)]))
        columns = [bundle.coded_column() for _ in range(column_count)]
        cells, literal_count = bundle.count(), bundle.count()
        scripts.append((columns, _read_packed(bundle, literal_count, runs[-1].thymine), cells))
    offsets = [block.offsets(member) for member in group]
    bases = replay(scripts, offsets, bytes(own.thymine for own in runs))
    return {member: runs[place].apply_to(bases[place], block) for place, member in enumerate(group)}


def _read_thymine(bundle: BundleReader) -> int:
    thymine = bundle.number()
    if thymine not in (ord("T"), ord("U")):
        raise ValueError("the packed bases have neither T nor U")
    return thymine


def _read_packed(bundle: BundleReader, size: int, thymine: int) -> memoryview:
    packed = strings.read(bundle, bundle.method(*GENERAL_METHODS), (size + 3) // 4)
    return packing.unpack(packed, size, thymine)
