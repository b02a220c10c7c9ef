"""List the codecs or, with 'try FILE', rank the installed ones on a sample of it.

Example: fastdoopy codecs try reads.fq.gz
"""

import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec
from fastdoopy.commands._display import print_table
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Force, Input, Output, Size
from fastdoopy.errors import UsageError
from fastdoopy.records.block import LARGEST_BLOCK_SIZE
from fastdoopy.references.search import Reference
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import Paths
from fastdoopy.writing.tables import table_output
from fastdoopy.writing.trials import CodecStatus, Trial, list_codecs, try_codecs


@checked
def main(
    input: Annotated[Paths, Input(metavar="[try FILE]", is_argument=True, many=True)] = (),
    output: Annotated[str | None, Output("A table.  [default: standard output]", short="o")] = None,
    sample_size: Annotated[
        int | None, Size("How much of FILE to try them on.  [default: 8M]", LARGEST_BLOCK_SIZE)
    ] = None,
    force: Force = False,
    reference: Reference = None,
    codecs: Iterable[BlockCodec] = (),
    progress: Progress | None = None,
) -> None:
    """Write a table of the codecs, or of how they did on a file."""
    words = storage.as_texts(input) if input else []
    files = words[1:] if words[:1] == ["try"] else words
    if len(files) != bool(words) or (sample_size and not files):
        raise UsageError("expected nothing, or 'try FILE'")
    if files:
        trials = try_codecs(
            files[0],
            sample_size=sample_size or "8M",
            codecs=codecs,
            reference=reference,
            progress=progress,
        )
        table, types = _trial_table(trials), [str, str, float, float, float, str]
    else:
        table, types = _status_table(list_codecs(codecs=codecs)), [str, str, str, str]
    if output is None and sys.stdout.isatty():
        print_table([list(table), *zip(*table.values(), strict=True)])
        return
    with table_output(output or storage.STANDARD_STREAM, force=force, inputs=files) as writer:
        writer.write_table(table, types, header=True)


def _status_table(statuses: Sequence[CodecStatus]) -> dict[str, Sequence[object]]:
    return {
        "codec": [status.name for status in statuses],
        "installed": ["yes" if status.is_installed else "no" for status in statuses],
        "formats": [",".join(status.formats) for status in statuses],
        "defined": [status.origin or status.problem for status in statuses],
    }


def _trial_table(trials: Sequence[Trial]) -> dict[str, Sequence[object]]:
    return {
        "codec": [trial.name for trial in trials],
        "exact": ["yes" if trial.is_exact else "no" for trial in trials],
        "ratio": [round(float(trial.ratio), 2) for trial in trials],
        "compress_MB/s": [round(float(trial.compress_speed), 1) for trial in trials],
        "decompress_MB/s": [round(float(trial.decompress_speed), 1) for trial in trials],
        "problem": [trial.problem for trial in trials],
    }
