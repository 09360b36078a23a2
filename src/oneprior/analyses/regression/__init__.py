"""Which predictors matter, and how sure we can be."""

from oneprior.analyses.regression.fit import regression
from oneprior.analyses.regression.result import Regression

__all__ = ["Regression", "regression"]
