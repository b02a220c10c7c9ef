"""Codes bases as places in a reference genome, and holds the index that finds those places.

A read is stretches of the genome, with substitutions, and literal bases between them. This module
stores the stretches, and leaves the literals to the other methods of the bases' stream.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from xxhash import xxh3_64_intdigest

from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter
from fastdoopy.kernels import packing
from fastdoopy.records.batch import Column
from fastdoopy.runtime.parallel import ordered_map

if TYPE_CHECKING:
    from fastdoopy.kernels.placement import Placer

INDEX_VERSION = 2
"""This changes whenever an index that was built before would no longer find places."""

SURVEYED_SEEDS = 512
LEAST_SEEDS_FOUND = 0.01  # of those, or the genome is taken to be the wrong one
BASES_PER_TASK = 256 << 20  # in building an index; an interrupt waits for one task
SPARE = 8  # bytes that the kernels need after packed bases
PLACES_COLUMN = 1  # the one whose differences are small if the reads are sorted


class Genome(NamedTuple):
    """A genome is a reference, with all of its contigs back to back."""

    bases: memoryview
    """These are codes as `packing.pack` makes them, with 64 bytes before them and 64 after."""
    size: int
    """It has this many bases."""
    index: memoryview | None = None  # type: ignore[assignment]
    """This is what `build_index` wrote. Only encoding needs it."""


class WrongGenomeError(ValueError):
    """Placed bases did not come out as they went in, so the genome is not the one they need."""


def index_size(size: int) -> int:
    """Return the size in bytes of the index of a genome of `size` bases."""
    from fastdoopy.kernels import seed_index

    return seed_index.index_size(size)


def build_index(genome: Genome, out: memoryview, threads: int) -> None:
    """Write a genome's index into `index_size` zero bytes. It is the same on any `threads`."""
    from fastdoopy.kernels import seed_index

    for start in range(0, genome.size, BASES_PER_TASK):
        bases = range(start, start + BASES_PER_TASK)

        def fill(worker: int, bases: range = bases) -> None:
            seed_index.fill(genome.bases, genome.size, out, bases, worker, threads)

        list(ordered_map(fill, range(threads), threads))


class Placement(NamedTuple):
    """A placement is one member's placed bases, ready to be written."""

    genome_size: int
    checksum: int
    adapter: memoryview
    """These are the adapter's letters."""
    script: list[memoryview]
    literals: Column
    """These are the bases of each row that are in no stretch, as A, C, G and T."""
    origins: memoryview
    """Each row starts here, and its mate is placed by that."""
    placed_rows: int

    def write(self, bundle: BundleWriter, is_thorough: bool) -> None:
        """Add all but the literals to a stream."""
        bundle.wide_number(self.genome_size)
        bundle.wide_number(self.checksum)
        bundle.section(self.adapter)
        for place, values in enumerate(self.script):
            bundle.tagged_column(values, is_thorough, may_differ=place == PLACES_COLUMN)


class Reads(NamedTuple):
    """These are one member's bases, as `place` needs them."""

    column: Column
    packed: memoryview
    """These are its codes, which SPARE more bytes must follow in memory."""
    runs: Sequence[memoryview]
    """These are the gaps and lengths of runs of letters such as N, which need not match."""


def place(genome: Genome, members: Sequence[Reads]) -> list[Placement] | None:
    """Place the reads of one member, or of two that are mates. Returns None if hardly any fit."""
    from fastdoopy.kernels.placement import Placer

    assert genome.index is not None
    placers = [
        Placer(genome.bases, genome.size, genome.index, member.packed, member.column.offsets)
        for member in members
    ]
    if not any(placer.survey(SURVEYED_SEEDS, LEAST_SEEDS_FOUND) for placer in placers):
        return None
    placers[0].place(None)
    if len(placers) == 2:
        placers[1].place(placers[0])
        placers[0].rescue(placers[1])
    placements: list[Placement] = []
    for member, placer in zip(members, placers, strict=True):
        mate_origins = placements[0].origins if placements else None
        placements.append(_describe(genome, member, placer, mate_origins))
    return placements


def _describe(
    genome: Genome, member: Reads, placer: "Placer", mates: memoryview | None
) -> Placement:
    """Turn a member's stretches into a script, given its mates' origins."""
    from fastdoopy.kernels import adapters
    from fastdoopy.kernels.placed_writer import write_script

    codes, offsets = member.packed, member.column.offsets
    stretches, placed_rows = placer.stretches()
    adapter = adapters.find_adapter(codes, offsets, stretches)
    packed_adapter = packing.pack(adapter, SPARE)
    if adapter:
        stretches = adapters.add_adapters(
            codes, offsets, stretches, packed_adapter, len(adapter), genome.size
        )
    script, packed_literals, literal_offsets, origins = write_script(
        genome.bases, genome.size, packed_adapter, codes, offsets, member.runs, stretches, mates
    )
    literals = Column(
        literal_offsets, packing.unpack(packed_literals, literal_offsets[-1], ord("T"))
    )
    checksum = xxh3_64_intdigest(member.column.data)
    return Placement(genome.size, checksum, adapter, script, literals, origins, placed_rows)


class PlacedBases:
    """This reads what `Placement.write` wrote, given the rows' offsets and any mates' bases."""

    def __init__(
        self, bundle: BundleReader, offsets: memoryview, mates: "PlacedBases | None"
    ) -> None:
        from fastdoopy.kernels import placed_reader

        self._size = offsets[-1]
        self._genome_size, self._checksum = bundle.wide_number(), bundle.wide_number()
        self._adapter = bundle.section()
        columns = [bundle.tagged_column() for _ in range(placed_reader.COLUMN_COUNT)]
        self._script: placed_reader.Script = placed_reader.Script(
            columns,
            offsets,
            self._genome_size,
            len(self._adapter),
            mates._script.origins if mates else None,
        )
        self.literal_offsets = self._script.literal_offsets

    def rebuild(self, genome: Genome, literals: memoryview, thymine: int) -> memoryview:
        """Return the bases in upper case, given the letters of the literals."""
        if genome.size != self._genome_size:
            raise WrongGenomeError(
                f"the bases were placed on {self._genome_size:,} bases, not {genome.size:,}"
            )
        adapter, packed = packing.pack(self._adapter, SPARE), packing.pack(literals, SPARE)
        return packing.unpack(
            self._script.rebuild(genome.bases, adapter, packed), self._size, thymine
        )

    def check(self, bases: memoryview) -> None:
        """Raise WrongGenomeError unless these are the bases that were placed."""
        if xxh3_64_intdigest(bases) != self._checksum:
            raise WrongGenomeError("the bases from the reference do not match their checksum")


def no_genome() -> Genome:
    """Stand in for the genome of an archive that has none."""
    raise ValueError("a block's bases need a reference, but the archive has none")


GenomeSource = Callable[[], Genome]
"""It gives the genome when a block first needs it."""
