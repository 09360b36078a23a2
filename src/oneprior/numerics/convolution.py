"""The mean of a function of a sum of independent variables, by their characteristic functions."""

from collections.abc import Callable

import numpy as np
from scipy import special

from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum

SPAN = 16.0  # standard deviations of the sum, either way
FREQUENCIES = 64  # at a time
MOST_BLOCKS = 12
NODES, WEIGHTS = np.polynomial.legendre.leggauss(160)


def log_mean_at_sum(
    log_f: Callable[[Floats], Floats], values: Floats, log_weights: Floats
) -> tuple[float, float]:
    """log E f(Σ X) and its error, for a log-concave f. Each row is a fine trapezoid rule for an X.

    Every law is first tilted by one exponential, which moves their sum to where f has weight.
    """
    tilt = _saddle(log_f, values, log_weights)
    (log, error), (coarse, _) = (
        _tilted_mean(log_f, values[:, ::step], log_weights[:, ::step] + np.log(step), tilt)
        for step in (1, 2)
    )
    return log, float(np.nan_to_num(error + abs(log - coarse), nan=np.inf)) + 1e-10


def _moments(values: Floats, log_weights: Floats, tilt: float) -> tuple[Floats, Floats, float]:
    """Each tilted law's weights and mean, and the sum's standard deviation."""
    weights = special.softmax(log_weights + tilt * values, axis=1)
    means = np.vecdot(weights, values)
    return weights, means, np.sqrt(np.vecdot(weights, (values - means[:, None]) ** 2).sum())


def _saddle(log_f: Callable[[Floats], Floats], values: Floats, log_weights: Floats) -> float:
    """The tilt that equals the slope of log f at the tilted mean."""
    low, high = -60.0, 60.0
    for _ in range(32):
        tilt = np.sinh(middle := (low + high) / 2)
        _, means, sd = _moments(values, log_weights, tilt)
        below, above = log_f(means.sum() + np.array([-1e-3, 1e-3]) * sd)
        rising = above - below > 2e-3 * sd * tilt if np.isfinite(above - below) and sd else tilt < 0
        low, high = (middle, high) if rising else (low, middle)
    return float(tilt)


def _tilted_mean(
    log_f: Callable[[Floats], Floats], values: Floats, log_weights: Floats, tilt: float
) -> tuple[float, float]:
    weights, means, sd = _moments(values, log_weights, tilt)
    gaps, centre = (values - means[:, None]) / sd, means.sum()

    def rest(z: Floats) -> Floats:
        return np.fmax(log_f(centre + sd * z) - tilt * sd * z, -1e300)

    # What is left of f peaks at the centre, and may be far narrower than the sum's law.
    steps = SPAN * 0.8 ** np.arange(100)
    least, most = values.min(axis=1).sum() - centre, values.max(axis=1).sum() - centre
    low, high = (
        side * min([SPAN, abs(end) / sd, *steps[rest(side * steps) < rest(np.zeros(1)) - 30]])
        for side, end in ((-1, least), (1, most))
    )
    z = low + (high - low) * (NODES + 1) / 2
    logs = rest(z) + np.log(WEIGHTS * (high - low) / 2)
    masses, total, step = np.exp(logs - logs.max()), 0.0, np.pi / (2 * SPAN)
    # Every other frequency gives a second answer, with half the room for the law's tails.
    turn, waves = np.exp(1j * step * gaps), weights.astype(complex)
    terms = [masses.sum() / 2]
    for block in range(MOST_BLOCKS):
        for k in range(block * FREQUENCIES + 1, (block + 1) * FREQUENCIES + 1):
            waves *= turn
            terms.append(waves.sum(axis=1).prod() * (masses @ np.exp(-1j * k * step * z)))
        total, tail = np.sum(terms).real, np.abs(terms[-FREQUENCIES:]).sum()
        if tail < 1e-7 * total:
            break
    error = (2 * tail + abs(2 * np.sum(terms[::2]).real - total)) / abs(total)
    scale = log_sum(log_weights + tilt * (values - means[:, None])).sum()
    return float(scale + logs.max() + np.log(total * step / np.pi)), float(error)
