"""The law of new counts, from draws over all the models."""

import numpy as np

from oneprior.analyses.regression.marginals import Marginals, spread
from oneprior.families.glm.designs import blocks
from oneprior.families.glm.likelihoods import Likelihood
from oneprior.numerics import Floats

NODES = 96  # that stand for the law of a row's linear predictor


def predict(
    posterior: Marginals,
    functions: Floats,
    likelihood: Likelihood,
    level: float | None,
    counts: bool,
) -> Floats:
    """Means, sds, intervals and the errors of the means: of the counts, or of their mean."""
    (values, members), found = (
        posterior.thinned(len(functions)),
        np.full((len(functions), 5), np.nan),
    )
    for rows in blocks(len(functions), len(members), 2**17):
        own, eta = likelihood.rows((rows, None)), np.ascontiguousarray(functions[rows] @ values.T)
        means = own.mean(eta)
        mean, variance = means.mean(axis=1), means.var(axis=1)
        error = spread((means - mean[:, None]) @ members)
        if counts or level is not None:
            eta.sort(axis=1)
            nodes, weights = _nodes(eta)
            variance += own.variance(nodes) @ weights if counts else 0
        found[rows, 0], found[rows, 1], found[rows, 4] = mean, np.sqrt(variance), error
        for column, tail in enumerate([(1 - level) / 2, (1 + level) / 2] if level else []):
            if counts:
                ends = _count_quantiles(own, nodes, weights, tail, mean, np.sqrt(variance))
            else:
                ends = own.mean(eta[:, [int(tail * len(members))]])[:, 0]
            found[rows, 2 + column] = ends
    return found


def _nodes(ordered: Floats) -> tuple[Floats, Floats]:
    """The means of runs of ordered draws, which are shortest in the tails, and their weights."""
    count = ordered.shape[1]
    edges = np.unique(np.rint(count * np.sin(np.linspace(0, np.pi / 2, NODES)) ** 2).astype(int))
    sizes = np.diff(edges)
    return np.add.reduceat(ordered, edges[:-1], axis=1) / sizes, sizes / count


def _count_quantiles(
    likelihood: Likelihood, nodes: Floats, weights: Floats, level: float, mean: Floats, sd: Floats
) -> Floats:
    """By bisection within Cantelli's bounds, until whole numbers or floats run out."""
    odds = (level / (1 - level)) ** 0.5
    low, high = np.maximum(np.floor(mean - sd / odds), 0) - 1, np.ceil(mean + sd * odds)
    while (open_ := (low < (middle := np.floor((low + high) / 2))) & (middle < high)).any():
        reached = likelihood.cdf(np.maximum(middle, 0)[:, None], nodes) @ weights >= level
        low, high = np.where(open_ & ~reached, middle, low), np.where(open_ & reached, middle, high)
    return high
