"""The result of a logistic, probit or Poisson regression."""

import zlib
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from oneprior.analyses.glm.posterior import Posterior
from oneprior.analyses.glm.reading import Counts
from oneprior.analyses.regression.result import Regression
from oneprior.analyses.regression.wording import Searched
from oneprior.comparison import SHOWN
from oneprior.errors import listing
from oneprior.estimate import Estimate
from oneprior.families.glm.likelihoods import Binomial
from oneprior.families.linear.family import Linear
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.priors.zellner import Zellner
from oneprior.rules import Rule
from oneprior.search.glm.draws import Pooled


class Drawing(Searched, Protocol):
    def draw(self, rng: np.random.Generator) -> Pooled:
        """Weighted draws of the coefficients."""


class GeneralisedRegression(Regression):
    """Coefficients and predictions come from draws, so they have Monte Carlo errors.

    `predict` gives the law of a count, and `error` is that of its mean. For binomial rows that
    state no trials, it gives the law of the probability of a success instead.
    """

    _search: Drawing

    def __init__(
        self, counts: Counts, full: Model, rule: Rule, search: Drawing, rng: np.random.Generator
    ) -> None:
        super().__init__(counts.design, full, rule, search)
        self.family, self.link = counts.likelihood.family, counts.likelihood.link
        self.success, self._kind = counts.success, counts.likelihood.title
        self._counts, self._seed = counts, int(rng.integers(2**63))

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

    @property
    def notes(self) -> list[str]:
        found, orders = super().notes, self._posterior.pooled.orders
        if self.success is not None:
            found.insert(0, f"A success is {self.success!r}.")
        for lacking, moment in ((orders <= 1, "mean"), ((orders > 1) & (orders <= 2), "variance")):
            if lacking.any():
                found.append(
                    "Some models separate the successes from the failures, so there is no "
                    f"posterior {moment} for {listing(self._column_index[lacking])}. Go by the "
                    "median and the interval. The Bayes factors are finite and accurate."
                )
        return found

    def to_dict(self, *, level: float | None = None, models: int = SHOWN) -> dict[str, Any]:
        about = {"family": self.family, "link": self.link, "success": self.success}
        return {"analysis": "regression", **about, **super().to_dict(level=level, models=models)}

    def _compute(self, labels: list[str]) -> Estimate:
        key = zlib.crc32(repr(sorted(labels)).encode())
        return self.model(labels).evidence(rng=np.random.default_rng([self._seed, key]))

    def _intervals(self, level: float) -> Floats:
        lower, upper = (self._posterior.quantiles((1 + side * level) / 2) for side in (-1, 1))
        return np.column_stack([lower[:, 0], upper[:, 0], np.maximum(lower[:, 1], upper[:, 1])])

    def _predict(self, frame: pd.DataFrame, functions: Floats, level: float | None) -> Floats:
        new = self._counts.likelihood_in(frame)
        known = ~np.isnan(new.shifted(new.trials))
        counts = not isinstance(new, Binomial) or "trials" in self._counts.stated_in(frame)
        values = np.full((len(frame), 5), np.nan)
        values[known] = self._posterior.predict(functions[known], new.rows(known), level, counts)
        return values

    def _draws(self, size: int, rng: np.random.Generator) -> Floats:
        return self._posterior.draws(size, rng)

    def _describe_prior(self) -> str:
        prior, likelihood = self.full.prior, self._counts.likelihood
        if not isinstance(prior, Zellner):
            return "each coefficient has this law, the intercept too, on the columns as given"
        return (
            "slopes ~ Normal(0, g I^-1), where I is their information under the intercept-only "
            f"fit and {prior.law()}; on centred columns the intercept is "
            f"Normal(0, {likelihood.intercept_sd:g})"
        )

    @property
    def _columns(self) -> Linear:
        return self.full.family.linear  # type: ignore[attr-defined]

    @cached_property
    def _posterior(self) -> Posterior:
        widths = [len(columns) for columns in self._design.terms.values()]
        errors = np.append(0.0, np.repeat(self.inclusion_error.to_numpy(), widths))
        pooled = self._search.draw(np.random.default_rng(self._seed))
        return Posterior(pooled, self._presence, errors, self._seed)
