# What the kernels need from libc, CPython and the compiler. stubs/ holds its types for mypy.

from cpython.buffer cimport PyBuffer_FillInfo
from libc.math cimport log2, log10
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.stdlib cimport free, malloc, qsort
from libc.string cimport memchr, memcmp, memcpy, memset

ctypedef uint8_t u8
ctypedef uint16_t u16
ctypedef uint32_t u32

cdef extern from *:
    # To Cython, only their order of rank matters.
    ctypedef long i64 "int64_t"
    ctypedef unsigned long u64 "uint64_t"
    ctypedef unsigned long long u128 "__uint128_t"

ctypedef fused Word:
    u64
    u128

ctypedef u8* p_u8
ctypedef u16* p_u16
ctypedef u32* p_u32
ctypedef u64* p_u64
ctypedef i64* p_i64
ctypedef u128* p_u128
ctypedef double* p_f64
ctypedef const void* p_const_void

cdef extern from * nogil:
    """
    #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "fastdoopy needs a little-endian processor"
    #endif

    #define address(view) (PyMemoryView_GET_BUFFER(view)->buf)

    /* Without the asm, GCC drops calls to a function that does nothing but prefetch. */
    #define prefetch(p) ({ __builtin_prefetch(p); __asm__ volatile(""); })

    #define UNALIGNED __attribute__((aligned(1), may_alias))
    typedef uint16_t UNALIGNED loose16;
    typedef uint32_t UNALIGNED loose32;
    typedef uint64_t UNALIGNED loose64;
    #define load16(p) (*(loose16 *)(p))
    #define load32(p) (*(loose32 *)(p))
    #define load64(p) (*(loose64 *)(p))
    #define store16(p, value) (load16(p) = (value))
    #define store32(p, value) (load32(p) = (value))
    #define store64(p, value) (load64(p) = (value))

    #ifdef __AVX2__
    #define VECTOR_SIZE 32
    #else
    #define VECTOR_SIZE 16
    #endif
    typedef unsigned char UNALIGNED Vector __attribute__((vector_size(VECTOR_SIZE)));
    typedef char CharVector __attribute__((vector_size(VECTOR_SIZE)));
    #define load_vector(p) (*(Vector *)(p))
    #define store_vector(p, value) (load_vector(p) = (value))
    #define repeated(byte) ((Vector){0} + (unsigned char)(byte))
    #define equal(a, b) ((Vector)((a) == (b)))
    #if defined(__AVX2__)
    #define top_bits(v) ((uint32_t)__builtin_ia32_pmovmskb256((CharVector)(v)))
    #elif defined(__SSE2__)
    #define top_bits(v) ((uint32_t)__builtin_ia32_pmovmskb128((CharVector)(v)))
    #else
    typedef uint64_t WordVector __attribute__((vector_size(VECTOR_SIZE)));
    #define top_bits8(w) ((uint32_t)((((w) & 0x8080808080808080) * 0x0002040810204081) >> 56))
    #define top_bits(v) (top_bits8(((WordVector)(v))[0]) | top_bits8(((WordVector)(v))[1]) << 8)
    #endif

    #ifdef __x86_64__
    #define cpu_supports(feature) __builtin_cpu_supports(#feature)
    #else
    #define cpu_supports(feature) 0
    #endif
    """
    # The start of a contiguous memoryview, untyped or as an array of some type.
    void* address(object view)
    p_u8 as_u8 "(uint8_t *)address"(object view)
    p_u16 as_u16 "(uint16_t *)address"(object view)
    p_u32 as_u32 "(uint32_t *)address"(object view)
    p_u64 as_u64 "(uint64_t *)address"(object view)
    p_i64 as_i64 "(int64_t *)address"(object view)
    p_f64 as_f64 "(double *)address"(object view)

    u16 load16(p_u8 source)
    u32 load32(p_u8 source)
    u64 load64(p_u8 source)
    void store16(p_u8 target, u16 value)
    void store32(p_u8 target, u32 value)
    void store64(p_u8 target, u64 value)

    # VECTOR_SIZE bytes, on which + - & | ^ ~ work byte by byte.
    ctypedef unsigned int Vector
    enum: VECTOR_SIZE
    Vector load_vector(p_u8 source)
    void store_vector(p_u8 target, Vector value)
    Vector repeated(u8 byte)
    Vector equal(Vector a, Vector b)  # 255 where they agree, else 0
    u32 top_bits(Vector bytes)  # bit i is the top bit of byte i

    void prefetch(void* soon_needed)
    int trailing_zeros "__builtin_ctzll"(u64 nonzero)
    int ones "__builtin_popcountll"(u64 value)
    u64 swap_bytes "__builtin_bswap64"(u64 word)
    int leading_zeros "__builtin_clzll"(u64 nonzero)

    bint CPU_AVX2 "cpu_supports(avx2)"
    bint CPU_BMI2 "cpu_supports(bmi2)"

cdef extern from "Python.h":
    str PyUnicode_DecodeUTF8(const char* text, Py_ssize_t size, const char* errors)
    str PyUnicode_New(Py_ssize_t size, Py_UCS4 largest)
    void* PyUnicode_DATA(object text)
    bint PyUnicode_IS_ASCII(object text)

# A step of a block's layout, which grammar.py writes and layout.py follows (docs/format.md).
cdef enum:
    ENDING_MASK = 3
    LF = 1
    CRLF = 2
    CR = 3

    ACTION_MASK = 28
    HEADER = 0
    BASES = 4
    QUALITIES = 8
    PLUS = 12
    PLUS_NAME = 16
    LITERAL = 20

    COUNT_SHIFT = 8
    LARGEST_COUNT = 0xFFFFFF
