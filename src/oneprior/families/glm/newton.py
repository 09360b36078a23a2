"""Newton's method for many generalised linear models at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oneprior.families.glm.designs import CACHED, Designs, Pool, Stacked, blocks
from oneprior.families.glm.likelihoods import Likelihood
from oneprior.numerics import Floats, Ints

MOST_STEPS = 200
RIDGE = 1e-10  # for each column's sum of squares: it keeps a fit finite under separation

# For some models and their coefficients: minus the log prior, its gradient, and its curvature.
Penalty = Callable[[Ints, Floats], tuple[Floats, Floats, Floats]]


class Fits(NamedTuple):
    """Each model's log likelihood to second order about a point, and the last step to the mode."""

    point: Floats
    total: Floats
    gradient: Floats
    curvature: Floats
    step: Floats


def maximise(
    likelihood: Likelihood,
    y: Floats,
    designs: Designs,
    penalty: Penalty,
    start: Floats,
    *,
    tolerance: float,
    fallback: tuple[Floats, Floats] | None = None,
) -> Fits:
    """Climb until the next step promises to gain less than the tolerance.

    `y` has a row for each model, or one for all. `fallback` gives coefficients and their known
    penalised totals, towards which a worse start is drawn back.
    """
    count, size = start.shape
    point, heights = fallback or (start, np.full(count, -np.inf))
    point, heights = point.copy(), heights.copy()
    shapes = (count, (count, size), (count, size, size))
    total, gradient, curvature = map(np.zeros, shapes)
    step, active = start - point, np.arange(count)
    for _ in range(MOST_STEPS):
        trial = point[active] + step[active]
        totals, gradients, curvatures = _expand(likelihood, y, designs, active, trial)
        costs, pulls, precisions = penalty(active, trial)
        risen = totals - costs >= heights[active] - 1e-12 * (1 + abs(totals))
        step[active[~risen]] /= 3
        moved = active[risen]
        point[moved], heights[moved] = trial[risen], (totals - costs)[risen]
        total[moved], gradient[moved] = totals[risen], gradients[risen]
        curvature[moved] = curvatures[risen]
        slopes = (gradients - pulls)[risen]
        step[moved] = np.linalg.solve((curvatures + precisions)[risen], slopes[..., None])[..., 0]
        risen[risen] = np.vecdot(slopes, step[moved]) < 2 * tolerance
        if not len(active := active[~risen]):
            break
    return Fits(point, total, gradient, curvature, step)


def ridge(precisions: Floats) -> Penalty:
    """Independent normal priors about zero, with these precisions [model, coefficient]."""

    def penalty(which: Ints, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        pulls, identity = precisions[which] * coefficients, np.eye(precisions.shape[1])
        return np.vecdot(pulls, coefficients) / 2, pulls, precisions[which, None] * identity

    return penalty


def project(
    likelihood: Likelihood,
    x: Floats,
    targets: Floats,
    start: Floats | None = None,
    *,
    tolerance: float = 1e-8,
) -> Floats:
    """The coefficients whose law is nearest, in KL divergence, to each row of expected counts.

    That is the fit to those counts as if they were data. `x` is one matrix [row, column] or one
    for each fit, and its first column is the intercept's.

    >>> from oneprior.families.glm.likelihoods import Log
    >>> x = np.array([[1.0, 0], [1, 0], [1, 1]])
    >>> np.exp(project(Log(np.ones(3)), x, np.array([[1.5, 2.5, 6.0]]))).round(6)
    array([[2., 3.]])
    """
    count, size = len(targets), x.shape[-1]
    columns = np.broadcast_to(np.arange(size), (count, size))
    designs = Stacked(x.mT) if x.ndim == 3 else Pool(x.T).designs(columns)
    squares = np.broadcast_to(likelihood.trials @ x**2, columns.shape)
    penalty = ridge(RIDGE * np.where(squares > 0, squares, 1))
    level = np.zeros((count, size))
    level[:, 0] = likelihood.level(targets)
    fallback = None
    if start is not None:
        totals = likelihood.total(targets, np.broadcast_to(level[:, :1], targets.shape))
        fallback = level, totals - penalty(np.arange(count), level)[0]
    start = level if start is None else np.broadcast_to(start, level.shape)
    fits = maximise(
        likelihood, targets, designs, penalty, start, tolerance=tolerance, fallback=fallback
    )
    return fits.point + fits.step


def _expand(
    likelihood: Likelihood, y: Floats, designs: Designs, which: Ints, coefficients: Floats
) -> list[Floats]:
    rows, parts = y.shape[-1], []
    # A matrix product wants several models at a time, even if they overflow the cache.
    for block in blocks(len(which), rows, max(CACHED, min(16 * rows, 16 * CACHED))):
        models = which[block]
        eta = designs.predictors(models, coefficients[block])
        totals, scores, weights = likelihood.expand(y if y.ndim == 1 else y[models], eta)
        parts.append((totals, designs.sums(models, scores), designs.grams(models, weights)))
    return [np.concatenate(part) for part in zip(*parts, strict=True)]
