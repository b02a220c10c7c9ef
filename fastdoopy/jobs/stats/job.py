"""Tallies each file or member in one pass. Every count is whole, so their order is no matter."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fastdoopy.engines import Job
from fastdoopy.engines.recovery import may_be_wrong_guess
from fastdoopy.errors import FastdoopyError, StorageError
from fastdoopy.jobs.stats.profile import FASTA_HEAD, BatchProfile, Profile
from fastdoopy.jobs.stats.summary import Totals
from fastdoopy.reading.counting import Counting, map_counts
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.records.batch import Batch
from fastdoopy.records.counts import Counts
from fastdoopy.runtime.progress import Gauge


class Tally(NamedTuple):
    """A tally is the counts of a member of an input, or of a part of one."""

    source: int
    member: int
    totals: Totals
    profile: Profile | BatchProfile | None


class Failure(NamedTuple):
    """A failure says why an input could not be read to its end."""

    source: int
    error: Exception


class StatsJob(Job[Tally | Failure, Tally | Failure]):
    """It gives a tally for each member that has records, and has a partition for each input.

    If it `carries_on`, an input that cannot be read gives one failure in place of its tallies.
    """

    columns = ("bases", "qualities")

    def __init__(self, reads: ReadSet, with_profiles: bool, carries_on: bool) -> None:
        self.partitions = 1 + max(sample.source for sample in reads.samples)
        self.with_profiles, self._carries_on = with_profiles, carries_on
        self.overlap = FASTA_HEAD if with_profiles else 0

    def map(self, batch: Batch) -> Iterator[tuple[int, Tally]]:
        yield batch.source, self._tally_letters(batch)

    def map_reads(
        self, reads: ReadSet, threads: int, gauge: Gauge
    ) -> Iterator[Iterable[tuple[int, Tally | Failure]]]:
        """Add up the batches as they come, so that a file or a split leaves only its sums."""
        (sample,) = reads.samples
        sums: dict[int, Tally] = {}
        try:
            for tally in self._tallies(reads, threads, gauge):
                self._add(sums, tally)
                yield ()  # which lets the engine stop
        except (FastdoopyError, OSError) as error:
            # A cluster tries a split again, which may mend its storage's failures and its guess.
            may_mend = sample.span and isinstance(error, StorageError | OSError)
            if may_mend or may_be_wrong_guess(sample, error):
                raise
            yield [(sample.source, self.on_fault(sample, error))]
            return
        for tally in sums.values():
            if not sample.span and isinstance(tally.profile, Profile):
                tally.profile.finish()  # or a run would hold the sketches of all its files
        yield [(sample.source, tally) for tally in sums.values()]

    def on_fault(self, sample: Sample, error: Exception) -> Failure:
        if not self._carries_on:
            raise error
        return Failure(sample.source, error.with_traceback(None))  # which would hold its blocks

    def combine(self, partition: int, values: list[Tally | Failure]) -> list[Tally | Failure]:
        return self.reduce(partition, values)

    def reduce(self, partition: int, values: Iterable[Tally | Failure]) -> list[Tally | Failure]:
        sums: dict[int, Tally] = {}
        for value in values:
            if isinstance(value, Failure):
                return [value]
            self._add(sums, value)
        return list(sums.values())

    def _tallies(self, reads: ReadSet, threads: int, gauge: Gauge) -> Iterator[Tally]:
        """Tally each batch. Only a profile needs the letters themselves, and not their counts."""
        if not self.with_profiles:
            counting = Counting(frozenset(self.columns), self._tally_letters, self._tally)
            return map_counts(reads, counting, threads, gauge)
        return (tally for pairs in super().map_reads(reads, threads, gauge) for _, tally in pairs)

    def _tally_letters(self, batch: Batch) -> Tally:
        return self._tally(batch, Counts.of(batch))

    def _tally(self, batch: Batch, counts: Counts) -> Tally:
        totals = Totals.of(batch, counts)
        profile = BatchProfile.of(batch, totals) if self.with_profiles else None
        return Tally(batch.source, batch.member, totals, profile)

    def _add(self, sums: dict[int, Tally], tally: Tally) -> None:
        """Add a tally to that of its member."""
        if tally.member not in sums and isinstance(tally.profile, Profile):
            sums[tally.member] = tally  # it is a sum already, and copying its sketches takes time
            return
        if tally.member not in sums:
            sums[tally.member] = self.empty_tally(tally.source, tally.member)
        _, _, totals, profile = sums[tally.member]
        totals.add(tally.totals)
        if tally.profile:
            assert isinstance(profile, Profile)
            profile.add(tally.profile)

    def empty_tally(self, source: int, member: int) -> Tally:
        """Make the tally of a member without records."""
        return Tally(source, member, Totals(), Profile() if self.with_profiles else None)
