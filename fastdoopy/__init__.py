"""FASTA and FASTQ in splittable compressed blocks, and jobs that read them on the fly."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastdoopy.adapters.biopython import from_seqrecords, to_seqrecords
    from fastdoopy.cli.settings import Settings, load_settings
    from fastdoopy.codecs import Codec
    from fastdoopy.codecs.command import CommandCodec
    from fastdoopy.containers.uc.writer import Compression
    from fastdoopy.engines import Engine, Job, LocalEngine, MapJob, RunOptions, SplitJob, run
    from fastdoopy.engines.hadoop import HadoopEngine
    from fastdoopy.engines.records import RecordJob
    from fastdoopy.engines.side_folders import SideFolder
    from fastdoopy.engines.spark import SparkEngine
    from fastdoopy.errors import (
        CodecError,
        CodecMissingError,
        DamageError,
        FastdoopyError,
        FormatError,
        JobError,
        SplitError,
        StorageError,
        UsageError,
        VersionError,
    )
    from fastdoopy.jobs.align import align
    from fastdoopy.jobs.align.summary import Alignment
    from fastdoopy.jobs.benchmark import benchmark
    from fastdoopy.jobs.binning import Binning, bin
    from fastdoopy.jobs.binning.truth import Scores
    from fastdoopy.jobs.compare import Comparison, compare
    from fastdoopy.jobs.compression import CompressOptions, compress, compress_all
    from fastdoopy.jobs.count import count
    from fastdoopy.jobs.kmers import KmerSummary, kmer_batches, kmers
    from fastdoopy.jobs.kmers.table import spell_kmers
    from fastdoopy.jobs.search import search, search_batches
    from fastdoopy.kernels.records import Record
    from fastdoopy.reading.inspection import Info, find_damage, info, verify
    from fastdoopy.reading.reader import PairedReader, Piece, Reader, open
    from fastdoopy.reading.splits import PairedSplit, Split, paired_splits, split_at, splits
    from fastdoopy.records.batch import Batch, Column
    from fastdoopy.writing.cat import cat
    from fastdoopy.writing.decompression import decompress
    from fastdoopy.writing.sequences import Writer
    from fastdoopy.writing.trials import CodecStatus, Trial, list_codecs, try_codecs

__version__ = "0.1.0"

# Each module is imported on first use, so that a command pays only for what it needs.
_MODULES = {
    "adapters.biopython": ["from_seqrecords", "to_seqrecords"],
    "codecs": ["Codec"],
    "codecs.command": ["CommandCodec"],
    "cli.settings": ["Settings", "load_settings"],
    "containers.uc.writer": ["Compression"],
    "engines": ["Engine", "Job", "LocalEngine", "MapJob", "RunOptions", "SplitJob", "run"],
    "engines.hadoop": ["HadoopEngine"],
    "engines.records": ["RecordJob"],
    "engines.side_folders": ["SideFolder"],
    "engines.spark": ["SparkEngine"],
    "errors": [
        "CodecError",
        "CodecMissingError",
        "DamageError",
        "FastdoopyError",
        "FormatError",
        "JobError",
        "SplitError",
        "StorageError",
        "UsageError",
        "VersionError",
    ],
    "reading.inspection": ["Info", "find_damage", "info", "verify"],
    "jobs.align": ["align"],
    "jobs.align.summary": ["Alignment"],
    "jobs.benchmark": ["benchmark"],
    "jobs.binning": ["Binning", "bin"],
    "jobs.binning.truth": ["Scores"],
    "jobs.compare": ["Comparison", "compare"],
    "jobs.compression": ["CompressOptions", "compress", "compress_all"],
    "jobs.count": ["count"],
    "jobs.kmers": ["KmerSummary", "kmer_batches", "kmers"],
    "jobs.kmers.table": ["spell_kmers"],
    "jobs.search": ["search", "search_batches"],
    "kernels.records": ["Record"],
    "reading.reader": ["PairedReader", "Piece", "Reader", "open"],
    "reading.splits": ["PairedSplit", "Split", "paired_splits", "split_at", "splits"],
    "records.batch": ["Batch", "Column"],
    "writing.trials": ["CodecStatus", "Trial", "list_codecs", "try_codecs"],
    "writing.cat": ["cat"],
    "writing.decompression": ["decompress"],
    "writing.sequences": ["Writer"],
}

__all__ = [
    "Alignment",
    "Batch",
    "Binning",
    "Codec",
    "CodecError",
    "CodecMissingError",
    "CodecStatus",
    "Column",
    "CommandCodec",
    "Comparison",
    "CompressOptions",
    "Compression",
    "DamageError",
    "Engine",
    "FastdoopyError",
    "FormatError",
    "HadoopEngine",
    "Info",
    "Job",
    "JobError",
    "KmerSummary",
    "LocalEngine",
    "MapJob",
    "PairedReader",
    "PairedSplit",
    "Piece",
    "Reader",
    "Record",
    "RecordJob",
    "RunOptions",
    "Scores",
    "Settings",
    "SideFolder",
    "SparkEngine",
    "Split",
    "SplitError",
    "SplitJob",
    "StorageError",
    "Trial",
    "UsageError",
    "VersionError",
    "Writer",
    "align",
    "benchmark",
    "bin",
    "cat",
    "compare",
    "compress",
    "compress_all",
    "count",
    "decompress",
    "find_damage",
    "from_seqrecords",
    "info",
    "kmer_batches",
    "kmers",
    "list_codecs",
    "load_settings",
    "open",
    "paired_splits",
    "run",
    "search",
    "search_batches",
    "spell_kmers",
    "split_at",
    "splits",
    "to_seqrecords",
    "try_codecs",
    "verify",
]

if not TYPE_CHECKING:  # a type checker must not take every misspelt name for an export

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
