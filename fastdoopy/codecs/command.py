"""Defines codecs that are external programs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fastdoopy.codecs.base import Codec
from fastdoopy.errors import CodecError, CodecMissingError
from fastdoopy.kernels.memory import allocate
from fastdoopy.records.block import LARGEST_TEXT
from fastdoopy.runtime import processes
from fastdoopy.storage import Bytes


@dataclass(frozen=True)
class CommandCodec(Codec):
    """A command codec runs a program on each block.

    Most fields are the keys that docs/codecs.md describes.
    """

    name: str
    compress_cmd: tuple[str, ...] = ()
    decompress_cmd: tuple[str, ...] = ()
    compress_ext: str = "compressed"
    decompress_ext: str = "fastq"
    io_input_flag: tuple[str, ...] = ()
    io_output_flag: tuple[str, ...] = ()
    io_reverse: bool = False
    io_output_explicit: bool = True
    io_stdin: bool = False
    io_stdout: bool = False
    timeout: float = 3600
    block_size: int = 128 << 20
    formats: tuple[str, ...] = Codec.formats
    origin: str = ""
    """The codec is defined here."""
    inherited: Codec | None = None
    """This is the overridden codec, which does the work of a command that is left out."""

    def check(self, compressing: bool) -> None:
        for direction in ("compress", "decompress") if compressing else ("decompress",):
            if self.inherited and not getattr(self, f"{direction}_cmd"):
                self.inherited.check(direction == "compress")
            else:
                self._command(direction)

    def compress(self, text: memoryview) -> Bytes:
        if self.inherited and not self.compress_cmd:
            return self.inherited.compress(text)
        return self._convert("compress", text, self.decompress_ext, self.compress_ext)

    def decompress(self, data: memoryview) -> Bytes:
        if self.inherited and not self.decompress_cmd:
            return self.inherited.decompress(data)
        return self._convert("decompress", data, self.compress_ext, self.decompress_ext)

    def _command(self, direction: str) -> list[str]:
        """Return the command to "compress" or "decompress", with its program's full path."""
        if not (command := getattr(self, f"{direction}_cmd")):
            definition = f"its definition in {self.origin}" if self.origin else "its definition"
            raise CodecMissingError(
                f"codec {self.name} has no command to {direction}: {direction}.cmd is missing or "
                f"empty in {definition}; set it there, or set {self._key(direction)} in a job file"
            )
        with self._explaining(direction):
            return processes.resolve(command)

    def _key(self, direction: str) -> str:
        """Return the key of a job file that sets the command to "compress" or "decompress"."""
        return f"uc.{self.name.upper()}.{direction}.cmd"

    def _convert(self, direction: str, data: memoryview, ext: str, new_ext: str) -> memoryview:
        """Run a command on `data` in a private folder, and return the file that it wrote."""
        command = self._command(direction)
        with processes.private_folder() as folder, self._explaining(direction):
            source = folder / f"block.{ext}"
            target = folder / f"{'block' if new_ext != ext else 'result'}.{new_ext}"
            try:
                source.write_bytes(data)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(folder.parent)) from None
            # Bare names, since some programs hand their paths to a shell unquoted.
            reading = [] if self.io_stdin else [*self.io_input_flag, source.name]
            is_named = self.io_output_explicit and not self.io_stdout
            writing = [*self.io_output_flag, target.name] if is_named else []
            processes.run(
                [*command, *(writing + reading if self.io_reverse else reading + writing)],
                folder,
                timeout=self.timeout,
                stdin=source if self.io_stdin else None,
                stdout=target if self.io_stdout else None,
            )
            if not target.is_file():  # a program that names its output may not choose that name
                made = [path for path in folder.iterdir() if path != source and path.is_file()]
                if is_named or len(made) != 1:
                    raise processes.ProgramFailedError(f"it wrote no file {target.name}")
                (target,) = made
            if (size := target.stat().st_size) > LARGEST_TEXT:
                raise processes.ProgramFailedError("it wrote more than any block holds")
            result = allocate(size)
            with target.open("rb") as file:
                return result[: file.readinto(result)]

    @contextmanager
    def _explaining(self, direction: str) -> Iterator[None]:
        """Turn a program's failure into an error that names the codec."""
        try:
            yield
        except processes.ProgramMissingError as error:
            key = self._key(direction)
            raise CodecMissingError(
                f"codec {self.name} cannot start: {error}; install it, or set {key} in a job file"
            ) from None
        except processes.ProgramFailedError as error:
            raise CodecError(f"codec {self.name} failed to {direction}: {error}") from None
