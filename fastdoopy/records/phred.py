"""Tells how the qualities of a FASTQ file are spelled."""

from collections.abc import Collection

# Phred+64 runs from Solexa's -5 to 42. As Phred+33, its 30 would be 61, which no short read has.
PHRED64 = range(64 - 5, 64 + 43)
_GOOD_PHRED64 = 64 + 30


def phred_offset(seen: Collection[int]) -> int:
    """Return 64 for the bytes of Illumina's pipelines before 1.8, and 33 for any others."""
    is_old = all(byte in PHRED64 for byte in seen) and max(seen, default=0) >= _GOOD_PHRED64
    return 64 if is_old else 33
