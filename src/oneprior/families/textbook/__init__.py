"""Families of one number at a time, whose conjugate priors are in every textbook."""
