"""Compares samples, all against all, by their k-mer counts."""
