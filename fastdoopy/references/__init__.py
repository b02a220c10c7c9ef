"""Packs, names, caches and finds reference genomes."""
