"""Brings each task's results to the submitter, which holds only a few of them at a time.

A task prints one line, so Hadoop's commit of its output decides which attempt counts. The line has
the results themselves if they are small, and otherwise the name of a file that holds them.
"""

import base64
import itertools
import os
import pickle
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from fastdoopy import storage
from fastdoopy.engines import pickling
from fastdoopy.errors import JobError
from fastdoopy.runtime.parallel import ordered_map

LARGEST_INLINE = 1 << 20
_FETCH_SIZE = 8 << 20
_FETCHING_THREADS = 8  # each line is in a file of its own, which takes round trips to open
_INLINE, _STORED = b"inline:", b"stored:"


def store(results: Iterable[bytes], shared: str) -> bytes:
    """Keep a task's pickled results, and return the line that it is to print."""
    chunks = itertools.chain.from_iterable(map(pickling.frame, results))
    head = bytearray()
    for chunk in chunks:
        if len(head) + len(chunk) > LARGEST_INLINE:
            name = os.urandom(8).hex()
            with storage.create(f"{shared}/results/{name}", force=False) as file:
                for each in itertools.chain([bytes(head), chunk], chunks):
                    file.write(each)
            return b"%s%s\n" % (_STORED, name.encode())
        head += chunk
    return b"%s%s\n" % (_INLINE, base64.b64encode(head))


def fetch(shared: str, tasks: int) -> Iterator[Any]:
    """Yield the results of the committed attempts at the job's last tasks, in their order."""
    paths = (f"{shared}/committed/part-{number:05}" for number in range(tasks))
    with closing(ordered_map(storage.read_whole, paths, min(tasks, _FETCHING_THREADS))) as lines:
        for line in lines:
            chunks = _chunks(bytes(line).strip(), shared)
            yield from map(pickle.loads, pickling.split_frames(chunks))


def _chunks(line: bytes, shared: str) -> Iterator[storage.Bytes]:
    if line.startswith(_INLINE):
        yield base64.b64decode(line.removeprefix(_INLINE), validate=True)
    elif line.startswith(_STORED):
        name = line.removeprefix(_STORED).decode()
        with closing(storage.open_file(f"{shared}/results/{name}")) as file:
            yield from file.chunks(_FETCH_SIZE)
    else:
        raise JobError(f"a task printed {line[:100]!r} in place of its results")
