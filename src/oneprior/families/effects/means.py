"""t statistics, as evidence about a standardised difference of means."""

import math
from typing import Any

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.families.effects.base import Likelihood, OneEffect
from oneprior.families.effects.statistics import count, matched, require, statistic
from oneprior.numerics import Floats
from oneprior.numerics.batches import RULE_ERROR
from oneprior.numerics.links import log_logistic
from oneprior.numerics.noncentral import log_ratio, log_ratio_under_t
from oneprior.numerics.panels import LogDensity, Peak
from oneprior.numerics.trapezoid import log_line_integral
from oneprior.priors.base import text
from oneprior.priors.located import Normal, StudentT

FEW = "too few observations to estimate a variance"


class TStatistic(OneEffect):
    """The t statistic of one sample of n1, or of two samples with one variance.

    `delta` is the mean, or the first mean less the second, in standard deviations. The variance
    has the prior 1/sigma² and a common mean a flat one, so evidence is relative to delta = 0.

    >>> import oneprior as op
    >>> full = op.Model(op.families.TStatistic(20), op.priors.Cauchy(0, 0.707))
    >>> full.restrict("delta > 0").evidence(2.5)
    5.326 relative to delta = 0
    """

    parameter = "delta"
    baseline = "delta = 0"

    def __init__(self, n1: Any, n2: Any = None) -> None:
        self.n1 = count("n1", n1, least=2 if n2 is None else 1, why=FEW)
        self.n2 = None if n2 is None else count("n2", n2, least=1, why=FEW)
        if self.n2 is None:
            self.size, self.df = self.n1, self.n1 - 1
        else:
            matched(n1=self.n1, n2=self.n2)
            self.size, self.df = self.n1 * self.n2 / (self.n1 + self.n2), self.n1 + self.n2 - 2
            require(self.df > 0, f"Two groups of one are {FEW}")

    def __repr__(self) -> str:
        sizes = [self.n1] if self.n2 is None else [self.n1, self.n2]
        return f"{type(self).__name__}({', '.join(map(text, sizes)):.200})"

    def likelihood(self, data: Any) -> Likelihood:
        t = statistic("t", data)
        matched(t=t, n=self.size)
        return Likelihood(_pooled, (t, self.df, self.size), _peak(t, self.df, self.size))

    def at(self, value: Any, likelihood: Likelihood) -> Estimate:
        if value == 0:
            return Estimate(0.0 * abs(likelihood.peak[0]), baseline=self.baseline)
        return super().at(value, likelihood)

    def shortcut(self, prior: Any, likelihood: Likelihood, side: int) -> Estimate | None:
        if (averaged := _averaged(prior, side)) is None:
            return None
        log = averaged(*likelihood.columns)
        return Estimate(log, RULE_ERROR + 1e-14 * abs(log), "quadrature", True, self.baseline)


class Studies(TStatistic):
    """The t statistics of several studies that share one `delta`, each with its own variance.

    The studies run along the last axis.
    """

    def likelihood(self, data: Any) -> Likelihood:
        each = np.atleast_1d(*np.broadcast_arrays(*super().likelihood(data).columns))
        centres, widths = _peak(*each)
        precision = (widths**-2.0).sum(axis=-1)
        peak = (centres / widths**2).sum(axis=-1) / precision, precision**-0.5
        studies = np.stack(each).reshape(3, precision.size, -1).swapaxes(1, 2)

        def log_f(delta: Floats, test: Any) -> Floats:
            own = studies[:, :, np.broadcast_to(test, delta.shape)[..., :1].astype(int)]
            batch = 1 + 4096 // delta.size
            batches = (own[:, at : at + batch] for at in range(0, own.shape[1], batch))
            return np.sum([_pooled(delta, *some).sum(axis=0) for some in batches], axis=0)

        return Likelihood(log_f, (np.arange(precision.size).reshape(precision.shape),), peak)

    def shortcut(self, prior: Any, likelihood: Likelihood, side: int) -> None:
        return None


class Welch(TStatistic):
    """Welch's t for samples with unequal variances, whose standard deviations have `sd_ratio`.

    `delta` is the difference of the means over sigma, where sigma² is the mean of the two
    variances. The first variance's share of their sum is uniform in every model.
    """

    def __init__(self, n1: Any, n2: Any, sd_ratio: Any) -> None:
        if n2 is None:
            raise OnePriorError("Unequal variances need two samples, so give n2.")
        super().__init__(count("n1", n1, least=2, why=FEW), count("n2", n2, least=2, why=FEW))
        self.sd_ratio = statistic("sd_ratio", sd_ratio, above=0)
        matched(n=self.size, sd_ratio=self.sd_ratio)

    def likelihood(self, data: Any) -> Likelihood:
        t = statistic("t", data)
        matched(t=t, n=self.size, sd_ratio=self.sd_ratio)
        # In units in which the two variances average 1.
        v1, v2 = 2 / (1 + self.sd_ratio**-2), 2 / (1 + self.sd_ratio**2)
        size = 1 / (v1 / self.n1 + v2 / self.n2)
        study = (t / size**0.5, v1, v2, self.n1, self.n2)
        null = _over_shares(lambda *_: np.zeros(()), study)[0]

        def log_f(delta: Floats, null: Floats, *study: Floats) -> Floats:
            def given(t: Floats, df: Floats, size: Floats, delta: Floats) -> Floats:
                return _pooled(delta, t, df, size)

            return _over_shares(given, study, delta)[0] - null

        smaller = np.minimum(self.n1, np.asarray(self.n2))
        return Likelihood(log_f, (null, *study), _peak(t, smaller, size))

    def shortcut(self, prior: Any, likelihood: Likelihood, side: int) -> Estimate | None:
        if (averaged := _averaged(prior, side)) is None:
            return None
        null, *study = likelihood.columns
        log, error = _over_shares(averaged, study)
        return self._estimate(log - null, 2 * error + RULE_ERROR, "quadrature")


def _pooled(delta: Floats, t: Any, df: Any, size: Any) -> Floats:
    return log_ratio(delta * size**0.5, t, df)


def _peak(t: Any, df: Any, size: Any) -> Peak:
    return t / size**0.5, ((1 + t * t / (2 * df)) / size) ** 0.5


def _averaged(prior: Any, side: int) -> LogDensity | None:
    """The log Bayes factor as a function of t, df and size, if the prior is centred on zero."""
    if not isinstance(prior, Normal | StudentT) or prior.loc != 0:
        return None
    tails = prior.df if isinstance(prior, StudentT) else math.inf
    if 1e4 < tails < math.inf:  # the mixing law is too narrow for a fixed rule
        return None
    return lambda t, df, size: log_ratio_under_t(t, df, size * prior.scale**2, tails, side)


def _over_shares(given: LogDensity, study: Any, *columns: Any) -> tuple[Floats, Floats]:
    """Integrate over the log ratio of the variances, at each of which the test is a pooled one."""

    def log_f(u: Floats, gap: Any, v1: Any, v2: Any, n1: Any, n2: Any, *columns: Any) -> Floats:
        rise = np.exp(np.clip(u, -150, 150))
        precision1, precision2, df = (1 + 1 / rise) / 2, (1 + rise) / 2, n1 + n2 - 2
        size = 1 / (1 / (n1 * precision1) + 1 / (n2 * precision2))
        within = (n1 - 1) * v1 * precision1 + (n2 - 1) * v2 * precision2
        null = (
            (n1 - 1) * np.log(precision1)
            + (n2 - 1) * np.log(precision2)
            + np.log(size)
            - (df + 1) * np.log((within + size * gap**2) / df)
        ) / 2
        return log_logistic(u) + null + given(gap * np.sqrt(size * df / within), df, size, *columns)

    gap, v1, v2, n1, n2 = study
    width = np.sqrt(2 / n1 + 2 / n2)
    # Where the effect does not explain the gap between the means, either variance may.
    extra = (gap - columns[0]) ** 2 if columns else gap**2
    centres = np.log(v1 / v2), np.log((v1 + extra) / v2), np.log(v1 / (v2 + extra))
    return log_line_integral(log_f, [(c, width) for c in centres], *study, *columns)
