"""Defines what the filters of an approximate search give to its verifier.

A *candidate* is a range of places at which an oriented pattern may start. Those of one pattern do
not overlap, but one of a single start may come again. The filters read packed bases, in which every
letter has become a definite base. That can only bring a text closer to a pattern, so they lose no
hit by it.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import i64

Candidate: Any = cython.struct(code=i64, start=i64, stop=i64)
