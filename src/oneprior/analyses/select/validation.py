"""Cross-validation: reweight the draws where that works, and refit where it does not."""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oneprior.analyses.select.projector import Draws, Folds, Projector, batches
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum

Refit = Callable[[Ints], Draws]  # from the rows to fit, to draws for the formula's columns

SINGLY = 1000  # rows; a search for each of more would take time in proportion to their square
GROUPS = 40  # the fewest that rows are held out in, which keeps the weights tame


def enough(n: int, most: int) -> int:
    """How many draws to use. With many rows each costs more, and the posterior matters less."""
    return min(most, max(400, 2**22 // n))


class Scores(NamedTuple):
    """Log predictive densities [row, size], and the path that each row was predicted along."""

    densities: Floats
    paths: Ints


class Validation:
    """A posterior without each row, and the reference's own log predictive density of that row.

    Importance sampling holds out `groups` sets of rows. `pareto_k` is its diagnostic for each
    row, `refitted` counts the rows that went to `refits` folds instead, and `doubtful` those that
    should have gone there but could not. If `thrifty`, each refit holds out as many rows as one
    of `folds` equal parts would.
    """

    def __init__(
        self,
        projector: Projector,
        draws: Draws,
        refit: Refit | None,
        method: str,
        folds: int,
        rng: np.random.Generator,
        *,
        thrifty: bool = False,
    ) -> None:
        self._projector, n = projector, projector.n
        self._folds: list[Folds] = []
        self.groups = self.refits = self.refitted = 0
        draws = draws.thinned(enough(n, len(draws.sigma)))
        self.limit = min(1 - 1 / math.log10(len(draws.sigma)), 0.7)
        self.pareto_k = np.full(n, np.nan)
        if method != "kfold":
            singly = method == "loo" or n <= SINGLY
            self.groups = n if singly else max(GROUPS, SINGLY**2 // n)
            self._reweight(draws, np.arange(n) if singly else rng.permutation(n), refit is None)
        failed = np.flatnonzero(~(self.pareto_k <= self.limit))
        if refit is not None and len(failed):
            wanted = math.ceil(folds * len(failed) / n) if thrifty else folds
            self.refits, self.refitted = min(wanted, len(failed)), len(failed)
            for held in np.array_split(rng.permutation(failed), self.refits):
                fresh = projector.inward(refit(np.setdiff1d(np.arange(n), held)))
                self._folds.append(Folds.single(fresh.thinned(enough(n, len(fresh.sigma))), held))
        self.doubtful = len(failed) - self.refitted

        self.reference = np.empty(n)
        for part in self._folds:
            for held, log_weights in zip(part.held, part.log_weights, strict=True):
                for rows in batches(len(held), len(log_weights)):
                    logs = projector.log_likelihood(part.draws, held[rows])
                    self.reference[held[rows]] = log_sum(logs + log_weights)

    def scores(self, path: Ints, *, search: bool) -> Scores:
        """Along this path, or along as long a path that each fold finds for itself."""
        projector, n = self._projector, self._projector.n
        densities = np.empty((n, len(path) - len(projector.terms.kept) + 1))
        paths = np.empty((n, len(path)), dtype=np.int64)
        for part in self._folds:
            own = (
                projector.search(part, len(path)) if search else np.tile(path, (len(part.held), 1))
            )
            densities[part.held], paths[part.held] = projector.score(part, own), own[:, None]
        if len(path) == len(projector.terms.names):  # projection on every term changes nothing
            densities[:, -1] = self.reference
        return Scores(densities, paths)

    def _reweight(self, draws: Draws, rows: Ints, even_if_failed: bool) -> None:
        groups = np.array_split(rows, self.groups)
        for length in sorted({len(group) for group in groups}):
            held = np.array([group for group in groups if len(group) == length])
            smoothed = [_smooth(self._log_likelihood(draws, group)) for group in held]
            log_weights, k = map(np.array, zip(*smoothed, strict=True))
            self.pareto_k[held] = k[:, None]
            if len(good := np.flatnonzero((k <= self.limit) | even_if_failed)):
                self._folds.append(Folds(draws, log_weights, held).part(good))

    def _log_likelihood(self, draws: Draws, rows: Ints) -> Floats:
        parts = batches(len(rows), len(draws.sigma))
        return np.sum([self._projector.log_likelihood(draws, rows[p]).sum(0) for p in parts], 0)


def _smooth(log_likelihood: Floats) -> tuple[Floats, float]:
    """Pareto-smoothed log weights that take this likelihood out of the posterior, and their k."""
    from arviz_stats.base import array_stats  # takes a second to import

    raw = -log_likelihood - log_sum(-log_likelihood)
    if np.ptp(raw) < math.log(2):  # weights so even need no smoothing, and have no tail to fit
        return raw, 0.0
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            log_weights, k = array_stats.psislw(log_likelihood)  # it changes the sign itself
    except ValueError:  # the largest weights are all equal, as when a chain has stuck
        return raw, math.inf
    return (log_weights, float(k)) if np.isfinite(k + log_weights.max()) else (raw, math.inf)
