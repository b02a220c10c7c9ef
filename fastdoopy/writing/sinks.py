"""Writes batches as text or as an archive.

An encoder makes parts of batches, on any thread or machine. Its sink joins the parts in order, and
commits the output when it has them all.
"""

import bisect
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypedDict

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.codecs.extensions import check_archive_name, names_an_archive, promise_of
from fastdoopy.codecs.outputs import Compressor, sequence_compressor
from fastdoopy.config.options import Force, Input, Number, Option, Size
from fastdoopy.config.units import format_count
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.records import mates
from fastdoopy.records.batch import Batches, Format
from fastdoopy.records.block import LARGEST_BLOCK_SIZE, member_block_size
from fastdoopy.records.pieces import divided
from fastdoopy.records.text import clean_block, clean_text, text_size
from fastdoopy.runtime.parallel import Threads, ordered_map, thread_count
from fastdoopy.storage import Bytes

if TYPE_CHECKING:  # an output of text needs none of these
    from fastdoopy.containers.uc.placing import Placing
    from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings

CodecChoice = Annotated[
    str | BlockCodec | None,
    Option(
        "The archive's codec; see 'fastdoopy codecs'.  [default: columnar]",
        is_tuning=True,
        known_values=lambda: Codecs().names(),
    ),
]
BlockSize = Annotated[
    int | str | None,
    Size(
        "Text per block, such as 16M.  [default: the codec's]", LARGEST_BLOCK_SIZE, is_tuning=True
    ),
]


class SinkOptions(TypedDict, total=False):
    """Every function that writes records takes these keywords."""

    codec: CodecChoice
    block_size: BlockSize
    level: Annotated[int | None, Number("How hard to compress text.  [default: fast]")]
    reference: Annotated[
        storage.Path | None,
        Input("The genome to make an archive with, or an input's lost one.", metavar="FASTA"),
    ]
    force: Force
    threads: Threads


class Shape(NamedTuple):
    """All the records of an output have one format, and come in tuples of one length."""

    format: Format
    members: int


class Part(NamedTuple):
    """A part is a block of an archive, or the next bytes of each file of text."""

    shape: Shape
    records: int
    content: Any


class Encoder(ABC):
    """An encoder works in two steps, of which only the second sees more than one batch."""

    overlap: int | None = None
    """The encoder takes whole records or, if this is 0, pieces too."""
    placing: "Placing | None" = None
    """The encoder needs this reference, wherever it runs."""
    member_labels: Sequence[str] = ()
    """The input's members have these labels, such as R1 and I1, which an archive keeps."""

    @abstractmethod
    def prepare(self, batches: Batches) -> Any:
        """Do what can be done on the thread that made some batches."""

    @abstractmethod
    def parts(self, prepared: Iterable[Any], threads: int) -> Iterator[Part]:
        """Make parts of what `prepare` returned."""

    @abstractmethod
    def sink(self, names: Sequence[str], files: Sequence[storage.Writable]) -> "Sink":
        """Return a sink that writes its parts to some open files, which have these names."""

    def suffix(self, name: str) -> str:
        """Return how the files' names are to end, if the output of this name is a folder."""
        return promise_of(name).suffix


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

    def sink(self, names: Sequence[str], files: Sequence[storage.Writable]) -> "Sink":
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


class ArchiveEncoder(Encoder):
    """An archive encoder gathers batches into blocks, and encodes them with no parsing."""

    def __init__(self, settings: "BlockSettings") -> None:
        self.settings, self.placing = settings, settings.placing

    def prepare(self, batches: Batches) -> Batches:
        return batches

    def parts(self, prepared: Iterable[Batches], threads: int) -> Iterator[Part]:
        return ordered_map(self._encode, _regrouped(prepared, self.settings.block_size), threads)

    def sink(self, names: Sequence[str], files: Sequence[storage.Writable]) -> "Sink":
        from fastdoopy.containers.uc.writer import ArchiveWriter

        return ArchiveSink(names, ArchiveWriter(files[0], self.settings), self)

    def suffix(self, name: str) -> str:
        return ".uc"

    def _encode(self, groups: list[Batches]) -> Part:
        from fastdoopy.containers.uc.writer import encode_block

        blocks = [clean_block(mates.concatenated(each)) for each in zip(*groups, strict=True)]
        extent = blocks[0].extent
        shape = Shape(extent.format, len(blocks))
        return Part(shape, extent.records, encode_block(blocks, self.settings))


def _regrouped(groups: Iterable[Batches], block_size: int) -> Iterator[list[Batches]]:
    """Gather the batches of each block, ending it as a text of those records would be cut."""
    block: list[Batches] = []
    position = 0
    for rest in (part for group in groups for part in divided(group, block_size, overlap=0)):
        if block and (block[0][0].format, len(block[0])) != (rest[0].format, len(rest)):
            yield block  # the sink will refuse the next one
            block = []
        size = member_block_size(block_size, len(rest))
        while rest[0]:
            room, stops = size - position % size, range(rest[0].rows)
            rows = bisect.bisect_left(stops, room, key=lambda stop: _text_size(rest, stop))
            block.append(tuple(batch.slice(0, rows) for batch in rest))
            taken = _text_size(rest, rows)
            position, rest = position + taken, tuple(each.slice(rows, each.rows) for each in rest)
            if taken >= room or block[-1][0].is_cut:
                yield block
                block = []
    if block:
        yield block


def _text_size(batches: Batches, stop: int) -> int:
    """Measure some rows as a block is measured: by the text of the largest member."""
    return max(text_size(batch, stop) for batch in batches)


class RecordCounter:
    """A record counter counts the records of an output, and sees that they are all alike."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.shape: Shape | None = None
        self.records = 0
        """This many records, or pairs, have been written."""

    def count(self, part: Part) -> None:
        """Count the next part. Raises FormatError if its records are not like those before."""
        self.shape = self.shape or part.shape
        if part.shape.format != self.shape.format:
            raise FormatError(self._name, None, "FASTA and FASTQ inputs cannot be joined")
        if part.shape.members != self.shape.members:
            raise FormatError(self._name, None, "reads with and without mates cannot be joined")
        self.records += part.records


class Sink(RecordCounter, ABC):
    """A sink joins the parts that its `encoder` makes."""

    def __init__(self, names: Sequence[str], encoder: Encoder) -> None:
        super().__init__(names[0])
        self._names, self.encoder = names, encoder

    def add(self, part: Part) -> None:
        """Count and write the next part."""
        if self.shape is None:
            self._begin(part.shape)
        self.count(part)
        self.write(part.content)

    def add_parts_of(self, results: Iterable[Any]) -> list[Any]:
        """Add the parts among a job's results, and return the other results."""
        others = []
        for result in results:
            if isinstance(result, Part):
                self.add(result)
            else:
                others.append(result)
        return others

    def _begin(self, shape: Shape) -> None:
        """Check that the output suits its first records."""

    @abstractmethod
    def write(self, content: Any) -> None:
        """Write the content of a part."""

    @abstractmethod
    def finish(self) -> None:
        """Write what ends the output."""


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


class ArchiveSink(Sink):
    """An archive sink writes one archive of all members."""

    def __init__(self, names: Sequence[str], writer: "ArchiveWriter", encoder: Encoder) -> None:
        super().__init__(names, encoder)
        self._writer = writer

    def write(self, content: Any) -> None:
        self._writer.add(content)

    def finish(self) -> None:
        format, members = self.shape or Shape("fasta", 1)
        name, labels = self._names[0], self.encoder.member_labels
        sources = [Provenance()] * members
        if len(labels) == members > 1:
            from fastdoopy.reading.naming import named_after

            # Under the input's own names, a part of its reads could be restored over the whole.
            sources = [Provenance(named_after(name, label, format)) for label in labels]
        self._writer.finish(name, format, sources)


def output_names(outputs: storage.Paths) -> list[str]:
    """Return the names of the outputs, a folder's without its slash, and check that they differ."""
    names = [name.rstrip("/") or name for name in storage.as_texts(outputs)]
    storage.check_distinct(*names)
    return names


def choose_encoder(names: Sequence[str], options: SinkOptions, codecs: Codecs) -> Encoder:
    """Choose an archive, if the name ends in .uc or there is a codec, and otherwise text.

    Raises UsageError for an option that the output has no use for.
    """
    codec, block_size, level = options.get("codec"), options.get("block_size"), options.get("level")
    if codec or any(map(names_an_archive, names)):
        from fastdoopy.containers.uc.writer import BlockSettings

        if len(names) > 1 or level:
            raise UsageError(f"{names[0]}: an archive is the only output, and has no level")
        check_archive_name(names[0])
        settings = BlockSettings.of(codec or "columnar", block_size, codecs)
        threads = thread_count(options.get("threads"))
        return ArchiveEncoder(settings.with_reference(Codecs.of(options), True, threads))
    if block_size:
        raise UsageError(f"{names[0]}: this output is text, which has no block size")
    return TextEncoder([sequence_compressor(name, level=level, fast=True) for name in names])


@contextmanager
def open_sink(
    outputs: storage.Paths, options: SinkOptions, inputs: Sequence[str], codecs: Codecs
) -> Iterator[Sink]:
    """Open the sink of `choose_encoder`. The output appears when the block ends without an error.

    An output that is a folder gets one part.
    """
    names, force = output_names(outputs), options.get("force", False)
    encoder = choose_encoder(names, options, codecs)
    durable = isinstance(encoder, ArchiveEncoder) or not inputs  # it may be the only copy
    with ExitStack() as stack:
        files = []
        for output, name in zip(storage.as_texts(outputs), names, strict=True):
            create: Callable[..., AbstractContextManager[storage.Writable]] = storage.create
            if storage.names_a_folder(output):
                create = functools.partial(storage.create_only_part, suffix=encoder.suffix(name))
            files.append(
                stack.enter_context(create(name, force=force, inputs=inputs, durable=durable))
            )
        sink = encoder.sink(names, files)
        yield sink
        sink.finish()
