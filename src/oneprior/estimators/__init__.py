"""The integral of any function that is known by its logarithm. NumPy alone."""

from oneprior.estimators.integrate import METHODS, Integral, integrate
from oneprior.estimators.target import Target

__all__ = ["METHODS", "Integral", "Target", "integrate"]
