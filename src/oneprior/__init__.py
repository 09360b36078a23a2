"""Bayesian model comparison from one prior.

State a prior for the largest model; oneprior derives a compatible prior for every submodel,
and from those the Bayes factors, model probabilities and predictions.
"""

import lazy_loader

__version__ = "0.1.0"

# __init__.pyi lists the public names. Each loads on first use, so this import costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
