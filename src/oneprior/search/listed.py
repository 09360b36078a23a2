"""The posterior over models that have been scored one by one."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from oneprior.estimate import Estimate
from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum
from oneprior.search.base import Flags, Search, Weighed, chosen


class Listed(Search):
    """Row m of `inside` flags the terms of model m. The log priors need not be normalised.

    The errors of the evidences are taken to be independent.

    >>> both = Listed(["x"], [[False], [True]], [Estimate(0.0), Estimate(1.0)], [0, 0])
    >>> [model.terms for model in both.ranking()]
    [['x'], []]
    """

    method = "enumerate"

    def __init__(
        self,
        terms: Sequence[str],
        inside: ArrayLike,
        evidence: Estimate | Sequence[Estimate],
        log_priors: ArrayLike,
        top: int = 1024,
    ) -> None:
        self.terms, self.inside = list(terms), np.asarray(inside, dtype=bool)
        self.models, self._evidence, self._top = len(self.inside), evidence, top
        if isinstance(evidence, Estimate):
            logs, self._errors, sound = evidence.log, evidence.error, evidence.reliable
        else:
            logs, self._errors, sound = np.array([(e.log, e.error, e.reliable) for e in evidence]).T
        self.log_priors = _normalised(np.asarray(log_priors, dtype=float))
        self.log_posteriors = _normalised(self.log_priors + (logs - logs.max()))
        # A doubtful evidence matters only if its model carries some probability.
        self.reliable = bool(np.sum(np.exp(self.log_posteriors) * (1 - sound)) < 1e-3)

    @cached_property
    def masses(self) -> Floats:
        return self._sums(self.log_posteriors)

    @cached_property
    def prior_masses(self) -> Floats:
        return self._sums(self.log_priors)

    @cached_property
    def errors(self) -> Floats:
        if not self._errors.any():
            return np.zeros(len(self.terms))
        with np.errstate(divide="ignore", invalid="ignore"):
            squares = self._sums(2 * (self.log_posteriors + np.log(self._errors)))
            return np.sqrt(np.nansum(np.exp(squares - 2 * self.masses), axis=1))

    @cached_property
    def null(self) -> list[str]:
        return chosen(self.terms, self.inside[self.inside.sum(axis=1).argmin()])

    @cached_property
    def largest(self) -> list[str]:
        sizes = self.inside.sum(axis=1)
        row = np.where(sizes == sizes.max(), self.log_posteriors, -np.inf).argmax()
        return chosen(self.terms, self.inside[row])

    def ranking(self, most: int | None = None) -> Sequence[Weighed]:
        return [
            Weighed(
                chosen(self.terms, self.inside[row]),
                self._evidence[row],
                float(self.log_priors[row]),
                float(self.log_posteriors[row]),
            )
            for row in self._best[:most]
        ]

    def evidence(self, terms: Collection[str]) -> Estimate | None:
        rows = np.flatnonzero((self.inside == [term in terms for term in self.terms]).all(axis=1))
        return self._evidence[int(rows[0])] if len(rows) else None

    def describe(self) -> str:
        return f"all {self.models:,} model{'' if self.models == 1 else 's'}"

    @cached_property
    def _best(self) -> list[int]:
        return np.argsort(-self.log_posteriors, kind="stable")[: self._top].tolist()

    def _sums(self, logs: Floats) -> Floats:
        """For each term, the log of the sum over the models with it and over those without."""

        def total(rows: Flags) -> float:
            return float(log_sum(logs[rows])) if rows.any() else -np.inf

        present = logs > -np.inf
        sums = [[total(flags & present), total(~flags & present)] for flags in self.inside.T]
        return np.reshape(sums, (-1, 2))


def _normalised(logs: Floats) -> Floats:
    return np.minimum(logs - log_sum(logs), 0)
