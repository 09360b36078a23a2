"""Searching the submodels of a generalised linear model, which have no closed-form evidence."""
