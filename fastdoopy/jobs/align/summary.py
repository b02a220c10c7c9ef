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
    """The reads were divided into this many runs of the mapper."""
    reused_chunks: int
    """An earlier command had already mapped this many of the chunks."""
