"""Holds the sinks for an output whose records are written by tasks, a stretch each.

A task's sink leaves out whatever starts and ends the output. The submitter's sink writes only that,
around the tasks' part files.
"""

from collections.abc import Sequence
from dataclasses import replace

from fastdoopy.containers.uc.fragments import Fragment, FragmentJoiner, FragmentWriter
from fastdoopy.containers.uc.writer import StoredBlock
from fastdoopy.storage import PartFile
from fastdoopy.storage.joining import Joiner, PartWriter
from fastdoopy.writing.archive_sink import ArchiveEncoder, ArchiveSink
from fastdoopy.writing.parts import Encoder, Sink
from fastdoopy.writing.text_sink import TextEncoder, TextSink


class TextStretch(TextSink):
    """This sink writes a task's stretch of each file of text."""

    def __init__(
        self, names: Sequence[str], files: Sequence[PartWriter], encoder: TextEncoder
    ) -> None:
        super().__init__(names, files, encoder)
        self._writers = files

    def finish(self) -> None:
        pass

    @property
    def content(self) -> list[PartFile]:
        """The submitter's sink takes this."""
        return [file.part for file in self._writers]


class ArchiveStretch(Sink):
    """This sink writes a task's stretch of an archive.

    A task cannot know how much text comes before its own, so its blocks are marked as floating.
    """

    def __init__(self, names: Sequence[str], file: PartWriter, encoder: Encoder) -> None:
        super().__init__(names, encoder)
        self._writer = FragmentWriter(file)

    def write(self, content: StoredBlock) -> None:
        entry = content.entry._replace(is_floating=content.entry.is_labelled)
        self._writer.add(replace(content, entry=entry))

    def finish(self) -> None:
        pass

    @property
    def content(self) -> Fragment:
        """The submitter's sink takes this."""
        return self._writer.fragment


class _JoinedText(TextSink):
    def __init__(
        self, names: Sequence[str], joiners: Sequence[Joiner], encoder: TextEncoder
    ) -> None:
        super().__init__(names, joiners, encoder)
        self._joiners = joiners

    def write(self, content: Sequence[PartFile]) -> None:
        for joiner, file in zip(self._joiners, content, strict=True):
            joiner.add(file)


class _JoinedArchive(ArchiveSink):
    def __init__(self, names: Sequence[str], joiner: Joiner, encoder: ArchiveEncoder) -> None:
        self._archive = FragmentJoiner(joiner, encoder.settings)
        super().__init__(names, self._archive, encoder)

    def write(self, content: Fragment) -> None:
        self._archive.add_fragment(content)


def stretch_sink(
    encoder: Encoder, names: Sequence[str], files: Sequence[PartWriter]
) -> TextStretch | ArchiveStretch:
    """Return the sink for one task."""
    if isinstance(encoder, TextEncoder):
        return TextStretch(names, files, encoder)
    return ArchiveStretch(names, files[0], encoder)


def joining_sink(encoder: Encoder, names: Sequence[str], joiners: Sequence[Joiner]) -> Sink:
    """Return the submitter's sink, whose parts each hold the `content` of a task's."""
    if isinstance(encoder, TextEncoder):
        return _JoinedText(names, joiners, encoder)
    assert isinstance(encoder, ArchiveEncoder)
    return _JoinedArchive(names, joiners[0], encoder)
