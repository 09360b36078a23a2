"""Rules that carry the prior to the submodel by a map.

The derived prior needs no density: the likelihood is taken at the image of each point.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import numpy as jnp

from oneprior.errors import OnePriorError, listing, unknown
from oneprior.numerics import Floats, Ints
from oneprior.smooth.compiled import Batched
from oneprior.smooth.expectations import DRAFT, Fineness
from oneprior.smooth.measure import Axes, Measure, State
from oneprior.smooth.newton import minimise, solve
from oneprior.smooth.program import Values, call
from oneprior.smooth.surfaces import independent, pivots
from oneprior.submodels import Constraint, Embedding

Discrepancy = Callable[[Values, Fineness], Callable[[Values], Any]]  # from some values to others


class Map(NamedTuple):
    """Each function takes a point's coordinates, its values, and the fineness.

    `values` are those of its image. Where the image has coordinates, `find` gives them, and `miss`
    takes any others as well and is zero just at the right ones.
    """

    values: Callable[[Any, Values, Fineness], Values]
    find: Callable[[Any, Values, Fineness], Any] | None = None
    miss: Callable[[Any, Values, Fineness, Any], Any] | None = None


def nearest(image: Measure, discrepancy: Discrepancy, free: Ints | None) -> Map:
    """The point of least discrepancy. If its coordinates are `free` ones, it starts from those."""
    starts = image.scatter(np.random.default_rng(0).standard_normal((16, image.dim)))

    def distance(values: Values, fineness: Fineness) -> Callable[[Any], Any]:
        to = discrepancy(values, fineness)
        return lambda u: to(image.state(u, fineness).values)

    def find(v: Any, values: Values, fineness: Fineness) -> Any:
        at = distance(values, fineness)
        if free is not None:
            return minimise(at, v[free])
        return minimise(at, jnp.asarray(starts)[jnp.nanargmin(jax.vmap(at)(starts))])

    return Map(
        lambda v, values, fineness: image.state(find(v, values, fineness), fineness).values,
        find,
        lambda _, values, fineness, u: jax.grad(distance(values, fineness))(u),
    )


def stated(
    prior: Measure,
    submodel: Constraint | Embedding,
    function: Callable[..., Any],
    free: Ints | None,
) -> Map:
    """The caller's own map, which may give an embedding's arguments in place of parameters."""

    def by(values: Values) -> Values:
        image = call(function, values)
        if isinstance(submodel, Embedding):
            if isinstance(image, Mapping):
                image = image if set(image) <= set(values) else submodel.function(**image)
            elif len(flat := jnp.ravel(jnp.asarray(image))) == len(submodel.free):
                image = submodel.function(**dict(zip(submodel.free, flat, strict=True)))
        if not isinstance(image, Mapping):
            if len(values) > 1:
                raise OnePriorError(f"The map must give a dict of some of {listing(values)}.")
            image = dict.fromkeys(values, image)
        for name in set(image) - set(values):
            raise unknown("parameter", name, values)
        image = {k: jnp.asarray(v, float) + jnp.zeros(values[k].shape) for k, v in image.items()}
        return prior.program.completed(values | image)

    def find(v: Any, values: Values, _: Fineness) -> Any:
        return prior.program.locate(by(values), v)[free]

    if isinstance(submodel, Constraint):
        _refuse_misses(prior, submodel, by)
    way = Map(lambda v, values, fineness: by(values))
    if free is None or prior.stated:
        return way
    return way._replace(
        find=find, miss=lambda v, values, fineness, u: find(v, values, fineness) - u
    )


def _refuse_misses(prior: Measure, constraint: Constraint, by: Callable[[Values], Values]) -> None:
    def misses(v: Any) -> Any:
        image = by(prior.state(v, DRAFT).values)
        outside = -constraint.margins(image, jnp) * (not constraint.complement)
        return jnp.append(abs(constraint.residuals(image, jnp)), outside)

    points = prior.scatter(np.random.default_rng(0).standard_normal((16, prior.dim)))
    if (Batched(misses, prior.dim)(points) > 1e-7).any():
        raise OnePriorError(f"The map's values do not satisfy {constraint.text!r}.")


def project(parent: Measure, image: Measure, title: str, way: Map, **changes: Any) -> Measure:
    def state(v: Any, fineness: Fineness) -> State:
        found = parent.state(v, fineness)
        return found._replace(values=way.values(v, found.values, fineness))

    @functools.cache
    def straight() -> Measure | None:
        return _straighten(parent, image, projected, way) if 0 < image.dim < parent.dim else None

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


def _straighten(parent: Measure, image: Measure, projected: Measure, way: Map) -> Measure | None:
    """The same prior, with the image's coordinates in place of some of the parent's.

    With many data the posterior is a thin curved ridge in the parent's coordinates, and a straight
    one in these. None if they fail to lead back to every one of many typical points.
    """
    find, size = way.find, image.dim
    if find is None or way.miss is None:
        return None

    def miss(v: Any, u: Any, fineness: Fineness = DRAFT) -> Any:
        assert way.miss
        return way.miss(v, parent.state(v, fineness).values, fineness, u)

    def expand(v: Any) -> Any:
        u = find(v, parent.state(v, DRAFT).values, DRAFT)
        across, along = jax.jacfwd(miss, (0, 1))(v, u)
        return u, -jnp.linalg.solve(along, across), abs(jnp.diag(along))

    forward = Batched(expand, parent.dim)
    points = parent.scatter(np.random.default_rng(0).standard_normal((256, parent.dim)))
    images, slopes, units = forward(points)
    # Far out in the prior, a point's image can be beyond floating point, and so beyond the data.
    if (known := np.isfinite(slopes).all(axis=(1, 2))).mean() < 0.9:
        return None  # as when the discrepancy does not mention a hyperparameter
    points, images, unit = points[known], images[known], np.median(units[known], axis=0)
    scales = points.std(axis=0)
    if len(independent(slope := np.median(slopes[known], axis=0) * scales)) < size:
        return None
    tied = pivots(slope)
    rest = np.setdiff1d(np.arange(parent.dim), tied)
    straight = np.hstack([images, points[:, rest]])
    middle, centre = np.median(straight, axis=0), np.median(points[:, tied], axis=0)
    trend = np.linalg.lstsq(straight - middle, points[:, tied] - centre)[0]

    def whole(w: Any, t: Any) -> Any:
        return jnp.zeros(parent.dim).at[rest].set(w[size:]).at[tied].set(t)

    def guess(w: Any) -> Any:
        return centre + (w - middle) @ trend

    def backward(w: Any, fineness: Fineness = DRAFT) -> tuple[Any, Any, Any]:
        def tamed(t: Any, u: Any) -> Any:  # Newton's method crawls down an exponential
            return jnp.arcsinh(miss(whole(w, t), u, fineness) / unit)

        root, found = solve(lambda t: tamed(t, w[:size]), guess(w))
        across, along = map(jnp.linalg.slogdet, jax.jacfwd(tamed, (0, 1))(root, w[:size]))
        return whole(w, root), found, along[1] - across[1]

    again, found, _ = Batched(backward, parent.dim)(straight)
    if not (found.all() and (abs(again - points) < 1e-5 * scales).all()):
        return None

    def state(w: Any, fineness: Fineness) -> State:
        v, found, log_volume = backward(w, fineness)
        there = parent.state(v, fineness)
        values = image.state(w[:size], fineness).values
        return there._replace(values=values, log=jnp.where(found, there.log + log_volume, -jnp.inf))

    def sketch(w: Any) -> State:
        there = parent.state(whole(w, guess(w)), DRAFT)
        return there._replace(values=image.state(w[:size], DRAFT).values)

    def scatter(noise: Floats) -> Floats:
        points = parent.scatter(noise)
        return np.hstack([forward(points)[0], points[:, rest]])

    axes = Axes(*map(np.append, image.axes, parent.axes.take(rest)))
    return projected.derive(
        projected.title,
        axes=axes,
        state=state,
        scatter=scatter,
        total=projected.total,
        differentiable=False,
        sketch=sketch,
    )
