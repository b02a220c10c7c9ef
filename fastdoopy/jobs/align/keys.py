"""Names indexes, chunks and staged reads by checksums of all that they are made from."""

import os
import time
from collections.abc import Sequence
from contextlib import closing

from xxhash import xxh3_128

from fastdoopy import storage
from fastdoopy.storage.caches import FileVersion

FINE_TICK, COARSE_TICK = 0.02, 2.0  # seconds between the times that a file system can tell apart


def key_of(*facts: object) -> str:
    """Return a name for whatever is made from these facts, and from no others."""
    return xxh3_128(repr(facts).encode()).hexdigest()


def file_key(path: str) -> str:
    """Return a checksum of a file's content."""
    digest = xxh3_128()
    with closing(storage.open_file(path)) as file:
        for chunk in file.chunks(4 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def version_key(path: str) -> str:
    """Return a name that changes whenever a file does, without reading it. A pipe's is random."""
    version = FileVersion.of(path)
    if version is None:
        return os.urandom(16).hex()
    if changed := version.changed_ns:
        # Until the file system's clock has ticked, the file could change again and keep its times.
        tick = FINE_TICK if changed % 10**9 else COARSE_TICK
        time.sleep(min(tick, max(0, changed / 1e9 + tick - time.time())))
    # The next step may run on another machine, which has its own number for a shared device.
    return key_of(version._replace(identity=None))


def argument_keys(arguments: Sequence[str]) -> list[str]:
    """Return the arguments, with a checksum in place of each file's path, as in --option=PATH."""
    return list(map(_argument_key, arguments))


def _argument_key(word: str) -> str:
    option, equals, path = ("", "", word) if os.path.isabs(word) else word.partition("=")
    names_a_file = os.path.isabs(path) and os.path.isfile(path)
    return option + equals + file_key(path) if names_a_file else word
