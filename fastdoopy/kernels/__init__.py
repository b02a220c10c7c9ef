"""Holds compiled loops over buffers, in Cython's pure-Python mode.

They do no I/O and set no policy.

Kernels take contiguous memoryviews, stay inside them whatever they hold, and release the GIL,
except for a pass so short that getting the GIL back would take longer. A decoder raises ValueError
when its input cannot be what the encoder wrote.

Docstrings give the items of each buffer as u8, u16, u32, u64, i64 or f64. Most buffers are cast
to their items, so that `len` counts those; a *raw* one is not, and `len` counts its bytes. A column
of bases, names or qualities is the u8 of its rows joined, with i64 `offsets`: where each row
starts, and where the last ends. A local named `x_at` points into the buffer `x`.

Two habits recur in hot loops. A result is written whether or not it is wanted, and then kept by
adding its condition to a count, because a branch on that would often be mispredicted. And the size
of a C array must be a literal, so a comment beside it names the constant that it follows.
"""

import os

try:
    from fastdoopy.kernels.cpu import has_avx2
except (ImportError, AttributeError) as error:  # the second where Cython is installed
    clone = os.path.dirname(os.path.dirname(__path__[0]))
    raise ImportError(
        f"fastdoopy's kernels are not compiled for this Python: run `pip install .` in {clone}"
    ) from error

if has_avx2() and not os.environ.get("FASTDOOPY_BASELINE"):
    __path__.insert(0, os.path.join(__path__[0], "avx2"))
