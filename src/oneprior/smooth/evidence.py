"""The evidence on the smooth route: an integral with the likelihood, over one without."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.estimate import Estimate, product_of
from oneprior.estimators import Integral, integrate
from oneprior.estimators.importance import average
from oneprior.smooth.compiled import Batched
from oneprior.smooth.expectations import DRAFT, Fineness
from oneprior.smooth.measure import Likelihood, Measure

MANY = 50  # observations beyond which a projected prior's posterior is a thin ridge
ALIKE = 0.1  # the most that a sample of the rows may move the log density from place to place


class Fit(NamedTuple):
    """A likelihood, its data, the test of its overflow, and roughly how many observations."""

    likelihood: Likelihood | None = None
    data: tuple[Any, ...] = ()
    excuse: Any = None
    observations: float = 0


def posterior(prior: Measure, fit: Fit, effort: Effort) -> tuple[Measure, Integral]:
    """The integral with the likelihood, and the version of the prior that it was taken over."""
    best = None
    if prior.straight and fit.observations > MANY and (version := prior.straight()):
        best = _integral(version, fit, effort)
        if best[1].estimate.reliable:
            return best
    found = _integral(prior, fit, effort)
    if best is None and _doubt(found) > (effort.tolerance or 0.004 * max(1, prior.dim / 6)):
        version = prior.straight and prior.straight()
        best = _integral(version, fit, effort) if version else None
    return min(found, best or found, key=_doubt)


def evidence(prior: Measure, fit: Fit, effort: Effort) -> Estimate:
    if prior.total is None and effort.tolerance:
        effort = replace(effort, tolerance=effort.tolerance / math.sqrt(2), seed=effort.rng)
    total = prior.total
    if total is None and not prior.shared:
        total = _integral(prior, Fit(), effort)[1].estimate
    _, found = posterior(prior, fit, effort)
    if total is None:
        return product_of(found.estimate, _mean_inverse_total(prior, found, effort))
    return found.estimate / total


def _doubt(attempt: tuple[Measure, Integral]) -> float:
    return attempt[1].estimate.error + (not attempt[1].estimate.reliable)


def _integral(measure: Measure, fit: Fit, effort: Effort) -> tuple[Measure, Integral]:
    """With what any shortcut in its expectations has left out; and the measure that served."""
    found = integrate(measure.target(fit.likelihood, *fit.data, excuse=fit.excuse), effort)
    estimate = found.estimate
    if measure.thinned:
        if (ratio := _every_row(measure, fit, found, effort)) is None:
            whole = replace(
                measure,
                state=lambda u, fineness: measure.state(u, max(fineness, Fineness.FULL)),
                thinned=False,
            )
            return _integral(whole, fit, effort)
        estimate = replace(product_of(estimate, ratio), method=estimate.method)
    if measure.rough:
        points = found.equal(16 if measure.thinned else 64, effort.rng)
        changes = measure.change(Fineness.FINER, points, fit.likelihood, *fit.data)
        estimate = replace(estimate, error=math.hypot(estimate.error, 2 * changes.mean()))
    return measure, found._replace(estimate=estimate)


def _every_row(measure: Measure, fit: Fit, found: Integral, effort: Effort) -> Estimate | None:
    """The integral with every row over that with a sample of them, unless they differ much."""
    goal = effort.tolerance / 2 if effort.tolerance else max(found.estimate.error, 5e-4)
    most, changes = 4096 if effort.tolerance else 128, np.empty(0)
    while True:
        points = found.equal(max(len(changes), 32), effort.rng)
        more = measure.change(Fineness.FULL, points, fit.likelihood, *fit.data)
        if not (changes := np.append(changes, more)).std() < ALIKE:
            return None
        if (ratio := average(changes, "")).error < goal or len(changes) >= most:
            return ratio


def _mean_inverse_total(prior: Measure, found: Integral, effort: Effort) -> Estimate:
    """The posterior mean of one over the weight's total at each value of the hyperparameters.

    The rule has already divided by a guess at that total, so it is often constant.
    """
    whole, held = (
        replace(prior.target(), unimodal=True),
        np.isin(prior.axes.owners, list(prior.shared)),
    )
    own = Batched(
        lambda u: sum(prior.state(u, DRAFT).logs[name] for name in prior.shared), prior.dim
    )
    goal = effort.tolerance or max(found.estimate.error, 1e-3)
    totals: list[Estimate] = []
    for point in found.equal(256, effort.rng):
        total = integrate(whole.holding(point, held), Effort(tolerance=4 * goal, seed=effort.rng))
        totals.append(Estimate(own(point[None])[0]) / total.estimate)
        if (
            len(totals) >= 12
            and (mean := average(np.array([t.log for t in totals]), totals[0].method)).error < goal
        ):
            break
    return replace(mean, reliable=all(total.reliable for total in totals))
