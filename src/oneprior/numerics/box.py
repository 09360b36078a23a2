"""Bounded parameters as functions of free ones."""

import numpy as np
from scipy import special

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats


class Box:
    """A logit for a parameter with two bounds, and a logarithm for one with one."""

    def __init__(self, low: Floats, high: Floats) -> None:
        if (low >= high).any():
            at = int((low >= high).argmax())
            raise OnePriorError(
                f"A lower bound, {low[at]:g}, must be below its upper, {high[at]:g}."
            )
        self.low, self.high, self.dim = low, high, len(low)
        self._both = np.isfinite(low) & np.isfinite(high)
        self._one = np.isfinite(low) ^ np.isfinite(high)
        self._ends = np.where(np.isfinite(low), low, high)[self._one]
        self._signs = np.where(np.isfinite(low), 1.0, -1.0)[self._one]
        self.reach = np.select([self._both, self._one], [30.0, 150.0], 1e30)

    def holds(self, x: Floats) -> np.ndarray:
        return (self.low < x) & (x < self.high)

    def place(self, z: Floats) -> tuple[Floats, Floats]:
        """The parameters, and the log volume: -inf where rounding has put one on its bound."""
        x, two, one = z.copy(), z[:, self._both], z[:, self._one]
        widths = (self.high - self.low)[self._both]
        x[:, self._both] = self.low[self._both] + widths * special.expit(two)
        x[:, self._one] = self._ends + self._signs * np.exp(one)
        logs = (special.log_expit(two) + special.log_expit(-two) + np.log(widths)).sum(axis=1)
        return x, np.where(self.holds(x).all(axis=1), logs + one.sum(axis=1), -np.inf)

    def free(self, x: Floats) -> Floats:
        z, both = x.copy(), self._both
        z[:, both] = np.log(x[:, both] - self.low[both]) - np.log(self.high[both] - x[:, both])
        z[:, self._one] = np.log(self._signs * (x[:, self._one] - self._ends))
        return z

    def tamed(self, z: Floats, centre: Floats) -> Floats:
        """Dispersed points, drawn in where a logit or a logarithm has spread them enough."""
        return np.where(self._both | self._one, centre + np.arcsinh(z - centre), z)
