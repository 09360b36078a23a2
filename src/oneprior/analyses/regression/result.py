"""The result of a regression."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.regression import wording
from oneprior.analyses.regression.checks import interval_level
from oneprior.analyses.regression.posterior import Posterior
from oneprior.analyses.terms import TermComparison, Terms
from oneprior.comparison import SHOWN
from oneprior.data.design import Design
from oneprior.data.frames import as_frame
from oneprior.effort import Seed, generator
from oneprior.errors import whole
from oneprior.families.linear.family import INTERCEPT, Linear
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.rules import Rule
from oneprior.submodels import Keep
from oneprior.summary import Summary


class Regression(TermComparison):
    """The posterior over every submodel of a regression. A model is named by its list of terms.

    The alternative is the largest admissible model, and the null has the kept terms alone.
    """

    _search: wording.Searched
    _kind = "linear"

    def __init__(self, design: Design, full: Model, rule: Rule, search: wording.Searched) -> None:
        super().__init__(search, design.formula)
        self.full, self.rule = full, rule
        self.n, self.left_out = design.n, design.left_out
        self._design = design

    def model(self, terms: Terms, /) -> Model:
        """The submodel with these terms, its derived prior, and the data."""
        return self.full.restrict(Keep(self._labels(terms)), self.rule)

    # Coefficients and predictions

    @property
    @abstractmethod
    def coefficients(self) -> pd.DataFrame:
        """Each coefficient's posterior mean and sd, counting zero where it is left out."""

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Each coefficient's central interval, and the standard error of its ends."""
        ends = self._intervals(interval_level(level))
        return pd.DataFrame(ends, index=self._column_index, columns=["lower", "upper", "error"])

    def predict(self, data: Any, level: float | None = 0.95) -> pd.DataFrame:
        """The model-averaged law of the response in new rows.

        `lower` and `upper` bound a central interval, and `error` is their standard error.
        `level=None` skips the interval, which is most of the work. A row that lacks a predictor
        gets NaN.
        """
        frame = as_frame(data)
        matrix = self._design.matrix(frame)
        complete = ~np.isnan(matrix[:, 0])
        functions = np.pad(matrix[complete], ((0, 0), (1, 0)), constant_values=1)
        level = None if level is None else interval_level(level)
        values = np.full((len(frame), 5), np.nan)
        values[complete] = self._predict(frame[complete], functions, level)
        return pd.DataFrame(values, frame.index, ["mean", "sd", "lower", "upper", "error"])

    def draws(self, size: int = 1000, rng: Seed = None) -> pd.DataFrame:
        """Draws of the coefficients over all the models, and last a linear regression's `sigma`."""
        values = self._draws(whole("size", size, 1), generator(rng))
        return pd.DataFrame(values, columns=[*self._column_index, "sigma"][: values.shape[1]])

    @abstractmethod
    def _intervals(self, level: float) -> Floats: ...

    @abstractmethod
    def _predict(self, frame: pd.DataFrame, functions: Floats, level: float | None) -> Floats:
        """`functions` has a one and the columns for each row of the frame."""

    @abstractmethod
    def _draws(self, size: int, rng: np.random.Generator) -> Floats: ...

    # Output

    def summary(self, *, level: float | None = None, models: int = SHOWN) -> Summary:
        """What printing shows; with a level, the coefficients have intervals too."""
        title = f"Bayesian {self._kind} regression: {self._design.formula.text}"
        prior = f"{self.full.prior!r} on the full model: {self._describe_prior()}"
        facts = wording.facts(self._design, prior, self.rule, self._search)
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
                wording.terms_table(
                    self._design, self.terms, self._coefficients(level), level, self._trusted
                ),
            ],
        )

    @property
    def notes(self) -> list[str]:
        """What was left out, and why."""
        return wording.notes(self._design, self._columns, self._search)

    def to_dict(self, *, level: float | None = None, models: int = SHOWN) -> dict[str, Any]:
        """The result as plain values; with a level, the coefficients have intervals too."""
        return {
            "analysis": "regression",
            "formula": self._design.formula.text,
            "rows": self.n,
            "rows_left_out": self.left_out,
            "prior": f"{self.full.prior!r}: {self._describe_prior()}",
            "rule": self.rule.name,
            "model_prior": str(self._search.model_prior),
            "notes": self.notes,
            **super().to_dict(models=models),
            "coefficients": self._coefficients(level).to_dict("index"),
        }

    def _describe_prior(self) -> str:
        return self.full.prior.describe()

    @property
    def _columns(self) -> Linear:
        assert isinstance(self.full.family, Linear)
        return self.full.family

    @cached_property
    def _presence(self) -> Floats:
        """Each coefficient's probability of being in the model."""
        widths = [len(columns) for columns in self._design.terms.values()]
        return np.append(1.0, np.repeat(self.inclusion.to_numpy(), widths))

    def _coefficients(self, level: float | None) -> pd.DataFrame:
        return self.coefficients if level is None else self.coefficients.join(self.intervals(level))

    @cached_property
    def _column_index(self) -> pd.Index:
        return pd.Index([INTERCEPT, *self._design.columns], name="column")


class LinearRegression(Regression):
    """Means and standard deviations are exact, where the models were enumerated."""

    def __init__(
        self,
        design: Design,
        full: Model,
        rule: Rule,
        search: wording.Searched,
        posterior: Posterior,
    ) -> None:
        super().__init__(design, full, rule, search)
        self._posterior = posterior

    @property
    def coefficients(self) -> pd.DataFrame:
        mean, sd, error = self._posterior.moments(self._posterior.coefficients, noise=0)
        sampled = {"mean_error": error} if self.method == "sample" else {}
        return pd.DataFrame({"mean": mean, "sd": sd, **sampled}, index=self._column_index)

    def _intervals(self, level: float) -> Floats:
        return self._posterior.intervals(self._posterior.coefficients, 0, level, self._presence)

    def _predict(self, frame: pd.DataFrame, functions: Floats, level: float | None) -> Floats:
        values = np.full((len(functions), 5), np.nan)
        values[:, 0], values[:, 1], errors = self._posterior.moments(functions, noise=1)
        if level is not None:
            values[:, 2:] = self._posterior.intervals(functions, 1, level, np.ones(len(functions)))
        if self.method == "sample":
            values[:, 4] = np.fmax(values[:, 4], errors)
        return values

    def _draws(self, size: int, rng: np.random.Generator) -> Floats:
        return self._posterior.draws(size, rng)
