"""Adaptive quadrature in log space over an interval, for many integrands at once.

Each panel takes a Lobatto rule. Its nodes include the panel's ends, so a peak or a steep edge
that lies on a boundary is always seen.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre

from oneprior.numerics import Floats, Ints

TOLERANCE = 1e-9  # on a panel's last Legendre coefficients; the rule itself is far better
BLOCK = 256  # integrands at a time
CALL = 128  # panels in one call of an integrand, which may have a rule of its own for each node
PASSES = 40
CROWD = 400  # more rough panels than this, for each integrand, are chasing its rounding errors

# A peak's first panels end this many widths from it, and the outermost ones at REACH.
LADDER = np.array([0, -48, -12, -3.5, 0, 3.5, 12, 48, 0])
REACH = np.array([-1000, 0, 0, 0, 0, 0, 0, 0, 1000])
QUARTERS = np.linspace(0, 1, 5)

NODES = np.concatenate([[-1], legendre.Legendre.basis(25).deriv().roots().real, [1]])
TO_SERIES = np.linalg.inv(legendre.legvander(NODES, len(NODES) - 1)).T
MASS_AND_TAIL = TO_SERIES[:, [0, -2, -1]]
PLACES = (NODES + 1) / 2

Peak = tuple[Any, Any]  # a centre and a width: numbers, or arrays with one for each integrand
LogDensity = Callable[..., Floats]


class Panels(NamedTuple):
    row: Ints  # whose integrand it is
    start: Floats
    width: Floats
    log_mass: Floats
    log_error: Floats


def log_integral(
    log_f: LogDensity, peaks: Sequence[Peak], low: Any, high: Any, *columns: Any
) -> tuple[Floats, Floats]:
    """The log of the integral of exp(log_f(x, *columns)) from low to high, and its error.

    The peaks, the ends and the columns broadcast together, and each element is one integral.
    Every mode must lie among the peaks or between two of them, and a tail that runs to infinity
    must fall at least exponentially on the scale of their widths.
    """
    rows, shape = stacked(low, high, *(part for peak in peaks for part in peak), *columns)
    table = rows.T
    result = np.empty((2, len(table)))
    for at in range(0, len(table), BLOCK):
        block = table[at : at + BLOCK]
        panels, total = _refine(log_f, block, len(peaks))
        errors = np.bincount(panels.row, np.exp(panels.log_error - total[panels.row]), len(block))
        result[:, at : at + BLOCK] = total, errors + 1e-14 * (1 + abs(total))
    return result[0].reshape(shape), result[1].reshape(shape)


def stacked(*values: Any) -> tuple[Floats, tuple[int, ...]]:
    """The values, broadcast together, with each flattened into a row; and their common shape."""
    shape = np.broadcast(*values).shape
    table = np.empty((len(values), *shape))
    for place, value in enumerate(values):
        table[place] = value
    return table.reshape(len(values), -1), shape


def _refine(log_f: LogDensity, table: Floats, peaks: int) -> tuple[Panels, Floats]:
    """Panels that each resolve their integrand, and every integral's log."""
    low, high = table[:, :1, None], table[:, 1:2, None]
    centres, widths = (table[:, first : 2 + 2 * peaks : 2, None] for first in (2, 3))
    columns = table[:, 2 + 2 * peaks :].T
    # Where a peak lies outside, the integrand falls from the nearer end, and more steeply.
    anchors = np.minimum(np.maximum(centres, low), high)
    steps = widths / (1 + abs(centres - anchors) / (4 * widths))
    marks = np.minimum(np.maximum(anchors + steps * LADDER + widths * REACH, low), high)
    marks = marks.reshape(len(table), -1)
    marks.sort()
    gaps = marks[:, 1:] - marks[:, :-1]
    used = gaps.nonzero()
    panels = _measure(log_f, columns, used[0], marks[used], gaps[used])
    for _ in range(PASSES):
        total = np.full(len(table), -np.inf)
        np.logaddexp.at(total, panels.row, panels.log_mass)
        # A huge log has lost digits that no panel can win back.
        allowed = total + np.log(TOLERANCE + 1e-14 * abs(total))
        rough = panels.log_error > allowed[panels.row]
        if not rough.any() or rough.sum() > CROWD * len(table):
            break
        row, start, width = (part[rough] for part in panels[:3])
        starts = (start[:, None] + width[:, None] * QUARTERS[:-1]).ravel()
        finer = _measure(log_f, columns, row.repeat(4), starts, width.repeat(4) / 4)
        pairs = zip(panels, finer, strict=True)
        panels = Panels._make(np.concatenate([old[~rough], new]) for old, new in pairs)
    return panels, total


def _measure(log_f: LogDensity, columns: Floats, row: Ints, start: Floats, width: Floats) -> Panels:
    nodes, own = start[:, None] + width[:, None] * PLACES, columns[:, row, None]
    calls = range(0, len(row), CALL)
    logs = np.concatenate([log_f(nodes[at : at + CALL], *own[:, at : at + CALL]) for at in calls])
    top = logs.max(axis=1, initial=-1e300)
    # The floor keeps exp from its slow subnormal path, and the logs below finite.
    sums = abs(np.exp(np.maximum(logs - top[:, None], -300)) @ MASS_AND_TAIL)
    scale = top + np.log(width)
    tail = sums[:, 1] + sums[:, 2] + 1e-300
    return Panels(row, start, width, scale + np.log(sums[:, 0]), scale + np.log(tail))


class Tabulated:
    """The law whose density is in proportion to exp(log_f) on some intervals.

    Probabilities are good to about 1e-9, and `log_total` is the log of the integral.
    """

    def __init__(
        self, log_f: LogDensity, peaks: Sequence[Peak], pieces: Sequence[tuple[float, float]]
    ) -> None:
        hints = [part for peak in peaks for part in peak]
        table = np.array([[*piece, *hints] for piece in pieces], dtype=float)
        panels, totals = _refine(log_f, table, len(peaks))
        order = panels.start.argsort()
        self._start, self._width = panels.start[order], panels.width[order]
        self._nodes = self._start[:, None] + self._width[:, None] * PLACES
        self._log_f = log_f
        self.log_total = float(np.logaddexp.reduce(totals))

    def expect(self, function: Callable[[Floats], Floats]) -> float:
        return float(((self._heights * function(self._nodes)) @ TO_SERIES[:, 0]).sum())

    def cdf(self, x: Floats) -> Floats:
        panel = np.maximum(self._start.searchsorted(x, side="right") - 1, 0)
        place = np.clip((x - self._start[panel]) / self._width[panel], 0, 1)
        return np.clip(self._cdf(panel, place), 0, 1)

    def ppf(self, level: Floats) -> Floats:
        panel = np.maximum(self._below.searchsorted(level) - 1, 0)
        place = np.zeros(np.shape(level))
        for bit in 0.5 ** np.arange(1, 48):
            place = place + bit * (self._cdf(panel, place + bit) < level)
        return self._start[panel] + self._width[panel] * place

    def _cdf(self, panel: Any, place: Floats) -> Floats:
        within = legendre.legval(2 * place - 1, self._antiderivatives[:, panel], tensor=False)
        return self._below[panel] + within

    @cached_property
    def _heights(self) -> Floats:
        """The density at each node, times its panel's width."""
        return np.exp(self._log_f(self._nodes) - self.log_total) * self._width[:, None]

    @cached_property
    def _antiderivatives(self) -> Any:
        return legendre.legint((self._heights @ TO_SERIES).T, lbnd=-1, scl=0.5)

    @cached_property
    def _below(self) -> Floats:
        return np.concatenate([[0], np.cumsum(self._heights @ TO_SERIES[:, 0])[:-1]])
