"""Whether an integral is finite. A slow divergence would never show in a sample."""

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.estimators.target import Target
from oneprior.numerics import Floats

SHARES = np.concatenate([[0], 2.0 ** np.arange(-9, 1)])  # of the way to a coordinate's reach
FAR = 10.0 ** np.array([-2, -1, 0, 1, 2, 3, 5, 8, 12, 20, 30])  # where it has none
NEGLIGIBLE = 6.0  # the fall in log mass that a tail must show


def refuse_heavy_tails(target: Target, point: Floats) -> None:
    """Follow each axis both ways from a point in general position.

    Almost every line through an integrable function has a finite integral of its own.
    """
    dim = target.dim
    axes = np.arange(dim) if dim * 50 < target.budget else np.arange(min(dim, 4))
    reach = np.broadcast_to(target.reach, dim)[axes, None, None]
    signs, start = np.array([[-1.0], [1.0]]), point[axes, None, None]
    distances = np.where(reach < 1e29, SHARES * abs(signs * reach - start), FAR * (1 + abs(start)))
    moves = (signs * distances)[..., None] * np.eye(dim)[axes, None, None]
    logs = target.log_density((point + moves).reshape(-1, dim)).reshape(distances.shape)
    masses = logs + np.log1p(distances)  # in each doubling of the distance
    peaks = np.max(masses, axis=(1, 2), where=np.isfinite(masses), initial=-np.inf)
    for axis, side in np.ndindex(len(axes), 2):
        known = np.flatnonzero(~np.isnan(masses[axis, side]))
        if not len(known) or distances[axis, side, known[-1]] < 15:
            continue
        if masses[axis, side, known[-1]] > peaks[axis] - NEGLIGIBLE:
            name = target.names[axis] if target.names else f"coordinate {axis}"
            raise OnePriorError(
                f"{target.title} is improper, or too diffuse to normalise: its mass does not die "
                f"away as {name} goes to its {'upper' if side else 'lower'} limit."
            )
