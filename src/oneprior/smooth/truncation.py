"""A prior given some inequalities."""

from typing import Any

import jax
import numpy as np
from jax import numpy as jnp
from scipy.optimize import linprog

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats
from oneprior.smooth.cuts import Cut
from oneprior.smooth.expectations import Fineness
from oneprior.smooth.measure import Axes, Measure, State
from oneprior.smooth.program import Values
from oneprior.smooth.sites import LOGARITHM, LOGIT
from oneprior.smooth.surfaces import Surfaces, independent, pivots
from oneprior.submodels import Constraint


def truncate(parent: Measure, constraint: Constraint, title: str) -> Measure:
    """Flat sides are sent to infinity by a change of coordinates, and any others stay as walls."""

    def margins(values: Values) -> Any:
        found = constraint.margins(values, jnp)
        return -found.min(keepdims=True) if constraint.complement else found

    surfaces = Surfaces(parent, margins)
    holds = surfaces.values > 0
    rows = np.flatnonzero(surfaces.reached | ~holds.all(axis=0))
    if not len(rows):
        return parent
    if (
        not (surfaces.expand(surfaces.reflected(surfaces.points))[0] > 0).all(axis=1).any()
        and not surfaces.flat[rows].all()
    ):
        raise _empty(constraint)
    inside = parent.derive(title)
    flat = rows[surfaces.flat[rows]] if not parent.image else rows[:0]
    if len(flat):
        cut, log_volume, used = _stretch(parent, surfaces, flat, constraint)
        shared = parent.shared if set(cut.axes.owners) >= parent.shared else frozenset()
        inside = cut.measure(parent, title, log_volume, shared=shared)
        rows = np.setdiff1d(rows, used)
    if not len(rows):
        return inside
    walls = (
        Surfaces(inside, lambda values: margins(values)[rows])
        if len(flat) or len(rows) < len(holds.T)
        else surfaces
    )
    if not (walls.expand(walls.reflected(walls.points))[0] > 0).all(axis=1).any():
        raise _empty(constraint)

    def state(u: Any, fineness: Fineness) -> State:
        found = inside.state(u, fineness)
        return found._replace(margins=jnp.append(found.margins, margins(found.values)[rows]))

    return inside.derive(
        title,
        state=state,
        scatter=lambda noise: walls.reflected(inside.scatter(noise)),
        walled=True,
    )


def _stretch(
    parent: Measure, surfaces: Surfaces, flat: Any, constraint: Constraint
) -> tuple[Cut, Any, list[int]]:
    """Each of some independent directions gets a logarithm, or a logit if it has two sides."""
    normals, offsets = surfaces.normals[flat], surfaces.offsets[flat]
    chosen = independent(normals * surfaces.scales)
    cosines = (normals[chosen] * surfaces.scales**2) @ normals.T
    same, opposite = cosines > 1 - 1e-12, cosines < 1e-12 - 1
    low, high = (
        np.where(same, offsets, -np.inf).max(axis=1),
        np.where(opposite, -offsets, np.inf).min(axis=1),
    )
    sides = np.column_stack([-normals * surfaces.scales, np.ones(len(flat))])
    room = linprog(
        -np.eye(parent.dim + 1)[-1],
        sides,
        -offsets,
        bounds=[(None, None)] * parent.dim + [(None, 1)],
    )
    if (low >= high).any() or (len(flat) > 2 and room.x[-1] < 1e-10):
        raise _empty(constraint)
    tied, two = pivots(normals[chosen] * surfaces.scales), np.isfinite(high)
    forward, widths = np.eye(parent.dim), np.where(two, high - low, 1.0)
    forward[tied] = normals[chosen]
    backward = np.linalg.inv(forward * surfaces.scales) * surfaces.scales[:, None]
    constant = np.linalg.slogdet(backward)[1] + np.log(widths).sum()

    def embed(u: Any) -> tuple[Any, Any]:
        t = u[tied]
        heights = low + widths * jnp.where(two, jax.nn.sigmoid(t), jnp.exp(jnp.where(two, 0, t)))
        return backward @ u.at[tied].set(heights), True

    def log_volume(u: Any, *_: Any) -> Any:
        return constant + jnp.sum(u[tied] - 2 * two * jax.nn.softplus(u[tied]))

    def scatter(noise: Floats) -> Floats:
        points = parent.scatter(noise)
        heights = abs(points @ normals[chosen].T - low) + 1e-9
        points[:, tied] = np.where(two, 1.5 * noise[:, tied], np.log(heights))
        return points

    reach = parent.axes.reach.copy()
    reach[tied] = np.where(two, LOGIT, LOGARITHM)
    used = flat[(same | opposite).any(axis=0)].tolist()
    return Cut(Axes(parent.axes.owners, reach), embed, scatter), log_volume, used


def _empty(constraint: Constraint) -> OnePriorError:
    return OnePriorError(f"No value of the parameters satisfies {constraint.text!r}.")
