"""Defines the script of placed bases, which placed_writer.py writes and placed_reader.py follows.

A row is a series of steps. Each gives some literal bases, if it has that flag, and then a stretch.
docs/format.md has the rules.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import i64, p_i64

if not cython.compiled:
    from fastdoopy.kernels.shared.genome import NOWHERE


# A step is an action and two flags.
HAS_LENGTH = cython.declare(cython.const[cython.int], 1)  # or else it runs to the row's end
HAS_LITERALS = cython.declare(cython.const[cython.int], 2)
# Where the stretch is.
UNPLACED = cython.declare(cython.const[cython.int], 0)  # the rest of the row is literal
JUMP = cython.declare(cython.const[cython.int], 4)
FACE_MATE = cython.declare(cython.const[cython.int], 8)
BEHIND_MATE = cython.declare(cython.const[cython.int], 12)
SKIP_ON = cython.declare(cython.const[cython.int], 16)
SKIP_BACK = cython.declare(cython.const[cython.int], 20)
SAME_DIAGONAL = cython.declare(cython.const[cython.int], 24)
ADAPTER = cython.declare(cython.const[cython.int], 28)

# The columns of a script.
STEPS = cython.declare(cython.const[cython.int], 0)
LOW_PLACES = cython.declare(cython.const[cython.int], 1)
HIGH_PLACES = cython.declare(cython.const[cython.int], 2)
DISTANCES = cython.declare(cython.const[cython.int], 3)
SKIPS = cython.declare(cython.const[cython.int], 4)
LITERAL_LENGTHS = cython.declare(cython.const[cython.int], 5)
STRETCH_LENGTHS = cython.declare(cython.const[cython.int], 6)
SUBSTITUTION_GAPS = cython.declare(cython.const[cython.int], 7)
SUBSTITUTIONS = cython.declare(cython.const[cython.int], 8)
SCRIPT_COLUMNS = cython.declare(cython.const[cython.int], 9)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mate_origin(mate_origins: p_i64, origins: p_i64, row: i64) -> i64:
    """Return the origin of a row's mate, which is the row before it if `mate_origins` is null."""
    if mate_origins:
        return mate_origins[row]
    return origins[row - 1] if row else NOWHERE
