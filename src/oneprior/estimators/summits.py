"""Newton's method and Laplace's approximation, within the span of some axes."""

import math
from typing import Any, NamedTuple

import numpy as np

from oneprior.estimators.target import Target
from oneprior.numerics import Floats

SHARES = 0.25 ** np.arange(6)  # of a step, of which the best is taken
MULTIPLES = 2.0 ** np.arange(-9, 7)  # the same, from afar


class Summit(NamedTuple):
    """A peak's normal approximation and the log mass that this gives it, or a row of each."""

    point: Floats
    root: Floats
    log_mass: Any


def summit(target: Target, point: Floats, axes: Floats, hasty: bool = True) -> Summit | None:
    """The axes are a guess at the root."""
    found = Summit(*(part[0] for part in summits(target, point[None], axes[None], hasty)))
    return None if np.isnan(found.log_mass) else found


def summits(
    target: Target,
    points: Floats,
    axes: Floats,
    hasty: bool = True,
    within: float = 1e-3,
    far: bool = False,
) -> Summit:
    """From each of many points. The mass is NaN where no summit was reached.

    If it is `hasty`, a step that gains just what it promised is taken to have been on a parabola.
    A start that may be `far` below lies on a straight slope, from which a leap can land on any
    plateau. The axes then grow slowly, and each coordinate moves only so far at a time.
    """
    points, axes, logs = points.copy(), axes.copy(), np.full(len(points), np.nan)
    active = np.arange(len(points))
    shares, least = (MULTIPLES, 1 / 16) if far else (SHARES, 1e-4)
    for _ in range(100 if far else 20):
        values, slopes, curvatures = target.expand(points[active], axes[active])
        walled = ~np.isfinite(curvatures).all(axis=(1, 2))
        curvatures[walled], slopes[walled] = 900 * np.eye(axes.shape[2]), 0
        bends, turns = np.linalg.eigh(curvatures)
        shrinks = turns / np.sqrt(np.maximum(abs(bends), least))[:, None]
        axes[active], slopes = axes[active] @ shrinks, (slopes[:, None] @ shrinks)[:, 0]
        moves = shares[:, None, None] * (axes[active] @ slopes[..., None])[..., 0]
        reach = 4 + abs(points[active]) / 2 if far else np.inf
        trials = points[active] + moves.clip(-reach, reach)
        flat = trials.reshape(-1, target.dim)
        heights = (target.slopes(flat, flat)[0] if target.guide else target.logs(flat)).reshape(
            len(shares), -1
        )
        gains = np.fmax(heights.max(axis=0) - values, 0)
        points[active[gains > 0]] = trials[heights.argmax(axis=0), np.arange(len(active))][
            gains > 0
        ]
        done = abs(hasty * gains - np.vecdot(slopes, slopes) / 2) < within
        done &= (bends[:, 0] > (0.25 if far else 0.02)) & (bends[:, -1] < 50)
        logs[active[done]] = (values + gains)[done]
        done |= far & (walled | (gains < 1e-6) & (bends[:, -1] < 16))  # as high as it can get
        if not len(active := active[~done & np.isfinite(values)]):
            break
    return Summit(points, axes, logs + log_volumes(axes) + axes.shape[2] * math.log(math.tau) / 2)


def log_volumes(axes: Floats) -> Floats:
    triangles = np.linalg.qr(np.nan_to_num(axes), mode="r")
    return np.log(abs(np.diagonal(triangles, axis1=1, axis2=2))).sum(axis=1)
