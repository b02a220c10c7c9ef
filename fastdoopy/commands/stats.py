"""Measure the lengths, GC and qualities of each file, and on request write a report.

Example: fastdoopy stats run/ -o stats.tsv --report quality
"""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._shared import InputReads, TableOutput
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Force, Number, Output
from fastdoopy.containers import Archive
from fastdoopy.engines import RunOptions, run_job
from fastdoopy.errors import UsageError
from fastdoopy.jobs.stats.job import StatsJob, Tally
from fastdoopy.jobs.stats.profile import Profile
from fastdoopy.jobs.stats.summary import Stats, as_columns
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.storage import Path
from fastdoopy.writing.tables import table_output


@checked
def stats(
    inputs: InputReads,
    output: TableOutput = None,
    *,
    report: Annotated[
        Path | None, Output("Write report.html, and files for MultiQC, here.", metavar="DIR")
    ] = None,
    phred: Annotated[
        int | None, Number("The qualities' offset, 33 or 64.  [default: told from them]", 33, 64)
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
    """
    if phred not in (None, 33, 64):
        raise UsageError(f"phred must be 33 or 64, not {phred}")
    reads = ReadSet.of(inputs, codecs=Codecs.of(options))
    storage.check_distinct(output, report)
    if output and report and _is_inside(storage.as_text(output), storage.as_text(report)):
        raise UsageError(
            f"{output}: the report's folder gets stats.tsv, and can hold no other table"
        )
    paths, rows, members = reads.paths, [], []
    with ExitStack() as stack:
        table = output and stack.enter_context(table_output(output, force=force, inputs=paths))
        folder = None
        if report is not None:
            from fastdoopy.jobs.stats.curves import Curves
            from fastdoopy.jobs.stats.report import OUR_FILES, write_report

            creation = storage.create_folder(report, force=force, inputs=paths, holds=OUR_FILES)
            folder = stack.enter_context(creation)
        job = StatsJob(reads, with_profiles=folder is not None)
        for file, member, (_, _, totals, profile) in _tallies(job, reads, options):
            rows.append(totals.stats(file, member, phred))
            if isinstance(profile, Profile):
                members.append(Curves.of(rows[-1], totals, profile))
        if folder:
            write_report(folder, members, paths)
        if table:
            table.write_table(as_columns(rows), header=True)
    return rows


def _is_inside(path: str, folder: str) -> bool:
    real_path, real_folder = (storage.file_system(each).real(each) for each in (path, folder))
    return path != storage.STANDARD_STREAM and real_path.startswith(f"{real_folder.rstrip('/')}/")


def _tallies(
    job: StatsJob, reads: ReadSet, options: RunOptions
) -> Iterator[tuple[str, str, Tally]]:
    """Run the job, and yield the file, the member's name and the tally for each row."""
    results = run_job(job, reads, options)
    ahead = next(results, None)
    for sample in reads.samples:
        found = {}
        while ahead and ahead.source == sample.source:
            found[ahead.member], ahead = ahead, next(results, None)
        names = _names(reads, sample, max(found, default=0) + 1)
        for member in sample.members or range(len(names)):
            yield *names[member], found.get(member) or job.empty_tally(sample.source, member)


def _names(reads: ReadSet, sample: Sample, members_seen: int) -> list[tuple[str, str]]:
    """Return the file of each member of a sample, and its name if it shares that file."""
    if len(sample.paths) > 1:
        return [(path, "") for path in sample.paths]
    (path,) = sample.paths
    names: list[str | None] = [None] * members_seen
    if not storage.is_pipe(reads.files.absolute(path)) and path != storage.STANDARD_STREAM:
        with reads.files.open(sample.paths, consume=False) as (container,):
            if isinstance(container, Archive):
                names = [member.name for member in container.members]
    if len(names) == 1:
        return [(path, "")]
    return [(path, name or str(number)) for number, name in enumerate(names, 1)]


main = stats
