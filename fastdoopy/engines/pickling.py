"""Carries jobs and values between processes."""

import os
import pickle
import struct
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import IO, Any

import cloudpickle

from fastdoopy.kernels.memory import allocate
from fastdoopy.storage import Bytes

_SIZE = struct.Struct(">I")  # as in Hadoop Streaming's rawbytes
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_registering = threading.Lock()


def dump_value(value: object) -> bytes:
    """Pickle a value, with the code of any lambda or local class in it."""
    return bytes(cloudpickle.dumps(value, protocol=5))


def dump_job(job: object) -> bytes:
    """Pickle a job with the code of the user's own modules, which other machines do not have."""
    with _registering:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in _users_modules() if module.__name__ not in registered]
        try:
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            return dump_value(job)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def _users_modules() -> Iterator[ModuleType]:
    """Yield the imported modules that are neither installed packages nor Python's own."""
    standard_library = os.path.join(sysconfig.get_path("stdlib"), "")
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        is_installed = file.startswith(standard_library) or _PACKAGE_FOLDERS & {*file.split(os.sep)}
        is_ours = name.partition(".")[0] in ("fastdoopy", "pyspark", "py4j", "__main__")
        if file.endswith(".py") and not is_installed and not is_ours and module.__name__ == name:
            yield module


def frame(data: Bytes) -> list[Bytes]:
    """Return the parts to write for one value of a stream."""
    return [_SIZE.pack(len(data)), data]


def read_frames(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the values that were written with `frame`."""
    while head := stream.read(_SIZE.size):
        size = int.from_bytes(head, "big")
        if len(head) < _SIZE.size or len(data := stream.read(size)) != size:
            raise EOFError("a stream of values is cut short")
        yield data


def write_with_buffers(stream: IO[bytes], value: object) -> None:
    """Write a value, with the columns and arrays in it going straight from their own memory."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    views = [buffer.raw() for buffer in buffers]
    stream.writelines([*frame(pickle.dumps(list(map(len, views)))), *views, *frame(pickled)])


def read_with_buffers(stream: IO[bytes]) -> Iterator[Any]:
    """Yield the values that `write_with_buffers` wrote, whose buffers are recycled memory."""
    frames = read_frames(stream)
    for sizes in frames:
        buffers = list(map(allocate, pickle.loads(sizes)))
        for buffer in buffers:
            stream.readinto(buffer)  # type: ignore[attr-defined]
        if (pickled := next(frames, None)) is None:
            raise EOFError("a stream of values is cut short")
        yield pickle.loads(pickled, buffers=buffers)


def split_frames(chunks: Iterable[Bytes]) -> Iterator[bytes]:
    """Yield the values that were written with `frame`, from chunks of any size."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) >= _SIZE.size:
            end = _SIZE.size + _SIZE.unpack_from(held)[0]
            if len(held) < end:
                break
            yield bytes(memoryview(held)[_SIZE.size : end])
            del held[:end]
    if held:
        raise EOFError("a stream of values is cut short")


def claim_stdout() -> IO[bytes]:
    """Take standard output for our own use, and send what a job prints to standard error."""
    stream = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return stream
