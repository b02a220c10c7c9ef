"""Defines the contract between archives and codecs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from fastdoopy.errors import CodecError, FastdoopyError
from fastdoopy.records.block import Block, Extent
from fastdoopy.storage import Bytes

if TYPE_CHECKING:
    from fastdoopy.codecs.columnar.placed import GenomeSource

Streams = Mapping[str, Bytes]
"""These are what a codec makes of one member of a block, by its `stream_names`."""


class EncodedBlock:
    """An encoded block gives a codec the streams of every member, for it to decode.

    This class holds them in memory. An archive's subclass fetches each when it is asked for.

    Args:
        extents: These say what the block holds of each member.
        streams: These are the streams of each member.
        genome: It is called for the reference, if any bases are placed in one.
        recounts: Decoding also compares any stored counts of letters with the letters themselves.
    """

    def __init__(
        self,
        extents: Sequence[Extent],
        streams: Sequence[Streams],
        genome: "GenomeSource | None" = None,
        *,
        recounts: bool = False,
    ) -> None:
        self.extents, self._streams, self.genome = extents, streams, genome
        self.recounts = recounts
        self.has_digits = False
        """Decoding has come upon a digit among the bases."""

    def prefetch(self, members: Iterable[int], names: Iterable[str]) -> None:
        """Announce the streams that will be needed, so that neighbours can share one read."""

    def stream(self, member: int, name: str) -> memoryview:
        """Return one stream of one member."""
        return memoryview(self._streams[member][name])


class BlockCodec(ABC):
    """A block codec turns a block into streams of bytes, and back. Threads share one instance."""

    name: str
    """Archives and users call it this. Case does not matter."""
    block_size = 8 << 20
    """A block has this much text by default."""
    formats: tuple[str, ...] = ("fasta", "fastq")
    """It can compress these formats."""
    is_built_in = False
    """Only a built-in codec's check can be skipped, and its failure is never worked around."""
    columns: frozenset[str] = frozenset()
    """`encode` needs these columns of a block besides its text."""
    stream_names: tuple[str, ...]
    """It makes these streams for each member, and they are stored in this order."""

    @property
    def parameters(self) -> Mapping[str, object]:
        """Return the settings that an archive records, as JSON.

        Decoding must not depend on them.
        """
        return {}

    def check(self, compressing: bool) -> None:  # noqa: B027
        """Raise CodecMissingError if something that the codec needs is not installed."""

    @abstractmethod
    def encode(self, blocks: Sequence[Block]) -> list[Streams]:
        """Return the streams of each member, given the same records of each."""

    @abstractmethod
    def decode(self, block: EncodedBlock, members: Sequence[int]) -> list[memoryview]:
        """Return the text of some members. Raises ValueError if a stream is malformed."""


class Codec(BlockCodec):
    """A codec sees a block as plain text. To add one, subclass this and give it a `name`.

    Threads share one instance, and a cluster needs it to be picklable. Each block is decompressed
    and compared with its text before it is written. If that differs, or either method raises an
    exception, the block is stored with `columnar` instead.

    >>> class Deflate(fastdoopy.Codec):
    ...     name = "deflate"
    ...
    ...     def compress(self, text):
    ...         return zlib.compress(text)
    ...
    ...     def decompress(self, data):
    ...         return zlib.decompress(data)
    >>> fastdoopy.compress("reads.fastq", codec=Deflate())
    """

    stream_names = ("bytes",)

    @abstractmethod
    def compress(self, text: memoryview) -> Bytes:
        """Return `text` as a whole file of the codec's format."""

    @abstractmethod
    def decompress(self, data: memoryview) -> Bytes:
        """Return the text that `compress` made `data` from."""

    def encode(self, blocks: Sequence[Block]) -> list[Streams]:
        return [{"bytes": self._guarded(self.compress, block.text)} for block in blocks]

    def decode(self, block: EncodedBlock, members: Sequence[int]) -> list[memoryview]:
        return [self.restore(block.stream(member, "bytes")) for member in members]

    def restore(self, data: memoryview) -> memoryview:
        """Call `decompress`, and turn a plug-in's own exceptions into CodecError."""
        return self._guarded(self.decompress, data)

    def _guarded(self, method: Callable[[memoryview], Bytes], data: memoryview) -> memoryview:
        try:
            return memoryview(method(data.toreadonly())).cast("B")
        except (FastdoopyError, MemoryError):
            raise
        except Exception as error:
            if self.is_built_in or (isinstance(error, OSError) and error.errno):
                raise
            raise CodecError(f"codec {self.name} failed to {method.__name__}: {error!r}") from error
