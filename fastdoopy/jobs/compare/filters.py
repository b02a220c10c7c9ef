"""Chooses each sample's filter.

A k-mer that reads have only once is most likely an error, but an assembly has nearly all of its
k-mers once. So by default the filter follows what a sample's first records look like.
"""

import logging
import re
from collections.abc import Iterable, Sequence

from fastdoopy import storage
from fastdoopy.config.units import format_count
from fastdoopy.kernels.rows import longest_row
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Request
from fastdoopy.records.batch import COLUMNS, Batch

log = logging.getLogger(__name__)

AUTO, FOR_READS, FOR_ASSEMBLIES = "auto", "not-unique", "none"
JUDGED_RECORDS = 1000
FEW_RECORDS = 10  # as in a gene, or the segments of a virus
LONGEST_SHORT_READ = 1500
NAMES_SHOWN = 5

# Names as Nanopore, PacBio and SRA give them, and as SPAdes, MEGAHIT, Trinity and others do.
_READ_NAME = re.compile(
    rb"\s*([0-9a-f]{8}(-[0-9a-f]{4}){3}-|m\d\w+/\d+/|[SED]RR\d+\.\d+\b|[Rr]ead[\W_]?\d)"
)
_CONTIG_NAME = re.compile(rb"\s*(NODE_\d|k\d+_\d|TRINITY_|(?i:contig|scaffold))")


def is_assembly(batches: Iterable[Batch]) -> bool:
    """Tell an assembly from reads, by the batches of its first records."""
    records = 0
    for batch in filter(None, batches):
        name = batch.column("names")[0]
        if batch.format == "fastq" or _READ_NAME.match(name):
            return False
        offsets = batch.column("bases").offsets
        longest = max(longest_row(offsets), batch.offset + offsets[1])
        if _CONTIG_NAME.match(name) or longest > LONGEST_SHORT_READ:
            return True
        records += batch.records
    return 0 < records <= FEW_RECORDS


class Filters:
    """This keeps the name of each sample's filter, in `names`.

    A sample is judged by its first file.

    A pipe can be read only once, so the job that counts it, which runs in this process, shows its
    batches to `observe`. Until then nothing of that sample is filtered.
    """

    def __init__(self, filter: str, reads: ReadSet, file_counts: Sequence[int]) -> None:
        """`file_counts` says how many of the files of `reads` each sample has."""
        self._is_automatic = filter == AUTO
        self.names = [FOR_ASSEMBLIES if self._is_automatic else filter] * len(file_counts)
        self._pipes: dict[int, int] = {}  # from the number of an input to that of its sample
        source = 0
        for sample, count in enumerate(file_counts if self._is_automatic else ()):
            first = reads.only(reads.samples[source])
            if first.shape()[0] == "fastq":
                self.names[sample] = FOR_READS
            elif storage.is_pipe(first.paths[0]):
                self._pipes[source] = sample
            else:
                start = first.select(0, JUDGED_RECORDS).map(
                    None, Request(frozenset(COLUMNS), overlap=0)
                )
                self._judge(sample, (batches[0] for batches in start))
            source += count

    def observe(self, batch: Batch) -> None:
        """Judge a pipe by its first batch, and pass over any other batch."""
        is_first = batch.rows and batch.first_record == 0 and not batch.resumes
        if is_first and batch.source in self._pipes:
            self._judge(self._pipes[batch.source], [batch.slice(0, JUDGED_RECORDS)])

    @property
    def awaits_pipes(self) -> bool:
        """This is true if `observe` needs the names and the bases of the batches."""
        return bool(self._pipes)

    def announce(self, samples: Sequence[str]) -> None:
        """Say what the default has chosen for the samples of these names."""
        for filter, kind in ((FOR_READS, "reads"), (FOR_ASSEMBLIES, "assembled")):
            chosen = [each for each, own in zip(samples, self.names, strict=True) if own == filter]
            if self._is_automatic and chosen:
                count = format_count(len(chosen), "sample")
                more = ["..."] if len(chosen) > NAMES_SHOWN else []
                shown = ", ".join(chosen[:NAMES_SHOWN] + more)
                log.info("%s taken as %s, with --filter %s: %s", count, kind, filter, shown)

    def _judge(self, sample: int, batches: Iterable[Batch]) -> None:
        self.names[sample] = FOR_ASSEMBLIES if is_assembly(batches) else FOR_READS
