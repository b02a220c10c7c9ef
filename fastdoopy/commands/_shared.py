"""Declares the parameters that several commands have."""

from collections.abc import Iterable
from typing import Annotated, TypedDict

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec
from fastdoopy.config.options import Flag, Input, Output
from fastdoopy.errors import StorageError
from fastdoopy.reading.read_set import Reads
from fastdoopy.references.search import Reference
from fastdoopy.runtime.parallel import Threads
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import Path, Paths

_SEVERAL = Input(key="input", metavar="IN...", is_argument=True, many=True)

InputFiles = Annotated[Paths, _SEVERAL]
InputReads = Annotated[Reads, _SEVERAL]
FirstReads = Annotated[Reads, Input(key="input", metavar="READS", is_argument=True)]
Mates = Annotated[Paths | None, Input(metavar="[MATES]", is_argument=True)]
Interleaved = Annotated[bool, Flag("Each read is followed by its mate.")]
TableOutput = Annotated[
    Path | None,
    Output(
        "A .tsv, .csv, .json or .parquet file.  [default: standard output]",
        short="o",
        command_default="-",
    ),
]


class LocalOptions(TypedDict, total=False):
    """The commands that run only on this machine take these keywords."""

    reference: Reference
    threads: Threads
    codecs: Iterable[BlockCodec]
    """These are looked at first when an archive names its codec."""
    progress: Progress | None


def check_last_input(inputs: Paths, output: Paths | None) -> None:
    """Raise StorageError with advice if an absent last input may be meant as the output."""
    *others, last = storage.as_texts(inputs)
    if others and output is None:
        try:
            storage.resolve(last)
        except StorageError as error:
            raise StorageError(f"{error}; if that is the output, put -o before it") from None
