"""Walking the decomposable graphs on a set of variables."""
