"""Events that come at the rate theta. The conjugate prior is a Gamma."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from oneprior.families.textbook.base import OneParameter, Scale
from oneprior.families.textbook.rows import Rows
from oneprior.priors.kernels import GammaKernel

NAMES = ("theta", "rate", "lambda")


class Poisson(OneParameter):
    """Counts with the mean theta times their exposure.

    >>> import oneprior as op
    >>> op.Model(Poisson(exposure=94.3), op.priors.Gamma(1.802, 0.1)).update(5).prior
    Gamma(6.802, 94.4)
    """

    names, known, additive = NAMES, "exposure", True
    measure, flat_scale = GammaKernel(-0.5, 0.0), Scale("sqrt(theta)", np.sqrt)

    def __init__(self, exposure: ArrayLike = 1) -> None:
        self.design = self.checked(exposure)

    def likelihood(self, rows: Rows) -> tuple[GammaKernel, float]:
        y = rows.values
        rows.require((y >= 0) & (y % 1 == 0), "a count is a whole number, 0 or more")
        constant = (y * np.log(rows.design) - special.gammaln(y + 1)).sum()
        return GammaKernel(rows.sum(y), rows.sum(rows.design)), constant

    def scipy(self, stats: Any, theta: Any) -> Any:
        return stats.poisson(theta * self.design)

    def numpyro(self, dist: Any, theta: Any, design: Any) -> Any:
        return dist.Poisson(theta * design)

    def compound(self, stats: Any, prior: Any) -> Any:
        return stats.nbinom(prior.shape, prior.rate / (prior.rate + self.design))

    def total(self, stats: Any, theta: float, rows: Rows) -> tuple[Any, float]:
        return stats.poisson(theta * rows.sum(rows.design)), rows.sum(rows.values)


class Exponential(OneParameter):
    """Waiting times with the mean 1 / theta.

    >>> import oneprior as op
    >>> op.Model(Exponential(), op.priors.Jeffreys()).update([0.5, 2.5]).prior
    Gamma(2, 3)
    """

    names, rising = NAMES, False
    measure, flat_scale = GammaKernel(-1.0, 0.0), Scale("log(theta)", np.log)

    def likelihood(self, rows: Rows) -> tuple[GammaKernel, float]:
        rows.require(rows.values >= 0, "a waiting time is 0 or more")
        return GammaKernel(rows.sum(1.0), rows.sum(rows.values)), 0.0

    def scipy(self, stats: Any, theta: Any) -> Any:
        return stats.expon(scale=1 / theta)

    def numpyro(self, dist: Any, theta: Any, design: Any) -> Any:
        return dist.Exponential(theta)

    def compound(self, stats: Any, prior: Any) -> Any:
        return stats.lomax(prior.shape, scale=prior.rate)

    def total(self, stats: Any, theta: float, rows: Rows) -> tuple[Any, float]:
        return stats.gamma(len(rows.values), scale=1 / theta), rows.sum(rows.values)
