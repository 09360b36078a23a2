"""Rows of jointly normal variables."""
