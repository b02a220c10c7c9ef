"""Lists the codecs, and tries them on a user's data."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.codecs.base import EncodedBlock
from fastdoopy.codecs.command import CommandCodec
from fastdoopy.config.units import parse_size
from fastdoopy.containers import Archive, open_container
from fastdoopy.errors import CodecError, UsageError
from fastdoopy.kernels.layout import same
from fastdoopy.reading.inputs import find_input
from fastdoopy.records.block import LARGEST_BLOCK_SIZE, WITH_LAYOUT, Block
from fastdoopy.records.cutting import Cutter
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import Path


@dataclass(frozen=True)
class CodecStatus:
    """This describes a codec. If it is not installed, `problem` says what is missing."""

    name: str
    is_installed: bool
    formats: tuple[str, ...]
    origin: str
    """This says where the codec is defined."""
    problem: str = ""


@dataclass(frozen=True)
class Trial:
    """A trial says how one codec did on the start of a file.

    Speeds are in MB of text a second, on one thread. A codec that failed has only a `problem`.
    """

    name: str
    is_exact: bool = False
    ratio: float = 0
    compress_speed: float = 0
    decompress_speed: float = 0
    problem: str = ""


def list_codecs(*, codecs: Iterable[BlockCodec] = ()) -> list[CodecStatus]:
    """List every codec that is defined or among `codecs`, and say whether it can run here.

    >>> usable = [status.name for status in fastdoopy.list_codecs() if status.is_installed]

    Args:
        codecs: These are listed besides the built-in codecs and those that are configured.

    Returns:
        A status for each name. A codec that cannot run is no error, and has a `problem`.
    """
    known = Codecs(codecs)
    statuses = []
    for name in dict.fromkeys(known.names()):
        formats: tuple[str, ...] = ()
        origin = problem = ""
        try:
            codec = known.for_writing(name)
            formats, origin = codec.formats, _origin(codec)
            codec.check(compressing=True)
        except (CodecError, UsageError) as error:
            problem = str(error)
        statuses.append(CodecStatus(name, not problem, formats, origin, problem))
    return statuses


def _origin(codec: BlockCodec) -> str:
    if isinstance(codec, CommandCodec):
        return codec.origin
    return "built in" if codec.is_built_in else type(codec).__module__


def try_codecs(
    input: Path,
    *,
    sample_size: int | str = 8 << 20,
    codecs: Iterable[BlockCodec] = (),
    reference: Path | None = None,
    progress: Progress | None = None,
) -> list[Trial]:
    """Compress and restore the start of a file with each installed codec, and say how each did.

    >>> best = fastdoopy.try_codecs("reads.fq.gz", sample_size="1M")[0]
    >>> print(best.name, best.ratio)

    Args:
        input: This is one file. Of an archive of several files, the first is tried.
        sample_size: This much of its text is tried, as one block.
        codecs: These are tried too.
        reference: This FASTA file is read if an archive's reference is not otherwise found.
        progress: This is called before each trial, with the bytes tried so far and their total.

    Returns:
        A trial for each codec that takes the file's format. Those that gave back the exact text
        come first, with the best ratio leading.

    Raises:
        UsageError: The file is empty, or `sample_size` is more than a block holds.
    """
    codecs, size = tuple(codecs), parse_size(sample_size)
    if not 0 < size <= LARGEST_BLOCK_SIZE:
        raise UsageError("the sample must be of a size that a block may have")
    known = Codecs(codecs, reference)
    with open_container(find_input(input, known), known) as container:
        text = container.member(0) if isinstance(container, Archive) else container
        block = next(iter(Cutter(text.stream(), WITH_LAYOUT, size)), None)
        if block is None:
            raise UsageError(f"{container.name}: there is nothing in it to try codecs on")
    names = [
        status.name
        for status in list_codecs(codecs=codecs)
        if status.is_installed and block.extent.format in status.formats
    ]
    trials: list[Trial] = []
    for name in names:
        if progress:
            progress(len(trials) * block.extent.size, len(names) * block.extent.size)
        try:
            trials.append(_try(name, known.for_writing(name), block))
        except CodecError as error:
            trials.append(Trial(name, problem=str(error)))
    return sorted(trials, key=lambda trial: (not trial.is_exact, -trial.ratio))


def _try(name: str, codec: BlockCodec, block: Block) -> Trial:
    start = time.perf_counter()
    (streams,) = codec.encode([block])
    middle = time.perf_counter()
    (text,) = codec.decode(EncodedBlock([block.extent], [streams]), [0])
    end = time.perf_counter()
    size, is_exact = block.extent.size, same(text, block.text)
    return Trial(
        name,
        is_exact,
        size / max(1, sum(map(len, streams.values()))),
        size / 1e6 / (middle - start),
        size / 1e6 / (end - middle),
        "" if is_exact else "it alters the text",
    )
