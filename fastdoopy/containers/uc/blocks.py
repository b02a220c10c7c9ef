"""Fetches, checks and decodes one block."""

import itertools

from fastdoopy.codecs import BlockCodec, ColumnarCodec
from fastdoopy.codecs.columnar import STREAMS
from fastdoopy.containers.uc.entry import Entry, checksum
from fastdoopy.errors import blaming
from fastdoopy.records.batch import Batch
from fastdoopy.records.block import parse_block
from fastdoopy.storage import File


def read_text(file: File, entry: Entry, codec: BlockCodec) -> memoryview:
    with blaming(file.name, f"block {entry.number}"):
        stored = file.read(entry.offset, entry.stored_size)
        if stored[: entry.label_size] != entry.label():
            raise ValueError("its label does not agree with the index")
        streams = _checked(stored[entry.label_size :], entry, 0, len(entry.streams))
        text = codec.decode(streams, entry.extent)
        if len(text) != entry.extent.size or checksum(text) != entry.text_checksum:
            raise ValueError("its text does not match its checksum")
        return text


def read_batch(file: File, entry: Entry, codec: BlockCodec, columns: frozenset[str]) -> Batch:
    if not isinstance(codec, ColumnarCodec):
        text = read_text(file, entry, codec)
        with blaming(file.name, f"block {entry.number}"):
            return parse_block(text, entry.extent, columns).batch
    with blaming(file.name, f"block {entry.number}"):
        if len(entry.streams) != len(STREAMS):
            raise ValueError("it has the wrong number of streams")
        wanted = codec.streams_for(columns)
        streams: dict[str, memoryview] = {}
        # Neighbouring streams share a read, which on a cluster is a round trip.
        for is_wanted, run in itertools.groupby(STREAMS, wanted.__contains__):
            if is_wanted:
                names = list(run)
                first = STREAMS.index(names[0])
                fetched = _fetch(file, entry, first, first + len(names))
                streams.update(zip(names, fetched, strict=True))
        return codec.read(streams, entry.extent, columns)


def _fetch(file: File, entry: Entry, first: int, stop: int) -> list[memoryview]:
    start = entry.offset + entry.label_size + sum(stream.size for stream in entry.streams[:first])
    data = file.read(start, sum(stream.size for stream in entry.streams[first:stop]))
    return _checked(data, entry, first, stop)


def _checked(data: memoryview, entry: Entry, first: int, stop: int) -> list[memoryview]:
    streams = []
    for place in range(first, stop):
        size, expected = entry.streams[place]
        streams.append(data[:size])
        data = data[size:]
        if checksum(streams[-1]) != expected:
            what = STREAMS[place] if len(entry.streams) == len(STREAMS) else "bytes"
            raise ValueError(f"the checksum of its {what} does not match")
    return streams
