"""Laws that are known by their density alone."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from oneprior.estimate import Estimate, sum_of
from oneprior.numerics import Floats
from oneprior.numerics.line import Bulk, Line
from oneprior.priors.law import Law

Piece = tuple[float, float]
LogFunction = Callable[[Floats], Floats]


class Numerical(Law):
    """A density up to a constant on some intervals. All else is quadrature, good to about 1e-9."""

    @property
    @abstractmethod
    def pieces(self) -> list[Piece]:
        """The intervals that make up the support, in order."""

    @property
    @abstractmethod
    def bulks(self) -> list[Bulk]:
        """Where to look for the mass."""

    @abstractmethod
    def log_kernel(self, x: Any) -> Any:
        """The log density, up to a constant."""

    @cached_property
    def total(self) -> Estimate:
        """The integral of the kernel."""
        return integral(self.log_kernel, self.pieces, self.bulks)

    def support(self) -> tuple[float, float]:
        return self.pieces[0][0], self.pieces[-1][1]

    def logpdf(self, x: Any) -> Any:
        x = np.asarray(x, dtype=float)
        inside = np.any([(low <= x) & (x <= high) for low, high in self.pieces], axis=0)
        with np.errstate(all="ignore"):
            return np.where(inside, self.log_kernel(x) - self.total.log, -math.inf)[()]

    def cdf(self, x: Any) -> Any:
        x = np.asarray(x, dtype=float)
        below = sum(
            (x > line.low) * (first + inner * table.cdf(line.t(x))) + (x >= line.high) * last
            for line, table, (first, inner, last) in self._tables
        )
        return np.minimum(below, 1)[()]

    def ppf(self, q: Any) -> Any:
        q = np.asarray(q, dtype=float)
        x, below = np.where(q == 0, self.support()[0], math.nan), 0.0
        for line, table, (first, inner, last) in self._tables:
            level = np.clip((q - below - first) / max(inner, 1e-300), 0, 1)
            x = np.where(q > below, line.x(table.ppf(level)), x)
            below += first + inner + last
        return np.where(q >= 1, np.where(q == 1, self.support()[1], math.nan), x)[()]

    def mean(self) -> float:
        centre = self.median()
        return centre + self._moment(1, centre, math.inf) - self._moment(1, centre, -math.inf)

    def var(self) -> float:
        if not math.isfinite(mean := self.mean()):
            return abs(mean)
        return self._moment(2, mean, math.inf) + self._moment(2, mean, -math.inf)

    def _moment(self, power: int, centre: float, end: float) -> float:
        """E |x − centre|^power, over the side of the centre that faces the end."""
        side = overlap(self.pieces, [(min(centre, end), max(centre, end))])
        part = integral(
            lambda x: self.log_kernel(x) + power * np.log(np.abs(x - centre)), side, self.bulks
        )
        return float(Estimate(part.log - self.total.log))

    @cached_property
    def _tables(self) -> list[tuple[Line, Any, Floats]]:
        """Each piece's table, with the probabilities before it, in it and after it."""
        lines = [Line(*piece, self.bulks) for piece in self.pieces]
        tables = [line.table(self.log_kernel) for line in lines]
        rests = np.array([line.rests(self.log_kernel) for line in lines])
        logs = np.insert(rests, 1, [table.log_total for table in tables], axis=1)
        masses = np.exp(logs - logs.max())
        return list(zip(lines, tables, masses / masses.sum(), strict=True))


def integral(log_f: LogFunction, pieces: Sequence[Piece], bulks: Sequence[Bulk]) -> Estimate:
    """The integral of exp(log_f) over some intervals. Its log is infinite if it diverges."""
    parts = [Line(*piece, bulks).integral(log_f) for piece in pieces]
    total = sum_of([Estimate(*part, "quadrature") for part in parts], independent=False)
    return replace(total, reliable=total.error < 1e-3)


def pieces_of(law: Any) -> list[Piece]:
    return law.pieces if isinstance(law, Numerical) else [law.support()]


def bulks_of(law: Any) -> list[Bulk]:
    if hasattr(type(law), "bulks"):
        return law.bulks
    return [(float(law.ppf(0.16)), float(law.isf(0.16)))]


def overlap(these: Sequence[Piece], those: Sequence[Piece]) -> list[Piece]:
    """The intervals that two lists of them share."""
    shared = [(max(a, c), min(b, d)) for a, b in these for c, d in those]
    return sorted((low, high) for low, high in shared if low < high)
