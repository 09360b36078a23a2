"""Student's distribution function, whose log stays exact where the probability underflows."""

from typing import Any

import numpy as np
from scipy import special

from oneprior.numerics import Floats

TINY = 1e-250  # below this, SciPy's probability may have lost digits


def log_t_cdf(df: Any, t: Any) -> Floats:
    """log P(T < t) for Student's T."""
    chance = special.stdtr(df, t)
    logs = np.asarray(np.log(np.maximum(chance, TINY)))
    if (far := chance < TINY).any():
        df, t = (np.broadcast_to(v, chance.shape)[far] for v in (df, t))
        logs[far] = _far_tail(df / 2, 0.5, np.log(df) - 2 * np.log(-t)) - np.log(2)
    return logs


def _far_tail(a: Floats, b: Any, x: Floats) -> Floats:
    """By the incomplete beta function's continued fraction, of which a few terms do so far out."""
    theta, rest = special.expit(x), np.zeros(len(x))
    for m in range(12, -1, -1):
        rest = -(a + m) * (a + b + m) * theta / ((a + 2 * m) * (a + 2 * m + 1)) / (1 + rest)
        if m:
            rest = m * (b - m) * theta / ((a + 2 * m - 1) * (a + 2 * m)) / (1 + rest)
    leading = a * special.log_expit(x) + b * special.log_expit(-x) - special.betaln(a, b)
    return leading - np.log(a) - np.log1p(rest)
