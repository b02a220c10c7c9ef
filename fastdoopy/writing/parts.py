"""Defines how batches are written, whatever the output's format.

An encoder makes parts of batches, on any thread or machine. Its sink joins the parts in order, and
commits the output when it has them all.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fastdoopy import storage
from fastdoopy.codecs.extensions import promise_of
from fastdoopy.errors import FormatError
from fastdoopy.records.batch import Batches, Format

if TYPE_CHECKING:
    from fastdoopy.containers.uc.placing import Placing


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
