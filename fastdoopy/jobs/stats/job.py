"""Tallies each file or member in one pass. Every count is whole, so their order is no matter."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fastdoopy.engines import Job
from fastdoopy.jobs.stats.profile import FASTA_HEAD, BatchProfile, Profile
from fastdoopy.jobs.stats.summary import Totals
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.records.batch import Batch
from fastdoopy.runtime.progress import Gauge


class Tally(NamedTuple):
    """A tally is the counts of a member of an input, or of a part of one."""

    source: int
    member: int
    totals: Totals
    profile: Profile | BatchProfile | None


class StatsJob(Job[Tally, Tally]):
    """It gives a tally for each member that has records, and has a partition for each input."""

    columns = ("bases", "qualities")

    def __init__(self, reads: ReadSet, with_profiles: bool) -> None:
        self.partitions = 1 + max(sample.source for sample in reads.samples)
        self.with_profiles = with_profiles
        self.overlap = FASTA_HEAD if with_profiles else 0

    def map(self, batch: Batch) -> Iterator[tuple[int, Tally]]:
        totals = Totals.of(batch)
        profile = BatchProfile.of(batch, totals) if self.with_profiles else None
        yield batch.source, Tally(batch.source, batch.member, totals, profile)

    def map_reads(
        self, reads: ReadSet, threads: int, gauge: Gauge
    ) -> Iterator[Iterable[tuple[int, Tally]]]:
        """Add up the batches as they come, so that a file or a split leaves only its sums."""
        sums: dict[tuple[int, int], Tally] = {}
        for pairs in super().map_reads(reads, threads, gauge):
            self._add(sums, (tally for _, tally in pairs))
            yield ()  # which lets the engine stop
        is_whole = not any(sample.span for sample in reads.samples)
        for tally in sums.values():
            if is_whole and isinstance(tally.profile, Profile):
                tally.profile.finish()  # or a run would hold the sketches of all its files
        yield [(tally.source, tally) for tally in sums.values()]

    def combine(self, partition: int, values: list[Tally]) -> list[Tally]:
        return self.reduce(partition, values)

    def reduce(self, partition: int, values: Iterable[Tally]) -> list[Tally]:
        sums: dict[tuple[int, int], Tally] = {}
        self._add(sums, values)
        return list(sums.values())

    def _add(self, sums: dict[tuple[int, int], Tally], tallies: Iterable[Tally]) -> None:
        for tally in tallies:
            key = tally.source, tally.member
            if key not in sums and isinstance(tally.profile, Profile):
                sums[key] = tally  # it is a sum already, and copying its sketches would take time
                continue
            if key not in sums:
                sums[key] = self.empty_tally(*key)
            _, _, totals, profile = sums[key]
            totals.add(tally.totals)
            if tally.profile:
                assert isinstance(profile, Profile)
                profile.add(tally.profile)

    def empty_tally(self, source: int, member: int) -> Tally:
        """Make the tally of a member without records."""
        return Tally(source, member, Totals(), Profile() if self.with_profiles else None)
