"""Compiled loops over buffers, in Cython's pure-Python mode. No I/O and no policy.

Kernels take contiguous memoryviews, stay inside them whatever they hold, and release the GIL.
A decoder raises ValueError when its input cannot be what the encoder wrote.
"""

import os

from fastdoopy.kernels.cpu import has_avx2

if has_avx2() and not os.environ.get("FASTDOOPY_BASELINE"):
    __path__.insert(0, os.path.join(__path__[0], "avx2"))
