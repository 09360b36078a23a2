"""Bayesian model comparison from one prior.

State a prior for the largest model; oneprior derives a compatible prior for every submodel,
and from those the Bayes factors, model probabilities and predictions.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oneprior import families as families
    from oneprior import priors as priors
    from oneprior.analyses.regression import Regression as Regression
    from oneprior.analyses.regression import regression as regression
    from oneprior.comparison import Comparison as Comparison
    from oneprior.comparison import compare as compare
    from oneprior.data.files import read as read
    from oneprior.errors import OnePriorError as OnePriorError
    from oneprior.estimate import Estimate as Estimate
    from oneprior.model import Model as Model
    from oneprior.rules import Condition as Condition
    from oneprior.submodels import Keep as Keep

# Each name loads on first use, so importing oneprior costs nothing.
_HOMES = {
    "Comparison": "comparison",
    "Condition": "rules",
    "Estimate": "estimate",
    "Keep": "submodels",
    "Model": "model",
    "OnePriorError": "errors",
    "Regression": "analyses.regression",
    "compare": "comparison",
    "families": "families",
    "priors": "priors",
    "read": "data.files",
    "regression": "analyses.regression",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = import_module(f"{__name__}.{_HOMES[name]}")
    return home if _HOMES[name] == name else getattr(home, name)


def __dir__() -> list[str]:
    return __all__
