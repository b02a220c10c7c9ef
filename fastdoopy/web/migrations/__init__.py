"""Holds the steps that bring the schema of an older data folder up to date."""
