"""Scores bins against the species that reads are known to come from."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_container
from fastdoopy.errors import FormatError

_SPECIES_HEADINGS = ("species", "taxon", "genome", "organism")


@dataclass(frozen=True)
class Scores:
    """Over the `reads` that the truth names. One in bin 0 counts against recall alone."""

    precision: float
    recall: float
    reads: int
    table: dict[tuple[int, str], int]
    """The reads of each bin and species."""

    @property
    def f_measure(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)


class Truth:
    """A table with a read's name and then its species on each line."""

    def __init__(self, path: str, is_paired: bool, codecs: Codecs) -> None:
        self._path, self._is_paired = path, is_paired
        self._species: dict[str, str] = {}
        self._table: Counter[tuple[int, str | None]] = Counter()
        with open_container(path, codecs) as container:
            text = b"".join(container.text()).decode("utf-8-sig", "surrogateescape")
        if "\0" in text:
            raise FormatError(path, None, "the truth must be UTF-8 text")
        spellings: dict[str, str] = {}
        for line, name, species in self._rows(text):
            species = spellings.setdefault(species, species)
            if self._species.setdefault(self._key(name), species) != species:
                raise FormatError(
                    path,
                    line,
                    f"read {name[:200]!r} has two species; is the read's name the first column?",
                )

    def check(self, names: Iterable[str]) -> None:
        """Refuse a table for other reads."""
        example = ""
        for name in names:
            if self._key(name) in self._species:
                return
            example = example or name
        problem = f"its first column names none of the reads, such as {example[:200]!r}"
        raise FormatError(self._path, None, problem)

    def add(self, rows: Iterable[tuple[str, int]]) -> None:
        """Names of reads, and their bins."""
        self._table.update((number, self._species.get(self._key(name))) for name, number in rows)

    def scores(self) -> Scores:
        table = {(b, s): reads for (b, s), reads in self._table.items() if s is not None}
        by_bin, by_species, binned = Counter[int](), Counter[str](), 0
        for (number, species), reads in table.items():
            if number:
                by_bin[number] = max(by_bin[number], reads)
                by_species[species] = max(by_species[species], reads)
                binned += reads
        known = sum(table.values())
        return Scores(by_bin.total() / max(binned, 1), by_species.total() / known, known, table)

    def _key(self, name: str) -> str:
        name = name.lstrip(">@")
        return name[:-2] if self._is_paired and name.endswith(("/1", "/2")) else name

    def _rows(self, text: str) -> Iterator[tuple[int, str, str]]:
        lines = [line.strip() for line in io.StringIO(text, newline=None)]
        lines = ["" if line.startswith("#") else line for line in lines]
        last = next(filter(None, reversed(lines)), "")
        separator = next((each for each in "\t,;" if each in last), " ")
        table = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        is_swapped = None
        try:
            for row in table:
                if not any(row):
                    continue
                if separator not in lines[table.line_num - 1]:  # this line was typed by hand
                    row = lines[table.line_num - 1].split(None, 1)
                elif separator == " ":
                    row[1:] = [" ".join(row[1:])]
                if len(row) < 2 or not (row[0].strip() and row[1].strip()):
                    raise csv.Error("expected a read's name, a tab and its species")
                if is_swapped is None:
                    is_swapped = row[0].strip().lower() in _SPECIES_HEADINGS
                yield (
                    table.line_num,
                    row[is_swapped].split()[0],
                    " ".join(row[not is_swapped].split()),
                )
        except csv.Error as error:
            raise FormatError(self._path, table.line_num, str(error)) from None
