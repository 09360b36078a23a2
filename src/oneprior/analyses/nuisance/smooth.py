"""The likelihoods of any parameter of a smooth model. Importing this module loads JAX."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from jax import numpy as jnp

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.estimators import Target, integrate
from oneprior.estimators.charts import Affine
from oneprior.estimators.modes import find_modes
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.rules import Condition
from oneprior.smooth.surfaces import Surfaces
from oneprior.submodels import Constraint


def likelihoods(
    model: Model, data: Any, name: str, values: Floats, rng: np.random.Generator
) -> list[dict[str, float]]:
    """A value that just fixes one coordinate is a slice of one program. Others each need theirs."""
    family: Any = model.family
    prior, effort, quantity = model.prior, Effort(seed=rng), Constraint(f"{name} = 0")
    surfaces = Surfaces(prior, lambda at: (quantity.residuals(at, jnp)[:, None] - values).ravel())
    single = len(surfaces.flat) == len(values)
    whole, alone, rows = family.target(prior, data), prior.target(), []
    for place, value in enumerate(values.tolist()):
        held = surfaces.normals[place] != 0
        if single and surfaces.flat[place] and held.sum() == 1 and not prior.stated:
            point = np.median(surfaces.points, axis=0)
            point[held] = surfaces.offsets[place] / surfaces.normals[place, held]
            both = whole.holding(point, held), alone.holding(point, held)
            unit = Estimate(np.log(abs(surfaces.expand(point[None])[1][0, place, held])).item())
            total = unit if prior.total is None else integrate(both[1], effort).estimate
            integrated = integrate(both[0], effort).estimate / total
        else:
            given: Any = model.restrict(f"{name} = {value!r}", Condition())
            both = given.family.target(given.prior, data), given.prior.target()
            integrated = (
                given.update(data, rng=rng).prior.total
                if prior.total is None
                else given.evidence(data, rng=rng)
            )
        profile = _highest(*both, rng)
        rows.append({"profile": profile, "integrated": integrated.log, "error": integrated.error})
    return rows


def _highest(whole: Target, alone: Target, rng: np.random.Generator) -> float:
    """Of the likelihood, or NaN if the data do not settle the other parameters."""

    def own(points: Floats) -> Floats:
        return whole.log_density(points) - alone.log_density(points)

    if not whole.dim:
        return own(np.empty((1, 0))).item()
    starts = whole.scatter(rng.standard_normal((16, whole.dim)))
    with np.errstate(all="ignore"):
        bare = replace(whole, log_density=own, gradient=None, guide=None, strict=False)
        modes = find_modes(bare, starts, Affine.around(starts), rng)[0]
    return own(np.array([mode.point for mode in modes])).max() if modes else math.nan
