"""The law of new observations from a family with one parameter."""

import math
from typing import Any

import numpy as np
from scipy import special

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.priors import Law, Mixture, Point
from oneprior.priors.foreign import Frozen, as_prior
from oneprior.priors.law import Distribution, invert, plain

STEPS = np.linspace(-7.5, 7.5, 241)  # normal scores at which a prior is taken


def improper(prior: Any) -> OnePriorError:
    return OnePriorError(
        f"The prior {prior!r} is improper, so it predicts nothing. Update it first."
    )


def single(family: Any, prior: Any) -> Any:
    import scipy.stats

    if isinstance(prior, Mixture):
        return prior.map(lambda law: single(family, law))
    named = None
    if isinstance(prior, Point):
        named = family.scipy(scipy.stats, prior.value)
    elif isinstance(prior, family.measure.conjugate):
        named = family.compound(scipy.stats, prior)
    return Averaged(family, prior) if named is None else as_prior(named)


class Averaged(Law):
    """An observation's law, averaged over any prior by quadrature on the prior's quantiles."""

    family: Any
    prior: Any
    given: Frozen
    shares: Any

    def __init__(self, family: Any, prior: Any) -> None:
        import scipy.stats

        axes = len(np.broadcast_shapes(prior.batch, np.shape(family.design)))
        levels = special.ndtr(STEPS).reshape(-1, *(1,) * axes)
        low, high = family.measure.bounds
        thetas = np.clip(prior.ppf(levels), np.nextafter(low, 1) + 1e-300, np.nextafter(high, 0))
        given = Frozen(family.scipy(scipy.stats, thetas))
        self._set(family=family, prior=prior, given=given, shares=special.softmax(-(STEPS**2) / 2))

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.family, self.prior

    @property
    def batch(self) -> tuple[int, ...]:
        return np.shape(self.given.mean())[1:]

    def support(self) -> tuple[Any, Any]:
        low, high = self.given.support()
        return plain(np.min(low, axis=0) if np.ndim(low) else low), plain(
            np.max(high, axis=0) if np.ndim(high) else high
        )

    def logpdf(self, x: Any) -> Any:
        return self._log(x, "logpdf")

    def logpmf(self, x: Any) -> Any:
        return self._log(x, "logpmf")

    def cdf(self, x: Any) -> Any:
        return plain(np.minimum(np.tensordot(self.shares, self._at(x, "cdf"), 1), 1))

    def sf(self, x: Any) -> Any:
        return plain(np.minimum(np.tensordot(self.shares, self._at(x, "sf"), 1), 1))

    def ppf(self, q: Any) -> Any:
        return plain(invert(self.cdf, q + np.zeros(self.batch), *self.support()))

    def mean(self) -> Any:
        return self._moment(self.given.mean())

    def var(self) -> Any:
        return self._moment(self.given.var() + (self.given.mean() - self.mean()) ** 2)

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return _simulate(self.family, self.prior.draw(size, rng), size, self.batch, rng)

    def _moment(self, each: Any) -> Any:
        """Infinite if the ends of the prior still count."""
        total = np.tensordot(self.shares, each, 1)
        ends = self.shares[0] * abs(each[[0, -1]]).max(axis=0)
        return plain(
            np.where(ends > 1e-3 * np.tensordot(self.shares, abs(each), 1), math.inf, total)
        )

    def _at(self, x: Any, method: str) -> Any:
        """As [quantile of the prior, *the shape of x]."""
        x = x + np.zeros(self.batch)
        lead = x.ndim - len(self.batch)
        found = getattr(self.given, method)(np.expand_dims(x, lead))
        return np.moveaxis(
            np.broadcast_to(found, (*x.shape[:lead], len(STEPS), *self.batch)), lead, 0
        )

    def _log(self, x: Any, method: str) -> Any:
        logs = np.moveaxis(self._at(x, method), 0, -1) + np.log(self.shares)
        rough = np.array(np.logaddexp.reduce(logs, axis=-1))
        if not self.batch and not hasattr(self.prior, "draws"):  # an evidence is exact in the tails
            for index in map(tuple, np.argwhere(rough > -np.inf)):
                rough[index] = self.family.evidence(self.prior, np.asarray(x)[index], Effort()).log
        return plain(rough)


class Several(Distribution):
    """The joint law of several observations, which their shared parameter makes dependent."""

    family: Any
    prior: Any
    size: int

    def __init__(self, family: Any, prior: Any, size: int) -> None:
        if not isinstance(size, int | np.integer) or size < 1:
            raise OnePriorError(f"size must be a whole number of observations, not {size!r}.")
        if prior.batch or np.shape(family.design) not in ((), (size,)):
            raise OnePriorError(
                f"A joint predictive is for one group, with {size} rows or one {family.known}."
            )
        self._set(family=family, prior=prior, size=size)

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.family, self.prior, self.size

    def logpdf(self, x: Any) -> Any:
        """The log density, or for counts the log probability."""
        if np.shape(x)[-1:] != (self.size,):
            raise OnePriorError(
                f"This is the law of {self.size} observations, not of the shape {np.shape(x)}."
            )
        return plain(
            np.apply_along_axis(
                lambda row: self.family.evidence(self.prior, row, Effort(seed=0)).log, -1, x
            )
        )

    logpmf = logpdf

    def pmf(self, x: Any) -> Any:
        return self.pdf(x)

    def mean(self) -> Any:
        return single(self.family, self.prior).mean() + np.zeros(self.size)

    def var(self) -> Any:
        return single(self.family, self.prior).var() + np.zeros(self.size)

    def cov(self) -> Any:
        averaged = Averaged(self.family, self.prior)
        gaps = averaged.given.mean().reshape(len(STEPS), -1) - self.mean()
        between = (gaps.T * averaged.shares) @ gaps
        return np.where(np.eye(self.size), self.var(), between)

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return _simulate(self.family, self.prior.draw(size, rng), size, (self.size,), rng)


def _simulate(
    family: Any, thetas: Any, size: tuple[int, ...], shape: tuple[int, ...], rng: Any
) -> Any:
    import scipy.stats

    thetas = np.reshape(thetas, size + (np.shape(thetas)[len(size) :] or (1,) * len(shape)))
    return family.scipy(scipy.stats, thetas).rvs(size + shape, random_state=rng)
