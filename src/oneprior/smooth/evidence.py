"""The evidence on the smooth route: an integral with the likelihood, over one without."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.estimate import Estimate, product_of
from oneprior.estimators import Integral, Target, integrate
from oneprior.estimators.importance import average
from oneprior.numerics import Floats
from oneprior.smooth.compiled import Batched
from oneprior.smooth.measure import Likelihood, Measure

THIN = 2000  # observations beyond which a projected prior's posterior is a thin ridge


class Fit(NamedTuple):
    """A likelihood, its data, the test of its overflow, and roughly how many observations."""

    likelihood: Likelihood | None = None
    data: tuple[Any, ...] = ()
    excuse: Any = None
    observations: float = 0


def posterior(prior: Measure, fit: Fit, effort: Effort) -> tuple[Measure, Integral]:
    """The integral with the likelihood, and the version of the prior that it was taken over."""
    versions = [lambda: prior, *([prior.straight] if prior.straight else [])]
    best = None
    for make in versions[:: -1 if fit.observations > THIN else 1]:
        if (version := make()) is None:
            continue
        found = _integral(version, fit, effort)
        if best is None or _doubt(found) < _doubt(best[1]):
            best = version, found
        if _doubt(found) < (effort.tolerance or 0.004 * max(1, prior.dim / 6)):
            break
    assert best
    return best


def evidence(prior: Measure, fit: Fit, effort: Effort) -> Estimate:
    if prior.total is None and effort.tolerance:
        effort = replace(effort, tolerance=effort.tolerance / math.sqrt(2), seed=effort.rng)
    total = prior.total
    if total is None and not prior.shared:
        total = _integral(prior, Fit(), effort).estimate
    _, found = posterior(prior, fit, effort)
    if total is None:
        return product_of(found.estimate, _mean_inverse_total(prior, found, effort))
    return found.estimate / total


def _doubt(found: Integral) -> float:
    return found.estimate.error + (not found.estimate.reliable)


def _integral(measure: Measure, fit: Fit, effort: Effort) -> Integral:
    """With the error of any numerical expectations, which a finer rule shows."""
    found = integrate(measure.target(fit.likelihood, *fit.data, excuse=fit.excuse), effort)
    if not measure.rough:
        return found
    usual, _, finer = measure.compiled(fit.likelihood)
    points = found.equal(64, effort.rng)
    with np.errstate(invalid="ignore"):
        changes = np.nan_to_num(finer(points, *fit.data) - usual(points, *fit.data), nan=1)
    error = math.hypot(found.estimate.error, 2 * changes.mean())
    return found._replace(estimate=replace(found.estimate, error=error))


def _mean_inverse_total(prior: Measure, found: Integral, effort: Effort) -> Estimate:
    """The posterior mean of one over the weight's total at each value of the hyperparameters.

    The rule has already divided by a guess at that total, so it is often constant.
    """
    whole, held = prior.target(), np.isin(prior.axes.owners, list(prior.shared))
    own = Batched(lambda u: sum(prior.state(u, 1).logs[name] for name in prior.shared), prior.dim)
    goal = effort.tolerance or max(found.estimate.error, 1e-3)
    totals: list[Estimate] = []
    for point in found.equal(256, effort.rng):
        total = integrate(_slice(whole, point, held), Effort(tolerance=4 * goal, seed=effort.rng))
        totals.append(Estimate(own(point[None])[0]) / total.estimate)
        if (
            len(totals) >= 12
            and (mean := average(np.array([t.log for t in totals]), totals[0].method)).error < goal
        ):
            break
    return replace(mean, reliable=all(total.reliable for total in totals))


def _slice(whole: Target, point: Floats, held: np.ndarray) -> Target:
    def filled(free: Floats) -> Floats:
        points = np.tile(point, (len(free), 1))
        points[:, ~held] = free
        return points

    def slopes(free: Floats) -> tuple[Floats, Floats]:
        assert exact
        values, gradients = exact(filled(free))
        return values, gradients[:, ~held]

    exact = whole.guide or whole.gradient
    return replace(
        whole,
        dim=int((~held).sum()),
        log_density=lambda free: whole.log_density(filled(free)),
        scatter=lambda noise: point[~held] + noise,
        gradient=whole.gradient and slopes,
        guide=whole.guide and slopes,
        names=np.array(whole.names)[~held].tolist(),
        reach=np.asarray(whole.reach)[~held],
        strict=False,
        unimodal=True,
        locate=lambda free: whole.locate(filled(free[None])[0]),
        excused=lambda free: whole.excused(filled(free)),
    )
