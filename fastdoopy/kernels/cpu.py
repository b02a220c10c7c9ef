"""Tells which build of the kernels this processor can run."""

from cython.cimports.fastdoopy.kernels.native import CPU_AVX2, CPU_BMI2


def has_avx2() -> bool:
    """Say whether the processor has the instructions that the AVX2 build uses."""
    return bool(CPU_AVX2 and CPU_BMI2)
