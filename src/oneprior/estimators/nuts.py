"""The no-U-turn sampler (Hoffman and Gelman 2014), for a whole population of chains at once."""

import numpy as np

from oneprior.estimators.charts import Affine
from oneprior.estimators.target import Climbable
from oneprior.numerics import Floats

MOST_DOUBLINGS = 5


def transition(
    function: Climbable, chart: Affine, x: Floats, steps: Floats, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Each chain's next point, and the mean acceptance. The chart sets the mass matrix."""

    def evaluate(z: Floats) -> tuple[Floats, Floats]:
        values, gradients = function(chart.place(z)[0])
        return values, gradients @ chart.root

    z, momenta = chart.standardise(x)[0], rng.standard_normal(x.shape)
    values, gradients = evaluate(z)
    levels = values - np.vecdot(momenta, momenta) / 2
    ends = np.array([[z, momenta, gradients]] * 2)  # [backward or forward, which vector, chain]
    sums, log_totals = momenta.copy(), np.zeros(len(x))
    active, accepted, taken = np.arange(len(x)), np.zeros(len(x)), np.zeros(len(x))
    for depth in range(MOST_DOUBLINGS):
        sides = rng.integers(2, size=len(active))
        step = (steps[active] * (2 * sides - 1))[:, None]
        place, momentum, gradient = ends[sides, :, active].transpose(1, 0, 2)
        places, moves, logs = (np.empty((2**depth, *a.shape)) for a in (place, place, sides))
        for leap in range(2**depth):
            momentum = momentum + step / 2 * gradient
            places[leap] = place = place + step * momentum
            value, gradient = evaluate(place)
            moves[leap] = momentum = momentum + step / 2 * gradient
            logs[leap] = value - np.vecdot(momentum, momentum) / 2 - levels[active]
        logs[~np.isfinite(logs)] = -np.inf
        accepted[active] += np.exp(np.minimum(logs, 0)).sum(axis=0)
        taken[active] += 2**depth
        sound = (logs > -1000).all(axis=0)
        for size in 2 ** np.arange(1, depth + 1):
            trees = moves.reshape(-1, size, *place.shape)
            sound &= ~_turned(trees.sum(axis=1), trees[:, 0], trees[:, -1]).any(axis=0)
        log_total = np.logaddexp.reduce(logs)
        chosen = (logs + rng.gumbel(size=logs.shape)).argmax(axis=0)
        jump = sound & (-rng.exponential(size=len(active)) < log_total - log_totals[active])
        z[active[jump]] = places[chosen[jump], jump]
        log_totals[active] = np.logaddexp(log_totals[active], log_total)
        ends[sides, :, active] = np.stack([place, momentum, gradient], axis=1)
        sums[active] += moves.sum(axis=0)
        active = active[sound & ~_turned(sums[active], *ends[:, 1, active])]
        if not len(active):
            break
    return chart.place(z)[0], float(np.mean(accepted / taken))


def _turned(total: Floats, first: Floats, last: Floats) -> np.ndarray:
    return (np.vecdot(total, first) <= 0) | (np.vecdot(total, last) <= 0)
