"""Chooses each sample's filter.

A k-mer that reads have only once is most likely an error, but an assembly has nearly all of its
k-mers once. So by default the filter follows what a sample's first records look like.
"""

import logging
import re
from collections.abc import Iterable, Sequence

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec
from fastdoopy.config.units import format_count
from fastdoopy.config.values import check_choice
from fastdoopy.jobs.compare.measures import FILTERS
from fastdoopy.kernels.lines import longest_row
from fastdoopy.reading import reader
from fastdoopy.records.batch import Batch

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
    """The name of each sample's filter, in `names`. A sample is judged by its first file.

    A pipe can be read only once, so the job that counts it, which runs in this process, shows its
    batches to `observe`. Until then nothing of that sample is filtered.
    """

    def __init__(
        self, filter: str, samples: Sequence[Sequence[str]], codecs: Sequence[BlockCodec]
    ) -> None:
        check_choice("the filter", filter, [AUTO, *FILTERS])
        self._is_chosen = filter == AUTO
        self.names = [FOR_ASSEMBLIES if self._is_chosen else filter] * len(samples)
        self._pipes: dict[int, int] = {}  # from the number of an input to that of its sample
        source = 0
        for sample, files in enumerate(samples if self._is_chosen else ()):
            if storage.is_pipe(files[0]):
                self._pipes[source] = sample
            else:
                self._judge_file(sample, files[0], codecs)
            source += len(files)

    def observe(self, batch: Batch) -> None:
        """Judge a pipe by its first batch, and pass over any other batch."""
        is_first = batch.rows and batch.first_record == 0 and not batch.resumes
        if is_first and batch.source in self._pipes:
            self._judge(self._pipes[batch.source], [batch.slice(0, JUDGED_RECORDS)])

    @property
    def awaits_pipes(self) -> bool:
        """Whether `observe` needs the names and the bases of the batches."""
        return bool(self._pipes)

    def announce(self, samples: Sequence[str]) -> None:
        """Say what the default has chosen for the samples of these names."""
        for filter, kind in ((FOR_READS, "reads"), (FOR_ASSEMBLIES, "assembled")):
            chosen = [each for each, own in zip(samples, self.names, strict=True) if own == filter]
            if self._is_chosen and chosen:
                count = format_count(len(chosen), "sample")
                shown = ", ".join(chosen[:NAMES_SHOWN]) + ", ..." * (len(chosen) > NAMES_SHOWN)
                log.info("%s taken as %s, with --filter %s: %s", count, kind, filter, shown)

    def _judge_file(self, sample: int, path: str, codecs: Sequence[BlockCodec]) -> None:
        with reader.open(path, threads=1, codecs=codecs) as records:
            if records.format == "fastq":
                self.names[sample] = FOR_READS
            else:
                self._judge(sample, records[:JUDGED_RECORDS].batches(overlap=0))

    def _judge(self, sample: int, batches: Iterable[Batch]) -> None:
        self.names[sample] = FOR_ASSEMBLIES if is_assembly(batches) else FOR_READS
