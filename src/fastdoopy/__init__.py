"""FASTA and FASTQ in splittable compressed blocks, and jobs that read them on the fly."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastdoopy.containers.uc.writer import Compression
    from fastdoopy.engines import Job, run
    from fastdoopy.errors import (
        CodecError,
        DamageError,
        FastdoopyError,
        FormatError,
        SplitError,
        StorageError,
        UsageError,
        VersionError,
    )
    from fastdoopy.inspection import Info, find_damage, info, verify
    from fastdoopy.jobs.count import count
    from fastdoopy.records.batch import Batch, Column
    from fastdoopy.restoring import decompress
    from fastdoopy.writing import compress

__version__ = "0.1.0"

# Each module is imported on first use, so that a command pays only for what it needs.
_MODULES = {
    "containers.uc.writer": ["Compression"],
    "engines": ["Job", "run"],
    "errors": [
        "CodecError",
        "DamageError",
        "FastdoopyError",
        "FormatError",
        "SplitError",
        "StorageError",
        "UsageError",
        "VersionError",
    ],
    "inspection": ["Info", "find_damage", "info", "verify"],
    "jobs.count": ["count"],
    "records.batch": ["Batch", "Column"],
    "restoring": ["decompress"],
    "writing": ["compress"],
}

__all__ = [
    "Batch",
    "CodecError",
    "Column",
    "Compression",
    "DamageError",
    "FastdoopyError",
    "FormatError",
    "Info",
    "Job",
    "SplitError",
    "StorageError",
    "UsageError",
    "VersionError",
    "compress",
    "count",
    "decompress",
    "find_damage",
    "info",
    "run",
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
