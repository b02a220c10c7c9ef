"""Writes the records that are chosen by name, by region or by chance."""
