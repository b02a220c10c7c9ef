"""Codes bases: packed, placed on a genome or, for `columnar-max`, matched with earlier reads.

All three leave out lower case and letters such as N, which are stored beside them as runs.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fastdoopy.codecs import zstd
from fastdoopy.codecs.columnar import models, placed, strings
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.codecs.columnar.placed import Genome, GenomeSource, PlacedBases
from fastdoopy.codecs.columnar.strings import GENERAL_METHODS, Coded, Shape
from fastdoopy.kernels import packing
from fastdoopy.records.batch import Column

BASES_PER_RUN = 24  # with runs any closer, a general method does better
LEAST_SAVING = 0.025  # packed bases read several times faster than those compressed further
MOST_GUESSED_REDUNDANCY = 0.3
BIAS_ALLOWANCE = 2  # an uneven use of the bytes may be a sign of repeats that were not sampled
SMALLEST_MODELLED = 256 << 10  # packed bytes; fewer do not pay for the tables
SMALLEST_MODELLED_DEEPLY = 4 << 20
LEAST_MATE_FRACTION = 1 / 3  # of the longer mate's bases; a shorter read is an index or a barcode

# A byte of four bases, after the two bases before it.
_BASE_MODEL = Shape(bytes(range(256)), 1, 12, bytes(byte >> 4 for byte in range(256)))
_DEEP_BASE_MODEL = _BASE_MODEL._replace(classes=bytes(range(256)))  # after the four before it

_METHODS_WITHOUT_GENOME = (Method.PACKED, Method.MATCHES, Method.PAIRED_MATCHES, *GENERAL_METHODS)

Script = tuple[list[memoryview], memoryview, int]
"""`matches.parse` makes this of one member: its columns, its literals and its number of cells."""


class _Runs(NamedTuple):
    """These runs hold what two bits a base cannot say."""

    thymine: int
    """The fourth code stands for this letter, T or U."""
    columns: Sequence[memoryview]
    """These are the gaps and lengths of lower case, then the others' gaps, lengths and letters."""

    def apply_to(self, bases: memoryview, block: "_Block") -> memoryview:
        """Write the runs into upper-case bases, and return those."""
        lower_gaps, lower_lengths, gaps, lengths, letters = self.columns
        block.note_letters(letters.cast("B"))  # each is a wider integer, padded with zeros
        packing.apply_runs(bases, lower_gaps, lower_lengths, None)
        packing.apply_runs(bases, gaps, lengths, letters)
        return bases


_NO_RUNS = _Runs(ord("T"), [memoryview(b"").cast("I")] * 5)


class _Member(NamedTuple):
    """This is a member whose bases suit two bits each."""

    number: int
    column: Column
    runs: _Runs
    packed: memoryview
    """These are its codes, with the spare bytes after them that placing needs."""

    @classmethod
    def of(cls, number: int, column: Column, runs: _Runs) -> "_Member":
        """Pack a member's bases."""
        packed = packing.pack(column.data, placed.SPARE)
        return cls(number, column, runs, packed[: -placed.SPARE])


class EncodedBases(NamedTuple):
    """This holds the bases of one member of a block."""

    stream: memoryview
    placed_rows: int = 0
    """This many rows lie, wholly or in part, on the genome."""
    saving: int = 0
    """The genome saves about this many bytes or more. An archive carries it if that pays."""


def encode_bases(
    columns: Sequence[Column], is_fastq: bool, is_thorough: bool, genome: Genome | None = None
) -> list[EncodedBases]:
    """Encode each member of a block, given the bases of each.

    With a `genome`, which must have its index, reads are placed on it if that makes them smaller.
    """
    encoded: dict[int, EncodedBases] = {}
    packable: dict[int, _Member] = {}
    for number, column in enumerate(columns):
        if runs := _find_runs(column.data):
            packable[number] = _Member.of(number, column, runs)
        else:
            encoded[number] = EncodedBases(_as_letters(column))
    for numbers in _mate_groups({number: len(columns[number].data) for number in packable}):
        group = [packable[number] for number in numbers]
        encoded.update(zip(numbers, _smallest(group, is_fastq, is_thorough, genome), strict=True))
    return [encoded[number] for number in range(len(columns))]


def _smallest(
    group: Sequence[_Member], is_fastq: bool, is_thorough: bool, genome: Genome | None
) -> list[EncodedBases]:
    """Encode one member or two mates in the method that suits them best."""
    on_genome = None if genome is None else _on_genome(group, genome, is_thorough)
    if on_genome and not is_thorough:
        # Compressing the packed bases only to find them far larger would take much of the time.
        least_sizes = [_least_packed_size(member.packed) for member in group]
        if 2 * sum(len(own.stream) for own in on_genome) < sum(least_sizes):
            return _with_savings(on_genome, least_sizes)
    streams = _without_genome(group, is_fastq, is_thorough)
    if on_genome and sum(len(own.stream) for own in on_genome) < sum(map(len, streams)):
        return _with_savings(on_genome, list(map(len, streams)))
    return [EncodedBases(stream) for stream in streams]


def _least_packed_size(packed: memoryview) -> int:
    """Guess a size that packed bases cannot be compressed to. It is 0 if they are repetitive."""
    repeats, bias = packing.redundancy(packed)
    redundancy = repeats + BIAS_ALLOWANCE * bias
    return int(len(packed) * (1 - redundancy)) if redundancy < MOST_GUESSED_REDUNDANCY else 0


def _with_savings(on_genome: Sequence[EncodedBases], sizes: Sequence[int]) -> list[EncodedBases]:
    """Note what each member saves, given its size without the genome."""
    return [
        own._replace(saving=size - len(own.stream))
        for own, size in zip(on_genome, sizes, strict=True)
    ]


def _without_genome(
    group: Sequence[_Member], is_fastq: bool, is_thorough: bool
) -> list[memoryview]:
    """Return the streams of one member or two mates, packed or as matches."""
    streams = [_as_packed(member, is_fastq) for member in group]
    if not is_thorough:
        return streams
    from fastdoopy.kernels import matches

    scripts = matches.parse(
        [member.column.data for member in group], [member.column.offsets for member in group]
    )
    if scripts is None:
        return streams
    numbers = [member.number for member in group]
    matched = [
        _with_matches(script, member.runs, member.number, numbers)
        for member, script in zip(group, scripts, strict=True)
    ]
    return min(streams, matched, key=lambda each: sum(map(len, each)))


def _on_genome(
    group: Sequence[_Member], genome: Genome, is_thorough: bool
) -> list[EncodedBases] | None:
    """Encode one member or two mates as placed bases, or return None if they do not fit."""
    reads = [
        placed.Reads(member.column, member.packed, member.runs.columns[2:4]) for member in group
    ]
    placements = placed.place(genome, reads)
    if placements is None or not any(placement.placed_rows for placement in placements):
        return None
    literals = [
        _Member.of(member.number, placement.literals, _NO_RUNS)
        for member, placement in zip(group, placements, strict=True)
    ]
    literal_streams = _without_genome(literals, False, is_thorough)
    encoded = []
    for member, placement, rest in zip(group, placements, literal_streams, strict=True):
        bundle = BundleWriter()
        bundle.number(Method.PLACED, group[0].number, member.runs.thymine)
        for values in member.runs.columns:
            bundle.tagged_column(values, is_thorough, may_differ=False)
        placement.write(bundle, is_thorough)
        bundle.attachment(rest)
        encoded.append(EncodedBases(bundle.finish(), placement.placed_rows))
    return encoded


def _find_runs(bases: memoryview) -> _Runs | None:
    """Find the runs, or return None if they are too many, as in a protein."""
    most = len(bases) // BASES_PER_RUN
    for thymine in b"TU":
        if other_letters := packing.find_runs(bases, thymine, most):
            lower_case = packing.find_runs(bases, 0, most)
            return _Runs(thymine, [*lower_case[:2], *other_letters]) if lower_case else None
    return None


def _mate_groups(sizes: dict[int, int]) -> list[list[int]]:
    """Group the members, given the bases in each, that are to be coded together.

    The two largest are taken to be mates, unless one is far smaller. Any other is alone.
    """
    largest_first = sorted(sizes, key=lambda member: -sizes[member])
    mates, others = largest_first[:2], largest_first[2:]
    if len(mates) == 2 and sizes[mates[1]] >= LEAST_MATE_FRACTION * sizes[mates[0]]:
        return [sorted(mates), *([member] for member in others)]
    return [[member] for member in largest_first]


def _as_letters(column: Column) -> memoryview:
    """Return a stream in a general method."""
    bundle = BundleWriter()
    models.code_letters(column, are_qualities=False).write(bundle)
    return bundle.finish()


def _as_packed(member: _Member, is_fastq: bool) -> memoryview:
    """Return a stream of packed bases."""
    column, runs, bundle = member.column, member.runs, BundleWriter()
    bundle.number(Method.PACKED, runs.thymine)
    for values in runs.columns:
        bundle.column(values, may_differ=False)
    # Long reads' qualities are close to noise, so the bases are all there is to gain on.
    is_long_fastq = is_fastq and not models.has_short_reads(column)
    _code_packed(member.packed, any_saving_counts=is_long_fastq).write(bundle)
    return bundle.finish()


def _with_matches(script: Script, runs: _Runs, member: int, group: list[int]) -> memoryview:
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


def read_bases(
    block: ColumnarBlock, members: Sequence[int], genome: GenomeSource | None = None
) -> list[memoryview]:
    """Return the joined bases of some members of a block.

    `genome` is called only for placed bases, and need not give an index. Raises
    `placed.WrongGenomeError` if it is not the genome that they were placed on.
    """
    reader = _PlacedReader(block, genome or placed.no_genome)
    decoded: dict[int, memoryview] = {}
    for member in members:
        if member not in decoded:
            bundle = block.bundle(member, "bases")
            method = bundle.method(Method.PLACED, *_METHODS_WITHOUT_GENOME)
            if method == Method.PLACED:
                decoded[member] = reader.read(member, bundle)
            else:
                decoded |= _read_member(block, member, bundle, method)
    return [decoded[member] for member in members]


class _Opened(NamedTuple):
    """This is a stream of placed bases, read up to its literals."""

    runs: _Runs
    bases: PlacedBases
    literals: memoryview
    """The literals are a whole stream of their own."""


class _PlacedReader:
    """This reader decodes placed bases.

    To the other methods, it is a block whose bases are their literals.
    """

    def __init__(self, block: ColumnarBlock, genome: GenomeSource) -> None:
        self._block, self._genome, self.extents = block, genome, block.extents
        self._opened: dict[int, _Opened] = {}
        self._literals: dict[int, memoryview] = {}

    def read(self, member: int, bundle: BundleReader) -> memoryview:
        """Return a member's bases, from a stream whose method has just been read."""
        runs, bases, _ = self._open(member, bundle)
        if member not in self._literals:
            literals = self.bundle(member, "bases")
            method = literals.method(*_METHODS_WITHOUT_GENOME)
            self._literals |= _read_member(self, member, literals, method)
        letters = bases.rebuild(self._genome(), self._literals[member], runs.thymine)
        bases.check(runs.apply_to(letters, self._block))
        return letters

    def bundle(self, member: int, name: str) -> BundleReader:
        """Open the stream of a member's literals."""
        return BundleReader(self._open(member).literals, self.extents[member].size)

    def offsets(self, member: int) -> memoryview:
        """Return where each row starts in a member's literals."""
        return self._open(member).bases.literal_offsets

    def note_letters(self, letters: memoryview) -> None:
        """Do nothing, since only the two bits of a literal's code reach the bases."""

    def _open(self, member: int, bundle: BundleReader | None = None) -> _Opened:
        if member not in self._opened:
            if bundle is None:
                bundle = self._block.bundle(member, "bases")
                bundle.method(Method.PLACED)
            mate, thymine = bundle.number(), _read_thymine(bundle)
            if mate > member:
                raise ValueError("a member's bases name a mate that is not theirs")
            mates = self._open(mate).bases if mate < member else None
            runs = _Runs(thymine, [bundle.tagged_column() for _ in range(5)])
            bases = PlacedBases(bundle, self._block.offsets(member), mates)
            self._opened[member] = _Opened(runs, bases, bundle.attachment())
        return self._opened[member]


_Block = ColumnarBlock | _PlacedReader


def _read_member(
    block: _Block, member: int, bundle: BundleReader, method: Method
) -> dict[int, memoryview]:
    """Decode a member's bases without a genome, and those of any mate that shares its assembly."""
    offsets = block.offsets(member)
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


def _open_mate(block: _Block, member: int, mate: int) -> BundleReader:
    """Open the stream of the mate that a member names, and check that it names the member."""
    if mate != member and mate < len(block.extents):
        bundle = block.bundle(mate, "bases")
        bundle.method(Method.PAIRED_MATCHES)
        if bundle.number() == member:
            return bundle
    raise ValueError("a member's bases name a mate that is not theirs")


def _read_matches(block: _Block, bundles: dict[int, BundleReader]) -> dict[int, memoryview]:
    """Decode the members that share an assembly, from streams that are open at their thymine."""
    from fastdoopy.kernels import matches
    from fastdoopy.kernels.replay import replay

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
