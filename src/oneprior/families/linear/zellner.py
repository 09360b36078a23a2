"""Regression under a g-prior or a mixture of them."""

import numpy as np
from scipy import sparse

from oneprior.errors import OnePriorError
from oneprior.families.linear.g_law import g_law
from oneprior.families.linear.scatter import Scatter
from oneprior.families.linear.sheet import Sheet
from oneprior.families.linear.subsets import Coordinates, Subsets
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_dot, log_sum
from oneprior.priors.zellner import GPrior, ProjectedGPrior, Zellner, ZellnerMixture
from oneprior.rules import JEFFREYS, KL, Rule

Stated = GPrior | ZellnerMixture
ALIKE = 24  # sizes that share one matrix product


def restrict(prior: Zellner, dropped: int, rule: Rule) -> Zellner:
    """The prior of a submodel whose column space has this many fewer dimensions."""
    if rule not in (JEFFREYS, KL):
        raise OnePriorError(
            f"Under {rule}, a g-prior leaves each submodel a different improper prior on sigma, "
            'so every Bayes factor would hang on an arbitrary constant. Use rule="jeffreys" or '
            '"kl", or a proper NormalInverseGamma prior.'
        )
    stated, before = _parts(prior)
    return ProjectedGPrior(stated, before + dropped) if rule == KL and dropped else prior


def _parts(prior: Zellner) -> tuple[Stated, int]:
    """The stated prior, and the dimensions that projection has dropped since."""
    if isinstance(prior, ProjectedGPrior):
        return prior.stated, prior.dropped
    assert isinstance(prior, Stated)
    return prior, 0


class ZellnerSubsets(Subsets):
    """Given g, k columns with signal F have a Bayes factor, against the intercept alone, of

    (1 + g)^(−k/2) · ((1 + F) / (1 + F / (1 + g)))^((n − 1)/2),

    and the shrinkage is s = g / (1 + g). One factor has k and the other F, so averaging over g
    for all sizes and signals is a matrix product.
    """

    baseline = "the intercept-only model"
    fixed = 0

    def __init__(self, prior: Zellner, scatter: Scatter, rule: Rule) -> None:
        self.n = scatter.n
        response = len(scatter.means) - 1
        basis = scatter.basis(range(response + 1))
        self.perfect = response not in basis
        self._rank = len(basis) - (not self.perfect)
        self._stated = _parts(prior)[0]
        self._dropped = np.array(
            [_parts(restrict(prior, self._rank - k, rule))[1] for k in range(self._rank + 1)]
        )
        # A constant column becomes zero, and so collinear in every subset.
        lengths, means = np.where(scatter.constant, np.inf, scatter.lengths), scatter.means
        self.problems = [Sheet.of(scatter.factor / lengths)]
        self.floors = np.where(scatter.constant, 1.0, scatter.floors / lengths)
        self.largest = min(self._rank, self.n - 2)
        g = (self._stated.g or self.n) if isinstance(self._stated, GPrior) else None
        self.unbounded = self.perfect and not g and self._rank < self.n - 1
        self.constant_shrinkage = 1 / (1 + g) if g and not self._dropped.any() else np.nan
        scales, places = 1 / lengths[:-1], np.arange(response)
        entries = (
            np.append(-means[:-1] * scales, scales),
            (np.append(0 * places, 1 + places), np.tile(places, 2)),
        )
        self.coordinates = Coordinates(
            origin=np.append(means[-1], np.zeros(response)),
            matrix=sparse.csr_array(entries, shape=(response + 1, response)),
            unit=lengths[-1],
            intercept_variance=1 / self.n,
        )

    def log_evidence(self, sizes: Ints, signals: Floats, fineness: float = 1.0) -> Floats:
        logs = self._integrals(sizes, signals, 1, fineness)[0] + (self.n - 1) / 2 * np.log1p(
            signals
        )
        # With no columns, or no residual to tell signal from noise, the data say nothing.
        logs[(sizes == 0) | (sizes == self.n - 1)] = 0
        return logs[None]

    def error(self, sizes: Ints, signals: Floats) -> float:
        if not np.isnan(self.constant_shrinkage) or not sizes.any():
            return 0.0
        usual, finer = self.log_evidence(sizes, signals), self.log_evidence(sizes, signals, 1.4)
        return float(abs(usual - finer).max()) + self.rounding(signals)

    def shrinkage(self, sizes: Ints, signals: Floats) -> Floats:
        sums = self._integrals(sizes, signals, 3)
        return np.exp(sums[1:] - sums[0])

    def degrees(self, sizes: Ints) -> Floats:
        return np.full(len(sizes), self.n - 1.0)

    def draw_shrinkage(self, sizes: Ints, signals: Floats, uniforms: Floats) -> Floats:
        pairs, which = np.unique(sizes + 1j * signals, return_inverse=True)  # many are alike
        distinct, rows = np.unique(pairs.real.astype(np.int64), return_inverse=True)
        log_g, by_size, by_signal = self._integrand(distinct, pairs.imag)
        logs = by_size[rows] + by_signal
        below = np.exp(logs - log_sum(logs)[:, None]).cumsum(axis=1)[:, :-1]
        return 1 / (1 + np.exp(log_g[(below[which] < uniforms[:, None]).sum(axis=1)]))

    def _integrals(
        self, sizes: Ints, signals: Floats, powers: int, fineness: float = 1.0
    ) -> Floats:
        """The logs of the integrals with each power of 1 − s, indexed [power, size, signal]."""
        log_g, by_size, by_signal = self._integrand(sizes, signals, fineness)
        log_1p_g, logs = np.logaddexp(0, log_g), np.empty((powers, len(sizes), len(signals)))
        weighted = by_size - np.arange(powers)[:, None, None] * log_1p_g
        # Moving a power of g from one factor to the other keeps their peaks within reach.
        falls = (sizes + self._dropped[sizes]) // ALIKE * ALIKE / 2
        for fall in np.unique(falls):
            left = (weighted[:, falls == fall] + fall * log_1p_g).reshape(-1, len(log_g))
            products = log_dot(left, by_signal - fall * log_1p_g)
            logs[:, falls == fall] = products.reshape(powers, -1, len(signals))
        return logs

    def _integrand(
        self, sizes: Ints, signals: Floats, fineness: float = 1.0
    ) -> tuple[Floats, Floats, Floats]:
        """Nodes in log g, and the logs of the two factors there, the prior's weight included."""
        log_g, log_weights = g_law(
            self._stated,
            self.n,
            self._dropped[sizes],
            rank=int((self._dropped[sizes] + sizes).max()),
            signal=float(signals.max()),
            fineness=fineness,
        )
        log_1p_g = np.logaddexp(0, log_g)
        by_signal = -(self.n - 1) / 2 * np.log1p(np.outer(signals, np.exp(-log_1p_g)))
        return log_g, log_weights - np.outer(sizes / 2, log_1p_g), by_signal
