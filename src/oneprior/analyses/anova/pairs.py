"""The evidence that two of a term's means differ, for every pair."""

import itertools
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from oneprior.analyses.anova.posterior import Fitted
from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.estimators.lattice import default_tolerance, posterior_means
from oneprior.families.constrained.mixture import Normals
from oneprior.families.factorial.terms import Term
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.rules import JEFFREYS
from oneprior.submodels import Constraint

DECISIVE = 5.0  # a log Bayes factor, beyond which its error may grow in proportion


def differences(
    model: Model, term: Term, effort: Effort, weigh: Callable[[Model], Estimate]
) -> list[Estimate]:
    """Bayes factors against equal means, in the order of `itertools.combinations`.

    Each is the inverse of the posterior mean of Savage and Dickey's ratio given g, so one set of
    points serves all the pairs. A pair whose equation moves g too far is left to `weigh`.
    """
    fitted = Fitted.of(model, effort)
    posterior, means = fitted.posterior, fitted.family.means(term)
    rows = np.array([*means.values()])
    rows -= rows.mean(axis=0)
    prior, used = posterior.prior(rows)
    first, second = np.triu_indices(len(rows), 1)

    def variances(law: Normals) -> Floats:
        root = np.ascontiguousarray(law.root.T)
        products = (root @ root.mT).T
        return products[first, first] + products[second, second] - 2 * products[first, second]

    def log_ratios(log_g: Floats) -> Floats:
        law = posterior.at(log_g, rows)
        after, before = variances(law), variances(prior.at(log_g[:, used], rows))
        squares = (law.mean[first] - law.mean[second]) ** 2 / (after * law.squares)
        return (np.log(before / after) - posterior.degrees * np.log1p(squares)) / 2

    ratios, factors = posterior_means(fitted.integral, log_ratios, rows.size), []
    for pair, ratio in zip(itertools.combinations(map(term.spelt, means), 2), ratios, strict=True):
        usual = default_tolerance(posterior.dim) * max(1, abs(ratio.log) / DECISIVE)
        if ratio.reliable and ratio.error <= 2 * (effort.tolerance or usual):  # of two integrals
            factors.append(Estimate(0.0) / ratio)
        else:
            equal = model.restrict(Constraint(" = ".join(pair), pair), JEFFREYS)
            factors.append(fitted.integral.estimate / weigh(equal))
    return factors


def table(means: pd.Series, factors: list[Estimate]) -> pd.DataFrame:
    """With the prior odds that make it an even bet that all the means are equal."""
    first, second = (means.iloc[side] for side in np.triu_indices(len(means), 1))
    odds, logs = 2 ** (2 / len(means)) - 1, np.array([factor.log for factor in factors])
    columns = {
        "difference": first.to_numpy() - second.to_numpy(),
        "log_bayes_factor": logs,
        "error": [factor.error for factor in factors],
        "prior_odds": odds,
        "posterior": expit(logs + np.log(odds)),
        "reliable": [factor.reliable for factor in factors],
    }
    index = pd.MultiIndex.from_arrays([first.index, second.index], names=["first", "second"])
    return pd.DataFrame(columns, index)
