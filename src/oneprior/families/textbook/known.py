"""Normal data whose standard deviation, or whose mean, is known."""

import math
from typing import Any

import numpy as np

from oneprior.families.textbook.base import OneParameter, Scale
from oneprior.families.textbook.rows import Rows
from oneprior.numerics import Floats
from oneprior.priors import Jeffreys, Point, Prior, Product
from oneprior.priors.base import numbers, text
from oneprior.priors.foreign import as_prior
from oneprior.priors.kernels import InverseGammaKernel, NormalKernel
from oneprior.priors.squared import Squared

MEAN, VARIANCE = ("mu", "mean", "theta"), ("variance", "sigma2")


class _Normal(OneParameter):
    def __init__(self, value: Any) -> None:
        self.design = self.checked(value)

    def __repr__(self) -> str:
        return f"Normal({self.known}={text(self.design)})"


class KnownSd(_Normal):
    """The conjugate prior for the mean is a Normal."""

    names, known = MEAN, "sd"
    measure, flat_scale = NormalKernel(), Scale("mu", np.positive)

    def weights(self, design: Any) -> Any:
        return design**-2

    def shift(self, t: Floats, offsets: Floats, shares: Floats) -> tuple[Floats, Any]:
        return t - offsets @ shares, 0.0

    def likelihood(self, rows: Rows) -> tuple[NormalKernel, float]:
        weights = self.weights(rows.design)
        precision = rows.sum(weights)
        centre = rows.sum(weights * rows.values) / np.maximum(precision, 1e-300)
        gaps = rows.values - (centre if rows.groups is None else centre[rows.groups])
        return NormalKernel(precision, centre), -(
            weights * gaps**2 + np.log(math.tau / weights)
        ).sum() / 2

    def scipy(self, stats: Any, theta: Any) -> Any:
        return stats.norm(theta, self.design)

    def numpyro(self, dist: Any, theta: Any, design: Any) -> Any:
        return dist.Normal(theta, design)

    def compound(self, stats: Any, prior: Any) -> Any:
        return stats.norm(prior.loc, np.hypot(prior.scale, self.design))

    def total(self, stats: Any, theta: float, rows: Rows) -> tuple[Any, float]:
        kernel = self.likelihood(rows)[0]
        return stats.norm(theta, kernel.u**-0.5), kernel.v


class KnownMean(_Normal):
    """The conjugate prior for the variance is an InverseGamma."""

    names, known = (*VARIANCE, "theta"), "mean"
    measure, flat_scale = InverseGammaKernel(1.0, 0.0), Scale("log(variance)", np.log)

    def bind(self, prior: Any) -> Prior:
        prior = as_prior(prior)
        if isinstance(prior, Product) and list(prior.names) in (["sigma"], ["sd"]):
            (law,) = prior
            prior = law if isinstance(law, Jeffreys) and not law.bounded else Squared.of(law)
        return super().bind(prior)

    def marginal(self, prior: Any, parameter: str | None) -> Any:
        return Point(self.design) if parameter in MEAN[:2] else super().marginal(prior, parameter)

    def checked(self, design: Any) -> Any:
        return numbers("The mean", design)

    def weights(self, design: Any) -> Any:
        return 1.0

    def likelihood(self, rows: Rows) -> tuple[InverseGammaKernel, float]:
        kernel = InverseGammaKernel(rows.sum(0.5), rows.sum((rows.values - rows.design) ** 2) / 2)
        return kernel, -len(rows.values) * math.log(math.tau) / 2

    def scipy(self, stats: Any, theta: Any) -> Any:
        return stats.norm(self.design, np.sqrt(theta))

    def numpyro(self, dist: Any, theta: Any, design: Any) -> Any:
        return dist.Normal(design, theta**0.5)

    def compound(self, stats: Any, prior: Any) -> Any:
        return stats.t(2 * prior.shape, self.design, np.sqrt(prior.scale / prior.shape))

    def total(self, stats: Any, theta: float, rows: Rows) -> tuple[Any, float]:
        kernel = self.likelihood(rows)[0]
        return stats.gamma(kernel.u, scale=theta), kernel.v
