"""Carries out imports and runs: their queue, their processes and their limits."""
