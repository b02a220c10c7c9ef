"""The contract between archives and codecs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from fastdoopy.errors import CodecError, FastdoopyError
from fastdoopy.records.block import Block, Extent
from fastdoopy.storage import Bytes


class BlockCodec(ABC):
    """Turns a block into one or more streams of bytes, and back. Threads share one instance."""

    name: str
    """What archives and users call it. Case does not matter."""
    block_size = 8 << 20
    """The default size of a block's text."""
    formats: tuple[str, ...] = ("fasta", "fastq")
    """What it can compress."""
    is_built_in = False
    """Only a built-in codec's check can be skipped, and its failure is never worked around."""
    columns: frozenset[str] = frozenset()
    """What `encode` needs of a block besides its text."""

    @property
    def parameters(self) -> Mapping[str, object]:
        """The settings that an archive records, as JSON. Decoding must not depend on them."""
        return {}

    def check(self, compressing: bool) -> None:  # noqa: B027
        """Raise CodecMissingError if something that it needs is not installed."""

    @abstractmethod
    def encode(self, block: Block) -> Sequence[Bytes]: ...

    @abstractmethod
    def decode(self, streams: Sequence[memoryview], extent: Extent) -> memoryview:
        """The block's text. Raises ValueError if the streams are not what `encode` gave."""


class Codec(BlockCodec):
    """A codec that sees a block as plain text. To add one, subclass this and give it a `name`."""

    @abstractmethod
    def compress(self, text: memoryview) -> Bytes: ...

    @abstractmethod
    def decompress(self, data: memoryview) -> Bytes: ...

    def encode(self, block: Block) -> Sequence[Bytes]:
        return [self._guarded(self.compress, block.text)]

    def decode(self, streams: Sequence[memoryview], extent: Extent) -> memoryview:
        (data,) = streams
        return self.restore(data)

    def restore(self, data: memoryview) -> memoryview:
        """`decompress`, with a plug-in's own exceptions turned into ours."""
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
