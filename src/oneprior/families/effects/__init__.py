"""Families with one effect to test, whose other parameters are integrated out."""
