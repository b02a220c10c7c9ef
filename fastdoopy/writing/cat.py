"""Writes records as clean text, for other programs."""

import re
from collections.abc import Iterable

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec
from fastdoopy.codecs.outputs import sequence_compressor
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.reading import reader
from fastdoopy.records import mates as pairing
from fastdoopy.records.batch import Batch, Format
from fastdoopy.records.text import clean_text
from fastdoopy.runtime.parallel import ordered_map, thread_count
from fastdoopy.storage import Bytes, Path, Paths


def cat(
    inputs: Paths,
    mates: Paths | None = None,
    *,
    output: Path = storage.STANDARD_STREAM,
    interleaved: bool = False,
    records: str | None = None,
    shard: str | None = None,
    force: bool = False,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
) -> None:
    """Write each record with its sequence on one line, and with its mate after it.

    `records` is a range "A:B" of records or pairs, from 0 and without B. `shard` is "I/N": the
    I-th, from 1, of N equal runs of them.
    """
    paths, mate_paths = storage.expand(inputs), None if mates is None else storage.expand(mates)
    everything, threads = paths + (mate_paths or []), thread_count(threads)
    compress, ending = sequence_compressor(output, fast=True)
    if shard and any(map(storage.is_pipe, everything)):
        raise UsageError("a pipe cannot be sharded, since its records cannot be counted first")

    def render(group: tuple[Batch, ...]) -> tuple[Format, Bytes]:
        batch = group[0] if len(group) == 1 else pairing.interleaved(*group)
        return batch.format, compress(clean_text(batch))

    with (
        reader.open(
            paths, mate_paths, interleaved=interleaved, threads=threads, codecs=codecs
        ) as whole,
        storage.create(output, force=force, inputs=everything) as sink,
    ):
        part = whole[_range(records)] if records else whole
        if shard:
            index, count = _shard(shard)
            total = part.count()
            part = part[total * (index - 1) // count : total * index // count]
        groups = zip(part.batches(overlap=0)) if isinstance(part, reader.Reader) else part.batches()
        formats = set()
        for format, data in ordered_map(render, groups, threads):
            formats.add(format)
            if len(formats) > 1:
                raise FormatError(paths[0], None, "FASTA and FASTQ inputs cannot be joined")
            sink.write(data)
        sink.write(ending())


def _range(text: str) -> slice:
    if not (match := re.fullmatch(r"(-?\d+)?:(-?\d+)?", re.sub("[ ,_]", "", text))):
        raise UsageError(f"{text!r} is not a range of records; write it like 0:1000, 500: or -10:")
    first, stop = (None if bound is None else int(bound) for bound in match.groups())
    if first is not None and stop is not None and 0 <= stop < first:
        raise UsageError(f"the range {text} ends before it starts")
    return slice(first, stop)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+) */ *(\d+)", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"{text!r} is not a shard; write it like 1/4, counting from 1")
    return int(match[1]), int(match[2])
