"""Jobs as users would write them, for every engine."""

import os
import signal
import time
from collections import Counter
from pathlib import Path

import numpy as np

import fastdoopy


class Fivemers(fastdoopy.Job):
    """Counts the 5-letter words of each input, with a real shuffle of NumPy columns."""

    overlap = 4
    partitions = 7

    def map(self, batch):
        words = [row[at : at + 5] for row in batch.bases for at in range(len(row) - 4)]
        keys = np.array([int.from_bytes(word) << 8 | batch.source for word in words], np.int64)
        print("a job may print")
        for partition in range(self.partitions - 1):  # the last stays empty
            yield partition, keys[(keys >> 8) % (self.partitions - 1) == partition]

    def reduce(self, partition, values):
        keys, counts = np.unique(
            np.concatenate([np.zeros(0, np.int64), *values]), return_counts=True
        )
        yield partition, dict(zip(keys.tolist(), counts.tolist(), strict=True))

    @classmethod
    def expected(cls, inputs):
        counts = [Counter() for _ in range(cls.partitions)]
        for source, records in enumerate(inputs):
            for _, bases, _ in records:
                for word in (int.from_bytes(bases[at : at + 5]) for at in range(len(bases) - 4)):
                    counts[word % (cls.partitions - 1)][word << 8 | source] += 1
        return list(enumerate(counts))


class Names(fastdoopy.MapJob):
    columns = ("names",)
    overlap = None

    def map(self, batch):
        return batch.names


def by_first_bases():
    return fastdoopy.RecordJob(
        lambda record: [((record.sequence[:2], None), len(record)), (1.0, 1), (True, 1)],
        lambda key, values: sum(values),
        combine=lambda key, values: sum(values),
        partitions=3,
    )


def expected_by_first_bases(records):
    totals = Counter({1: 2 * len(records)})
    for _, bases, _ in records:
        totals[bases[:2].decode(), None] += len(bases)
    return totals


class Troubled(Fivemers):
    """In each phase, each trouble befalls the first task to reach it, after that has done work."""

    def __init__(self, folder, *troubles, phases=("map", "reduce")):
        self.folder, self.troubles, self.phases = Path(folder), troubles, phases

    def map(self, batch):
        yield from super().map(batch)
        self._once("map")

    def reduce(self, partition, values):
        yield from super().reduce(partition, values)
        self._once("reduce")

    def _once(self, phase):
        for trouble in self.troubles if phase in self.phases else ():
            try:
                (self.folder / f"{phase} {trouble}").touch(exist_ok=False)
            except FileExistsError:
                continue
            if trouble == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            deadline = time.monotonic() + 300
            while not (self.folder / "go on").exists() and time.monotonic() < deadline:
                if trouble != "spin":
                    time.sleep(0.05)
            (self.folder / "went on").touch()
            return


class Failing(Fivemers):
    def map(self, batch):
        raise ZeroDivisionError("my own mistake")


class PairLengths(fastdoopy.MapJob):
    takes_mates = True

    def map(self, batches):
        reads, mates = batches
        numbers = range(reads.first_record, reads.first_record + len(reads))
        return zip(numbers, map(len, reads.bases), map(len, mates.bases), strict=True)


def trim_and_filter(*batches):
    keep = np.asarray(batches[0].bases.data)[np.asarray(batches[0].bases.offsets)[:-1]] != ord("A")
    return tuple(batch.filter(keep).trim(2, -3) for batch in batches)


def expected_trimmed(members):
    return [
        [(name, bases[2:-3], qualities[2:-3]) for name, bases, qualities in reads]
        for reads in zip(*members, strict=True)
        if reads[0][1][:1] != b"A"
    ]
