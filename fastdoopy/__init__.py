"""Stores FASTA and FASTQ in splittable compressed blocks, and runs jobs on them.

`__init__.pyi` lists the exports. It is read when one is first asked for, which the command line
never does, and each is imported on first use, so that a program pays only for what it needs.
"""

import functools
import os

__version__ = "0.2.0"


@functools.cache
def _exports():
    import lazy_loader

    return lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name):
    if os.path.isdir(os.path.join(__path__[0], name)):  # `from fastdoopy import storage` asks first
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    look_up, _, names = _exports()
    return names if name == "__all__" else look_up(name)


def __dir__():
    return _exports()[2]
