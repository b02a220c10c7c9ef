"""Checks what users type."""
