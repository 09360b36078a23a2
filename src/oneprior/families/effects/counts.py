"""Counts, as evidence about a chance, a log odds ratio or a log rate ratio."""

from typing import Any

import numpy as np
from scipy import special

from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.families.effects.base import SIDES, Likelihood, OneEffect
from oneprior.families.effects.statistics import count, matched, require, statistic
from oneprior.numerics import Floats
from oneprior.numerics.batches import RULE_ERROR
from oneprior.numerics.links import LOGIT, log_logistic
from oneprior.numerics.log_odds import (
    level_peak,
    log_gain,
    log_height,
    log_odds_peak,
    log_pair_gain,
    ratio_peak,
)
from oneprior.numerics.trapezoid import log_line_integral, log_plane_integral
from oneprior.priors.base import text
from oneprior.priors.curve import LogitLogistic
from oneprior.priors.located import Normal

FEW = "too few observations"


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
        self.n = count("n", n, least=1, why=FEW)

    def __repr__(self) -> str:
        return f"Proportion({text(self.n):.200})"

    def likelihood(self, data: Any) -> Likelihood:
        k = _successes("k", data, self.n)
        columns = k, self.n - k, _log_top(k, self.n - k)
        return Likelihood(_log_binomial, columns, log_odds_peak(k + 0.5, self.n - k + 0.5))

    def at(self, value: Any, likelihood: Likelihood) -> Estimate:
        return Estimate(_log_binomial(special.logit(value), *likelihood.columns))


class TwoProportions(OneEffect):
    """The numbers of successes (k1, k2) in n1 and in n2 trials.

    The two log odds are a level plus and minus half of `log_odds_ratio`. In every model, the
    chance whose log odds are that level is uniform.

    >>> import oneprior as op
    >>> full = op.Model(op.families.TwoProportions(1, 1), op.priors.Normal(0, 1))
    >>> full.restrict("log_odds_ratio = 0").evidence((1, 0))
    0.1667
    """

    parameter = "log_odds_ratio"
    priors = (Normal,)  # the likelihood can level off, so the prior's tails must be light

    def __init__(self, n1: Any, n2: Any) -> None:
        self.n1, self.n2 = count("n1", n1, least=1, why=FEW), count("n2", n2, least=1, why=FEW)

    def __repr__(self) -> str:
        return f"TwoProportions({text(self.n1):.100}, {text(self.n2):.100})"

    def cells(self, data: Any) -> tuple[Any, ...]:
        """The first group's successes and failures, and the second's."""
        k1, k2 = _pair(data)
        k1, k2 = _successes("k1", k1, self.n1), _successes("k2", k2, self.n2)
        matched(k1=k1, n1=self.n1, k2=k2, n2=self.n2)
        return k1, self.n1 - k1, k2, self.n2 - k2

    def likelihood(self, data: Any) -> Likelihood:
        cells = self.cells(data)
        top = _log_top(*cells[:2]) + _log_top(*cells[2:])
        return Likelihood(_over_levels, (*cells, top), ratio_peak(*(cell + 0.5 for cell in cells)))

    def at(self, value: Any, likelihood: Likelihood) -> Estimate:
        if (
            value != 0 or np.asarray(self.n1 + self.n2).max() > 1e5
        ):  # large gamma functions would cancel
            return super().at(value, likelihood)
        hits1, misses1, hits2, misses2, _ = likelihood.columns
        pooled = special.betaln(hits1 + hits2 + 1, misses1 + misses2 + 1)
        return Estimate(_log_ways(hits1, misses1) + _log_ways(hits2, misses2) + pooled)

    def shortcut(self, prior: Any, likelihood: Likelihood, side: int) -> Estimate | None:
        if not isinstance(prior, Normal):
            return None
        (centre, width), (*cells, top) = likelihood.peak, likelihood.columns
        sd = (width**-2 + prior.scale**-2) ** -0.5
        mean = sd**2 * (centre / width**2 + prior.loc / prior.scale**2)
        log, error = _over_plane(prior, side, mean, sd, cells)
        log += top
        if (rough := np.isinf(error)).any():
            centre, width, *columns = (
                np.broadcast_to(part, rough.shape)[rough] for part in (centre, width, *cells, top)
            )
            rest = Likelihood(_over_levels, tuple(columns), (centre, width))
            region = [next(interval for interval, sign in SIDES.items() if sign == side)]
            (slow,) = self.integrate(prior, rest, [region])
            log[rough], error[rough] = slow.log, slow.error
        return self._estimate(log, error + RULE_ERROR, "quadrature")


class TwoRates(OneEffect):
    """Poisson counts (k1, k2) over two exposures, such as times at risk.

    The rates' geometric mean has the prior 1/rate in every model, so the unit of exposure does not
    matter, and evidence is relative to `log_rate_ratio` = 0.

    >>> import oneprior as op
    >>> op.Model(op.families.TwoRates(2, 3), op.priors.Point(0.5)).evidence((1, 0))
    1.309 relative to log_rate_ratio = 0
    """

    parameter = "log_rate_ratio"
    baseline = "log_rate_ratio = 0"
    priors = (Normal,)

    def __init__(self, exposure1: Any, exposure2: Any) -> None:
        self.exposure1 = statistic("exposure1", exposure1, above=0)
        self.exposure2 = statistic("exposure2", exposure2, above=0)

    def __repr__(self) -> str:
        return f"TwoRates({text(self.exposure1):.100}, {text(self.exposure2):.100})"

    def cells(self, data: Any) -> tuple[Any, ...]:
        """The first group's count and exposure, and the second's."""
        k1, k2 = map(count, ("k1", "k2"), _pair(data))
        matched(k1=k1, exposure1=self.exposure1, k2=k2, exposure2=self.exposure2)
        return k1, self.exposure1, k2, self.exposure2

    def likelihood(self, data: Any) -> Likelihood:
        # Given their total, the first count is binomial, with the exposures shifting its log odds.
        k1, exposure1, k2, exposure2 = self.cells(data)
        shift = np.log(exposure1) - np.log(exposure2)
        centre, width = log_odds_peak(k1 + 0.5, k2 + 0.5)
        columns = shift, k1, k2, -log_gain(shift, k1, k2)
        return Likelihood(_log_shifted, columns, (centre - shift, width))


def _pair(data: Any) -> tuple[Any, Any]:
    try:
        first, second = data
    except (TypeError, ValueError):
        raise OnePriorError(f"The data are two counts, (k1, k2), not {data!r:.60}.") from None
    return first, second


def _successes(name: str, value: Any, trials: Any) -> Any:
    k = count(name, value)
    matched(**{name: k, "the number of trials": trials})
    require(k <= trials, f"{name} is {{:g}}, more successes than the {{:g}} trials", k, trials)
    return k


def _log_ways(hits: Any, misses: Any) -> Any:
    return -np.log1p(hits + misses) - special.betaln(hits + 1, misses + 1)


def _log_top(hits: Any, misses: Any) -> Any:
    """What `log_gain` lacks of the binomial log probability."""
    return _log_ways(hits, misses) + log_height(hits, misses)


def _log_binomial(x: Floats, hits: Any, misses: Any, top: Any) -> Floats:
    return top + log_gain(x, hits, misses)


def _log_shifted(x: Floats, shift: Any, *columns: Any) -> Floats:
    return _log_binomial(x + shift, *columns)


def _at_level(level: Floats, ratio: Any, *cells: Any) -> Floats:
    return log_pair_gain(level, ratio, *cells) + log_logistic(level)


def _level_peak(ratio: Any, *cells: Any) -> tuple[Any, Any]:
    return level_peak(ratio, *(cell + 0.5 for cell in cells))  # the halves stand for its prior


def _over_levels(ratio: Floats, *columns: Any) -> Floats:
    *cells, top = columns
    return top + log_line_integral(_at_level, [_level_peak(ratio, *cells)], ratio, *cells)[0]


def _over_plane(prior: Normal, side: int, mean: Any, sd: Any, cells: Any) -> tuple[Floats, Floats]:
    """Integrate over the level and the ratio, whose posterior has roughly this mean and sd."""

    def whole(ratio: Floats, level: Floats, *cells: Floats) -> Floats:
        return _at_level(level, ratio, *cells) + prior.logpdf(ratio)

    if not side:
        return log_plane_integral(whole, (mean, sd), _level_peak, *cells)
    mass = special.log_ndtr(side * prior.loc / prior.scale)

    # A softplus spreads the half line over the whole, in steps that suit the posterior there.
    def half(x: Floats, level: Floats, step: Floats, *cells: Floats) -> Floats:
        slope = np.log(step) - np.logaddexp(0, -x) - mass
        return whole(side * step * np.logaddexp(0, x), level, *cells) + slope

    def level_given(x: Floats, step: Floats, *cells: Floats) -> tuple[Any, Any]:
        return _level_peak(side * step * np.logaddexp(0, x), *cells)

    z = side * mean / sd
    step = sd / np.hypot(1, np.minimum(z, 0))
    return log_plane_integral(half, (np.maximum(z, 0), 1.1), level_given, step, *cells)
