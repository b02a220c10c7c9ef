"""Scores bins against the species that reads are known to come from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_container
from fastdoopy.errors import FormatError
from fastdoopy.jobs.binning.parameters import MOST_BINS
from fastdoopy.jobs.binning.truth_table import read_rows


@dataclass(frozen=True)
class Scores:
    """This says how well the bins agree with the truth, over the `reads` that it names.

    A read in bin 0 counts against recall alone.
    """

    precision: float
    """This share of the binned reads is of its bin's commonest species."""
    recall: float
    """This share of the reads is in its species' commonest bin."""
    reads: int
    table: dict[tuple[int, str], int]
    """This counts the reads of each bin and species."""

    @property
    def f_measure(self) -> float:
        """The F-measure is the harmonic mean of precision and recall."""
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)


class Truth:
    """The truth is each read's species, from a table, and a tally of the bins they were put in."""

    def __init__(self, path: str, is_paired: bool, codecs: Codecs) -> None:
        self._path, self._is_paired = path, is_paired
        self._species: dict[str, str] = {}
        self._table: Counter[tuple[int, str | None]] = Counter()
        with open_container(path, codecs) as container:
            text = b"".join(container.text()).decode("utf-8-sig", "surrogateescape")
        if "\0" in text:
            raise FormatError(path, None, "the truth must be UTF-8 text")
        spellings: dict[str, str] = {}
        for line, name, species in read_rows(text, path):
            species = spellings.setdefault(species, species)
            if self._species.setdefault(self._key(name), species) != species:
                raise FormatError(
                    path,
                    line,
                    f"read {name[:200]!r} has two species; is the read's name the first column?",
                )
        if len(spellings) > max(MOST_BINS, len(self._species) // 2):
            problem = f"it has {len(spellings):,} species for {len(self._species):,} reads"
            raise FormatError(path, None, f"{problem}; is the species the second column?")

    def check(self, names: Iterable[str]) -> None:
        """Refuse a table for other reads."""
        example = ""
        for name in names:
            if self._key(name) in self._species:
                return
            example = example or name
        problem = f"its first column names none of the reads, such as {example[:200]!r}"
        raise FormatError(self._path, None, problem)

    def add(self, ids: Iterable[bytes], bins: Iterable[int]) -> None:
        """Tally the bins of some reads."""
        keys = (self._key(id.decode(errors="surrogateescape")) for id in ids)
        self._table.update(zip(bins, map(self._species.get, keys), strict=True))

    def scores(self) -> Scores:
        """Score the reads that have been added."""
        table = {
            (number, species): reads
            for (number, species), reads in self._table.items()
            if species is not None
        }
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
