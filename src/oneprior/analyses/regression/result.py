"""The result of a regression."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.regression import wording
from oneprior.analyses.regression.posterior import Posterior
from oneprior.comparison import SHOWN, Comparison, Entry
from oneprior.data.design import Design
from oneprior.data.frames import as_frame
from oneprior.errors import OnePriorError, listing, number
from oneprior.estimate import Estimate
from oneprior.families.linear.family import INTERCEPT
from oneprior.model import Model
from oneprior.rules import Rule
from oneprior.search.enumeration import Enumeration
from oneprior.submodels import Keep
from oneprior.summary import Summary

Terms = str | Iterable[str]


class Regression(Comparison):
    """The posterior over every submodel of a regression. A model is named by its list of terms.

    The alternative is the largest admissible model, and the null has the kept terms alone.
    """

    def __init__(
        self,
        design: Design,
        full: Model,
        rule: Rule,
        search: Enumeration,
        order: list[int],
        rng: np.random.Generator,
    ) -> None:
        self.full, self.rule = full, rule
        self.n, self.left_out = design.n, design.left_out
        self._design, self._search, self._space = design, search, search.space
        self._posterior = Posterior(search, order, rng)
        self._evidence: dict[frozenset[str], Estimate] = {}

    # Models

    def model(self, terms: Terms, /) -> Model:
        """The submodel with these terms, its derived prior, and the data."""
        return self.full.restrict(Keep(self._labels(terms)), self.rule)

    def evidence(self, terms: Terms, /) -> Estimate:
        """The evidence of the submodel with these terms."""
        labels = frozenset(self._labels(terms))
        if labels not in self._evidence:
            self._evidence[labels] = self.model(labels).evidence()
        return self._evidence[labels]

    @property
    def best(self) -> list[str]:
        """The terms of the most probable model."""
        return self._space.terms_of(int(self._search.posterior.masks[0]))

    @property
    def median(self) -> list[str]:
        """The median-probability model: the terms that are more likely in than out."""
        return [term for term, probability in self.inclusion.items() if probability > 0.5]

    # Terms

    @property
    def terms(self) -> pd.DataFrame:
        """Each term's prior and posterior inclusion probability and log inclusion Bayes factor.

        That is the posterior odds of the term over its prior odds, and is NaN for a term that is
        in every model or in none.
        """
        levels = [self._space.level(term) for term in self._space.terms]
        prior, posterior = self._search.prior_masses[levels], self._search.posterior.masses[levels]
        with np.errstate(invalid="ignore"):
            log_factors = np.diff(prior - posterior)[:, 0]
        columns = {"prior": _share(prior), "posterior": _share(posterior)}
        return pd.DataFrame({**columns, "log_bayes_factor": log_factors}, index=self._term_index)

    @property
    def inclusion(self) -> pd.Series:
        """The posterior probability that each term is in the model."""
        masses = self._search.posterior.masses[[*map(self._space.level, self._space.terms)]]
        return pd.Series(_share(masses), index=self._term_index, name="inclusion")

    def inclusion_bayes_factor(self, term: str) -> Estimate:
        """The evidence of the models with the term over that of the models without it."""
        log = float(self.terms.loc[self._design.formula.find(term), "log_bayes_factor"])
        if np.isnan(log):
            raise OnePriorError(f"The term {term!r} is in every model or in none.")
        return Estimate(log, 2 * self._search.error, "enumeration")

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

    # Output

    def summary(self, *, level: float | None = None, models: int = SHOWN) -> Summary:
        """What printing shows; with a level, the coefficients have intervals too."""
        title = f"Bayesian linear regression: {self._design.formula.text}"
        facts = wording.facts(self._design, self.full.prior, self.rule, self._search)
        null = wording.model_name(self._null())
        return Summary(
            title,
            [
                *facts,
                *(("Note", note) for note in self.notes),
                ("Median model", f"{wording.model_name(self.median)} (inclusion above 1/2)"),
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
            "method": "enumerate",
            "models_weighed": self._search.models,
            "notes": self.notes,
            "null": self._null(),
            "best": self.best,
            "median": self.median,
            "inclusion": self.inclusion.to_dict(),
            "terms": self.terms.to_dict("index"),
            "coefficients": self._coefficients(level).to_dict("index"),
            "models": self._records(models),
        }

    def _coefficients(self, level: float | None) -> pd.DataFrame:
        return self.coefficients if level is None else self.coefficients.join(self.intervals(level))

    def _ranking(self, most: int | None = None) -> Sequence[Entry]:
        search, null = self._search, self.evidence(self._null())
        masks, log_weights = search.posterior.masks[:most], search.posterior.log_weights[:most]
        log_priors = search.log_priors(masks)
        entries = []
        for mask, log_weight, log_prior in zip(
            masks.tolist(), log_weights, log_priors, strict=True
        ):
            log = null.log if mask == 1 else float(log_weight - log_prior + search.log_unit)
            entries.append(
                Entry(
                    wording.model_name(self._space.terms_of(mask)),
                    Estimate(log, search.error, "enumeration", baseline=null.baseline),
                    log_bayes_factor=log - null.log,
                    log_prior=log_prior - search.prior_masses[0, 0],
                    log_posterior=min(0.0, log_weight - search.posterior.log_total),
                )
            )
        return entries

    def _records(self, most: int | None = None) -> list[dict[str, Any]]:
        masks = self._search.posterior.masks[:most].tolist()
        records = zip(super()._records(most), map(self._space.terms_of, masks), strict=True)
        return [{**record, "terms": terms} for record, terms in records]

    def _alternative(self) -> list[str]:
        return self._space.terms_of(self._search.largest)

    def _null(self) -> list[str]:
        return list(self._space.kept)

    def _labels(self, terms: Terms) -> list[str]:
        """The terms as the formula labels them. A name from `table` stands for its terms."""
        formula = self._design.formula
        if isinstance(terms, str) and terms not in formula.terms:
            named = (r["terms"] for r in self._records() if r["model"] == terms)
            terms = next(named, [terms])
        labels = [formula.find(term) for term in Keep(terms).terms]
        for label in labels:
            if lacking := [margin for margin in formula.margins(label) if margin not in labels]:
                raise OnePriorError(
                    f"The term {label!r} enters only with its margins: add {listing(lacking)}."
                )
        return labels

    @cached_property
    def _term_index(self) -> pd.Index:
        return pd.Index(self._space.terms, name="term")

    @cached_property
    def _column_index(self) -> pd.Index:
        return pd.Index([INTERCEPT, *self._design.columns], name="column")


def _share(masses: np.ndarray) -> np.ndarray:
    """The first column's share of each row of log masses."""
    return np.exp(masses[:, 0] - np.logaddexp(*masses.T))


def _level(level: float) -> float:
    return number("The level of an interval", level, above=0, below=1)
