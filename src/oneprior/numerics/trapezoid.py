"""Integrals over the whole line or plane, by cheap rules that know when they have failed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.numerics.panels import CALL, LogDensity, Peak, log_integral, stacked

AGREEMENT = 1e-6  # between two steps; halving the step about squares the error
TERMS = 12_000  # of planes at a time, so that they stay in the cache


class Trapezoid:
    """A trapezoid rule in widths from a peak, whose steps grow beyond `bend` widths."""

    def __init__(self, step: float, bend: float, half: int) -> None:
        even = step * np.arange(-half, half + 1)
        self.step, self.bend, self.nodes = step, bend, bend * np.sinh(even / bend)
        # The sum, its difference from the sum over every other node, and the terms at the ends.
        signs = [np.ones(len(even)), (-1) ** np.arange(len(even)), 1e6 * (abs(even) == even[-1])]
        self._sums = (np.array(signs) * step * np.cosh(even / bend)).T

    def line(self, terms: Floats) -> tuple[Floats, Floats]:
        """For each row of logs at the nodes: the log of their integral, and its relative doubt."""
        top = terms.max(axis=1)
        total, change, ends = abs(_scaled(terms, top[:, None]) @ self._sums).T
        return top + np.log(total), (change + ends) / total

    def plane(self, terms: Floats) -> tuple[Floats, Floats]:
        """The same, for squares of logs."""
        top = terms.max(axis=(1, 2))
        rows = abs(_scaled(terms, top[:, None, None]) @ self._sums)
        sums = abs(self._sums.T @ rows)
        total = sums[:, 0, 0]
        return top + np.log(total), (sums[:, 1:, 0] + sums[:, 0, 1:]).sum(axis=1) / total


COARSE, FINE = Trapezoid(0.42, 7.0, 22), Trapezoid(0.25, 4.0, 44)


def log_line_integral(
    log_f: LogDensity, peaks: Sequence[Peak], *columns: Any
) -> tuple[Floats, Floats]:
    """`log_integral` from -inf to inf, far sooner if the integrand follows its first peak."""
    (centre, width), *others = peaks
    seen: Any = True
    for other, its_width in others:
        gap = abs(other - centre)
        step = FINE.step * (width**2 + (gap / FINE.bend) ** 2) ** 0.5
        seen = seen & (gap < FINE.nodes[-1] * width) & (2 * step < its_width)
    table, shape = stacked(seen, *(part for peak in peaks for part in peak), *columns)
    split = 1 + 2 * len(peaks)
    logs, errors = np.full((2, table.shape[1]), np.inf)
    tried = table[0].nonzero()[0]
    for at in range(0, len(tried), CALL):
        rows = tried[at : at + CALL]
        own = _pick(table, rows, 1)
        log, errors[rows] = FINE.line(log_f(own[1] + own[2] * FINE.nodes[None], *own[split:]))
        logs[rows] = log + np.log(table[2, rows])
    rough = ~(errors < AGREEMENT)
    errors = _error(logs, errors)
    if rough.any():
        own = list(table[:, rough])
        hints = list(zip(own[1:split:2], own[2:split:2], strict=True))
        logs[rough], errors[rough] = log_integral(log_f, hints, -np.inf, np.inf, *own[split:])
    return logs.reshape(shape), errors.reshape(shape)


def log_plane_integral(
    log_f: LogDensity, peak: Peak, peak_given: Callable[..., Peak], *columns: Any
) -> tuple[Floats, Floats]:
    """The log of the integral of exp(log_f(x, y, *columns)), which has one mode, and its error.

    `peak` is that in x, and `peak_given(x, *columns)` that in y. The error is infinite where
    no rule will do.
    """
    table, shape = stacked(*peak, *columns)
    logs, errors = np.empty((2, table.shape[1]))
    rough = np.arange(len(logs))
    for rule in (COARSE, FINE):
        batch = TERMS // len(rule.nodes) ** 2
        for at in range(0, len(rough), batch):
            rows = rough[at : at + batch]
            own = _pick(table, rows, 2)
            x = own[0] + own[1] * rule.nodes[None, :, None]
            centres, widths = peak_given(x, *own[2:])
            terms = log_f(x, centres + widths * rule.nodes, *own[2:]) + np.log(own[1] * widths)
            logs[rows], errors[rows] = rule.plane(terms)
        if not len(rough := rough[~(errors[rough] < AGREEMENT)]):
            break
    errors = _error(logs, errors)
    errors[rough] = np.inf
    return logs.reshape(shape), errors.reshape(shape)


def _pick(table: Floats, rows: Ints, axes: int) -> list[Any]:
    """Some integrands' columns, with axes for the nodes; a lone one's as scalars, for speed."""
    return list(table[:, rows[0]] if len(rows) == 1 else table[:, rows, *[None] * axes])


def _scaled(terms: Floats, top: Floats) -> Floats:
    return np.exp(np.maximum(terms - top, -300))  # subnormal results are very slow


def _error(logs: Floats, doubts: Floats) -> Floats:
    return doubts / 100 + 1e-11 + 1e-14 * abs(logs)
