"""Writes a job's table as TSV or, if the output's name says so, as Parquet."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from fastdoopy import storage
from fastdoopy.codecs.outputs import output_format
from fastdoopy.storage import Path

Table = Mapping[str, Sequence[object]]
_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})


@contextmanager
def table_output(
    output: Path, *, header: bool, force: bool, inputs: Sequence[str]
) -> Iterator[Callable[[Table], object]]:
    """A function that writes a small table. An unusable output fails now, before the job runs."""
    name = storage.as_text(output)
    with storage.create(name, force=force, inputs=inputs) as sink:
        if name.lower().endswith(".parquet"):
            yield lambda table: sink.write(_parquet(table))
        else:
            compress, ending = output_format(name)
            yield lambda table: sink.write(compress(_tsv(table, header)))
            sink.write(ending())


def _tsv(table: Table, header: bool) -> bytes:
    rows = [tuple(table)] * header + list(zip(*table.values(), strict=True))
    return "".join(
        "\t".join(str(cell).translate(_ESCAPES) for cell in row) + "\n" for row in rows
    ).encode(errors="surrogateescape")


def _parquet(table: Table) -> bytes:
    import pyarrow
    import pyarrow.parquet

    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(dict(table)), file)
    return file.getvalue()
