"""Works out which member of which archive each original file should equal."""

import itertools
import operator
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence

from fastdoopy.codecs.extensions import promise_of
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.reading.inputs import Found

Member = tuple[str, int]
"""A member is known by the path of its archive and by its number there."""


def match_originals(
    originals: Sequence[Found], archives: Mapping[str, Sequence[Provenance]]
) -> dict[Found, list[Member]]:
    """Find the members that each original should equal, by its name and then by its folders.

    Files that are named one by one for a single archive may also be its members in their order.
    """
    by_name: dict[str, list[Member]] = defaultdict(list)
    for path, sources in archives.items():
        for number, source in enumerate(sources):
            by_name[_text_name(source.name or os.path.splitext(path)[0])].append((path, number))
    claims: dict[Found, dict[Member, int]] = {}
    strongest: dict[Member, int] = defaultdict(int)
    for original in originals:
        namesakes = by_name[_text_name(original.path)]
        claims[original] = {member: _shared_folders(original, member[0]) for member in namesakes}
        for member, shared in claims[original].items():
            strongest[member] = max(strongest[member], shared)
    matches = {
        original: [
            member for member in own if own[member] == strongest[member] == max(own.values())
        ]
        for original, own in claims.items()
    }
    if len(archives) == 1 and all(original.is_named for original in originals):
        ((path, sources),) = archives.items()
        in_order = [[(path, number)] for number in range(len(sources))]
        if len(originals) == len(sources) and sorted(matches.values()) != in_order:
            return dict(zip(originals, in_order, strict=True))
    return matches


def _text_name(path: str) -> str:
    """Return a file's name without its compression, which does not change its text."""
    name = os.path.basename(path)
    return os.path.splitext(name)[0] if promise_of(name).compression else name


def _shared_folders(original: Found, archive: str) -> int:
    """Count the folders of an original's tree that also end the path of an archive."""
    folders = (path.split("/")[-2::-1] for path in (original.relative, archive))
    return sum(itertools.takewhile(bool, map(operator.eq, *folders)))
