"""Integrals over the whole line: one cheap rule first, and adaptive panels where it fails."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.panels import CALL, LogDensity, Peak, log_integral

# A trapezoid rule in widths from the first peak, whose steps grow beyond BEND widths.
STEP, BEND = 0.25, 4.0
EVEN = STEP * np.arange(-44, 45)
NODES, LOG_WEIGHTS = BEND * np.sinh(EVEN / BEND), np.log(STEP * np.cosh(EVEN / BEND))
# The sum, its difference from the sum over every other node, and the terms at the ends.
SUMS = np.array([np.ones(len(EVEN)), (-1) ** np.arange(len(EVEN)), abs(EVEN) == EVEN[-1]]).T
AGREEMENT = 1e-6  # halving the step about squares the error


def log_line_integral(
    log_f: LogDensity, peaks: Sequence[Peak], *columns: Any
) -> tuple[Floats, Floats]:
    """`log_integral` from -inf to inf, far sooner if the integrand follows its first peak."""
    (centre, width), *others = peaks
    seen: Any = True
    for other, its_width in others:
        gap = abs(other - centre)
        step = STEP * (width**2 + (gap / BEND) ** 2) ** 0.5
        seen = seen & (gap < NODES[-1] * width) & (2 * step < its_width)
    given = (seen, *(part for peak in peaks for part in peak), *columns)
    shape = np.broadcast(*given).shape
    table = np.empty((len(given), *shape))
    for place, value in enumerate(given):
        table[place] = value
    table, split = table.reshape(len(given), -1), 1 + 2 * len(peaks)
    logs, errors = np.full((2, table.shape[1]), np.inf)
    tried = table[0].nonzero()[0]
    for at in range(0, len(tried), CALL):
        rows = tried[at : at + CALL]
        own = table[:, rows, None]
        terms = log_f(own[1] + own[2] * NODES, *own[split:]) + LOG_WEIGHTS
        top = terms.max(axis=1)
        total, change, ends = abs(np.exp(np.maximum(terms - top[:, None], -300)) @ SUMS).T
        logs[rows] = top + np.log(total * own[2, :, 0])
        errors[rows] = (change + 1e6 * ends) / total
    rough = ~(errors < AGREEMENT)
    errors = errors / 100 + 1e-11 + 1e-14 * abs(logs)
    if rough.any():
        own = table[:, rough]
        hints = list(zip(own[1:split:2], own[2:split:2], strict=True))
        logs[rough], errors[rough] = log_integral(log_f, hints, -np.inf, np.inf, *own[split:])
    return logs.reshape(shape), errors.reshape(shape)
