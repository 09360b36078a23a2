"""Walking a space of models, each a set of terms: by enumeration, from a list, or by chains."""
