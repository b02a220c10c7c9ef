"""Measures the quality of reads, for a table and a report."""
