"""The KL projection on equal groups: the one value that has the groups' weighted mean."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.estimators import Integral, Target, integrate
from oneprior.numerics import Floats
from oneprior.numerics.box import Box
from oneprior.numerics.convolution import log_mean_at_sum
from oneprior.numerics.logspace import log_sum
from oneprior.priors import Normal
from oneprior.priors.drawn import Empirical
from oneprior.priors.kernels import Kernel
from oneprior.priors.tilted import tilt


class Pooled(Empirical):
    """`sizes` weigh the groups, until data say what they are. `seen` is the likelihood so far."""

    family: Any
    groups: Any
    sizes: Floats
    seen: Kernel | None
    effort: Effort

    def __init__(
        self,
        family: Any,
        groups: Any,
        sizes: Floats,
        seen: Kernel | None = None,
        effort: Effort | None = None,
    ) -> None:
        self._set(family=family, groups=groups, sizes=sizes, seen=seen, effort=effort)

    def __repr__(self) -> str:
        return f"the weighted mean of groups from {self.groups!r}" + ", given the data" * bool(
            self.seen
        )

    @property
    def batch(self) -> tuple[int, ...]:
        return ()

    def support(self) -> tuple[float, float]:
        return self.family.measure.bounds

    @cached_property
    def draws(self) -> Floats:  # type: ignore[override]
        if self.seen:
            return self._place(self._found.points[:, 0])[0]
        return self.family.pool(
            self.groups.rvs(2**20 // len(self.sizes) + 4096, rng=0), self._shares
        )

    @cached_property
    def weights(self) -> Floats:  # type: ignore[override]
        return self._found.weights if self.seen else np.full(len(self.draws), 1 / len(self.draws))

    def tilt(self, kernel: Kernel, sizes: Floats, effort: Effort) -> tuple[Any, Estimate]:
        """The posterior, and the kernel's mean."""
        if self.seen:
            product, constant = self.seen.times(kernel)
            after = Pooled(self.family, self.groups, self.sizes, product, effort)
            return after, replace(after._total, log=after._total.log + constant) / self._total
        after = Pooled(
            self.family, self.groups, sizes if sizes.any() else self.sizes, kernel, effort
        )
        if isinstance(self.groups, Normal) and kernel.conjugate is Normal:
            mean, sd = after._shares @ self.groups.mean(), after._shares * self.groups.std()
            return tilt(Normal(mean, np.linalg.norm(sd)), kernel)
        return after, after._total

    @cached_property
    def _total(self) -> Estimate:
        """The mean of the likelihood so far."""
        assert self.seen
        if self.family.additive and self.effort.method == "auto":
            with np.errstate(all="ignore"):
                values, logs = self._rules()
                log, error = log_mean_at_sum(self.seen.logpdf, self._shares[:, None] * values, logs)
                error += abs(log_sum(logs)).sum()  # what the rules miss of the priors
            if error < (self.effort.tolerance or 1e-3):
                return Estimate(log, error, "quadrature")
        return self._found.estimate

    def _rules(self) -> tuple[Floats, Floats]:
        """Nodes and log weights for each group's prior, whose far tails are taken as power laws."""

        def at(places: Floats) -> tuple[Floats, Floats]:
            values, volumes = (a.reshape(places.shape) for a in self._place(places.ravel()))
            return values, self.groups.logpdf(values.T).T + volumes

        t, step = np.linspace(-4.5, 4.5, 901, retstep=True)
        middle, spread = (part[:, None] for part in self._bulks)
        places = middle + 3 * spread * np.sinh(t)
        inner = places.clip(10 - self._box.reach, self._box.reach - 10)
        (values, logs), before = at(inner), at(inner - np.sign(inner))[1]
        logs += np.where(places == inner, 0, np.fmin(logs - before, 0) * abs(places - inner))
        return values, np.fmax(logs + np.log(3 * step * spread * np.cosh(t)), -np.inf)

    @property
    def _bulks(self) -> tuple[Floats, Floats]:
        """Each group's centre and spread, on the free scale."""
        low, high = self._free(np.array(self.groups.interval(0.6)))
        return (low + high) / 2, np.minimum((high - low) / 2, 3)

    @cached_property
    def _found(self) -> Integral:
        """Over the pooled value and the groups' offsets: the data narrow just one coordinate."""
        kernel, effort = self.seen, self.effort
        assert kernel
        count, first = len(self.sizes), int(self.sizes.argmax())

        def log_density(points: Floats) -> Floats:
            offsets = np.insert(points[:, 1:], first, 0, axis=1)
            shifts, log_slopes = self.family.shift(points[:, 0], offsets, self._shares)
            values, volumes = (
                a.reshape(-1, count) for a in self._place((shifts[:, None] + offsets).ravel())
            )
            priors = (self.groups.logpdf(values) + volumes).sum(axis=1)
            return priors + log_slopes + kernel.logpdf(self._place(points[:, 0])[0])

        middle, spread = self._bulks
        pooled = self._free(np.array(kernel.bulks[0])).mean()

        def scatter(noise: Floats) -> Floats:
            groups = middle + spread * noise
            offsets = np.delete(groups - groups[:, [first]], first, axis=1)
            return np.column_stack([pooled + 0.1 * noise[:, first], offsets])

        reach = np.full(count, self._box.reach[0])
        return integrate(
            Target(count, log_density, scatter, reach=reach, cost=200 * count, unimodal=True),
            effort,
        )

    @property
    def _shares(self) -> Floats:
        return np.maximum(self.sizes / self.sizes.sum(), 1e-300)

    @cached_property
    def _box(self) -> Box:
        return Box(*np.array(self.family.measure.bounds)[:, None])

    def _place(self, t: Floats) -> tuple[Floats, Floats]:
        values, volumes = self._box.place(t[:, None])
        return values[:, 0], volumes

    def _free(self, values: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            free = self._box.free(values.reshape(-1, 1)).reshape(values.shape)
        return np.clip(free, -self._box.reach, self._box.reach)
