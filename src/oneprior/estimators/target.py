"""What an estimator knows of the function that it integrates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats

Climbable = Callable[[Floats], tuple[Floats, Floats]]  # points to values and gradients
STEP = 0.02  # of a standard deviation, for second differences
WORK = 4e9  # about so many nanoseconds of evaluations are spent before giving up on a tolerance


@dataclass(frozen=True)
class Target:
    """A function on all of R^dim. Every callable takes points as the rows of a matrix.

    `log_density` is -inf where the function is zero, and NaN where it is undefined.
    `scatter` turns standard normal noise into dispersed starting points, such as a prior's.
    `guide` gives the values and gradients of a function with much the same modes.
    `reach` is how far each coordinate can go before floating point fails the function.
    `cost` is roughly the nanoseconds that one evaluation takes.
    `hubs` are coordinates that are known to be scales or the like, which may set those of others.
    A `unimodal` target is not searched for further modes.
    A `strict` target must be defined at its starting points, as a model is wherever its prior goes,
    unless the point is `excused` because something has overflowed.
    """

    dim: int
    log_density: Callable[[Floats], Floats]
    scatter: Callable[[Floats], Floats]
    gradient: Climbable | None = None
    guide: Climbable | None = None
    names: Sequence[str] = ()
    reach: Floats | float = 1e30
    cost: float = 0.0
    hubs: Sequence[int] = ()
    unimodal: bool = False
    strict: bool = False
    title: str = "The posterior"
    locate: Callable[[Floats], str] = lambda point: str(np.round(point, 4).tolist())
    excused: Callable[[Floats], np.ndarray] = lambda points: np.zeros(len(points), dtype=bool)

    @property
    def budget(self) -> int:
        """The number of evaluations that one stage may take."""
        return int(np.clip(WORK / (self.cost + 100 * self.dim), 2**10, 2**21))

    @property
    def curvature_cost(self) -> int:
        """In evaluations."""
        return self.dim * (6 if self.guide or self.gradient else self.dim + 1)

    def holding(self, point: Floats, held: np.ndarray) -> "Target":
        """The function of the other coordinates, with these fixed at the point's."""

        def filled(free: Floats) -> Floats:
            points = np.tile(point, (len(free), 1))
            points[:, ~held] = free
            return points

        def scatter(noise: Floats) -> Floats:
            padded = np.zeros((len(noise), self.dim))
            padded[:, ~held] = noise
            return np.where(
                np.arange(len(noise))[:, None] % 2,
                self.scatter(padded)[:, ~held],
                point[~held] + noise,
            )

        def slopes(free: Floats) -> tuple[Floats, Floats]:
            assert exact
            values, gradients = exact(filled(free))
            return values, gradients[:, ~held]

        exact = self.guide or self.gradient
        return replace(
            self,
            dim=int((~held).sum()),
            log_density=lambda free: self.log_density(filled(free)),
            scatter=scatter,
            gradient=self.gradient and slopes,
            guide=self.guide and slopes,
            names=list(compress(self.names, ~held)),
            reach=np.broadcast_to(self.reach, self.dim)[~held],
            hubs=np.flatnonzero(np.isin(np.flatnonzero(~held), self.hubs)).tolist(),
            strict=False,
            locate=lambda free: self.locate(filled(free[None])[0]),
            excused=lambda free: self.excused(filled(free)),
        )

    def logs(self, points: Floats, usual: Any = False) -> Floats:
        """The log density. A NaN is an error at a `usual` point, and overflow at any other."""
        values = self.log_density(points)
        broken = np.isnan(values) | (values == np.inf)
        suspects = np.flatnonzero(broken & usual)
        for place in suspects[~self.excused(points[suspects])] if len(suspects) else ():
            raise OnePriorError(
                f"The log density is {'NaN' if np.isnan(values[place]) else 'infinite'} at "
                f"{self.locate(points[place])}. Every value that the prior or the bounds allow "
                "must give a valid distribution."
            )
        return np.where(broken, -np.inf, values)

    def slopes(self, points: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """Values and gradients to climb by: differences, within the scales, if need be."""
        if exact := self.guide or self.gradient:
            values, gradients = exact(points)
        else:
            values, gradients = differences(self.logs, points, scales)
        sound = np.isfinite(values) & np.isfinite(gradients).all(axis=1)
        return np.where(sound, values, -np.inf), np.where(sound[:, None], gradients, 0.0)

    def expand(self, points: Floats, axes: Floats) -> tuple[Floats, Floats, Floats]:
        """Values, gradients and minus Hessians, in units of the columns of each point's `axes`."""
        steps, (count, dim, size) = STEP * axes.mT, axes.shape

        def around(*moves: Floats) -> Floats:
            return (points[:, None] + np.hstack([np.zeros((count, 1, dim)), *moves])).reshape(
                -1, dim
            )

        if self.guide or self.gradient:
            values, gradients = self.slopes(around(steps, -steps), axes)
            gradients[~np.isfinite(values)] = np.nan
            slopes = gradients.reshape(count, -1, dim) @ axes
            curvatures = (slopes[:, size + 1 :] - slopes[:, 1 : size + 1]) / (4 * STEP)
            return values[:: 2 * size + 1], slopes[:, 0], curvatures + curvatures.mT
        i, j = np.triu_indices(size, 1)
        moves = np.hstack([steps, steps[:, i] + steps[:, j]])
        logs = self.logs(around(moves, -moves)).reshape(count, -1)
        above, below = np.hsplit(logs[:, 1:], 2)
        sags = 2 * logs[:, :1] - above - below
        curvatures = sags[:, :size, None] * np.eye(size)
        curvatures[:, i, j] = curvatures[:, j, i] = (sags[:, size:] - sags[:, i] - sags[:, j]) / 2
        return logs[:, 0], (above - below)[:, :size] / (2 * STEP), curvatures / STEP**2


def differences(
    function: Callable[[Floats], Floats], points: Floats, scales: Floats
) -> tuple[Floats, Floats]:
    """Values and central differences, which turn one-sided beside a wall."""
    count, dim = points.shape
    sizes = abs(points)
    steps = np.maximum(np.minimum(1e-3 * scales, 1e-4 * (1 + sizes)), 1e-11 * sizes + 1e-300)
    moves = steps[:, :, None] * np.eye(dim)
    around = points[:, None] + np.concatenate([np.zeros((count, 1, dim)), moves, -moves], axis=1)
    values = function(around.reshape(-1, dim)).reshape(count, -1)
    here, above, below = values[:, :1], values[:, 1 : dim + 1], values[:, dim + 1 :]
    up, down = np.isfinite(above), np.isfinite(below)
    rise = np.where(up, above, here) - np.where(down, below, here)
    return here[:, 0], rise / (steps * np.maximum(1.0 * up + down, 1))
