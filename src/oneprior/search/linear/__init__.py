"""Searching the subsets of a linear regression: all of them, or by Markov chains."""
