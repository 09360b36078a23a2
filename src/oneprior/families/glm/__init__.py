"""Generalised linear models: logistic, probit and Poisson regression."""
