"""Finds records by name, by chance and by region, and decodes no more than that takes."""
