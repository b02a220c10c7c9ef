"""Says how each file that a run has made is shown."""

import functools
import re
from pathlib import Path

from fastdoopy.web import tables
from fastdoopy.web.execution.orders import ResultFile
from fastdoopy.web.models import Run

ROWS_IN_PREVIEW = 12
_READS = re.compile(r".*\.fast[aq](\.gz)?")


class Result:
    """A result is one file of a run, which URLs name by its number."""

    def __init__(self, run: Run, number: int) -> None:
        self.run, self.number = run, number
        self.name, self.size, self._lines = ResultFile(**run.files[number])
        self.is_table = self._lines is not None
        self.is_report, self.is_picture = self.name.endswith(".html"), self.name.endswith(".svg")
        self.is_reads = bool(_READS.fullmatch(self.name))
        self._given_heading = run.job.headings.get(self.name)
        self._heading_lines = 0 if self._given_heading else 1

    @property
    def path(self) -> Path:
        """The file is here."""
        return self.run.results / self.name

    @functools.cached_property
    def heading(self) -> list[str]:
        """These are the names of a table's columns."""
        if self._given_heading:
            return list(self._given_heading)
        return next(iter(self._read(0, 1)), [])

    @property
    def row_count(self) -> int:
        """A table has this many rows under its heading."""
        return max(0, (self._lines or 0) - self._heading_lines)

    @functools.cached_property
    def preview(self) -> list[list[str]]:
        """These are a table's first rows."""
        return self.rows(0, ROWS_IN_PREVIEW)

    def rows(self, start: int, count: int) -> list[list[str]]:
        """Return some of a table's rows, which count from 0."""
        return self._read(start + self._heading_lines, count) if start < self.row_count else []

    def _read(self, start: int, count: int) -> list[list[str]]:
        return tables.read_rows(self.path, self.run.row_indexes / str(self.number), start, count)


def results_of(run: Run) -> list[Result]:
    """List a run's results, of which there are none until it is done."""
    return [Result(run, number) for number in range(len(run.files))]
