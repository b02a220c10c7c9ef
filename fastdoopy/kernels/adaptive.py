"""Columns of 32-bit numbers, by binary arithmetic coding with odds that are learnt on the way.

A number is its length in bits, in the context of the number before it, and then its other bits.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_u8,
    as_u32,
    i64,
    leading_zeros,
    p_u8,
    p_u32,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

SMALL = cython.declare(cython.const[cython.int], 6)  # bits; such numbers have a context throughout
LEARNT_BITS = cython.declare(cython.const[cython.int], 12)
CONTEXTS = cython.declare(cython.const[cython.int], 48)
MOST_SEEN = cython.declare(cython.const[cython.int], 254)
EVEN = cython.declare(cython.const[u32], 0x80000000)  # a node: 22 bits of odds, then a count
SLACK = cython.declare(cython.const[cython.int], 128)  # bytes that one number may take


@cython.final
@cython.cclass
class _Coder:
    """One class for both ways, so that the model is written once."""

    low: u32
    high: u32
    window: u32  # when decoding, the next four bytes
    code: p_u8
    size: i64
    done: i64
    depth: cython.int  # of the tree of lengths
    buffer: memoryview
    nodes: p_u32
    rates = cython.declare(cython.uint[256])

    def __init__(self, code: memoryview, longest: cython.int) -> None:
        self.code, self.size = as_u8(code), len(code)
        self.high, self.depth = 0xFFFFFFFF, _length(longest)
        count: i64 = (CONTEXTS << SMALL + 1) + (max(0, (1 << self.depth) - SMALL) << LEARNT_BITS)
        self.buffer = allocate(4 * count)
        self.nodes = as_u32(self.buffer)
        at: i64
        for at in range(count):
            self.nodes[at] = EVEN
        for at in range(MOST_SEEN + 1):
            self.rates[at] = 65536 // (at + 2)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def shift(self, is_decoding: cython.bint) -> cython.void:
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
        odds: u32 = node[0] >> 16  # of a 1
        middle: u32 = self.low + (cython.cast(u64, self.high - self.low) * odds >> 16)
        value = self.window <= middle if is_decoding else value & 1
        self.low += (middle + 1 - self.low) & (value - 1)  # without a branch, as bits are random
        self.high -= (self.high - middle) & -value
        seen: u32 = node[0] & 255
        error: i64 = cython.cast(i64, value * 0x3FF000 + 0x800) - (node[0] >> 10)
        node[0] += (error * self.rates[seen] >> 16 << 10) + (seen < MOST_SEEN)
        while (self.low ^ self.high) >> 24 == 0:
            self.shift(is_decoding)
            self.low, self.high = self.low << 8, self.high << 8 | 255
        return value

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def number(self, is_decoding: cython.bint, before: u32, value: u32) -> u32:
        tree: p_u32 = self.nodes + ((before if before < 16 else 11 + _length(before)) << SMALL + 1)
        length: u32 = 1
        place: cython.int
        for place in range(self.depth - 1, -1, -1):
            length += length + self.bit(is_decoding, tree + length, _length(value) >> place)
        length = min(length - (1 << self.depth), 32)
        if length <= SMALL:
            tree += (1 << SMALL) + (1 << length >> 1)
        else:
            tree = self.nodes + (CONTEXTS << SMALL + 1) + (length - SMALL - 1 << LEARNT_BITS)
        found: u32 = length > 0
        for place in range(cython.cast(cython.int, length) - 2, -1, -1):
            even: u32 = EVEN
            node: p_u32 = tree + found if found < 1 << LEARNT_BITS else cython.address(even)
            found += found + self.bit(is_decoding, node, value >> place)
        return found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _length(value: u64) -> cython.int:
    return 63 - leading_zeros(2 * value + 1)


def encode(values: memoryview, as_differences: cython.bint) -> tuple[int, memoryview]:
    """The length in bits of the longest number, and the code."""
    value_at: p_u32 = as_u32(values)
    count: i64 = len(values)
    every: u32 = 0
    at: i64
    for at in range(count):
        every |= _residue(value_at, at, as_differences)
    code = allocate(count + 2 * SLACK)
    coder: _Coder = _Coder(code, _length(every))
    before: u32 = 0
    at = 0
    while True:
        with cython.nogil:
            while at < count and coder.done + 2 * SLACK <= coder.size:
                before = coder.number(False, before, _residue(value_at, at, as_differences))
                at += 1
        if at == count:
            coder.shift(False)  # `high` with zeros after its first byte is still above `low`
            return _length(every), code[: coder.done]
        larger = allocate(2 * len(code))
        larger[: len(code)], code = code, larger
        coder.code, coder.size = as_u8(code), len(code)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _residue(values: p_u32, at: i64, as_differences: cython.bint) -> u32:
    difference: u32 = values[at] - (values[at - 1] if at else 0)
    return difference << 1 ^ -(difference >> 31) if as_differences else values[at]


def decode(code: memoryview, count: i64, as_differences: cython.bint, longest: u32) -> memoryview:
    if longest > 32:
        raise ValueError("a coded column has numbers of over 32 bits")
    coder: _Coder = _Coder(code, longest)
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
            total += residue >> 1 ^ -(residue & 1)
            out[at] = total if as_differences else residue
    if coder.done != coder.size + 3:
        raise ValueError("a coded column does not match its size")
    return values.cast("I")
