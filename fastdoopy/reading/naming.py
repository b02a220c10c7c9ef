"""Groups files into samples by their names, as Illumina, SRA and MGI give them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fastdoopy.codecs.extensions import promise_of
from fastdoopy.records.mates import MOST_MEMBERS

_LABELLED = re.compile(r"(?P<before>.+)[._-](?P<label>[RI][1-4])(?P<after>[._-].*|)", re.I | re.S)
_NUMBERED = re.compile(r"(?P<before>.+?)[._-](?:read_?)?(?P<label>[1-4])(?P<after>)", re.I | re.S)


class MemberName(NamedTuple):
    """`A_S1_L001_R2_001.fq.gz` is member "R2" of the sample `A_S1_L001_001`."""

    sample: str
    label: str
    """It is one of R1 to R4 for reads, of I1 to I4 for index reads, or a bare number."""
    extensions: str

    @property
    def is_index(self) -> bool:
        """The file holds index reads, which are barcodes."""
        return self.label.startswith("I")


def member_name(path: str) -> MemberName | None:
    """Take a file's name apart, if it is that of a member of a sample."""
    name = stem = os.path.basename(path)
    for _ in filter(None, promise_of(name)):
        stem = os.path.splitext(stem)[0]
    if match := _LABELLED.fullmatch(stem) or _NUMBERED.fullmatch(stem):
        return MemberName(
            match["before"] + match["after"], match["label"].upper(), name[len(stem) :]
        )
    return None


def named_after(archive: str, label: str, format: str) -> str:
    """Return a name for a member of an archive that was never a file: `hits_R1.fastq`."""
    stem = os.path.splitext(os.path.basename(archive))[0]
    return f"{os.path.splitext(stem)[0] if any(promise_of(stem)) else stem}_{label}.{format}"


def group_by_name(paths: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Group files into samples by their names alone, without opening them.

    >>> fastdoopy.group_by_name(["run/A_R2.fq.gz", "run/A_R1.fq.gz", "run/B.fq.gz"])
    {'run/A': ('run/A_R1.fq.gz', 'run/A_R2.fq.gz')}

    Files that only a number tells apart, as in `A_1.fq` and `A_2.fq`, are grouped too, although
    they need not hold mates. Files that claim to be the same member are never grouped.

    Args:
        paths: Only files in the same folder can form a sample.

    Returns:
        The files of each sample that has several, with reads before index reads. A key is the
        sample's name in its files' folder.
    """
    alike: dict[tuple[str, bool], list[tuple[MemberName, str]]] = defaultdict(list)
    for path in dict.fromkeys(paths):
        if name := member_name(path):
            sample = os.path.join(os.path.dirname(path), name.sample)
            alike[sample, name.label.isdigit()].append((name, path))
    samples: dict[str, tuple[str, ...]] = {}
    for (sample, _), files in alike.items():
        has_copies = _repeats_a_label(files)  # as in .fq and .fq.gz
        groups = defaultdict(list)
        for name, path in sorted(files, key=lambda file: (file[0].is_index, file[0].label)):
            groups[sample + name.extensions if has_copies else sample].append((name, path))
        for key, members in groups.items():
            if len(members) > 1 and not _repeats_a_label(members) and key not in samples:
                samples[key] = tuple(path for _, path in members[:MOST_MEMBERS])
    return samples


def _repeats_a_label(files: Sequence[tuple[MemberName, str]]) -> bool:
    return len({name.label for name, _ in files}) < len(files)
