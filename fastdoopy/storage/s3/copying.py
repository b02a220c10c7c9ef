"""Plans how the server can copy some files into the parts of one upload."""

import itertools
from collections.abc import Sequence

from fastdoopy.storage.base import PartFile
from fastdoopy.storage.joining import Stretch
from fastdoopy.storage.s3.uploading import LEAST_PART, MOST_PARTS

USUAL_COPY = 256 << 20  # the server copies several of these at once


def plan_parts(files: Sequence[PartFile]) -> list[list[Stretch]]:
    """Divide the bytes of some files, which are within `LIMITS`, among parts that S3 takes.

    The server can copy a part that is one stretch. A file that is too small to be a part is put
    with the start of what follows, and such a seam has to be made first.
    """
    spare_parts = MOST_PARTS - len(files)
    largest = max(USUAL_COPY, -(-sum(file.size for file in files) // spare_parts))
    parts: list[list[Stretch]] = []
    lacking = 0  # bytes that the last part needs, to be large enough
    for file in files:
        start = 0
        if lacking > 0:
            start = lacking if file.size - lacking >= LEAST_PART else file.size
            parts[-1].append(Stretch(file, 0, start))
            lacking -= start
        if rest := file.size - start:
            count = -(-rest // largest)
            bounds = (start + rest * number // count for number in range(count + 1))
            parts += [[Stretch(file, *span)] for span in itertools.pairwise(bounds)]
            lacking = LEAST_PART - rest
    return parts
