"""The likelihood of one parameter, with the others maximised, integrated or conditioned away."""

from oneprior.analyses.nuisance.analysis import likelihood

__all__ = ["likelihood"]
