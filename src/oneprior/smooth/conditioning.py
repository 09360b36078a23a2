"""Rules that keep the prior's density on the submodel, each with a factor of its own."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp

from oneprior.errors import OnePriorError, listing
from oneprior.rules import Density
from oneprior.smooth.compiled import Batched
from oneprior.smooth.cuts import Cut
from oneprior.smooth.expectations import DRAFT, Fineness, information_root, log_volume
from oneprior.smooth.measure import Measure
from oneprior.smooth.program import Values, call
from oneprior.smooth.surfaces import independent
from oneprior.smooth.thinning import Thinning

Factor = Callable[
    [Any, Any, Fineness], Any
]  # of the new coordinates, the parent's, and the fineness


def jeffreys(parent: Measure, cut: Cut, thinning: Thinning, informed: set[str]) -> Factor:
    """The Jeffreys measure of the submodel over that of the model: √(det JᵀIJ / det I)."""
    before = np.flatnonzero(~_among(parent, parent.axes.owners, informed))
    after = np.flatnonzero(~_among(parent, cut.axes.owners, informed))

    def root(v: Any, fineness: Fineness) -> Any:
        observe, multiple = thinning(fineness)
        scores = information_root(
            lambda at: observe(parent.state(at, fineness).values), v, multiple
        )
        return scores[:, before]

    def factor(u: Any, v: Any, fineness: Fineness) -> Any:
        triangle = jnp.linalg.qr(root(v, fineness))[1]
        return log_volume(triangle @ _tangents(cut, u)[before][:, after]) - log_volume(triangle)

    roots = Batched(lambda u: jnp.linalg.qr(root(cut.embed(u)[0], DRAFT))[1], len(cut.axes.owners))(
        _probes(cut)
    )
    roots = np.nan_to_num(roots)
    roots /= np.linalg.norm(roots, axis=1, keepdims=True) + 1e-300
    if (np.linalg.matrix_rank(roots, tol=1e-9) < len(before)).all():
        weights = abs(np.linalg.svd(roots[0])[2][np.linalg.matrix_rank(roots[0], tol=1e-9) :]).max(
            axis=0
        )
        names = dict.fromkeys(parent.axes.owners[before][weights > 1e-3].tolist())
        raise OnePriorError(
            f"The Fisher information is singular on this submodel: the data cannot tell apart all "
            f"values of {listing(names)}. Jeffreys conditioning is undefined; "
            "rule=op.Condition() works."
        )
    return factor


def ordinary(parent: Measure, cut: Cut, on: Callable[[Values], Any] | None) -> Factor:
    """The volume on the submodel, over the rate at which the function leaves its value there."""
    if (function := on or cut.equations) is None:
        raise OnePriorError(
            "An embedding has no equation to condition on. Give op.Condition a function of the "
            'parameters that is constant on it, or use rule="jeffreys".'
        )

    def slopes(v: Any) -> Any:
        return jax.jacfwd(
            lambda at: jnp.ravel(jnp.asarray(function(parent.state(at, DRAFT).values)))
        )(v)

    rows: Any = slice(None)
    if on:
        look = Batched(lambda u: (slopes(cut.embed(u)[0]), _tangents(cut, u)), len(cut.axes.owners))
        across, along = (np.nan_to_num(part) for part in look(_probes(cut)))
        if (
            abs(across @ along) > 1e-6 * (abs(across) @ abs(along)) + 1e-12 * abs(across).max()
        ).mean() > 0.2 / max(across.shape[1] * along.shape[2], 1):
            raise OnePriorError("The function to condition on is not constant on the submodel.")
        rows, lost = max(map(independent, across), key=len), parent.dim - len(cut.axes.owners)
        if len(rows) != lost:
            raise OnePriorError(
                f"The submodel has {lost} fewer dimensions, but the function to condition on fixes "
                f"{len(rows)}. It needs that many values, each with a slope on the submodel."
            )

    def factor(u: Any, v: Any, _: Fineness) -> Any:
        if cut.free is None:
            return log_volume(_tangents(cut, u)) - log_volume(slopes(v)[rows].T)
        return -jnp.linalg.slogdet(jnp.delete(slopes(v)[rows], cut.free, axis=1))[1]

    return factor


def density(parent: Measure, cut: Cut, rule: Density) -> Factor:
    """The stated measures have densities in the parameters, or in an embedding's arguments."""
    parent.require_stated("Density restriction")
    program = parent.program
    loose = [name for name in program.sites if name in cut.axes.owners]
    for name in loose:
        if program.sites[name].shape != program.shapes[name].shape:
            raise OnePriorError(f"Density restriction needs an op.Embedding that gives {name!r}.")

    def factor(u: Any, v: Any, _: Fineness) -> Any:
        values, volume = program.unpack(v)[::2]
        own, own_volume = cut.own(u) if cut.own else ({}, 0.0)

        def flat(z: Any) -> Any:
            found = program.unpack(z)[0]
            return jnp.concatenate(
                [
                    found[k].ravel() if k in loose else jnp.zeros((program.owners == k).sum())
                    for k in program.sites
                ]
            )

        free = np.flatnonzero(np.isin(program.owners, loose)) if cut.free is None else cut.free
        own_volume += jnp.log(abs(jnp.diag(jax.jacfwd(flat)(v))[free])).sum()
        measures = call(rule.submeasure, own if cut.own and not loose else values | own) - call(
            rule.measure, values
        )
        return jnp.sum(measures) + own_volume - volume

    return factor


def guessed_total(parent: Measure, cut: Cut, shared: frozenset[str]) -> Callable[[Any], Any]:
    """The log prior density of a flat submodel given the hyperparameters, up to a constant.

    It is exact for normal laws, and for fixed values of parameters that have any law.
    """
    program, own = parent.program, ~np.isin(parent.axes.owners, list(shared))
    if cut.plane is None or parent.stated:
        return lambda v: 0.0
    matrix, offsets = cut.plane

    def guess(v: Any) -> Any:
        centre, spreads = program.typical(jnp.zeros(program.dim), v, shared)
        scaled = matrix * spreads
        nearest = centre - spreads * (
            jnp.linalg.solve(scaled @ scaled.T, matrix @ centre - offsets) @ scaled
        )
        logs = program.unpack(nearest)[1]
        log = sum(log for name, log in logs.items() if name not in shared)
        return log + jnp.log(spreads[own]).sum() - log_volume(scaled.T)

    return guess


def _among(parent: Measure, owners: np.ndarray, informed: set[str]) -> np.ndarray:
    """Which coordinates belong to parameters that the likelihood does not mention."""
    return np.isin(owners, [name for name in parent.program.sites if name not in informed])


def _tangents(cut: Cut, u: Any) -> Any:
    return jax.jacfwd(lambda at: cut.embed(at)[0])(u)


def _probes(cut: Cut) -> Any:
    return cut.scatter(0.5 * np.random.default_rng(1).standard_normal((8, len(cut.axes.owners))))
