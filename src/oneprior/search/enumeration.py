"""Every admissible subset of a regression, weighed exactly."""

from functools import cached_property

import numpy as np

from oneprior.families.linear.subsets import Subsets
from oneprior.numerics import Floats, Ints
from oneprior.search.average import Average
from oneprior.search.kernel import Table
from oneprior.search.model_priors import ModelPrior
from oneprior.search.sample import Sample
from oneprior.search.space import Space
from oneprior.search.survey import Survey
from oneprior.search.tables import tabulate
from oneprior.search.walk import Walk


class Enumeration:
    """The posterior over a space. Each further pass over it is made on first use."""

    def __init__(
        self, space: Space, subsets: Subsets, model_prior: ModelPrior, *, top: int, threads: int
    ) -> None:
        self.space, self.subsets, self.model_prior = space, subsets, model_prior
        self._walk = Walk(space, subsets.sheets, subsets.floors, threads)
        sizes, signal = np.array(space.sizes), float(subsets.signals.max())
        self._range = (sizes, sum(space.widths), signal, subsets.n)
        self._scores, error = tabulate(subsets.log_evidence, *self._range)
        probes = np.expm1(np.linspace(0, np.log1p(signal), 5))
        self.error = error + max(subsets.error(sizes, probes), subsets.rounding)
        # Weights relative to the fullest model's keep the digits of the probabilities that matter.
        self.log_unit = float(np.trace(subsets.log_evidence(sizes[-1:], subsets.signals)[:, 0]))
        self._scores.coefficients[0, :, -1] -= self.log_unit
        # Indexed by the bits in a mask, of which the first is always set.
        self._log_priors = np.append(0, model_prior.log_probabilities(len(space.free)))
        self.posterior = Survey(self._walk, self._scores, self._log_priors, top)

    @property
    def models(self) -> int:
        return self.posterior.models

    @property
    def collinear(self) -> int:
        """The subsets that would be models but for deficient rank."""
        return self._walk.models - self.models

    @cached_property
    def prior_masses(self) -> Floats:
        """The log prior mass of the models with each level, and of those without it."""
        if self.models == 2 ** len(self.space.free):
            inclusion = self.model_prior.inclusion
            free = [[np.log(inclusion), np.log1p(-inclusion)]] * len(self.space.free)
            return np.array([[0, -np.inf], *free])
        flat = self._scores._replace(coefficients=np.zeros_like(self._scores.coefficients))
        walk = Walk(self.space, self.subsets.sheets[:1], self.subsets.floors, self._walk.threads)
        return Survey(walk, flat, self._log_priors, top=0).masses

    def log_priors(self, masks: Ints) -> Floats:
        """The subsets' log prior weights, before they are renormalised over the models."""
        return self._log_priors[np.bitwise_count(masks)]

    @cached_property
    def largest(self) -> int:
        """The model with the most terms, and of several such the best."""
        if not self.collinear and sum(self.space.widths) <= self.space.largest:
            return (1 << self.space.levels) - 1
        outweigh = 1e9 * np.arange(self.space.levels + 1, dtype=np.float64)
        return int(Survey(self._walk, self._scores, outweigh, top=1).masks[0])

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
        return Sample(self._walk, self._scores, self._log_priors, log_total, size, rng).masks
