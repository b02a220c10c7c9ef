"""Reads archives that FASTdoopC wrote, which have the same frame but not our index."""

import struct

from fastdoopy.codecs import BUILT_IN, Codec, Codecs
from fastdoopy.containers.framed import ListedFrames
from fastdoopy.containers.uc import frame
from fastdoopy.errors import CodecMissingError
from fastdoopy.storage import Bytes, File


def block_sizes(file: File) -> tuple[int, ...] | None:
    """Return the blocks' sizes, or None unless the whole frame is that of a file with no index."""
    header = file.read(0, frame.HEADER_SIZE)
    if file.size < frame.HEADER_SIZE + frame.TAIL.size or header[:1] != frame.HEADER_MARKER:
        return None
    tail_offset = file.size - frame.TAIL.size
    count, offset = frame.TAIL.unpack(file.read(tail_offset, frame.TAIL.size))
    if count < 0 or offset < frame.HEADER_SIZE or offset + frame.footer_size(count) != tail_offset:
        return None
    footer = file.read(offset, frame.footer_size(count))
    sizes = struct.unpack_from(f">{count}i", footer, 1)
    needing_index = (name for name, codec in BUILT_IN.items() if not isinstance(codec, Codec))
    is_sound = (
        footer == frame.footer(sizes, guarded=False)
        and min(sizes, default=0) >= 0
        and frame.HEADER_SIZE + sum(sizes) == offset
        and frame.codec_name(header, needing_index) is None
    )
    return sizes if is_sound else None


class OriginalArchive(ListedFrames):
    """An original archive has no index, and its blocks may end anywhere in the text."""

    kind = "FASTdoopC archive"

    def __init__(self, file: File, sizes: tuple[int, ...], codecs: Codecs) -> None:
        super().__init__(file, frame.HEADER_SIZE, sizes)
        self._codecs, self._header = codecs, bytes(file.read(0, frame.HEADER_SIZE))
        self.codec_name = frame.codec_name(self._header, codecs.names())

    def decode_block(self, data: memoryview) -> Bytes:
        if self.codec_name is None:
            raise CodecMissingError(
                f"no codec here has a name whose MD5 is {self._header[1:].hex()}; set "
                "uc.NAME.decompress.cmd in a job file, with the NAME that uc.codec had when this "
                "file was written, and pass that with --conf"
            )
        return self._codecs.for_text(self.codec_name).restore(data) if data else b""
