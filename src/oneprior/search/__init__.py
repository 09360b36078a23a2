"""Walking the subsets of a regression's terms. docs/methods.md explains the algorithm."""
