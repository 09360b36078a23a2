"""The result of a regression."""

from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.regression import wording
from oneprior.analyses.regression.posterior import Posterior
from oneprior.analyses.terms import TermComparison, Terms
from oneprior.comparison import SHOWN
from oneprior.data.design import Design
from oneprior.data.frames import as_frame
from oneprior.effort import Seed, generator
from oneprior.errors import OnePriorError, number
from oneprior.families.linear.family import INTERCEPT
from oneprior.model import Model
from oneprior.rules import Rule
from oneprior.search.enumeration import Enumeration
from oneprior.submodels import Keep
from oneprior.summary import Summary


class Regression(TermComparison):
    """The posterior over every submodel of a regression. A model is named by its list of terms.

    The alternative is the largest admissible model, and the null has the kept terms alone.
    """

    _search: Enumeration

    def __init__(
        self,
        design: Design,
        full: Model,
        rule: Rule,
        search: Enumeration,
        order: list[int],
        rng: np.random.Generator,
    ) -> None:
        super().__init__(search, design.formula)
        self.full, self.rule = full, rule
        self.n, self.left_out = design.n, design.left_out
        self._design = design
        self._posterior = Posterior(search, order, rng)

    def model(self, terms: Terms, /) -> Model:
        """The submodel with these terms, its derived prior, and the data."""
        return self.full.restrict(Keep(self._labels(terms)), self.rule)

    # Coefficients and predictions

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each coefficient's exact posterior mean and sd, counting zero where it is left out."""
        mean, sd = self._posterior.moments(np.eye(len(self._column_index)), noise=0)
        return pd.DataFrame({"mean": mean, "sd": sd}, index=self._column_index)

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Each coefficient's central interval, and the standard error of its ends."""
        widths = [len(columns) for columns in self._design.terms.values()]
        presence = np.append(1.0, np.repeat(self.inclusion.to_numpy(), widths))
        ends = self._posterior.intervals(np.eye(len(presence)), 0, _level(level), presence)
        return pd.DataFrame(ends, index=self._column_index, columns=["lower", "upper", "error"])

    def predict(self, data: Any, level: float | None = 0.95) -> pd.DataFrame:
        """The model-averaged law of the response in new rows.

        Its mean and sd are exact; `lower` and `upper` bound a central interval, and `error` is
        their standard error. `level=None` skips the interval, which is nearly all of the work.
        A row that lacks a predictor gets NaN.
        """
        frame = as_frame(data)
        matrix = self._design.matrix(frame)
        complete = ~np.isnan(matrix[:, 0])
        functions = np.pad(matrix[complete], ((0, 0), (1, 0)), constant_values=1)
        values = np.full((len(frame), 5), np.nan)
        values[complete, :2] = np.transpose(self._posterior.moments(functions, noise=1))
        if level is not None:
            always = np.ones(len(functions))
            values[complete, 2:] = self._posterior.intervals(functions, 1, _level(level), always)
        return pd.DataFrame(values, frame.index, ["mean", "sd", "lower", "upper", "error"])

    def draws(self, size: int = 1000, rng: Seed = None) -> pd.DataFrame:
        """Draws from the posterior over all the models: the coefficients, and last `sigma`."""
        if not isinstance(size, Integral) or size < 1:
            raise OnePriorError(f"size must be a whole number of draws, at least 1, not {size!r}.")
        values = self._posterior.draws(int(size), generator(rng))
        return pd.DataFrame(values, columns=[*self._column_index, "sigma"])

    # Output

    def summary(self, *, level: float | None = None, models: int = SHOWN) -> Summary:
        """What printing shows; with a level, the coefficients have intervals too."""
        title = f"Bayesian linear regression: {self._design.formula.text}"
        facts = wording.facts(self._design, self.full.prior, self.rule, self._search)
        null = self._name(self._null())
        return Summary(
            title,
            [
                *facts,
                *(("Note", note) for note in self.notes),
                ("Median model", f"{self._name(self.median)} (inclusion above 1/2)"),
            ],
            [
                self._ranking_table(f"Best models, with Bayes factors against: {null}", models),
                wording.terms_table(self._design, self.terms, self._coefficients(level), level),
            ],
        )

    @property
    def notes(self) -> list[str]:
        """What was left out, and why."""
        return wording.notes(self._design, self.full, self._search)

    def to_dict(self, *, level: float | None = None, models: int = SHOWN) -> dict[str, Any]:
        """The result as plain values; with a level, the coefficients have intervals too."""
        return {
            "analysis": "regression",
            "formula": self._design.formula.text,
            "rows": self.n,
            "rows_left_out": self.left_out,
            "prior": f"{self.full.prior!r}: {self.full.prior.describe()}",
            "rule": self.rule.name,
            "model_prior": str(self._search.model_prior),
            "notes": self.notes,
            **super().to_dict(models=models),
            "coefficients": self._coefficients(level).to_dict("index"),
        }

    def _coefficients(self, level: float | None) -> pd.DataFrame:
        return self.coefficients if level is None else self.coefficients.join(self.intervals(level))

    @cached_property
    def _column_index(self) -> pd.Index:
        return pd.Index([INTERCEPT, *self._design.columns], name="column")


def _level(level: float) -> float:
    return number("The level of an interval", level, above=0, below=1)
