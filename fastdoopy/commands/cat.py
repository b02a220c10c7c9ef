"""Write records as text or an archive: all, by name, by region or a random sample.

Example: fastdoopy cat sample.uc --sample 10% -o R1.fq.gz -o R2.fq.gz
"""

import re
from collections.abc import Sequence
from typing import Annotated, Unpack, cast

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._shared import FirstReads, Interleaved, Mates
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Input, Number, Output, Text
from fastdoopy.config.values import DIGITS
from fastdoopy.errors import UsageError
from fastdoopy.jobs.selection.amounts import Amount
from fastdoopy.jobs.transform import TransformOptions, write_reads
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.storage import Path, Paths

_BOUND = r"(-?\d{1,20})?"  # a script may give the largest 64-bit number for the end


@checked
def cat(
    inputs: FirstReads,
    mates: Mates = None,
    *,
    output: Annotated[
        Paths,
        Output(
            "A .uc archive, or text such as a .fq.gz; repeat it for a file for each mate.",
            short="o",
            many=True,
        ),
    ] = storage.STANDARD_STREAM,
    interleaved: Interleaved = False,
    records: Annotated[
        str | None,
        Text(
            "Only records, or pairs, from A to just before B, counting from 0.",
            metavar="A:B",
            is_common=True,
        ),
    ] = None,
    shard: Annotated[
        str | None, Text("Only the I-th of N equal parts, counting from 1.", metavar="I/N")
    ] = None,
    names: Annotated[
        Path | None, Input("Only records, or pairs, whose IDs this lists.", metavar="FILE")
    ] = None,
    region: Annotated[
        str | Sequence[str] | None,
        Text(
            "Only this region, as for samtools; repeat it.",
            metavar="CHR:FROM-TO",
            many=True,
            is_common=True,
        ),
    ] = None,
    bed: Annotated[Path | None, Input("Only the regions in a BED file.", metavar="FILE")] = None,
    sample: Annotated[
        int | float | str | None,
        Amount(
            "Only a random share, such as 0.1 or 10%, or exactly N records or pairs.",
            is_common=True,
        ),
    ] = None,
    seed: Annotated[
        int | None, Number("Which random sample to draw.  [default: 0]", 0, 2**64 - 1)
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
        names: This file has an ID on each line. Those that no record has are logged as a warning.
        region: Each region, such as "chr1:101-200", becomes a record, in the order given.
        bed: The regions in this file follow any of `region`.
        sample: A float up to 1 is each record's chance to be kept. An integer is an exact count.
        seed: The same seed draws the same records from any container, on any engine.

    Raises:
        NotFoundError: A region is on a record that the input does not have.
        FormatError: An input, or a file of names or regions, cannot be read as one.
    """
    check_options(records, shard, names, region, bed, sample, seed)
    reads = ReadSet.of(inputs, mates, interleaved=interleaved, codecs=Codecs.of(options))
    threads = thread_count(options.get("threads"))
    if records is not None:
        reads = reads.slice(_range(records), threads)
    if shard is not None:
        index, count = _shard(shard)
        if reads.has_pipe:
            raise UsageError("a pipe cannot be sharded, since its records cannot be counted first")
        total = reads.count(threads)
        reads = reads.select(total * (index - 1) // count, total * index // count)
    if names is not None:
        from fastdoopy.jobs.selection.by_name import write_named

        write_named(reads, names, output, options)
    elif region is not None or bed is not None:
        from fastdoopy.jobs.selection.by_region import write_regions

        typed = [region] if isinstance(region, str) else region or []
        write_regions(reads, typed, bed, output, options)
    elif sample is not None:
        from fastdoopy.jobs.selection.by_chance import write_sample

        write_sample(reads, cast(float, sample), seed or 0, output, options)
    else:
        write_reads(reads, output, options)


def check_options(
    records: str | None,
    shard: str | None,
    names: Path | None,
    region: str | Sequence[str] | None,
    bed: Path | None,
    sample: int | float | str | None,
    seed: int | None,
) -> None:
    """Raise UsageError if the ways to choose records conflict, or one is miswritten."""
    has_regions = region is not None or bed is not None
    if (names is not None) + has_regions + (sample is not None) > 1:
        raise UsageError("choose by names, by regions or by sample; to combine them, use a pipe")
    if seed is not None and sample is None:
        raise UsageError("a seed is of no use without a sample")
    if records is not None:
        _range(records)
    if shard is not None:
        _shard(shard)


def _range(text: str) -> slice:
    if not (match := re.fullmatch(f"{_BOUND}:{_BOUND}", re.sub("[ ,_]", "", text))):
        raise UsageError(f"{text!r} is not a range of records; write it like 0:1000, 500: or -10:")
    first, stop = (None if bound is None else int(bound) for bound in match.groups())
    if first is not None and stop is not None and 0 <= stop < first:
        raise UsageError(f"the range {text} ends before it starts")
    return slice(first, stop)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(f"({DIGITS}) */ *({DIGITS})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"{text!r} is not a shard; write it like 1/4, counting from 1")
    return int(match[1]), int(match[2])


main = cat
