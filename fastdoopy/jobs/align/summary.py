"""Defines what an alignment reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Alignment:
    """This is the summary of an alignment.

    Counts are of reads, with each mate as one, and of primary records only.
    """

    reads: int
    mapped: int
    properly_paired: int
    chunks: int
    reused_chunks: int
