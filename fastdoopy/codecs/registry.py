"""Finds codecs by name."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from fastdoopy.codecs.base import BlockCodec, Codec
from fastdoopy.codecs.columnar import ColumnarCodec, ColumnarMaxCodec
from fastdoopy.codecs.library import GzipCodec, ZstdCodec
from fastdoopy.config import definitions
from fastdoopy.errors import CodecMissingError, UsageError
from fastdoopy.references.search import Search
from fastdoopy.storage import Path, as_text

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

BUILT_IN: dict[str, BlockCodec] = {
    codec.name: codec for codec in (ColumnarCodec(), ColumnarMaxCodec(), ZstdCodec(), GzipCodec())
}
ENTRY_POINTS = "fastdoopy.codecs"
SHIPPED = os.path.join(os.path.dirname(__file__), "shipped")


def _plug_ins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {point.name.lower(): point for point in entry_points(group=ENTRY_POINTS)}


class Codecs:
    """A registry finds an archive's codec by its name, in any case, and finds its reference.

    It looks at the codecs `given`, then at the user's, built-in and shipped ones, and last at
    plug-ins. It pickles, with those that another machine would not find for itself.
    """

    def __init__(
        self, given: Iterable[BlockCodec] = (), references: Search | Path | None = None
    ) -> None:
        if not isinstance(references, Search):
            references = Search(None if references is None else as_text(references))
        self.references = references
        self._given = {codec.name.lower(): codec for codec in given}
        self._found: dict[str, BlockCodec | None] = {}
        for name, codec in self._given.items():
            built_in = BUILT_IN.get(name)
            if isinstance(built_in, ColumnarCodec) and codec is not built_in:
                raise UsageError(f"{name} cannot be redefined; give your codec another name")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Codecs":
        """Make it from the keywords `codecs` and `reference` of a command."""
        return cls(options.get("codecs", ()), options.get("reference"))

    def __reduce__(self) -> tuple[Any, ...]:
        return Codecs, (self.portable(), self.references)

    def with_references(self, references: Search) -> "Codecs":
        """Return the same codecs with another search for references."""
        return Codecs(self._given.values(), references)

    def strict(self) -> "Codecs":
        """Return the same codecs for verifying, which checks more than restoring needs.

        A reference then counts only if it is outside the cache, and letters are counted again.
        """
        return self.with_references(self.references.strict())

    @property
    def is_strict(self) -> bool:
        """This registry is for verifying: see `strict`."""
        return self.references.is_strict

    def portable(self) -> tuple[BlockCodec, ...]:
        """Return the codecs that another machine would not find for itself."""
        names = self._given | definitions.users_files("codecs")
        return tuple(codec for name in names if (codec := self.get(name)))

    def names(self) -> Iterator[str]:
        """Yield every name, some perhaps twice. Plug-ins come last, as finding them is slow."""
        yield from (
            *self._given,
            *BUILT_IN,
            *definitions.files_in(SHIPPED),
            *definitions.users_files("codecs"),
        )
        yield from _plug_ins()

    def get(self, name: str) -> BlockCodec | None:
        """Return the codec of this name, or None if there is none."""
        name = name.lower()
        if name not in self._found:
            self._found[name] = self._given.get(name) or _load(name)
        return self._found[name]

    def for_writing(self, name: str) -> BlockCodec:
        """Return the codec that a user has named. Raises UsageError if there is none."""
        if codec := self.get(name):
            return codec
        from fastdoopy.config.values import suggestion

        advice = f"; see 'fastdoopy codecs', or set uc.{name.upper()}.compress.cmd in a job file"
        hint = suggestion(name.lower(), self.names()) or advice
        raise UsageError(f"no codec is called {name}{hint}")

    def for_reading(self, name: str) -> BlockCodec:
        """Return the codec that an archive names. Raises CodecMissingError if there is none."""
        if codec := self.get(name):
            return codec
        raise CodecMissingError(
            f"codec {name} is not defined here; set uc.{name.upper()}.decompress.cmd in a job "
            f"file and pass that with --conf, put {name}.yaml in "
            f"{definitions.users_folder('codecs')}, or install its plug-in"
        )

    def for_text(self, name: str) -> Codec:
        """Return, as `for_reading` does, a codec whose blocks are whole files of its format."""
        codec = self.for_reading(name)
        assert isinstance(codec, Codec)
        return codec


def _load(name: str) -> BlockCodec | None:
    """Find a codec that was not given. Each definition overrides the one before it."""
    codec = BUILT_IN.get(name)
    for paths in (definitions.files_in(SHIPPED), definitions.users_files("codecs")):
        if name in paths:
            from fastdoopy.codecs.definitions import read_definition

            codec = read_definition(paths[name], codec)
    return codec or _load_plug_in(name)


def _load_plug_in(name: str) -> Codec | None:
    point = _plug_ins().get(name)
    if point is None:
        return None
    try:
        codec = point.load()()
    except Exception as error:
        raise CodecMissingError(
            f"codec {name} cannot be loaded from {point.value}: {error}"
        ) from error
    if not isinstance(codec, Codec) or codec.name.lower() != name:
        raise CodecMissingError(f"{point.value} is not a fastdoopy.Codec called {name}")
    return codec
