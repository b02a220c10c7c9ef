"""Encodes and decodes the stream of lengths, which in a large block also counts the letters.

Those counts take a few bytes for each letter, and spare `stats` the decoding of the block.
"""

from collections.abc import Mapping

from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.kernels.histograms import count_bytes
from fastdoopy.records.batch import Batch
from fastdoopy.records.counts import Counts

SMALLEST_COUNTED = 256 << 10  # bases; fewer are soon decoded, and the counts would add more to them


def encode_lengths(batch: Batch, quality_counts: Mapping[int, int] | None) -> memoryview:
    """Return a member's stream. The qualities are counted here unless their counts are given."""
    bases, bundle = batch.column("bases"), BundleWriter()
    is_counted = len(bases.data) >= SMALLEST_COUNTED
    bundle.number(Method.COUNTS if is_counted else Method.LENGTHS)
    bundle.offsets(bases.offsets)
    if is_counted:
        qualities = memoryview(b"") if batch.qualities is None else batch.qualities.data
        for counts in (count_bytes(bases.data), quality_counts or count_bytes(qualities)):
            bundle.section(bytes(counts))
            bundle.number(*counts.values())
    return bundle.finish()


def read_counts(bundle: BundleReader, is_fastq: bool) -> Counts | None:
    """Return the counts in a stream of lengths, or None if it has none."""
    if bundle.method(Method.LENGTHS, Method.COUNTS) != Method.COUNTS:
        return None
    offsets = bundle.offsets()
    bases, qualities = ({letter: bundle.number() for letter in bundle.section()} for _ in range(2))
    for counts, total in ((bases, offsets[-1]), (qualities, offsets[-1] if is_fastq else 0)):
        if sum(counts.values()) != total or 0 in counts.values():
            raise ValueError("the counts of its letters do not match the lengths")
    return Counts(offsets, bases, qualities)
