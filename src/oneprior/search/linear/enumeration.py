"""Every admissible subset of a regression, weighed exactly."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from oneprior.estimate import Estimate
from oneprior.families.linear.subsets import Subsets
from oneprior.numerics import Floats, Ints
from oneprior.search.base import Search, Weighed
from oneprior.search.linear.average import Average
from oneprior.search.linear.draws import Draws
from oneprior.search.linear.kernel import Table
from oneprior.search.linear.survey import Survey
from oneprior.search.linear.tables import tabulate
from oneprior.search.linear.walk import Walk
from oneprior.search.model_priors import ModelPrior
from oneprior.search.space import Space


class Enumeration(Search):
    """The posterior over a space. Each further pass over it is made on first use."""

    method, reliable = "enumerate", True
    effective = math.inf  # its draws are independent, however many

    def __init__(
        self, space: Space, subsets: Subsets, model_prior: ModelPrior, *, top: int, threads: int
    ) -> None:
        space.refuse_enumeration()
        self.space, self.subsets, self.model_prior = space, subsets, model_prior
        self._walk = Walk(space, subsets.sheets, subsets.floors, threads)
        sizes, signal = np.array(space.sizes), float(subsets.signals.max())
        self._range = (sizes, sum(space.widths), signal, subsets.n)
        self._scores, error = tabulate(subsets.log_evidence, *self._range)
        probes = np.expm1(np.linspace(0, np.log1p(signal), 5))
        self.error = error + max(subsets.error(sizes, probes), subsets.rounding(probes))
        # Weights relative to the fullest model's keep the digits of the probabilities that matter.
        self.log_unit = float(np.trace(subsets.log_evidence(sizes[-1:], subsets.signals)[:, 0]))
        self._scores.coefficients[0, :, -1] -= self.log_unit
        # Indexed by the bits in a mask, of which the first is always set.
        self._log_priors = np.append(0, model_prior.log_probabilities(len(space.free)))
        self.posterior = Survey(self._walk, self._scores, self._log_priors, top)
        self.terms, self.models = space.terms, self.posterior.models

    @property
    def masses(self) -> Floats:
        return self.posterior.masses[self.space.term_levels]

    @property
    def prior_masses(self) -> Floats:
        return self._prior_masses[self.space.term_levels]

    @property
    def errors(self) -> Floats:
        return np.full(len(self.terms), 2 * self.error)

    @property
    def null(self) -> list[str]:
        return list(self.space.kept)

    def ranking(self, most: int | None = None) -> Sequence[Weighed]:
        masks, log_weights = self.posterior.masks[:most], self.posterior.log_weights[:most]
        log_priors, baseline = self._log_priors[np.bitwise_count(masks)], self.subsets.baseline
        return [
            Weighed(
                self.space.terms_of(mask),
                Estimate(weight - prior + self.log_unit, self.error, "enumeration", True, baseline),
                prior - self._prior_masses[0, 0],
                min(0.0, weight - self.posterior.log_total),
            )
            for mask, weight, prior in zip(masks.tolist(), log_weights, log_priors, strict=True)
        ]

    def describe(self) -> str:
        return (
            f"all {self.models:,} model{'' if self.models == 1 else 's'}; the numerical error of a "
            f"log Bayes factor is below {10 ** math.ceil(math.log10(2 * self.error + 1e-12)):.0e}"
        )

    @property
    def collinear(self) -> int:
        """The subsets that would be models but for deficient rank."""
        return self._walk.models - self.models

    @cached_property
    def _prior_masses(self) -> Floats:
        """The log prior mass of the models with each level, and of those without it."""
        if self.models == 2 ** len(self.space.free):
            inclusion = self.model_prior.inclusion
            free = [[np.log(inclusion), np.log1p(-inclusion)]] * len(self.space.free)
            return np.array([[0, -np.inf], *free])
        flat = self._scores._replace(coefficients=np.zeros_like(self._scores.coefficients))
        walk = Walk(self.space, self.subsets.sheets[:1], self.subsets.floors, self._walk.threads)
        return Survey(walk, flat, self._log_priors, top=0).masses

    @cached_property
    def largest(self) -> list[str]:
        if not self.collinear and sum(self.space.widths) <= self.space.largest:
            return list(self.terms)
        outweigh = 1e9 * np.arange(self.space.levels + 1, dtype=np.float64)
        return self.space.terms_of(int(Survey(self._walk, self._scores, outweigh, top=1).masks[0]))

    @cached_property
    def average(self) -> Average:
        shrinkage: Table | float = self.subsets.constant_shrinkage
        if np.isnan(self.subsets.constant_shrinkage):
            shrinkage, _ = tabulate(self.subsets.shrinkage, *self._range, relative=True)
        degrees = self.subsets.degrees(np.arange(sum(self.space.widths) + 1))
        weights = (self._scores, self._log_priors, self.posterior.log_total)
        return Average(self._walk, *weights, shrinkage, degrees)

    def sample(self, size: int, rng: np.random.Generator) -> Ints:
        """About `size` subsets from the posterior, in random order."""
        log_total = self.posterior.log_total
        return Draws(self._walk, self._scores, self._log_priors, log_total, size, rng).masks

    def columns(self, masks: Ints) -> Ints:
        """A row of columns for each of these subsets, padded with −1."""
        inside = masks[:, None] >> self.space.column_levels & 1
        places = np.where(inside, np.arange(inside.shape[1]), -1)
        return np.sort(places)[:, ::-1][:, : inside.sum(axis=1).max()]
