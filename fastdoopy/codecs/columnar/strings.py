"""The general ways to store a string of bytes: as it is, with zstd, or with a context model."""

from array import array
from typing import NamedTuple

from fastdoopy.codecs import zstd
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.kernels import ans
from fastdoopy.storage import Bytes

GENERAL_METHODS = (Method.STORED, Method.ZSTD, Method.MODEL)
NO_READS = memoryview(array("q", [0]))


class Shape(NamedTuple):
    """The arguments of `ans.Model`."""

    letters: bytes
    width: int
    bits: int
    classes: bytes
    zones: bytes = b"\0"

    def model(self) -> ans.Model:
        return ans.Model(self.letters, self.width, self.bits, self.classes, self.zones)


class Coded(NamedTuple):
    """A string in one of the general methods, ready to be compared with another and written."""

    method: Method
    data: Bytes
    shape: Shape | None = None
    shares: memoryview | None = None

    @property
    def size(self) -> int:
        """About what it will take."""
        if self.shares is None:
            return len(self.data)
        return len(self.data) + min(len(self.shares) // 2, len(self.data) // 16) + 64

    def write(self, bundle: BundleWriter) -> None:
        bundle.number(self.method)
        if self.shape and self.shares:
            bundle.number(self.shape.width, self.shape.bits)
            for table in (self.shape.letters, self.shape.classes, self.shape.zones):
                bundle.section(table)
            bundle.column(self.shares, may_differ=False)
        bundle.attachment(self.data)


def stored(data: memoryview) -> Coded:
    return Coded(Method.STORED, data)


def with_zstd(data: memoryview, settings: zstd.Settings = zstd.USUAL) -> Coded:
    return Coded(Method.ZSTD, zstd.compress(data, settings))


def with_model(data: memoryview, shape: Shape, offsets: memoryview = NO_READS) -> Coded:
    shares, code = shape.model().encode(data, offsets)
    return Coded(Method.MODEL, code, shape, shares)


def smallest(*candidates: Coded) -> Coded:
    return min(candidates, key=lambda candidate: candidate.size)


def read(
    bundle: BundleReader, method: Method, size: int, offsets: memoryview = NO_READS
) -> memoryview:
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
