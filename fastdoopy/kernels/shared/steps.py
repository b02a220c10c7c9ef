"""Defines the script of placed bases, which placed_writer.py writes and placed_reader.py follows.

A row is a series of steps. Each gives some literal bases, if it has that flag, and then a stretch.
docs/format.md has the rules.
"""

import cython

# A step is an action and two flags.
HAS_LENGTH = cython.declare(cython.const[cython.int], 1)  # or else it runs to the row's end
HAS_LITERALS = cython.declare(cython.const[cython.int], 2)
STEP_ACTION = cython.declare(cython.const[cython.int], 0x3C)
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
