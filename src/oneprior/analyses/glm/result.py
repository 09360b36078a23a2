"""The result of a logistic, probit or Poisson regression."""

from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.glm.prediction import predict
from oneprior.analyses.glm.reading import Counts
from oneprior.analyses.regression.drawn import Drawing, DrawnRegression
from oneprior.comparison import SHOWN
from oneprior.errors import listing
from oneprior.families.glm.likelihoods import Binomial
from oneprior.families.linear.family import Linear
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.priors.zellner import Zellner
from oneprior.rules import Rule


class GeneralisedRegression(DrawnRegression):
    """`predict` gives the law of a count, and `error` is that of its mean.

    For binomial rows that state no trials, it gives the law of the probability instead.
    """

    def __init__(
        self, counts: Counts, full: Model, rule: Rule, search: Drawing, rng: np.random.Generator
    ) -> None:
        super().__init__(counts.design, full, rule, search, rng)
        self.family, self.link = counts.likelihood.family, counts.likelihood.link
        self.success, self._kind = counts.success, counts.likelihood.title
        self._counts = counts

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

    def _predict(self, frame: pd.DataFrame, functions: Floats, level: float | None) -> Floats:
        new = self._counts.likelihood_in(frame)
        known = ~np.isnan(new.shifted(new.trials))
        counts = not isinstance(new, Binomial) or "trials" in self._counts.stated_in(frame)
        values = np.full((len(frame), 5), np.nan)
        values[known] = predict(self._posterior, functions[known], new.rows(known), level, counts)
        return values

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
