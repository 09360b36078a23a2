"""A count of successes, under a prior on the log odds."""

from typing import Any

import numpy as np
from scipy import special

from oneprior.estimate import Estimate
from oneprior.families.effects.base import Likelihood, OneEffect
from oneprior.families.effects.statistics import count, matched, require
from oneprior.numerics import Floats
from oneprior.priors.base import text
from oneprior.priors.curve import LOGIT, LogitLogistic


class Proportion(OneEffect):
    """The number of successes in n trials, each with the chance `theta`.

    It is the binomial family for priors on the log odds, and for arrays of tests.

    >>> import oneprior as op
    >>> op.Model(op.families.Proportion(20), op.priors.LogitLogistic(0.5, 1)).evidence(7)
    0.04762
    """

    parameter = "theta"
    link = LOGIT
    priors = (LogitLogistic,)

    def __init__(self, n: Any) -> None:
        self.n = count("n", n, least=1, why="too few observations")

    def __repr__(self) -> str:
        return f"Proportion({text(self.n):.200})"

    def likelihood(self, data: Any) -> Likelihood:
        k, n = successes("k", data, self.n), self.n
        ways = -np.log1p(n) - special.betaln(k + 1, n - k + 1)
        hits, misses = k + 0.5, n - k + 0.5
        peak = np.log(hits / misses), (1 / hits + 1 / misses) ** 0.5
        return Likelihood(_log_binomial, (k, n, ways), peak)

    def at(self, value: Any, likelihood: Likelihood) -> Estimate:
        return Estimate(_log_binomial(special.logit(value), *likelihood.columns))


def successes(name: str, value: Any, trials: Any) -> Any:
    k = count(name, value)
    matched(**{name: k, "the number of trials": trials})
    require(k <= trials, f"{name} is {{:g}}, more successes than the {{:g}} trials", k, trials)
    return k


def _log_binomial(x: Floats, k: Any, n: Any, ways: Any) -> Floats:
    size = abs(x)
    return ways + (k - n * (x > 0)) * x - n * np.log1p(np.exp(-size))
