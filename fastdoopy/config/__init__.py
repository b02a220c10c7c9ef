"""Reads what users type: values, sizes, job files and the definitions of programs."""
