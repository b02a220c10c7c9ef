"""Tells from the names of their reads whether files hold mates."""

import itertools
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import Archive
from fastdoopy.errors import FastdoopyError, FormatError, UsageError
from fastdoopy.reading.naming import group_by_name, member_name
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Request, Sample
from fastdoopy.records import mates
from fastdoopy.records.batch import Batch, Batches

NAMES_COMPARED = 10_000
_MATE_NUMBERS = re.compile(rb"[1-4RIri]")

log = logging.getLogger(__name__)


def first_names(reads: ReadSet, sample: Sample) -> Batch | None:
    """Read the names at the start of a sample that has no mates."""
    start = reads.only(sample).select(0, NAMES_COMPARED)
    with closing(start.map(None, Request(frozenset({"names"}), overlap=0))) as groups:
        return next((batches[0] for batches in groups), None)


def are_mates(batches: Sequence[Batch]) -> bool:
    """Tell whether as many rows as all of some batches have are mates."""
    rows = min(map(len, batches))
    try:
        mates.check_mates(tuple(batch.slice(0, rows) for batch in batches), "")
    except FormatError:
        return False
    return rows > 0


def may_pair(paths: Sequence[str], codecs: Codecs) -> bool:
    """Look inside files that only a number tells apart, since MGI numbers its barcodes so too."""
    name = member_name(paths[0])
    if not (name and name.label.isdigit()) or any(map(storage.is_pipe, paths)):
        return True
    reads = ReadSet.of_files(list(zip(paths)), codecs)
    try:
        starts = [start for each in reads.samples if (start := first_names(reads, each))]
        if len(starts) < len(paths):
            return not starts
        is_fasta = starts[0].format == "fasta"  # assemblies often name their contigs alike
        counts = {reads.only(each).count() for each in reads.samples if is_fasta}
        return are_mates(starts) and len(counts) < 2
    except (FastdoopyError, OSError):  # reading them meets the same fault, and reports it
        return True


def with_mates_found(reads: ReadSet) -> ReadSet:
    """Make one sample of the files that are named as one, and take an interleaved file as such.

    Samples that were given with their mates stay as they are.
    """
    if any(len(each.paths) > 1 or each.is_interleaved for each in reads.samples):
        return reads
    alone = Counter(each.paths[0] for each in reads.samples if len(_member_names(reads, each)) == 1)
    group_of: dict[str, tuple[str, ...]] = {}
    for group in group_by_name(alone).values():
        are_given_equally_often = len({alone[path] for path in group}) == 1
        if are_given_equally_often and may_pair(group, reads.files.codecs):
            group_of |= dict.fromkeys(group, group)
    samples = []
    for sample in reads.samples:
        path = sample.paths[0]
        if paths := group_of.get(path):
            if path != paths[0]:
                continue
            sample = sample._replace(paths=paths, name=" and ".join(paths))
            log.info("%s are one sample, to judge by their names", sample.name)
        elif path in alone and not storage.is_pipe(path):
            start = first_names(reads, sample)
            if start and _is_interleaved(start) and reads.only(sample).count() % 2 == 0:
                log.info("%s: each read is followed by its mate, so they are paired", sample.name)
                sample = sample._replace(is_interleaved=True)
        samples.append(sample)
    return replace(reads, samples=tuple(samples))


def index_members(reads: ReadSet, sample: Sample) -> list[int]:
    """Return the members of a sample that are named as index reads, unless it has no others."""
    names = list(map(member_name, _member_names(reads, sample)))
    members = [number for number, name in enumerate(names) if name and name.is_index]
    if not members or set(members).issuperset(sample.members or range(len(names))):
        return []
    log.info("%s: the index reads are not searched", sample.name)
    return members


def member_labels(reads: ReadSet) -> tuple[str, ...]:
    """Return the labels of the members, such as R1 and I1, or none unless all samples agree."""
    found = set()
    for sample in reads.samples:
        labels = [name and name.label for name in map(member_name, _member_names(reads, sample))]
        if len(labels) < 2 or not all(labels):
            return ()
        found.add(tuple(str(labels[member]) for member in sample.members or range(len(labels))))
    return found.pop() if len(found) == 1 else ()


def _member_names(reads: ReadSet, sample: Sample) -> Sequence[str]:
    """Return the paths of a sample's files, or the names of an archive's several members."""
    if len(sample.paths) > 1 or storage.is_pipe(sample.paths[0]):
        return sample.paths
    with reads.open(sample, consume=False) as opened:
        file = opened.containers[0]
        if isinstance(file, Archive) and file.member_count > 1:
            return [member.name or "" for member in file.members]
    return sample.paths


def as_fragments(reads: ReadSet, are_unrelated: bool = False) -> ReadSet:
    """Make each sample single reads or pairs, for the jobs to which a pair is one fragment.

    Index reads are left out, and an interleaved file is taken as such. The files must be archives.
    With `are_unrelated`, the user has said that no sample holds the mates of another.

    Raises:
        UsageError: Mates were given as files of single reads, or it is unclear which are mates.
    """
    samples, singles = [], defaultdict(list)
    for sample in reads.parts():
        with reads.open(sample) as opened:
            member_count, archive = opened.member_count, opened.containers[0]
            assert isinstance(archive, Archive)
            names = [member.name or "" for member in archive.members]
        if len(names) > 1:
            sample = sample._replace(members=_without_index_reads(sample, names))
        elif member_count > 2:
            sample = sample._replace(members=_without_index_reads(sample, sample.paths))
        elif member_count == 1 and (start := first_names(reads, sample)):
            count = reads.only(sample).count()
            if count % 2 == 0 and not sample.has_range and _is_interleaved(start):
                log.info("%s: each read is followed by its mate, so they are paired", sample.name)
                sample = sample._replace(is_interleaved=True)
            else:
                first_id = b"".join(start.column("names")[0].split()[:1])
                singles[count, _MATE_NUMBERS.sub(b"", first_id)].append(sample)
        samples.append(sample)
    for alike in () if are_unrelated else singles.values():
        _refuse_parted_mates(reads, alike)
    return reads.only(*samples)


def _without_index_reads(sample: Sample, files: Sequence[str]) -> tuple[int, ...]:
    names = list(map(member_name, files))
    members = [number for number, name in enumerate(names) if not (name and name.is_index)]
    if not members or any(names[number] for number in members[2:]):
        raise UsageError(
            f"{sample.name}: it is unclear which of {', '.join(files)} are the reads and their "
            "mates; restore those two, and give them as READS and MATES"
        )
    if len(files) > len(members[:2]):
        log.info("%s: the index reads are left out", sample.name)
    return tuple(members[:2])


def _is_interleaved(batch: Batch) -> bool:
    """Tell whether each read is a mate of the next, but not also of the one before."""

    def pairs(start: int) -> Batches:
        even = (batch.rows - start) // 2 * 2
        return next(mates.deinterleaved([batch.slice(start, start + even)], ""))

    return batch.rows >= 4 and are_mates(pairs(0)) and not are_mates(pairs(1))


def _refuse_parted_mates(reads: ReadSet, samples: Sequence[Sample]) -> None:
    """A glob or a folder easily takes in both files, whose reads would then be treated apart."""
    for one, other in itertools.pairwise(samples):
        starts = [start for each in (one, other) if (start := first_names(reads, each))]
        if one.paths != other.paths and are_mates(starts):
            raise UsageError(
                f"{one.name} and {other.name} hold mates, to judge by their names; "
                "give the first as READS and the second as MATES"
            )
