"""Which predictors matter in a logistic, probit or Poisson regression."""

from oneprior.analyses.glm.fitting import fit
from oneprior.analyses.glm.reading import read_counts

__all__ = ["fit", "read_counts"]
