"""Finds codecs by name."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fastdoopy.codecs.base import BlockCodec, Codec
from fastdoopy.codecs.columnar import ColumnarCodec, ColumnarMaxCodec
from fastdoopy.codecs.library import GzipCodec, ZstdCodec
from fastdoopy.config import definitions
from fastdoopy.errors import CodecMissingError, UsageError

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
    """Looks at those given, then the user's, built-in and shipped ones, and last at plug-ins."""

    def __init__(self, given: Iterable[BlockCodec] = ()) -> None:
        self._given = {codec.name.lower(): codec for codec in given}
        self._found: dict[str, BlockCodec | None] = {}
        for name, codec in self._given.items():
            if (
                name in BUILT_IN
                and not isinstance(BUILT_IN[name], Codec)
                and codec is not BUILT_IN[name]
            ):
                raise UsageError(f"{name} cannot be redefined; give your codec another name")

    def portable(self) -> tuple[BlockCodec, ...]:
        """Those that another machine would not find for itself."""
        return tuple(filter(None, map(self.get, self._given | definitions.users_files("codecs"))))

    def names(self) -> Iterator[str]:
        """Lazily, since looking for plug-ins is slow. A name may come twice."""
        yield from (
            *self._given,
            *BUILT_IN,
            *definitions.files_in(SHIPPED),
            *definitions.users_files("codecs"),
        )
        yield from _plug_ins()

    def get(self, name: str) -> BlockCodec | None:
        name = name.lower()
        if name not in self._found:
            self._found[name] = self._given.get(name) or _load(name)
        return self._found[name]

    def for_writing(self, name: str) -> BlockCodec:
        if codec := self.get(name):
            return codec
        from fastdoopy.config.values import suggestion

        hint = suggestion(name.lower(), self.names())
        hint = (
            hint or f"; see 'fastdoopy codecs', or set uc.{name.upper()}.compress.cmd in a job file"
        )
        raise UsageError(f"no codec is called {name}{hint}")

    def for_reading(self, name: str) -> BlockCodec:
        if codec := self.get(name):
            return codec
        raise CodecMissingError(
            f"codec {name} is not defined here; set uc.{name.upper()}.decompress.cmd in a job "
            f"file and pass that with --conf, put {name}.yaml in "
            f"{definitions.users_folder('codecs')}, or install its plug-in"
        )

    def for_text(self, name: str) -> Codec:
        """A codec for blocks that are whole files of its own format."""
        codec = self.for_reading(name)
        assert isinstance(codec, Codec)
        return codec


def _load(name: str) -> BlockCodec | None:
    codec = BUILT_IN.get(name)
    for paths in (definitions.files_in(SHIPPED), definitions.users_files("codecs")):
        if name in paths:
            from fastdoopy.codecs.definitions import read_definition

            codec = read_definition(paths[name], codec)
    if codec or not (point := _plug_ins().get(name)):
        return codec
    try:
        codec = point.load()()
    except Exception as error:
        raise CodecMissingError(
            f"codec {name} cannot be loaded from {point.value}: {error}"
        ) from error
    if not isinstance(codec, Codec) or codec.name.lower() != name:
        raise CodecMissingError(f"{point.value} is not a fastdoopy.Codec called {name}")
    return codec
