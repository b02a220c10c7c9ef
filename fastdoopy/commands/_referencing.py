"""Opens the reference for `compress`, keeps a copy beside the archives, and reports its use."""

import logging
import os
import threading
from collections.abc import Sequence

from fastdoopy import storage
from fastdoopy.codecs import Codecs, ColumnarCodec
from fastdoopy.config.units import format_size
from fastdoopy.containers.uc.placing import Placing
from fastdoopy.containers.uc.writer import BlockSettings, Compression
from fastdoopy.errors import UsageError
from fastdoopy.references.search import put_in

log = logging.getLogger(__name__)

LEAST_SAVING = 0.005  # of an archive's size; with less, --no-embed is not worth suggesting


def with_reference(
    settings: BlockSettings, codecs: Codecs, no_embed: bool, outputs: Sequence[str], threads: int
) -> BlockSettings:
    """Open the reference that was given, if any. Raises UsageError if it cannot be used so."""
    if no_embed and not codecs.references.given:
        raise UsageError("--no-embed needs --reference")
    if no_embed and (pipes := list(filter(storage.is_pipe, outputs))):
        raise UsageError(
            f"{pipes[0]}: it has no folder in which --no-embed could put the reference"
        )
    if no_embed and not isinstance(settings.codec, ColumnarCodec):
        raise UsageError(f"codec {settings.codec.name} cannot use a reference")
    return settings.with_reference(codecs, not no_embed, threads)


class CopyKeeper:
    """It puts a packed reference where archives that do not carry it will find it."""

    def __init__(self, placing: Placing | None) -> None:
        self._placing, self._lock = placing, threading.Lock()
        self._folders: set[str] = set()
        given = placing and placing.codecs.references.given
        self.fasta = [given] if given and not storage.is_pipe(given) else []
        """This is the file that the user named, if it is one."""

    def put_above(self, archive: str, depth: int) -> None:
        """See to a copy on disk at the top of the tree in which an archive lies `depth` deep."""
        if self._placing is None or self._placing.is_embedded:
            return
        folder = os.path.dirname(archive)
        for _ in range(depth):
            folder = os.path.dirname(folder)
        with self._lock:
            if folder not in self._folders:
                path = put_in(folder, self._placing.packed(), self.fasta)
                log.info("%s is the reference: keep it with the archives", path)
                self._folders.add(folder)


def summarise(done: Compression, placing: Placing) -> str:
    """Return the end of an archive's summary, and warn if the reference was of no use."""
    name = placing.note.name or "the reference"
    if done.reference:
        return f"; {done.reference.placed_share:.1%} of reads placed in {name}"
    if placing.is_embedded and done.forgone_saving > LEAST_SAVING * done.stored_size:
        return (
            f"; stored without {name}, whose copy would add {format_size(placing.cost)}; "
            f"with --no-embed it would save {format_size(done.forgone_saving)}"
        )
    if done.records:
        log.warning("%s: stored without a reference, as hardly any reads fit %s", done.output, name)
    return ""
