"""Priors: small frozen values that print as they are written."""

from oneprior.priors.base import Prior
from oneprior.priors.normal_inverse_gamma import NormalInverseGamma
from oneprior.priors.zellner import GPrior, HyperG, HyperGN, ProjectedGPrior, ZellnerSiow

__all__ = [
    "GPrior",
    "HyperG",
    "HyperGN",
    "NormalInverseGamma",
    "Prior",
    "ProjectedGPrior",
    "ZellnerSiow",
]
