"""Write records as clean text or as an archive, with mates interleaved or apart.

Example: fastdoopy cat sample.uc --shard 2/4 -o R1.fq.gz -o R2.fq.gz
"""

import re
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._shared import FirstReads, Interleaved, Mates
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Option, Output
from fastdoopy.errors import UsageError
from fastdoopy.jobs.transform import TransformOptions, write_reads
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.storage import Paths


@checked
def cat(
    inputs: FirstReads,
    mates: Mates = None,
    *,
    output: Annotated[
        Paths,
        Output(
            "Text, compressed as its name says, or a .uc; repeat it to part the mates.",
            short="o",
            many=True,
        ),
    ] = storage.STANDARD_STREAM,
    interleaved: Interleaved = False,
    records: Annotated[
        str | None, Option("Only records, or pairs, A up to B, counting from 0.", metavar="A:B")
    ] = None,
    shard: Annotated[
        str | None, Option("Only the I-th of N equal parts, counting from 1.", metavar="I/N")
    ] = None,
    **options: Unpack[TransformOptions],
) -> None:
    """Write each record with its sequence on one line, and with its mates after it.

    >>> fastdoopy.cat("sample.uc", output=["R1.fq", "R2.fq"], records="0:1000")

    Args:
        inputs: These are paths, folders and globs, or a reader from `open`.
        mates: These files hold the mates of those reads.
        output: With a name for each member, the mates go to files of their own. A name that ends
            in .uc gets an archive of them all.
        records: This is a range "A:B" of records or pairs, from 0 and without B.
        shard: "I/N" is the I-th, from 1, of N equal runs of the records or pairs.
    """
    reads = ReadSet.of(inputs, mates, interleaved=interleaved, codecs=Codecs.of(options))
    threads = thread_count(options.get("threads"))
    if records is not None:
        reads = reads.slice(_range(records), threads)
    if shard is not None:
        index, count = _shard(shard)
        if any(map(storage.is_pipe, reads.paths)):
            raise UsageError("a pipe cannot be sharded, since its records cannot be counted first")
        total = reads.count(threads)
        reads = reads.select(total * (index - 1) // count, total * index // count)
    write_reads(reads, output, options)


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


main = cat
