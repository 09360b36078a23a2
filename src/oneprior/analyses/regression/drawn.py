"""The result of a regression whose coefficients are known only by draws."""

import zlib
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from oneprior.analyses.regression.marginals import Marginals
from oneprior.analyses.regression.result import Regression
from oneprior.analyses.regression.wording import Searched
from oneprior.data.design import Design
from oneprior.estimate import Estimate
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.numerics.t_mixtures import TMixtures
from oneprior.rules import Rule
from oneprior.search.pooled import Pooled

COMPONENTS = 2**12  # normal laws in a predictive mixture


class Drawing(Searched, Protocol):
    def draw(self, rng: np.random.Generator) -> Pooled:
        """Weighted draws of the coefficients."""


class DrawnRegression(Regression):
    _search: Drawing

    def __init__(
        self, design: Design, full: Model, rule: Rule, search: Drawing, rng: np.random.Generator
    ) -> None:
        super().__init__(design, full, rule, search)
        self._seed = int(rng.integers(2**63))

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each coefficient's posterior mean, sd and median, counting zero where it is left out.

        Under separation there may be no mean, which is then NaN, or no variance.
        """
        mean, sd, error = self._posterior.moments().T
        median, doubt = self._posterior.quantiles(0.5).T
        columns = {"mean": mean, "sd": sd, "median": median}
        errors = {"mean_error": error, "median_error": doubt}
        return pd.DataFrame(columns | errors, index=self._column_index)

    def _compute(self, labels: list[str]) -> Estimate:
        key = zlib.crc32(repr(sorted(labels)).encode())
        return self.model(labels).evidence(rng=np.random.default_rng([self._seed, key]))

    def _intervals(self, level: float) -> Floats:
        lower, upper = (self._posterior.quantiles((1 + side * level) / 2) for side in (-1, 1))
        return np.column_stack([lower[:, 0], upper[:, 0], np.maximum(lower[:, 1], upper[:, 1])])

    def _draws(self, size: int, rng: np.random.Generator) -> Floats:
        return self._posterior.draws(size, rng)

    @cached_property
    def _posterior(self) -> Marginals:
        widths = [len(columns) for columns in self._design.terms.values()]
        errors = np.append(0.0, np.repeat(self.inclusion_error.to_numpy(), widths))
        pooled = self._search.draw(np.random.default_rng(self._seed))
        return Marginals(pooled, self._presence, errors, self._seed)


class ProjectedRegression(DrawnRegression):
    """A linear regression under KL projection of a NormalInverseGamma prior. σ ends each draw."""

    def _predict(self, frame: pd.DataFrame, functions: Floats, level: float | None) -> Floats:
        draws, values = self._posterior.thinned(0)[0], np.full((len(functions), 5), np.nan)
        draws = sparse.csr_array(draws).toarray()
        for start in range(0, len(functions), 64):
            rows, sigmas = slice(start, start + 64), draws[:, -1]
            centres = functions[rows] @ draws[:, :-1].T
            values[rows, 0] = centres.mean(axis=1)
            values[rows, 1] = np.sqrt(centres.var(axis=1) + np.mean(sigmas**2))
            if level is not None:
                centres, scales = np.broadcast_arrays(centres[:, :COMPONENTS], sigmas[:COMPONENTS])
                normals = TMixtures(centres, scales, np.full(COMPONENTS, 1e9))
                values[rows, 2:] = normals.interval((1 - level) / 2, np.ones(len(centres)))
        return values
