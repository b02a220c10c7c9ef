"""Reads DSRC 2's own files. Each block is wrapped as a file of one block for the dsrc program."""

import struct

from fastdoopy.codecs import Codecs
from fastdoopy.containers.framed import ListedFrames
from fastdoopy.errors import blaming
from fastdoopy.storage import Bytes, File

# magic, footer size, footer offset, unused, block count, padding
_HEADER = struct.Struct(">4sIQQQ8s")
_FOOTER_MARKER = b"\xcc"
_PARAMETERS_SIZE = 13


class DsrcFile(ListedFrames):
    """This container is a DSRC 2 file. Opening it checks its header and its footer."""

    kind = "DSRC"

    def __init__(self, file: File, codecs: Codecs) -> None:
        with blaming(file.name, "the header or footer"):
            self._magic, size, offset, _, count, self._padding = _HEADER.unpack(
                file.read(0, _HEADER.size)
            )
            if offset + size != file.size or size != 1 + 4 * count + _PARAMETERS_SIZE:
                raise ValueError("they do not match the file's size, as when it is truncated")
            footer = bytes(file.read(offset, size))
            sizes = struct.unpack_from(f"<{count}I", footer, 1)
            if footer[:1] != _FOOTER_MARKER or _HEADER.size + sum(sizes) != offset:
                raise ValueError("its blocks do not add up to the file")
        super().__init__(file, _HEADER.size, sizes)
        self._parameters, self._codecs = footer[-_PARAMETERS_SIZE:], codecs

    def decode_block(self, data: memoryview) -> Bytes:
        footer = _FOOTER_MARKER + struct.pack("<I", len(data)) + self._parameters
        header = _HEADER.pack(
            self._magic, len(footer), _HEADER.size + len(data), 0, 1, self._padding
        )
        whole = memoryview(b"".join([header, data, footer]))
        text = self._codecs.for_text("dsrc").restore(whole)
        (records,) = struct.unpack_from(">I", data)
        if bytes(text).count(b"\n") != 4 * records:  # DSRC has no checksum by default
            raise ValueError(f"it does not decode to the {records} records that it states")
        return text
