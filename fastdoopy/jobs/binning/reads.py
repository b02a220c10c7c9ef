"""Numbers the reads of several files, so that separate passes can speak of the same read."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.containers import open_container
from fastdoopy.engines import Engine, SplitJob
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.jobs import staging
from fastdoopy.kernels import lines
from fastdoopy.reading import reader
from fastdoopy.reading.splits import PairedSplit, Split
from fastdoopy.records.batch import Batch, Column, Format
from fastdoopy.records.mates import count_pairs

MOST_READS = 2**31 - 1
MEASURED_READS = 10_000


@dataclass(frozen=True)
class Reads:
    """Archives, with any mates after all the first reads. A pair counts as one read."""

    paths: list[str]
    sets: int
    is_interleaved: bool
    format: Format
    starts: list[int]
    """The number of each set's first read, and then the total."""
    usual_length: float

    @classmethod
    def stage(
        cls,
        sources: Sequence[tuple[str, ...]],
        is_interleaved: bool,
        folder: str,
        engine: Engine,
        codecs: tuple[BlockCodec, ...],
        threads: int,
    ) -> "Reads":
        """Archive in `folder` whatever tasks cannot use as it is, and check the mates."""
        paths, counts, formats = [], [], set[Format]()
        for source in (source for side in zip(*sources, strict=True) for source in side):
            paths.append(storage.absolute(source))
            if not staging.is_staged(source, engine, codecs):
                paths[-1] = f"{folder}/{len(paths)}.uc"
                staging.stage(source, paths[-1], engine, codecs, threads)
            with open_container(paths[-1], Codecs(codecs)) as archive:
                counts.append(archive.count_records(1))
                formats.update([archive.format] if counts[-1] else [])
            if len(formats) > 1:
                raise FormatError(source, None, "FASTA and FASTQ inputs cannot be joined")

        sets, names = len(sources), [" and ".join(files) for files in sources]
        if is_interleaved or len(paths) > sets:
            counts = [count_pairs(counts[at::sets], name) for at, name in enumerate(names)]
        else:
            _refuse_parted_mates(paths, counts, names, codecs)
        if not 0 < sum(counts) <= MOST_READS:
            problem = f"from 1 to {MOST_READS:,} reads can be binned, and there are {sum(counts):,}"
            raise FormatError(names[0], None, problem)
        starts = list(itertools.accumulate(counts, initial=0))
        length = _usual_length(paths[:sets], is_interleaved, codecs)
        reads = cls(paths, sets, is_interleaved, formats.pop(), starts, length)
        if reads.is_paired:
            list(engine.run_files(_CheckMates(reads, names), paths[:sets], Codecs(codecs), None))
        return reads

    def __len__(self) -> int:
        return self.starts[-1]

    @property
    def has_mate_files(self) -> bool:
        return len(self.paths) > self.sets

    @property
    def is_paired(self) -> bool:
        return self.has_mate_files or self.is_interleaved

    def names(self, codecs: tuple[BlockCodec, ...]) -> Iterator[str]:
        """Yield the first word of the name of each read, or of each first mate."""
        with reader.open(self.paths[: self.sets], threads=1, codecs=codecs) as reads:
            for batch in reads.batches(["names"]):
                names = batch.column("names")
                for name in Column(*lines.first_words(names.offsets, names.data)):
                    yield name.decode(errors="surrogateescape")

    def numbers(self, batch: Batch) -> NDArray[np.int64]:
        """Return the number of the read in each row."""
        assert batch.first_record is not None
        records = np.arange(batch.first_record, batch.first_record + batch.rows)
        return self.starts[batch.source % self.sets] + (records >> self.is_interleaved)


def _refuse_parted_mates(
    paths: list[str], counts: list[int], names: list[str], codecs: tuple[BlockCodec, ...]
) -> None:
    """A glob or a folder easily takes in both files, whose reads would then be binned apart."""
    for at in range(1, len(paths)):
        if counts[at - 1] == counts[at] > 0:
            with (
                suppress(FormatError),
                reader.open(paths[at - 1], paths[at], codecs=codecs) as pairs,
            ):
                list(pairs[:MEASURED_READS].batches(["names"]))
                raise UsageError(
                    f"{names[at - 1]} and {names[at]} hold mates, to judge by their names; "
                    "give the first as READS and the second as MATES"
                )


def _usual_length(paths: list[str], is_interleaved: bool, codecs: tuple[BlockCodec, ...]) -> float:
    """Return the mean length of the first reads, without their mates, and at least 1."""
    step = 2 if is_interleaved else 1
    with reader.open(paths, threads=1, codecs=codecs) as reads:
        batches = reads[: step * MEASURED_READS].batches(["bases"])
        lengths = np.concatenate([np.diff(batch.column("bases").offsets) for batch in batches])
    return max(float(lengths[::step].mean()), 1)


class _CheckMates(SplitJob[None]):
    """Reading pairs compares their names."""

    def __init__(self, reads: Reads, names: Sequence[str]) -> None:
        self._reads, self._names = reads, names

    def map(self, split: Split) -> Iterator[None]:
        reads = self._reads
        mates = reads.paths[reads.sets + split.source] if reads.has_mate_files else None
        try:
            for _ in PairedSplit(split, mates).batches(["names"]):
                pass
        except FormatError as error:
            raise FormatError(self._names[split.source], None, error.cause) from None
        return iter(())
