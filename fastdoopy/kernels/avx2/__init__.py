"""Holds the kernels compiled for AVX2. They are imported under the names of their sources."""
