"""Coordinates for a submodel, from its equations or from its embedding."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from jax import numpy as jnp

from oneprior.errors import OnePriorError, listing, unknown
from oneprior.numerics import Floats, Ints
from oneprior.priors import Flat
from oneprior.smooth.compiled import Batched, trace
from oneprior.smooth.expectations import DRAFT, Fineness
from oneprior.smooth.measure import Axes, Measure, State
from oneprior.smooth.newton import solve
from oneprior.smooth.program import Values
from oneprior.smooth.sites import REAL, as_site
from oneprior.smooth.surfaces import Surfaces, independent, pivots
from oneprior.submodels import Constraint, Embedding


class Cut(NamedTuple):
    """`embed` gives the parent's coordinates, and whether there is such a point.

    If the new coordinates are some of the parent's, those are `free`. `equations` are zero on
    the submodel, and `plane` is (A, b) if that is the set A v = b. `own` gives an embedding's
    arguments, and the log of their volume.
    """

    axes: Axes
    embed: Callable[[Any], tuple[Any, Any]]
    scatter: Callable[[Floats], Floats]
    free: Ints | None = None
    equations: Callable[[Values], Any] | None = None
    plane: tuple[Floats, Floats] | None = None
    own: Callable[[Any], tuple[Values, Any]] | None = None

    def measure(self, parent: Measure, title: str, factor: Any = None, **changes: Any) -> Measure:
        """The parent's weight on the cut, times exp(factor(u, v, fineness))."""

        def state(u: Any, fineness: Fineness) -> State:
            v, exists = self.embed(u)
            found = parent.state(v, fineness)
            extra = factor(u, v, fineness) if factor else 0.0
            # A factor that has overflowed is unknown, not zero.
            log = found.log + jnp.where(jnp.isfinite(extra), extra, jnp.nan)
            return found._replace(log=jnp.where(exists & (found.log != -jnp.inf), log, -jnp.inf))

        return parent.derive(title, axes=self.axes, state=state, scatter=self.scatter, **changes)


def by_equations(parent: Measure, constraint: Constraint) -> Cut | None:
    """None if the equations already hold."""
    surfaces = Surfaces(parent, _residuals(parent, constraint))
    rows = np.flatnonzero((abs(surfaces.values) > 1e-13).any(axis=0))
    if not len(rows):
        return None
    if not len(points := surfaces.project(rows)):
        raise OnePriorError(
            f"No value of the parameters satisfies {constraint.text!r} inside their range, with "
            "a slope that is not zero."
        )
    slopes = surfaces.expand(points)[1] * surfaces.scales
    rows = rows[independent(slopes[0, rows])]

    def equations(values: Values) -> Any:
        return constraint.residuals(values, jnp)[rows]

    def cut(free: Ints, embed: Any, plane: Any = None) -> Cut:
        def scatter(noise: Floats) -> Floats:
            padded = np.zeros((len(noise), parent.dim))
            padded[:, free] = noise
            return parent.scatter(padded)[:, free]

        return Cut(parent.axes.take(free), embed, scatter, free, equations, plane)

    if surfaces.flat[rows].all():
        matrix, offsets = surfaces.normals[rows], surfaces.offsets[rows]
        tied = pivots(matrix * surfaces.scales)
        free = np.setdiff1d(np.arange(parent.dim), tied)
        basis, origin = np.eye(parent.dim)[:, free], np.zeros(parent.dim)
        basis[tied] = -np.linalg.solve(matrix[:, tied], matrix[:, free])
        origin[tied] = np.linalg.solve(matrix[:, tied], offsets)
        return cut(free, lambda u: (origin + basis @ u, True), (matrix, offsets))
    if constraint.inequalities:  # they may pick one branch
        margins = Batched(
            lambda u: constraint.margins(parent.state(u, DRAFT).values, jnp), parent.dim
        )
        inside = (margins(points) > 0).all(axis=1)
        points, slopes = (points[inside], slopes[inside]) if inside.any() else (points, slopes)
    for tied in _candidates(slopes[:, rows]):
        free, start = np.setdiff1d(np.arange(parent.dim), tied), np.median(points[:, tied], axis=0)

        def embed(u: Any, free: Ints = free, tied: Ints = tied, start: Floats = start) -> Any:
            whole = jnp.zeros(parent.dim).at[free].set(u)
            root, found = solve(
                lambda t: surfaces.evaluate(whole.at[tied].set(t))[rows], jnp.asarray(start)
            )
            return whole.at[tied].set(jnp.where(found, root, start)), found

        again, found = Batched(embed, len(free))(points[:, free])
        if found.all() and (abs(again - points) < 1e-6 * surfaces.scales).all():
            return cut(free, embed)
    raise OnePriorError(
        f"{constraint.text!r} does not give any parameters as a single-valued function of the "
        "others. Describe the submodel by op.Embedding, or pick a branch with an inequality."
    )


def _residuals(parent: Measure, constraint: Constraint) -> Callable[[Values], Any]:
    """The residuals, as log ratios where both sides are positive.

    Products of probabilities are then nearly linear, and Newton's method cannot mistake the edge
    of their range, where both sides vanish, for a root.
    """
    sites = parent.program.sites
    bounded = all(sites[p.name].reach < REAL for p in constraint.parameters if p.name in sites)
    if not bounded:
        return lambda values: constraint.residuals(values, jnp)
    points = parent.scatter(3 * np.random.default_rng(0).standard_normal((256, parent.dim)))
    with np.errstate(all="ignore"):
        values = parent.values(points)
        sides = [
            constraint.sides({k: v[at] for k, v in values.items()}) for at in range(len(points))
        ]
    logged = (np.array(sides) > 0).all(axis=(0, 1))

    def residuals(values: Values) -> Any:
        left, right = constraint.sides(values, jnp)
        return jnp.where(
            logged, jnp.log(jnp.where(logged, left, 1) / jnp.where(logged, right, 1)), left - right
        )

    return residuals


def _candidates(slopes: Floats) -> list[Ints]:
    """Sets of coordinates to solve for, where the surface never folds: the steadiest first."""
    slopes = slopes / np.linalg.norm(slopes, axis=2, keepdims=True)
    involved = np.flatnonzero((abs(slopes) > 1e-12).any(axis=(0, 1)))
    sets = [
        np.array(s)
        for s in itertools.islice(itertools.combinations(involved, slopes.shape[1]), 200)
    ]
    determinants = [np.linalg.det(slopes[:, :, tied]) for tied in sets]
    worst = [max(d.min(), -d.max()) for d in determinants]
    return [sets[k] for k in np.argsort(worst)[::-1][:3] if worst[k] > 0]


def by_embedding(parent: Measure, embedding: Embedding) -> Cut:
    """Parameters that the function does not give stay free."""
    parent.require_stated("An embedding")
    program = parent.program
    ranges = {}
    for name, bounds in embedding.free.items():
        if not isinstance(bounds, tuple | list) or len(bounds) != 2:
            raise OnePriorError(
                f"The range of {name!r} must be a pair (low, high), not {bounds!r}."
            )
        ranges[name] = as_site(name, Flat(*bounds))

    def own(u: Any) -> tuple[Values, Any]:
        placed = {name: site.place(u[k]) for k, (name, site) in enumerate(ranges.items())}
        return {name: x for name, (x, _) in placed.items()}, sum(v for _, v in placed.values())

    def image(u: Any) -> Values:
        values = embedding.function(**own(u)[0])
        if not isinstance(values, Mapping):
            if len(program.sites) > 1:
                raise OnePriorError(f"The embedding must give a dict of {listing(program.sites)}.")
            values = dict.fromkeys(program.sites, values)
        for name in set(values) - set(program.sites):
            raise unknown("parameter", name, program.sites)
        return {name: jnp.asarray(value) for name, value in values.items()}

    given = trace(image, np.zeros(len(ranges)))[1]
    rest, count = np.flatnonzero(~np.isin(program.owners, list(given))), len(ranges)

    def embed(u: Any) -> tuple[Any, Any]:
        z = program.locate(image(u), jnp.zeros(program.dim).at[rest].set(u[count:]))
        return z, ~jnp.isnan(z).any()

    def scatter(noise: Floats) -> Floats:
        padded = np.zeros((len(noise), parent.dim))
        padded[:, rest] = noise[:, count:]
        return np.hstack([1.5 * noise[:, :count], parent.scatter(padded)[:, rest]])

    def gap(u: Any) -> Any:
        there = program.unpack(embed(u)[0])[0]
        return sum(
            abs(there[k] - v.reshape(there[k].shape if v.size > 1 else ())).max()
            / (1e-300 + abs(v).max())
            for k, v in image(u).items()
        )

    # An embedding squares or cubes its arguments, so floating point follows them less far.
    reach = [site.reach if site.reach > 1e29 else site.reach / 2.2 for site in ranges.values()]
    axes = Axes(
        np.append(list(ranges), program.owners[rest]), np.append(reach, program.reach[rest])
    )
    noise = np.random.default_rng(0).standard_normal((16, len(axes.owners)))
    if (Batched(gap, len(axes.owners))(scatter(noise)) < 1e-7).mean() < 0.2:
        raise OnePriorError(
            f"The embedding's values of {listing(given)} lie outside their range. Probabilities "
            "must be positive and add up to 1, and a covariance must be positive definite."
        )
    return Cut(axes, embed, scatter, own=own)
