"""Sorts the reads of a metagenome into species, without a reference."""
