"""Keeps the members of a sample in step.

Every function takes batches of whole records that know their numbers, and `name` is what its
errors call the sample.
"""

from collections.abc import Iterable, Iterator, Sequence

from fastdoopy.errors import FormatError
from fastdoopy.kernels import mates, rows
from fastdoopy.records.batch import Batch, Batches, Column

MOST_MEMBERS = 4  # of a sample; the archive format has the same limit
_ORDINALS = ("first", "second", "third", "fourth")


def in_step(members: Sequence[Iterable[Batch]], name: str) -> Iterator[Batches]:
    """Cut the batches of several files so that they have equal rows."""
    sources = [filter(None, member) for member in members]
    heads = [next(source, None) for source in sources]
    while all(heads):
        batches = list(filter(None, heads))
        count = min(map(len, batches))
        yield tuple(batch.slice(0, count) for batch in batches)
        heads = [
            batch.slice(count, batch.rows) or next(source, None)
            for batch, source in zip(batches, sources, strict=True)
        ]
    if surplus := next(filter(None, heads), None):
        raise missing_mate(name, heads.index(None), surplus.first_record or 0)


def missing_mate(name: str, member: int, record: int) -> FormatError:
    """Make the error for a member that ends before the record with some number."""
    cause = f"mates differ in number: the {_ORDINALS[member]} input has no record {record + 1:,}"
    return FormatError(name, None, cause)


def deinterleaved(batches: Iterable[Batch], name: str) -> Iterator[Batches]:
    """Part the reads of an interleaved file from their mates. The result's numbers count pairs."""
    single: Batch | None = None
    for batch in filter(None, batches):
        if single:
            yield _pairs(concatenated([single, batch.slice(0, 1)]))
            batch = batch.slice(1, batch.rows)
        even = batch.rows - batch.rows % 2
        if even:
            yield _pairs(batch.slice(0, even))
        single = batch.slice(even, batch.rows)
    if single:
        last = (single.first_record or 0) + 1
        cause = f"mates differ in number: record {last:,} is the last, and has none"
        raise FormatError(name, None, cause)


def _pairs(batch: Batch) -> Batches:
    """Divide an even number of interleaved rows into the reads and their mates."""

    def side(member: int) -> Batch:
        def every_other(name: str) -> Column:
            column = batch.column(name)
            return Column(*rows.every_other(column.offsets, column.data, member))

        number = (batch.first_record or 0) // 2
        return batch.with_columns(every_other, batch.rows // 2, first_record=number)

    return side(0), side(1)


def concatenated(batches: Sequence[Batch]) -> Batch:
    """Join consecutive batches, of which only the last may be cut."""
    if len(batches) == 1:
        return batches[0]
    return batches[0].with_columns(
        lambda name: Column(*rows.concatenate(_buffers(batches, name))),
        sum(map(len, batches)),
        is_cut=batches[-1].is_cut,
    )


def _buffers(batches: Sequence[Batch], name: str) -> list[tuple[memoryview, memoryview]]:
    return [(batch.column(name).offsets, batch.column(name).data) for batch in batches]


def count_pairs(counts: Sequence[int], name: str) -> int:
    """Return the number of pairs, from the records in each file or in an interleaved one."""
    is_interleaved = len(counts) == 1
    has_surplus = counts[0] % 2 == 1 if is_interleaved else len(set(counts)) > 1
    if has_surplus:
        cause = f"mates differ in number: there are {' and '.join(map(str, counts))} records"
        raise FormatError(name, None, cause)
    return counts[0] // 2 if is_interleaved else counts[0]


def check_mates(batches: Batches, name: str) -> None:
    """Raise FormatError unless the batches have one format, and their rows the names of mates."""
    first = batches[0]
    for other in batches[1:]:
        if other.format != first.format:
            raise FormatError(name, None, "one mate is FASTA and the other FASTQ")
        names, mate_names = first.column("names"), other.column("names")
        row = mates.count_paired(names.offsets, names.data, mate_names.offsets, mate_names.data)
        if row < first.rows:
            read, mate = (each[row][:200].decode(errors="replace") for each in (names, mate_names))
            number = first.first_record
            pair = "" if number is None else f" at pair {number + row + 1:,}"
            raise FormatError(name, None, f"mates differ in name{pair}: {read!r} and {mate!r}")
