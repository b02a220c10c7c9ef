"""Finds where patterns occur."""
