"""Keeps the two reads of each pair in step."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fastdoopy.errors import FormatError, UsageError
from fastdoopy.kernels import rows
from fastdoopy.kernels.mates import count_paired
from fastdoopy.records.batch import Batch, Column

Mates = tuple[Batch, Batch]


def check_one_source(interleaved: bool, has_second_input: bool) -> None:
    if interleaved and has_second_input:
        raise UsageError("mates are either interleaved or in a second input, not both")


def in_step(
    firsts: Iterable[Batch], seconds: Iterable[Batch], name: str, number: int
) -> Iterator[Mates]:
    """Batches with equal rows, from two inputs of whole records with names.

    `number` is that of the first pair, and `name` is what errors call the inputs.
    """
    firsts, seconds = filter(None, firsts), filter(None, seconds)
    first, second = next(firsts, None), next(seconds, None)
    while first and second:
        count = min(first.rows, second.rows)
        yield _checked(first.slice(0, count), second.slice(0, count), name, number)
        number += count
        first = first.slice(count, first.rows) or next(firsts, None)
        second = second.slice(count, second.rows) or next(seconds, None)
    if first or second:
        which = "second" if first else "first"
        raise FormatError(
            name, None, f"mates differ in number: the {which} input has no record {number + 1:,}"
        )


def separated(batches: Iterable[Batch], name: str, number: int) -> Iterator[Mates]:
    """Like `in_step`, for an input in which each read is followed by its mate."""
    single: Batch | None = None
    for batch in filter(None, batches):
        if single:
            yield _checked(single, batch.slice(0, 1), name, number)
            batch, number = batch.slice(1, batch.rows), number + 1
        count = batch.rows // 2
        single, batch = batch.slice(2 * count, batch.rows), batch.slice(0, 2 * count)
        if count:
            yield _checked(_every_other(batch, 0), _every_other(batch, 1), name, number)
            number += count
    if single:
        raise FormatError(
            name,
            None,
            f"mates differ in number: record {2 * number + 1:,} is the last, and has none",
        )


def count_pairs(counts: Sequence[int], name: str) -> int:
    """From the records in two inputs, or in one that is interleaved."""
    if counts[0] % 2 if len(counts) == 1 else counts[0] != counts[1]:
        raise FormatError(
            name,
            None,
            f"mates differ in number: there are {' and '.join(map(str, counts))} records",
        )
    return sum(counts) // 2


def interleaved(first: Batch, second: Batch) -> Batch:
    def both(name: str, column: Column) -> Column:
        mate = second.column(name)
        return Column(*rows.interleave(column.offsets, column.data, mate.offsets, mate.data))

    return replace(first.map_columns(both, 2 * first.rows), first_record=None)


def _every_other(batch: Batch, start: int) -> Batch:
    half = batch.map_columns(
        lambda _, column: Column(*rows.every_other(column.offsets, column.data, start)),
        batch.rows // 2,
    )
    return replace(half, first_record=None)


def _checked(first: Batch, second: Batch, name: str, number: int) -> Mates:
    if first.format != second.format:
        raise FormatError(name, None, "one mate is FASTA and the other FASTQ")
    names, mate_names = first.column("names"), second.column("names")
    row = count_paired(names.offsets, names.data, mate_names.offsets, mate_names.data)
    if row < first.rows:
        one, other = (each[row][:200].decode(errors="replace") for each in (names, mate_names))
        raise FormatError(
            name, None, f"mates differ in name at pair {number + row + 1:,}: {one!r} and {other!r}"
        )
    return first, second
