"""Which predictors matter in a logistic, probit or Poisson regression."""
