"""Stores FASTA and FASTQ in splittable compressed blocks, and runs jobs on them.

`__init__.pyi` lists the exports. Each is imported on first use, so that a program pays only for
what it needs.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
