"""Measure the lengths, GC and qualities of each file, and on request write a report.

Example: fastdoopy stats run/ -o stats.tsv --report quality
"""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import promise_of
from fastdoopy.commands._runs import FAILED, Outcome, conclude, failure
from fastdoopy.commands._shared import InputReads, TableOutput
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Force, Number, Output
from fastdoopy.containers import Archive
from fastdoopy.engines import RunOptions, run_job
from fastdoopy.errors import FastdoopyError, UsageError, describe
from fastdoopy.jobs.stats.job import Failure, StatsJob, Tally
from fastdoopy.jobs.stats.profile import Profile
from fastdoopy.jobs.stats.summary import COLUMN_TYPES, Stats, as_columns
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.storage import Path
from fastdoopy.writing.tables import table_output

log = logging.getLogger(__name__)

_Row = tuple[str, str, Tally]
"""It holds a file, the name of a member if the file has several, and their tally."""


@checked
def stats(
    inputs: InputReads,
    output: TableOutput = None,
    *,
    report: Annotated[
        Path | None,
        Output("Write report.html, and files for MultiQC, in this folder.", metavar="DIR"),
    ] = None,
    phred: Annotated[
        int | None, Number("The qualities' offset, 33 or 64.  [default: detected]", 33, 64)
    ] = None,
    force: Force = False,
    **options: Unpack[RunOptions],
) -> list[Stats]:
    """Measure each file of some inputs, and each member of an archive, in one pass.

    >>> fastdoopy.stats("sample.uc")[0].q30_percent

    Args:
        inputs: These are paths, folders and globs, or a reader from `open`.
        output: The figures are also written to this table, with two decimals.
        report: This folder gets report.html, stats.tsv and, for MultiQC, a file for each row.
        phred: Without this, each file's offset is told from all of its qualities.

    Returns:
        The figures of each file or member, in the order of the inputs.

    Raises:
        IncompleteError: Some of several inputs cannot be read. The table and the report have the
            others, and so has the `result` of each of its `outcomes`.
    """
    check_options(phred)
    if report is not None and promise_of(report).format == "html":
        raise UsageError(f"{report}: --report names a folder, which gets report.html")
    reads = ReadSet.of(inputs, codecs=Codecs.of(options))
    storage.check_distinct(output, report)
    if output and report and _is_inside(storage.as_text(output), storage.as_text(report)):
        raise UsageError(
            f"{output}: the report's folder gets stats.tsv, and can hold no other table"
        )
    paths, rows, members, outcomes = reads.paths, [], [], []
    with ExitStack() as stack:
        table = output and stack.enter_context(table_output(output, force=force, inputs=paths))
        folder = None
        if report is not None:
            from fastdoopy.jobs.stats.curves import Curves
            from fastdoopy.jobs.stats.report import OUR_FILES, write_report

            creation = storage.create_folder(report, force=force, inputs=paths, holds=OUR_FILES)
            folder = stack.enter_context(creation)
        for sample, tallies in _tallies(reads, folder is not None, options):
            if isinstance(tallies, Exception):
                log.warning("no row for %s", describe(tallies))
                outcomes.append(failure(sample.name, tallies))
                continue
            for file, member, (_, _, totals, profile) in tallies:
                rows.append(totals.stats(file, member, phred))
                if isinstance(profile, Profile):
                    members.append(Curves.of(rows[-1], totals, profile))
            outcomes.append(Outcome("measured", sample.name, result=rows[-len(tallies) :]))
        if not rows:
            conclude(outcomes)
        if folder:
            write_report(folder, members, paths)
        if table:
            table.write_table(as_columns(rows), COLUMN_TYPES, header=True)
    if any(each.status == FAILED for each in outcomes):
        conclude(outcomes)
    return rows


def check_options(phred: int | None) -> None:
    """Raise UsageError for an offset that no format has."""
    if phred not in (None, 33, 64):
        raise UsageError(f"phred must be 33 or 64, not {phred}")


def _is_inside(path: str, folder: str) -> bool:
    real_path, real_folder = (storage.file_system(each).real(each) for each in (path, folder))
    return path != storage.STANDARD_STREAM and real_path.startswith(f"{real_folder.rstrip('/')}/")


def _tallies(
    reads: ReadSet, with_profiles: bool, options: RunOptions
) -> Iterator[tuple[Sample, list[_Row] | Exception]]:
    """Run the job, and yield each sample with its rows or, in a run of several, with its error."""
    # A range of records over several files would shift if one of them were left out.
    is_run = len(reads.samples) > 1 and not reads.first and reads.stop is None
    names: dict[int, list[str | None]] = {}
    errors: dict[int, Exception] = {}
    for sample in reads.samples:
        try:
            names[sample.source] = _names_in_archive(reads, sample)
        except (FastdoopyError, OSError) as error:
            if not is_run:
                raise
            errors[sample.source] = error
    job = StatsJob(reads, with_profiles, carries_on=is_run)
    opened = tuple(each for each in reads.samples if each.source not in errors)
    results = run_job(job, replace(reads, samples=opened), options) if opened else iter(())
    ahead = next(results, None)
    for sample in reads.samples:
        found = {}
        while ahead and (isinstance(ahead, Failure) or ahead.source == sample.source):
            if isinstance(ahead, Failure):  # which may come before its turn
                errors[ahead.source] = ahead.error
            else:
                found[ahead.member] = ahead
            ahead = next(results, None)
        yield sample, errors.get(sample.source) or _rows(job, sample, names[sample.source], found)


def _names_in_archive(reads: ReadSet, sample: Sample) -> list[str | None]:
    """Open a sample that comes by no pipe, and return its members' names if it is an archive."""
    if any(map(storage.is_pipe, map(reads.files.absolute, sample.paths))):
        return []
    with reads.files.open(sample.paths, consume=False) as (container, *_):
        return [each.name for each in container.members] if isinstance(container, Archive) else []


def _rows(
    job: StatsJob, sample: Sample, names: list[str | None], found: dict[int, Tally]
) -> list[_Row]:
    """Make a row for each member of a sample, given the tallies of those that have records."""
    names = names or [None] * (max(found, default=0) + 1)
    labels = [(path, "") for path in sample.paths]
    if len(labels) == 1 < len(names):
        labels = [(sample.paths[0], name or str(number)) for number, name in enumerate(names, 1)]
    return [
        (*labels[member], found.get(member) or job.empty_tally(sample.source, member))
        for member in sample.members or range(len(labels))
    ]


main = stats
