"""A sample correlation, as evidence about the correlation of two normal variables."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from oneprior.estimate import Estimate
from oneprior.families.effects.base import Likelihood, OneEffect
from oneprior.families.effects.statistics import count, matched, statistic
from oneprior.numerics import Floats
from oneprior.numerics.batches import RULE_ERROR, log_range, log_rule_sum
from oneprior.numerics.links import FISHER, log_cosh
from oneprior.numerics.quadrature import gamma_step, line_rule
from oneprior.priors.base import text
from oneprior.priors.curve import StretchedBeta


class Correlation(OneEffect):
    """Pearson's r from n pairs, or a partial correlation given some other variables.

    The means have flat priors and each standard deviation the prior 1/sigma, so evidence is
    relative to `rho` = 0.

    >>> import oneprior as op
    >>> op.Model(op.families.Correlation(100), op.priors.StretchedBeta(1 / 3)).evidence(0.3)
    17.98 relative to rho = 0
    """

    parameter = "rho"
    baseline = "rho = 0"
    link = FISHER
    priors = (StretchedBeta,)

    def __init__(self, n: Any, given: Any = 0) -> None:
        self.given = count("given", given)
        least = 3 + int(self.given) if isinstance(self.given, float) else 3
        self.n = count("n", n, least=least, why="too few observations for a correlation")
        matched(n=self.n, given=self.given)
        # Each variable that is held fixed uses up one observation.
        self.size = count("n - given", self.n - self.given, least=3, why="too few observations")

    def __repr__(self) -> str:
        return f"Correlation({text(self.n):.200}, given={text(self.given):.200})"

    def likelihood(self, data: Any) -> Likelihood:
        r = statistic("r", data, above=-1, below=1)
        matched(r=r, n=self.size)
        z = np.arctanh(r)
        return Likelihood(_log_ratio, (r, z, self.size), (z, (self.size - 1) ** -0.5))

    def at(self, value: Any, likelihood: Likelihood) -> Estimate:
        if value == 0:
            return Estimate(0.0 * abs(likelihood.peak[0] * self.size), baseline=self.baseline)
        return super().at(value, likelihood)

    def shortcut(self, prior: Any, likelihood: Likelihood, side: int) -> Estimate | None:
        if side or not isinstance(prior, StretchedBeta) or prior.scale < 1e-3:
            return None
        # The Bayes factor is a hypergeometric function of r², taken here by Euler's integral.
        r, _, n = likelihood.columns
        alpha, half, rest = 1 / prior.scale, (n - 1) / 2, (1 - r) * (1 + r)
        shape = alpha + 0.5
        span = log_range(shape / (shape + half), (1 + shape / half) / rest)
        odds, log_rise, fixed = _euler_rule(*span, shape)

        def terms(rest: Any, half: Any) -> Floats:
            return fixed - half * log_rise - shape * np.log1p(rest * odds)

        log = log_rule_sum(terms, rest, half) + (shape - half) * np.log(rest)
        log += special.betaln(0.5, alpha + half) - special.betaln(shape, half)
        error = RULE_ERROR + 1e-14 * (abs(log) + n)
        return Estimate(log, error, "quadrature", True, self.baseline)


@lru_cache(maxsize=256)
def _euler_rule(low: int, high: int, shape: float) -> tuple[Floats, ...]:
    log_odds, log_weights = line_rule(low - 2, high + 2, gamma_step(shape), 0.5)
    odds = np.exp(log_odds)
    return odds, np.log1p(odds), log_weights + shape * log_odds - special.betaln(0.5, shape - 0.5)


def _log_ratio(z: Floats, r: Any, observed: Any, n: Any) -> Floats:
    """Hotelling's form of the density of r, over that at rho = 0, with rho = tanh z."""
    # SciPy overflows at 1 itself, where the series is still smooth.
    argument = np.minimum((1 + r * np.tanh(z)) / 2, 1 - 1e-12)
    series = special.hyp2f1(0.5, 0.5, n - 0.5, argument) / special.hyp2f1(0.5, 0.5, n - 0.5, 0.5)
    gain = log_cosh(observed) - log_cosh(z - observed)
    return (n - 1.5) * gain - log_cosh(z) / 2 + np.log(series)
