"""Provides what running needs from the machine: threads, processes, limits and progress."""
