"""Bayes' theorem for one parameter: a prior times a kernel."""

import math
from typing import Any

import numpy as np

from oneprior.estimate import Estimate, product_of
from oneprior.numerics.line import Bulk
from oneprior.priors.bounded import Point, Uniform
from oneprior.priors.joint import Groups
from oneprior.priors.kernels import Kernel
from oneprior.priors.law import Law
from oneprior.priors.mixture import Mixture
from oneprior.priors.numerical import Numerical, Piece, bulks_of, pieces_of
from oneprior.priors.truncated import Truncated, truncate


class Tilted(Numerical):
    """The posterior from a prior that is not conjugate."""

    law: Law
    kernel: Kernel

    def __init__(self, law: Law, kernel: Kernel) -> None:
        self._set(law=law, kernel=kernel)

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.law, self.kernel

    def __repr__(self) -> str:
        return f"{self.law!r} times {self.kernel.symbols()}, renormalised"

    @property
    def pieces(self) -> list[Piece]:
        return pieces_of(self.law)

    @property
    def bulks(self) -> list[Bulk]:
        return bulks_of(self.law) + self.kernel.bulks

    def log_kernel(self, x: Any) -> Any:
        return self.law.logpdf(x) + self.kernel.logpdf(x)


def tilt(prior: Any, kernel: Kernel) -> tuple[Any, Estimate]:
    """The posterior, and the kernel's mean under the prior: exact wherever that is possible.

    An improper prior may leave an improper posterior, which is a Kernel.
    """
    match prior:
        case kernel.conjugate():
            posterior, log_mean = kernel.update(prior)
            return posterior, Estimate(np.sum(log_mean))
        case Point():
            return prior, Estimate(np.sum(kernel.logpdf(prior.value)))
        case Mixture():
            return prior.reweighted([tilt(law, kernel) for law in prior.laws])
        case Kernel():
            product, constant = prior.times(kernel)
            log_total = product.log_total() if product.proper else 0.0
            return product.law(), Estimate(np.sum(constant + log_total))
        case _ if getattr(prior, "batch", None):
            parts = [tilt(prior[group], kernel[group]) for group in range(prior.batch[0])]
            return Groups([law for law, _ in parts]), product_of(*(mean for _, mean in parts))
        case Uniform():
            whole, mean = tilt(type(kernel)(), kernel)
            posterior, mass = truncate(whole, prior.low, prior.high)
            return posterior, product_of(mean, mass, Estimate(-math.log(prior.high - prior.low)))
        case Truncated(law=kernel.conjugate() | Kernel()):
            whole, mean = tilt(prior.law, kernel)
            posterior, mass = truncate(whole, prior.low, prior.high, prior.complement)
            if prior.total.log == math.inf:
                return posterior, mass
            return posterior, product_of(mean, mass) / prior.total
        case Tilted(kernel=earlier) if type(earlier) is type(kernel):
            product, constant = earlier.times(kernel)
            posterior = Tilted(prior.law, product)
            return posterior, product_of(posterior.total, Estimate(constant)) / prior.total
    posterior = Tilted(prior, kernel)
    if isinstance(prior, Numerical):  # its own constant has an error too
        return posterior, product_of(posterior.total, prior.total) / Estimate(prior.total.log)
    return posterior, posterior.total
