"""Analyses: a data frame in, a Comparison out."""
