"""Works out which member of which archive each original file should equal."""

import itertools
import operator
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence

from fastdoopy.codecs.extensions import promise_of
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.reading.inputs import Found

Place = tuple[str, int]
"""A place is the path of an archive and the number of a member."""


def match_originals(
    originals: Sequence[Found], archives: Mapping[str, Sequence[Provenance]]
) -> dict[Found, list[Place]]:
    """Find the places of each original, by its name and then by the folders that it lies in.

    Files that are named one by one for a single archive may also be its members in their order.
    """
    by_name: dict[str, list[Place]] = defaultdict(list)
    for path, members in archives.items():
        for number, member in enumerate(members):
            by_name[_text_name(member.name or os.path.splitext(path)[0])].append((path, number))
    claims: dict[Found, dict[Place, int]] = {}
    strongest: dict[Place, int] = defaultdict(int)
    for original in originals:
        namesakes = by_name[_text_name(original.path)]
        claims[original] = {place: _shared_folders(original, place[0]) for place in namesakes}
        for place, shared in claims[original].items():
            strongest[place] = max(strongest[place], shared)
    places = {
        original: [place for place in own if own[place] == strongest[place] == max(own.values())]
        for original, own in claims.items()
    }
    if len(archives) == 1 and all(original.is_named for original in originals):
        ((path, members),) = archives.items()
        is_one_each = sorted(places.values()) == [
            [(path, number)] for number in range(len(members))
        ]
        if len(originals) == len(members) and not is_one_each:
            return {original: [(path, number)] for number, original in enumerate(originals)}
    return places


def _text_name(path: str) -> str:
    """Return a file's name without its compression, which does not change its text."""
    name = os.path.basename(path)
    return os.path.splitext(name)[0] if promise_of(name).compression else name


def _shared_folders(original: Found, archive: str) -> int:
    """Count the folders of an original's tree that also end the path of an archive."""
    folders = (path.split("/")[-2::-1] for path in (original.relative, archive))
    return sum(itertools.takewhile(bool, map(operator.eq, *folders)))
