"""Invertible maps under which a posterior looks like a standard normal law."""

from typing import Protocol

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.weights import quantiles


class Chart(Protocol):
    """Both ways give the log of the volume that a unit of standard space has there."""

    def place(self, z: Floats) -> tuple[Floats, Floats | float]: ...

    def standardise(self, x: Floats) -> tuple[Floats, Floats | float]: ...


class Affine:
    """x = centre + root z."""

    def __init__(self, centre: Floats, root: Floats) -> None:
        self.centre, self.root = centre, root
        lengths = np.linalg.norm(root, axis=1)  # so that units do not upset the inversion
        self.inverse = np.linalg.inv(root / lengths[:, None]) / lengths
        self.log_volume = float(
            np.linalg.slogdet(root / lengths[:, None])[1] + np.log(lengths).sum()
        )

    def place(self, z: Floats) -> tuple[Floats, float]:
        return self.centre + z @ self.root.T, self.log_volume

    def standardise(self, x: Floats) -> tuple[Floats, float]:
        return (x - self.centre) @ self.inverse.T, self.log_volume

    def refitted(self, x: Floats, weights: Floats, size: float) -> "Affine":
        """Moved to the mean and covariance of a sample with this effective size.

        Eigenvalues that noise alone could spread are given one value, so that a small sample
        in many dimensions does not undo a good chart.
        """
        z, weights = self.standardise(x)[0], weights / weights.sum()
        mean = weights @ z
        z = z - mean
        variances, turns = np.linalg.eigh((z.T * weights) @ z)
        noise = min(np.sqrt(len(mean) / size), 0.9)
        typical = max(float(variances.mean() if noise == 0.9 else np.median(variances)), 1e-12)
        bulk = variances < typical * (1 + noise) ** 2
        bulk &= (variances > typical * (1 - noise) ** 2) | (noise == 0.9)
        if bulk.any():
            variances[bulk] = variances[bulk].mean()
        root = turns * np.sqrt(np.maximum(variances, 1e-12 * variances.max() + 1e-200))
        return Affine(self.place(mean)[0], self.root @ root @ turns.T)

    @classmethod
    def around(cls, x: Floats, weights: Floats | None = None) -> "Affine":
        """Each coordinate's median and the spread of its quartiles."""
        low, middle, high = quantiles(x, weights, np.array([0.25, 0.5, 0.75]))
        spreads = np.where(high > low, (high - low) / 1.349, 1e-3 * abs(middle) + 1e-8)
        return cls(middle, np.diag(spreads))
