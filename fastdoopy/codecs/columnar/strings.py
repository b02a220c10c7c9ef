"""Stores a string of bytes in a general way: as it is, with zstd, or with a context model."""

from array import array
from typing import NamedTuple

from fastdoopy.codecs import zstd
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.kernels import ans
from fastdoopy.storage import Bytes

GENERAL_METHODS = (Method.STORED, Method.ZSTD, Method.MODEL)
NO_READS = memoryview(array("q", [0]))  # the offsets for a model that has no zones
SHAPE_SIZE = 64  # bytes, roughly, once compressed


class Shape(NamedTuple):
    """A shape gives the tuples and contexts of a context model. `ans.Model` explains the fields."""

    letters: bytes
    width: int
    bits: int
    classes: bytes
    zones: bytes = b"\0"

    def model(self) -> ans.Model:
        """Return the model, or raise ValueError if the shape is impossible."""
        return ans.Model(self.letters, self.width, self.bits, self.classes, self.zones)


class Coded(NamedTuple):
    """This is a string in a general method, ready to be compared with another and written."""

    method: Method
    data: Bytes
    shape: Shape | None = None
    frequencies: memoryview | None = None
    """This is the table of the context model, if there is a `shape`."""
    letter_counts: dict[int, int] | None = None
    """Each byte occurs this often. They are known if a context model was tried."""

    @property
    def size(self) -> int:
        """The string will take about this many bytes in a stream."""
        if self.frequencies is None:
            return len(self.data)
        compressed_table = min(len(self.frequencies) // 2, len(self.data) // 16)
        return len(self.data) + compressed_table + SHAPE_SIZE

    def write(self, bundle: BundleWriter) -> None:
        """Add the method and its values to a stream."""
        bundle.number(self.method)
        if self.shape and self.frequencies:
            bundle.number(self.shape.width, self.shape.bits)
            for table in (self.shape.letters, self.shape.classes, self.shape.zones):
                bundle.section(table)
            bundle.column(self.frequencies, may_differ=False)
        bundle.attachment(self.data)


def stored(data: memoryview) -> Coded:
    """Keep a string as it is."""
    return Coded(Method.STORED, data)


def with_zstd(data: memoryview, settings: zstd.Settings = zstd.USUAL) -> Coded:
    """Compress a string with zstd."""
    return Coded(Method.ZSTD, zstd.compress(data, settings))


def with_model(data: memoryview, shape: Shape, offsets: memoryview = NO_READS) -> Coded:
    """Code a string with a context model. One with zones needs the `offsets` of the reads."""
    frequencies, code, letter_counts = shape.model().encode(data, offsets)
    return Coded(Method.MODEL, code, shape, frequencies, letter_counts)


def smallest(*candidates: Coded) -> Coded:
    """Return the candidate of the least estimated size, or the first of several."""
    return min(candidates, key=lambda candidate: candidate.size)


def read(
    bundle: BundleReader, method: Method, size: int, offsets: memoryview = NO_READS
) -> memoryview:
    """Read a string of `size` bytes from a stream whose `method` has just been read."""
    if method == Method.MODEL:
        width, bits = bundle.count(), bundle.count()
        letters, classes, zones = (bytes(bundle.section()) for _ in range(3))
        model = Shape(letters, width, bits, classes, zones).model()
        return model.decode(bundle.column(), bundle.attachment(), size, offsets)
    data = bundle.attachment()
    if method == Method.ZSTD:
        data = zstd.decompress(data, size)
    if len(data) != size:
        raise ValueError("a stream does not match the lengths")
    return data
