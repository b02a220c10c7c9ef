"""Turns k-mer counts into a table of text or of Arrow."""

import functools
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fastdoopy.config.values import check_range
from fastdoopy.errors import UsageError
from fastdoopy.jobs.kmers.job import LARGEST_K, KmerCounts
from fastdoopy.kernels import lines, tally
from fastdoopy.runtime.parallel import ordered_map, thread_count
from fastdoopy.writing.tables import TableWriter

if TYPE_CHECKING:
    import pyarrow

    from fastdoopy.writing.parquet import Encoded


def fill(
    k: int, strand: str, writer: TableWriter, results: Iterable[KmerCounts], threads: int | None
) -> Counter[int]:
    """Start a table and write some counts, spelling them on `threads`. Return their spectrum."""
    spectrum = Counter[int]()

    def noted(found: KmerCounts) -> KmerCounts:
        spectrum.update(found.spectrum)
        return found

    if writer.is_parquet:
        writer.start_parquet(functools.partial(_as_parquet, k, strand), thread_count(threads))
        for found in map(noted, results):
            writer.write_batch(found)
        return spectrum
    text = writer.start_text({"kmer": str, "count": int}, header=False)
    separators = text.separators
    for part in ordered_map(
        lambda found: text.part(as_text(found, k, separators)),
        map(noted, results),
        thread_count(threads),
    ):
        writer.write_part(part)
    return spectrum


def _as_parquet(k: int, strand: str, results: list[KmerCounts]) -> "Encoded":
    """Store the k-mers as differences, which are small. Nothing else would shrink them."""
    from fastdoopy.writing.parquet_numbers import DELTA_BINARY_PACKED, PLAIN, NumberColumn, encode

    kmer, *low_half, count = _column_names(k)
    columns = [
        NumberColumn(kmer, DELTA_BINARY_PACKED, is_sorted=True),
        *(NumberColumn(name, PLAIN) for name in low_half),
        NumberColumn(count, DELTA_BINARY_PACKED),
    ]
    return encode(columns, _metadata(k, strand), [_columns(found, k > 32) for found in results])


def _column_names(k: int) -> list[str]:
    return ["kmer", "count"] if k <= 32 else ["kmer_high", "kmer_low", "count"]


def _metadata(k: int, strand: str) -> dict[str, str]:
    return {"k": str(k), "strand": strand}


def _columns(found: KmerCounts, has_halves: bool) -> list[memoryview]:
    """Return a raw buffer of 64-bit numbers for each column."""
    words, counts = memoryview(found.words), memoryview(found.counts)
    return [tally.half(words, 1), tally.half(words, 0), counts] if has_halves else [words, counts]


def as_text(found: KmerCounts, k: int, separators: list[bytes]) -> memoryview:
    """Spell a line for each k-mer and its count, with the separators of a `TextTable`."""
    digits = len(str(max(found.spectrum, default=0)))
    words, counts = memoryview(found.words), memoryview(found.counts)
    return lines.kmer_lines(words, counts, k, digits, separators)


def schema(k: int, strand: str) -> "pyarrow.Schema":
    """Return the columns of the table, in which a k-mer is one number or two."""
    import pyarrow

    fields = [pyarrow.field(name, pyarrow.uint64(), nullable=False) for name in _column_names(k)]
    return pyarrow.schema(fields, _metadata(k, strand))


def as_arrow(found: KmerCounts, schema: "pyarrow.Schema") -> "pyarrow.RecordBatch":
    """Return some rows of the table."""
    import pyarrow

    rows, buffers = found.num_rows, map(pyarrow.py_buffer, _columns(found, len(schema) == 3))
    arrays = [pyarrow.Array.from_buffers(pyarrow.uint64(), rows, [None, each]) for each in buffers]
    return pyarrow.RecordBatch.from_arrays(arrays, schema=schema)


def spell_kmers(
    table: "pyarrow.Table | pyarrow.RecordBatch", k: int | None = None
) -> "pyarrow.Array":
    """Turn the k-mers of a table, which are packed as numbers, back into letters.

    >>> fastdoopy.spell_kmers(pyarrow.parquet.read_table("5-mers.parquet")).to_pylist()[:2]
    ['AAAAA', 'AAAAC']

    Args:
        table: These rows are from `kmer_batches`, or from a Parquet file of `kmers`.
        k: The length of a k-mer is needed only if the table has lost its metadata.

    Returns:
        An Arrow array with a string for each row.

    Raises:
        UsageError: The length is unknown or does not fit the table, or a k-mer is null.
    """
    import numpy as np
    import pyarrow

    recorded_k = int((table.schema.metadata or {}).get(b"k", 0))
    k = k or recorded_k
    if not k:
        raise UsageError("the table's metadata does not say what k is; pass it")
    check_range("k", k, 1, LARGEST_K)
    if recorded_k and k != recorded_k:
        raise UsageError(f"the table holds {recorded_k}-mers, not {k}-mers")
    names = ["kmer"] if k <= 32 else ["kmer_low", "kmer_high"]
    for name in names:
        if name not in table.schema.names or table[name].null_count:
            raise UsageError(f"a table of {k}-mers needs a column {name!r} without nulls")
    words = np.column_stack([np.asarray(table[name], np.uint64) for name in names])
    text = lines.kmer_lines(words.reshape(-1).data, None, k, 0, [b""] * 3)
    offsets = np.arange(len(table) + 1, dtype=np.int64) * k
    buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(text)]
    return pyarrow.Array.from_buffers(pyarrow.large_string(), len(table), buffers)
