"""Holds inline functions and constants that are compiled into each kernel that uses them.

A kernel imports them under `if not cython.compiled:`. That import never runs: it gives linters the
names, and tells setup.py which of these files to put before the kernel's own text. All of a file's
names then belong to the kernel, which must not define them again.
"""
