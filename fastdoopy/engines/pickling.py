"""How jobs and values travel between processes."""

import os
import site
import struct
import sys
import sysconfig
import threading
from collections.abc import Iterator
from types import ModuleType
from typing import IO

import cloudpickle

from fastdoopy.storage import Bytes

_SIZE = struct.Struct(">I")  # as in Hadoop Streaming's rawbytes
_registering = threading.Lock()


def dump_value(value: object) -> bytes:
    return bytes(cloudpickle.dumps(value, protocol=5))


def dump_job(job: object) -> bytes:
    """With the code of the user's own modules, which other machines do not have."""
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
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    installed = tuple(os.path.join(folder, "") for folder in libraries)
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        is_ours = name.partition(".")[0] in ("fastdoopy", "pyspark", "py4j", "__main__")
        if (
            file.endswith(".py")
            and not file.startswith(installed)
            and not is_ours
            and module.__name__ == name
        ):
            yield module


def frame(data: Bytes) -> list[Bytes]:
    return [_SIZE.pack(len(data)), data]


def read_frames(stream: IO[bytes]) -> Iterator[bytes]:
    while head := stream.read(_SIZE.size):
        (size,) = _SIZE.unpack(head)
        if len(data := stream.read(size)) != size:
            raise EOFError("a stream of values is cut short")
        yield data


def claim_stdout() -> IO[bytes]:
    """Standard output for our own use. What a job prints goes to standard error instead."""
    stream = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return stream
