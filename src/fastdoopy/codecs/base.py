"""The contract between archives and codecs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from fastdoopy.records.block import Block, Extent
from fastdoopy.storage import Bytes


class BlockCodec(ABC):
    """Turns a block into one or more streams of bytes, and back. Threads share one instance."""

    name: str
    """What archives and users call it. Case does not matter."""
    block_size = 8 << 20
    """The default size of a block's text."""
    is_built_in = False
    """Only a built-in codec's check can be skipped, and its failure is never worked around."""
    columns: frozenset[str] = frozenset()
    """What `encode` needs of a block besides its text."""

    @property
    def parameters(self) -> Mapping[str, object]:
        """The settings that an archive records, as JSON. Decoding must not depend on them."""
        return {}

    @abstractmethod
    def encode(self, block: Block) -> Sequence[Bytes]: ...

    @abstractmethod
    def decode(self, streams: Sequence[memoryview], extent: Extent) -> memoryview:
        """The block's text. Raises ValueError if the streams are not what `encode` gave."""


class Codec(BlockCodec):
    """A codec that sees a block as plain text. Subclass this to add one."""

    @abstractmethod
    def compress(self, text: memoryview) -> Bytes: ...

    @abstractmethod
    def decompress(self, data: memoryview) -> Bytes: ...

    def encode(self, block: Block) -> Sequence[Bytes]:
        return [self.compress(block.text)]

    def decode(self, streams: Sequence[memoryview], extent: Extent) -> memoryview:
        (data,) = streams
        return memoryview(self.decompress(data))
