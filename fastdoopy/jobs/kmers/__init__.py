"""Counts k-mers."""
