"""θ^hits (1 − θ)^misses as a function of the log odds, to full precision at any count."""

from typing import Any

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.panels import Peak


def log_gain(x: Any, hits: Any, misses: Any) -> Floats:
    """Its log at the log odds x, less `log_height`.

    Measured from near the peak, and in the rarer outcome, no large terms cancel.
    """
    sign, rare, n, chance = _anchor(hits, misses)
    gap = sign * x - np.log(chance / (1 - chance))
    if gap.max() < 700:
        return rare * gap - n * np.log1p(chance * np.expm1(gap))
    held = np.minimum(gap, 700.0)
    return rare * gap - n * (np.log1p(chance * np.expm1(held)) + (gap - held))


def log_height(hits: Any, misses: Any) -> Any:
    """Its log near the peak."""
    _, rare, n, chance = _anchor(hits, misses)
    return rare * np.log(chance) + (n - rare) * np.log1p(-chance)


def log_odds_peak(hits: Any, misses: Any) -> Peak:
    return np.log(hits / misses), (1 / hits + 1 / misses) ** 0.5


def log_pair_gain(level: Floats, ratio: Any, *cells: Any) -> Floats:
    """For two groups whose log odds are level ± ratio / 2, given each one's hits and misses."""
    return log_gain(level + ratio / 2, *cells[:2]) + log_gain(level - ratio / 2, *cells[2:])


def ratio_peak(*cells: Any) -> Peak:
    """The pair's peak in the ratio."""
    (first, width1), (second, width2) = log_odds_peak(*cells[:2]), log_odds_peak(*cells[2:])
    return first - second, (width1**2 + width2**2) ** 0.5


def level_peak(ratio: Any, hits1: Any, misses1: Any, hits2: Any, misses2: Any) -> Peak:
    """The pair's peak in the level, at a given ratio."""
    hits, misses = hits1 + hits2, misses1 + misses2
    spread = np.exp(np.minimum(np.maximum(ratio / 2, -300), 300))
    # The expected number of hits matches the observed one at the root of a quadratic.
    tilt = (misses1 - hits2) * spread + (misses2 - hits1) / spread
    odds = np.exp(-np.arcsinh(tilt / (2 * (hits * misses) ** 0.5))) * (hits / misses) ** 0.5
    first, second = odds * spread, odds / spread
    curvature = (hits1 + misses1) / (2 + first + 1 / first)
    curvature += (hits2 + misses2) / (2 + second + 1 / second)
    return np.log(odds), np.maximum(curvature, np.minimum(np.minimum(hits, misses), 1) / 2) ** -0.5


def _anchor(hits: Any, misses: Any) -> tuple[Any, ...]:
    common = hits > misses
    rare, n = common * misses + (1 - common) * hits, hits + misses
    return 1 - 2 * common, rare, n, (rare + 0.5) / (n + 1)
