"""Reads a table of reads and their species, in the forms in which people save one."""

import csv
import io
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from fastdoopy.errors import FormatError

log = logging.getLogger(__name__)

_SPECIES_HEADINGS = ("species", "taxon", "genome", "organism")
_NO_EPITHETS = "forward|reverse|fwd|rev|plus|minus|chr|chromosome|plasmid|mapped|unmapped"
_LATIN_NAME = re.compile(
    r"(Candidatus )?([A-Z][a-z]+|[A-Z]\.)"
    rf"( (sp|subsp)\. \S+| (?!({_NO_EPITHETS})\b)[a-z]{{3,}}(?!\S))+"
)


def read_rows(text: str, path: str) -> Iterator[tuple[int, str, str]]:
    """Yield the number of each line, its read's name and its species, or raise FormatError."""
    stripped = enumerate((line.strip() for line in io.StringIO(text, newline=None)), 1)
    lines = [(number, line) for number, line in stripped if line.strip(",;") and line[0] != "#"]
    if not lines:
        return
    separator = next((each for each in "\t,;" if each in lines[-1][1]), " ")
    is_swapped = _cells(lines[0][1], separator)[0].strip().lower() in _SPECIES_HEADINGS
    species_seen: set[str] = set()
    unparted: list[tuple[int, str, str]] = []  # where only blanks could end the species
    for number, line in lines:
        own_separator = separator if separator in line else " "
        cells = _cells(line, own_separator)
        if len(cells) < 2 or not (cells[0].strip() and cells[1].strip()):
            raise FormatError(path, number, "expected a read's name, a tab and its species")
        name, species = cells[is_swapped].split()[0], " ".join(cells[not is_swapped].split())
        if own_separator == " " and " " not in species and not is_swapped:
            unparted.append((number, name, " ".join(cells[1:])))
        else:
            species_seen.add(species)
            yield number, name, species
    found = _species_in([rest for _, _, rest in unparted], species_seen, path)
    for (number, name, _), species in zip(unparted, found, strict=True):
        yield number, name, species


def _cells(line: str, separator: str) -> list[str]:
    if '"' in line:
        with suppress(csv.Error):  # then the quote is part of a name
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    return line.split(None if separator == " " else separator)


def _species_in(rests: Sequence[str], known: set[str], path: str) -> list[str]:
    """Part the species from any further columns, where blanks lie both inside and between them.

    It is a known name, a Latin name or one word, and as many more as it takes to tell two apart.
    """
    found = [_first_name(rest, known) for rest in rests]
    while len(set(found[1:])) == 1 and not known:  # the first line may be a heading
        words = len(found[-1].split()) + 1
        longer = [" ".join(rest.split()[:words]) for rest in rests]
        is_of_reads = len(set(longer)) > max(2, len(rests) // 10)
        if longer == found or is_of_reads or not longer[-1][-1].isalnum():
            break
        found = longer
    if len(set(found[1:])) < len(set(rests[1:])):
        species, rest = next(
            pair for pair in zip(found[1:], rests[1:], strict=True) if pair[0] != pair[1]
        )
        log.warning(
            "%s: the species in %r is taken to be %r; if that is wrong, use tabs",
            path,
            rest,
            species,
        )
    return found


def _first_name(rest: str, known: set[str]) -> str:
    start = rest
    while known and start:
        if start in known:
            return start
        start = start.rpartition(" ")[0]
    latin = _LATIN_NAME.match(rest)
    return latin[0] if latin else rest.partition(" ")[0]
