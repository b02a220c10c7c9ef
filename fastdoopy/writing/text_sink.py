"""Writes batches as FASTA or FASTQ text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fastdoopy import storage
from fastdoopy.codecs.outputs import Compressor, sequence_compressor
from fastdoopy.config.units import format_count
from fastdoopy.errors import UsageError
from fastdoopy.records.batch import Batches
from fastdoopy.records.text import clean_text
from fastdoopy.storage import Bytes
from fastdoopy.writing.parts import Encoder, Part, Shape, Sink


class TextEncoder(Encoder):
    """A text encoder makes clean text: for a file for each member, or interleaved for one."""

    overlap = 0

    def __init__(self, compressors: Sequence[Compressor]) -> None:
        self.compressors = compressors

    def prepare(self, batches: Batches) -> Part:
        shape, records = Shape(batches[0].format, len(batches)), batches[0].records
        is_one_file = len(self.compressors) == 1
        texts = [clean_text(*batches)] if is_one_file else list(map(clean_text, batches))
        return Part(shape, records, self.compress(texts))

    def parts(self, prepared: Iterable[Part], threads: int) -> Iterator[Part]:
        return iter(prepared)

    def sink(self, names: Sequence[str], files: Sequence[storage.Writable]) -> Sink:
        return TextSink(names, files, self)

    def compress(self, texts: Sequence[Bytes]) -> list[Bytes]:
        """Compress the next text of each file."""
        if len(texts) != len(self.compressors):
            raise UsageError(
                f"{len(self.compressors)} outputs do not fit reads that come in "
                f"{format_count(len(texts), 'file')}; give one output, or one for each file, "
                "which may be /dev/null"
            )
        return [each.compress(text) for each, text in zip(self.compressors, texts, strict=True)]


class TextSink(Sink):
    """A text sink writes one or several files of text."""

    def __init__(
        self, names: Sequence[str], files: Sequence[storage.Writable], encoder: TextEncoder
    ) -> None:
        super().__init__(names, encoder)
        self._files, self._compressors = files, encoder.compressors

    def _begin(self, shape: Shape) -> None:
        for name in self._names:
            sequence_compressor(name, shape.format)

    def write(self, content: Any) -> None:
        for file, data in zip(self._files, content, strict=True):
            file.write(data)

    def finish(self) -> None:
        for file, compressor in zip(self._files, self._compressors, strict=True):
            file.write(compressor.ending())
