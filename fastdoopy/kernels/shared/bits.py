"""Does arithmetic on the bits of a word."""

import cython
from cython.cimports.fastdoopy.kernels.native import leading_zeros, u32, u64

# Odd multipliers, from the golden ratio, for Fibonacci hashing. Use the product's high bits.
HASH_MULTIPLIER = cython.declare(cython.const[u64], 0x61C8864680B583EB)
FINGERPRINT_MULTIPLIER = cython.declare(cython.const[u64], 0x1E3779B97F4A7C15)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def bit_length(value: u64) -> cython.int:
    """Return how many bits a number below 2**63 has, as `int.bit_length` does."""
    return 63 - leading_zeros(2 * value + 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def zigzag(difference: u32) -> u32:
    """Map the signed differences 0, -1, 1, -2, ... to 0, 1, 2, 3, ..."""
    return (difference << 1) ^ -(difference >> 31)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def unzigzag(residue: u32) -> u32:
    """Return the difference that `zigzag` was given."""
    return (residue >> 1) ^ -(residue & 1)
