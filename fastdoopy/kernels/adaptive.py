"""Codes columns of 32-bit numbers, by adaptive binary arithmetic coding (docs/format.md).

A number is coded as its length in bits, in the context of the number before it, and then its other
bits. The coder keeps the two ends of its range and has no carry, as in lpaq.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_u8,
    as_u32,
    i64,
    p_u8,
    p_u32,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length, unzigzag, zigzag

SHORT_BITS = cython.declare(cython.const[cython.int], 6)  # up to here, every bit has the context
LEARNT_BITS = cython.declare(cython.const[cython.int], 12)  # lower bits are taken to be random
# A number below 16 is its own context, and larger ones have a context for each length.
CONTEXTS = cython.declare(cython.const[cython.int], 48)
# A node holds the probability of a 1 in its top 22 bits, and a count of its uses in its low 8.
NEW_NODE = cython.declare(cython.const[u32], 0x80000000)
COUNT_LIMIT = cython.declare(cython.const[cython.int], 254)  # from here, a node learns at one rate
# A probability moves towards LEAST_PROBABILITY after a 0, and PROBABILITY_SPAN higher after a 1.
LEAST_PROBABILITY = cython.declare(cython.const[cython.int], 0x800)
PROBABILITY_SPAN = cython.declare(cython.const[cython.int], 0x3FF000)
SLACK = cython.declare(cython.const[cython.int], 128)  # bytes that one number may take
# A context has a binary tree of nodes for the length, and one for the bits of short numbers.
CONTEXT_NODES = cython.declare(cython.const[cython.int], 128)


@cython.final
@cython.cclass
class _RangeCoder:
    """A coder encodes or decodes. One class does both, so that the model is written once."""

    low: u32
    high: u32
    window: u32  # when decoding, the next four bytes
    code: p_u8
    size: i64
    done: i64
    depth: cython.int  # of the tree of lengths
    buffer: memoryview
    nodes: p_u32
    rates = cython.declare(cython.uint[256])  # of learning, by a node's count, in 16 bits

    def __init__(self, code: memoryview, longest: cython.int) -> None:
        self.code, self.size = as_u8(code), len(code)
        self.high, self.depth = 0xFFFFFFFF, bit_length(longest)
        long_trees: i64 = max(0, (1 << self.depth) - SHORT_BITS)
        count: i64 = CONTEXTS * CONTEXT_NODES + (long_trees << LEARNT_BITS)
        self.buffer = allocate(4 * count)
        self.nodes = as_u32(self.buffer)
        at: i64
        for at in range(count):
            self.nodes[at] = NEW_NODE
        for at in range(COUNT_LIMIT + 1):
            self.rates[at] = 65536 // (at + 2)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def shift(self, is_decoding: cython.bint) -> cython.void:
        """Move one byte out to the code, or in from it."""
        if is_decoding:
            self.window = self.window << 8 | (self.code[self.done] if self.done < self.size else 0)
        else:
            self.code[self.done] = self.high >> 24
        self.done += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def bit(self, is_decoding: cython.bint, node: p_u32, value: u32) -> u32:
        """Encode the lowest bit of `value`, or decode a bit. Update its node, and return it."""
        probability: u32 = node[0] >> 16  # of a 1
        middle: u32 = self.low + (cython.cast(u64, self.high - self.low) * probability >> 16)
        value = self.window <= middle if is_decoding else value & 1
        self.low += (middle + 1 - self.low) & (value - 1)  # without a branch, as bits are random
        self.high -= (self.high - middle) & -value
        seen: u32 = node[0] & 255
        target: i64 = value * PROBABILITY_SPAN + LEAST_PROBABILITY
        error: i64 = target - (node[0] >> 10)
        node[0] += (error * self.rates[seen] >> 16 << 10) + (seen < COUNT_LIMIT)
        while (self.low ^ self.high) >> 24 == 0:  # the top byte is settled
            self.shift(is_decoding)
            self.low, self.high = self.low << 8, self.high << 8 | 255
        return value

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def number(self, is_decoding: cython.bint, before: u32, value: u32) -> u32:
        """Encode `value`, or decode a number, given the number before it. Return it."""
        context: u32 = before if before < 16 else 11 + bit_length(before)
        tree: p_u32 = self.nodes + context * CONTEXT_NODES
        length: u32 = 1
        place: cython.int
        for place in range(self.depth - 1, -1, -1):
            length = 2 * length + self.bit(is_decoding, tree + length, bit_length(value) >> place)
        length = min(length - (1 << self.depth), 32)
        if length <= SHORT_BITS:
            tree += (1 << SHORT_BITS) + (1 << length >> 1)
        else:
            long_trees: p_u32 = self.nodes + CONTEXTS * CONTEXT_NODES  # one for each length
            tree = long_trees + ((length - SHORT_BITS - 1) << LEARNT_BITS)
        prefix: u32 = length > 0  # the bits so far; the length implies the leading 1
        for place in range(cython.cast(cython.int, length) - 2, -1, -1):
            unlearnt: u32 = NEW_NODE
            node: p_u32 = tree + prefix if prefix < 1 << LEARNT_BITS else cython.address(unlearnt)
            prefix = 2 * prefix + self.bit(is_decoding, node, value >> place)
        return prefix


def encode(values: memoryview, as_differences: cython.bint) -> tuple[int, memoryview]:
    """Code u32 `values`, or the differences between them.

    Returns the length in bits of the longest number that was coded, and the u8 code.
    """
    value_at: p_u32 = as_u32(values)
    count: i64 = len(values)
    used_bits: u32 = 0
    at: i64
    for at in range(count):
        used_bits |= _residue(value_at, at, as_differences)
    code = allocate(count + 2 * SLACK)
    coder: _RangeCoder = _RangeCoder(code, bit_length(used_bits))
    before: u32 = 0
    at = 0
    while True:
        with cython.nogil:
            while at < count and coder.done + 2 * SLACK <= coder.size:
                before = coder.number(False, before, _residue(value_at, at, as_differences))
                at += 1
        if at == count:
            coder.shift(False)  # `high` with zeros after its first byte is still above `low`
            return bit_length(used_bits), code[: coder.done]
        larger = allocate(2 * len(code))
        larger[: len(code)] = code
        code = larger
        coder.code, coder.size = as_u8(code), len(code)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _residue(values: p_u32, at: i64, as_differences: cython.bint) -> u32:
    """Return the number that is coded for one value."""
    difference: u32 = values[at] - (values[at - 1] if at else 0)
    return zigzag(difference) if as_differences else values[at]


def decode(code: memoryview, count: i64, as_differences: cython.bint, longest: u32) -> memoryview:
    """Return the `count` u32 values that `encode` was given."""
    if longest > 32:
        raise ValueError("a coded column has numbers of over 32 bits")
    coder: _RangeCoder = _RangeCoder(code, longest)
    values = allocate(4 * count)
    out: p_u32 = as_u32(values)
    residue: u32 = 0
    total: u32 = 0
    at: i64
    with cython.nogil:
        for _ in range(4):
            coder.shift(True)
        for at in range(count):
            residue = coder.number(True, residue, 0)
            total += unzigzag(residue)
            out[at] = total if as_differences else residue
    if coder.done != coder.size + 3:  # the window has four bytes, and the encoder ends with one
        raise ValueError("a coded column does not match its size")
    return values.cast("I")
