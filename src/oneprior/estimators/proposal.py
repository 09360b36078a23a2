"""A law near the target that can be drawn from: a mixture of t laws seen through charts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from oneprior.estimators.charts import Affine, Chart
from oneprior.estimators.warp import Warp
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum
from oneprior.numerics.weights import effective

WILD = 1 / 32  # the share of draws with Cauchy tails, which keep the weights bounded
DEGREES = (2.0, 3.0, 5.0, 8.0, 14.0, 25.0, 50.0, 100.0, 300.0, 1000.0)
SCOUTS = 0.2  # the share of a warp's draws that explore
MOST_WARPS = 6
PATCHES = 8  # ellipsoids that cover an odd shape in few dimensions


class Part(NamedTuple):
    chart: Chart
    degrees: float

    def standard(self, z: Floats) -> Floats:
        """The log density in standard space, as [tame or wild, point]."""
        squares, dim = np.vecdot(z, z), z.shape[1]
        tame = log_student(squares, self.degrees, dim) + math.log1p(-WILD)
        return np.array([tame, log_student(squares, 1.0, dim) + math.log(WILD)])

    def logpdf(self, x: Floats) -> Floats:
        z, log_volumes = self.chart.standardise(x)
        return np.fmax(np.logaddexp(*self.standard(z)) - log_volumes, -1e300)

    def radii(self, uniforms: Floats, dim: int) -> Floats:
        """Distances from the centre, from one uniform number each."""
        wild = uniforms < WILD
        levels = np.where(wild, uniforms / WILD, (uniforms - WILD) / (1 - WILD))
        degrees = np.where(wild, 1.0, self.degrees)
        shares = special.betaincinv(degrees / 2, dim / 2, np.clip(levels, 1e-15, 1 - 1e-15))
        return np.sqrt(degrees * (1 / shares - 1))


class Proposal:
    def __init__(self, parts: Sequence[Part], shares: Sequence[float] | Floats) -> None:
        self.parts, self.shares = list(parts), np.asarray(shares) / np.sum(shares)

    def each(self, x: Floats) -> Floats:
        """The log of each part's share of the density, as [point, part]."""
        return np.transpose([part.logpdf(x) for part in self.parts]) + np.log(self.shares)

    def logpdf(self, x: Floats) -> Floats:
        return log_sum(self.each(x))

    def place(self, which: Ints, z: Floats) -> tuple[Floats, Floats]:
        """Standard points through their parts' charts, and the mixture's log density there."""
        if len(self.parts) == 1:
            x, log_volumes = self.parts[0].chart.place(z)
            return x, np.logaddexp(*self.parts[0].standard(z)) - log_volumes
        x = np.empty_like(z)
        for place in np.unique(which):
            x[which == place] = self.parts[place].chart.place(z[which == place])[0]
        return x, self.logpdf(x)

    def standardise(self, x: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """For each point, a part that may have drawn it, and its place in that part's chart."""
        which, z = np.zeros(len(x), dtype=np.int64), np.empty_like(x)
        if len(self.parts) > 1:
            which = (self.each(x) + rng.gumbel(size=(len(x), len(self.parts)))).argmax(axis=1)
        for place in np.unique(which):
            z[which == place] = self.parts[place].chart.standardise(x[which == place])[0]
        return which, z

    def draw(self, size: int, dim: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        which = rng.choice(len(self.parts), size, p=self.shares)
        degrees = np.array([part.degrees for part in self.parts])[which]
        degrees[rng.random(size) < WILD] = 1
        stretches = np.sqrt(degrees / rng.chisquare(degrees))
        return self.place(which, rng.standard_normal((size, dim)) * stretches[:, None])

    def refitted(self, x: Floats, weights: Floats, worth: float = 1.0) -> "Proposal":
        """One step of EM for a mixture of ellipsoids. Dependent draws are `worth` less than 1."""
        parts, owned = [], self._owned(x, weights)
        for part, own in zip(self.parts, owned.T, strict=True):
            chart, size = part.chart, worth * effective(own)
            if size > 12 and isinstance(chart, Affine):
                squares = np.square(chart.standardise(x)[0]).sum(axis=1)
                typical = max(
                    float(np.quantile(squares, 0.5, weights=own, method="inverted_cdf")), 1e-99
                )
                tamed = own / np.maximum(squares / (16 * typical), 1)  # against heavy tails
                part = _with_tails(chart.refitted(x, tamed, size), x, own)
            parts.append(part)
        return Proposal(parts, owned.sum(axis=0) + 0.02 * weights.sum() / len(parts))

    def flexible(
        self, x: Floats, weights: Floats, worth: float, rng: np.random.Generator
    ) -> "Proposal":
        """The best mixture of these ellipsoids, a warp of each, and smaller patches."""
        parts, dim = list(self.parts), x.shape[1]
        for own in self._owned(x, weights).T[np.argsort(-self.shares)[:MOST_WARPS]]:
            if worth * effective(own) > 150:
                some, shares = _thinned(x, own, max(2**18 // dim, 40 * dim), rng)
                size = min(worth * effective(own), effective(shares))
                warps = [Warp(some, shares, size)]
                warps += [Warp(some, shares, size, hubs=0)] if warps[0].scouts else []
                parts += [_with_tails(warp, some, shares) for warp in warps]
        if dim <= 10 and len(self.parts) < PATCHES and worth * effective(weights) > 60 * dim:
            parts += self._patches(x, weights, worth, rng)
        densities = np.transpose([part.logpdf(x) for part in parts])
        densities = np.exp(densities - densities.max(axis=1, keepdims=True))
        shares = np.full(len(parts), 1 / len(parts))
        for _ in range(30):
            shares *= (weights / (densities @ shares)) @ densities / weights.sum()
        kept = np.flatnonzero(shares > 0.05 / len(parts))
        scouts = [
            (Part(scout, degrees), SCOUTS * max(shares[place], 0.1) / len(chart.scouts))
            for place, (chart, degrees) in enumerate(parts)
            if isinstance(chart, Warp)
            for scout in chart.scouts
        ]
        return Proposal(
            *zip(*((parts[place], shares[place]) for place in kept), *scouts, strict=True)
        )

    def _patches(
        self, x: Floats, weights: Floats, worth: float, rng: np.random.Generator
    ) -> list[Part]:
        root = Affine.around(x, weights).refitted(x, weights, effective(weights)).root / 2
        chosen = rng.choice(len(x), min(len(x), 4000), p=weights / weights.sum())
        x, worth = x[chosen], worth * min(1, effective(weights) / len(chosen))
        patches = Proposal(
            [Part(Affine(centre, root), 8.0) for centre in x[:PATCHES]], [1] * PATCHES
        )
        for _ in range(6):
            patches = patches.refitted(x, np.ones(len(x)), worth)
        return patches.parts

    def _owned(self, x: Floats, weights: Floats) -> Floats:
        if len(self.parts) == 1:
            return weights[:, None]
        logs = self.each(x)
        return np.exp(logs - log_sum(logs)[:, None]) * weights[:, None]


def log_student(squares: Floats, degrees: float, dim: int) -> Floats:
    """The standard multivariate t's log density, at these squared distances."""
    power = (degrees + dim) / 2
    peak = math.lgamma(power) - math.lgamma(degrees / 2) - dim / 2 * math.log(degrees * math.pi)
    return peak - power * np.log1p(squares / degrees)


def _thinned(
    x: Floats, weights: Floats, most: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """About so many of the points. Light ones are kept more than their share, for the tails."""
    useful, roots = weights > 1e-7 * weights.mean(), np.sqrt(weights)
    if useful.sum() <= most:
        return x[useful], weights[useful]
    chances = np.minimum(most * roots / roots.sum(), 1)
    kept = rng.random(len(x)) < chances
    return x[kept], weights[kept] / chances[kept]


def _with_tails(chart: Chart, x: Floats, weights: Floats) -> Part:
    """The part whose tails are a little heavier than the draws ask for."""
    squares, dim = (
        np.nan_to_num(np.square(chart.standardise(x)[0]).sum(axis=1), nan=1e99),
        x.shape[1],
    )
    choices = [degrees for degrees in DEGREES if degrees <= 25 + 10 * dim]
    fits = [weights @ log_student(squares, degrees, dim) for degrees in choices]
    return Part(chart, choices[max(int(np.argmax(fits)) - 1, 0)])
