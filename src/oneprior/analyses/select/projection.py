"""The reference's posterior, projected on one submodel."""

import math
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.regression.checks import interval_level
from oneprior.analyses.select import wording
from oneprior.analyses.select.draws import SIGMA
from oneprior.analyses.select.problem import Problem
from oneprior.analyses.select.projector import Draws, batches
from oneprior.data.frames import as_frame
from oneprior.numerics import Floats, Ints
from oneprior.numerics.t_mixtures import TMixtures
from oneprior.result import Result
from oneprior.summary import Summary

NORMAL = 1e12  # degrees of freedom


class Projection(Result):
    """Each of the reference's draws, moved to the nearest point of a submodel.

    `kl` is what that loses, summed over the rows and averaged over the draws. Every `error` is a
    Monte Carlo standard error that takes the draws to be independent.
    """

    def __init__(self, problem: Problem, reference: Draws, terms: Ints) -> None:
        projector = problem.projector
        self.terms = [projector.terms.names[term] for term in terms]
        self._problem, self._columns = problem, projector.terms.columns(terms[None])[0]
        projected, losses = projector.project(reference, self._columns)
        self._draws, self.kl = projector.outward(projected, self._columns), float(losses.mean())

    @property
    def draws(self) -> pd.DataFrame:
        """A row for each draw: the intercept, the submodel's slopes, and any residual sd."""
        names = [self._problem.columns[column] for column in self._columns]
        frame = pd.DataFrame(self._draws.coefficients, columns=pd.Index(names, name="column"))
        if not self._problem.counts:
            name = SIGMA
            while name in self._problem.columns:
                name += "_"
            frame[name] = self._draws.sigma
        return frame

    @property
    def coefficients(self) -> pd.DataFrame:
        """The mean and sd of the intercept and of each slope."""
        draws = self.draws.iloc[:, : len(self._columns)]
        return pd.DataFrame({"mean": draws.mean(), "sd": draws.std()})

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Each coefficient's central interval, and the standard error of its ends."""
        ends = _central(self._draws.coefficients.T, _tail(level))
        return pd.DataFrame(ends, self.coefficients.index, ["lower", "upper", "error"])

    def predict(self, data: Any, level: float | None = 0.95) -> pd.DataFrame:
        """For each new row: mean, sd, a central interval, and the standard error of its ends.

        These are of a new response in a Gaussian model, and otherwise of its expected value, such
        as the probability of success. The rows need only the columns that this submodel uses, and
        one that lacks a value gets NaN. `level=None` skips the interval.
        """
        frame, tail = as_frame(data), None if level is None else _tail(level)
        x = self._problem.matrix(frame, self.terms, self._columns)
        counts = self._problem.counts
        likelihood = counts.likelihood_in(frame) if counts else None
        known = x.sum(axis=1)
        if likelihood:
            known = likelihood.shifted(known) + likelihood.trials
        complete = np.flatnonzero(~np.isnan(known))
        values = np.full((len(frame), 5), np.nan)
        for part in batches(len(complete), len(self._draws.sigma)):
            rows = complete[part]
            means = x[rows] @ self._draws.coefficients.T
            if likelihood:
                means = likelihood.rows(rows).mean(means.T).T
            noise = 0 if likelihood else np.mean(self._draws.sigma**2)
            values[rows, :2] = np.column_stack([means.mean(1), np.sqrt(means.var(1) + noise)])
            if tail is not None:
                values[rows, 2:] = _central(means, tail) if likelihood else self._noisy(means, tail)
        return pd.DataFrame(values, frame.index, ["mean", "sd", "lower", "upper", "error"])

    def summary(self, *, level: float = 0.95) -> Summary:
        """What printing shows."""
        table = wording.coefficient_table(self.terms, self._estimates(level), level)
        facts = [("KL lost", f"{self.kl:.4g}, over {self._problem.design.n:,} rows")]
        return Summary(f"Projection of {self._problem.formula}", facts, [table])

    def to_dict(self, *, level: float = 0.95) -> dict[str, Any]:
        """The projection as plain values."""
        estimates, slopes = self._estimates(level), len(self._columns)
        return {
            "terms": self.terms,
            "kl": self.kl,
            "level": level,
            "coefficients": estimates.iloc[:slopes].to_dict("index"),
            SIGMA: None if self._problem.counts else estimates.iloc[slopes].to_dict(),
        }

    def _estimates(self, level: float) -> pd.DataFrame:
        draws = self.draws
        values = np.column_stack(
            [draws.mean(), draws.std(), _central(draws.values.T, _tail(level))]
        )
        return pd.DataFrame(values, draws.columns, ["mean", "sd", "lower", "upper", "error"])

    def _noisy(self, means: Floats, tail: float) -> Floats:
        scales = np.broadcast_to(self._draws.sigma, means.shape)
        mixtures = TMixtures(means, scales, np.full(means.shape[1], NORMAL))
        return mixtures.interval(tail, np.ones(len(means)))


def _central(draws: Floats, tail: float) -> Floats:
    """Each row's interval. The error is from the order statistics two standard errors away."""
    reach = 2 * math.sqrt(tail * (1 - tail) / draws.shape[1])
    levels = np.clip(np.add.outer([tail, 1 - tail], [-reach, 0, reach]), 0, 1)
    below, ends, above = np.quantile(draws, levels.T, axis=1)
    return np.column_stack([*ends, (above - below).max(axis=0) / 4])


def _tail(level: float) -> float:
    return (1 - interval_level(level)) / 2
