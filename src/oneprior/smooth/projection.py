"""Rules that carry the prior to the submodel by a map.

The derived prior needs no density: the likelihood is taken at the image of each point.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp

from oneprior.numerics import Floats, Ints
from oneprior.smooth.compiled import Batched
from oneprior.smooth.measure import Axes, Measure, State
from oneprior.smooth.newton import minimise, solve
from oneprior.smooth.program import Values
from oneprior.smooth.surfaces import independent, pivots

Discrepancy = Callable[[Values, int], Callable[[Values], Any]]  # from some values, to any others
Map = Callable[[Any, Values, int], Any]  # from a point and its values to the image's coordinates


def nearest(image: Measure, discrepancy: Discrepancy, free: Ints | None) -> Map:
    """The point of least discrepancy. If its coordinates are `free` ones, it starts from those."""
    starts = image.scatter(np.random.default_rng(0).standard_normal((16, image.dim)))

    def find(v: Any, values: Values, fineness: int) -> Any:
        distance = discrepancy(values, fineness)

        def at(u: Any) -> Any:
            return distance(image.state(u, fineness).values)

        if free is not None:
            return minimise(at, v[free])
        return minimise(at, jnp.asarray(starts)[jnp.nanargmin(jax.vmap(at)(starts))])

    return find


def project(
    parent: Measure,
    image: Measure,
    title: str,
    find: Map | None,
    by: Callable[[Values], Values] | None = None,
    **changes: Any,
) -> Measure:
    """`by` gives the image's values directly, if the caller has stated the map."""

    def state(v: Any, fineness: int) -> State:
        found = parent.state(v, fineness)
        if by:
            return found._replace(values=by(found.values))
        assert find
        return found._replace(values=image.state(find(v, found.values, fineness), fineness).values)

    @functools.cache
    def straight() -> Measure | None:
        return (
            _straighten(parent, image, projected, find)
            if find and 0 < image.dim < parent.dim
            else None
        )

    projected = parent.derive(
        title,
        state=state,
        total=parent.total,
        image=image,
        light=False,
        straight=straight,
        **changes,
    )
    return projected


def _straighten(parent: Measure, image: Measure, projected: Measure, find: Map) -> Measure | None:
    """The same prior, with the image's coordinates in place of some of the parent's.

    With many data the posterior is a thin curved ridge in the parent's coordinates, and a straight
    one in these. None if they fail to lead back to every one of many typical points.
    """

    def forward(v: Any, fineness: int = 1) -> Any:
        return find(v, parent.state(v, fineness).values, fineness)

    noise = np.random.default_rng(0).standard_normal((256, parent.dim))
    expand = Batched(lambda v: (forward(v), jax.jacfwd(forward)(v)), parent.dim)
    points = parent.scatter(noise)
    images, slopes = expand(points)
    scales = points.std(axis=0)
    slope = np.median(slopes, axis=0) * scales
    if (
        not np.isfinite(images).all()
        or not np.isfinite(slope).all()
        or len(independent(slope)) < image.dim
    ):
        return None  # as when the discrepancy does not mention a hyperparameter
    tied = pivots(slope)
    rest = np.setdiff1d(np.arange(parent.dim), tied)
    centre = np.median(points[:, tied], axis=0)

    def backward(w: Any, fineness: int = 1) -> tuple[Any, Any, Any]:
        whole = jnp.zeros(parent.dim).at[rest].set(w[image.dim :])

        def miss(t: Any) -> Any:
            return forward(whole.at[tied].set(t), fineness) - w[: image.dim]

        root, found = solve(miss, jnp.asarray(centre))
        return whole.at[tied].set(root), found, -jnp.linalg.slogdet(jax.jacfwd(miss)(root))[1]

    again, found, _ = Batched(backward, parent.dim)(np.hstack([images, points[:, rest]]))
    if not (found.all() and (abs(again - points) < 1e-5 * scales).all()):
        return None

    def state(w: Any, fineness: int) -> State:
        v, found, log_volume = backward(w, fineness)
        there = parent.state(v, fineness)
        values = image.state(w[: image.dim], fineness).values
        return there._replace(values=values, log=jnp.where(found, there.log + log_volume, -jnp.inf))

    def scatter(noise: Floats) -> Floats:
        points = parent.scatter(noise)
        return np.hstack([expand(points)[0], points[:, rest]])

    axes = Axes(*map(np.append, image.axes, parent.axes.take(rest)))
    return projected.derive(
        projected.title,
        axes=axes,
        state=state,
        scatter=scatter,
        total=projected.total,
        differentiable=False,
    )
