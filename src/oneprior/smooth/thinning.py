"""A weighted sample of the rows, on which a rule's sums over all of them are first taken.

The information and KL divergence of many rows are averages, which a few hundred give nearly as
well. The evidence then corrects for the difference, so the sample affects only its speed.
"""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp
from numpyro.distributions import constraints

from oneprior.numerics import Floats, Ints
from oneprior.smooth.compiled import Batched, trace
from oneprior.smooth.expectations import DRAFT, Fineness, is_exact
from oneprior.smooth.measure import Measure
from oneprior.smooth.observations import Observation, Observe
from oneprior.smooth.program import Values
from oneprior.smooth.sites import bare

FEWEST = {True: 256, False: 64}  # rows, by whether a few nodes for each are exact
COARSE = 3 / 8  # of the usual number of nodes, in a draft


class Thinning:
    """It is false if no law has rows enough to leave some out."""

    def __init__(self, prior: Measure, observe: Observe) -> None:
        self._observe, self._samples, counts = observe, {}, list[int]()

        def look(values: Values) -> None:
            counts.extend(map(_rows, found := observe(values)))
            self.exact = is_exact(found)

        trace(look, prior.program.shapes)
        size = max(FEWEST[self.exact], 16 * prior.dim, 2 * prior.dim**2)
        for place in (place for place, count in enumerate(counts) if count > 2 * size):

            def table(u: Any, place: int = place) -> Any:
                law = bare(observe(prior.state(u, DRAFT).values)[place].law)
                varying = (x for x in _arguments(law).values() if len(x) > 1)
                return jnp.hstack([1.0 * x.reshape(len(x), -1) for x in varying])

            self._samples[place] = _sample(prior, table, size)

    def __bool__(self) -> bool:
        return bool(self._samples)

    def __call__(self, fineness: Fineness) -> tuple[Observe, float]:
        """The rows to sum over, and the multiple of the usual number of nodes."""
        draft = self and fineness == DRAFT
        return (self._sampled, COARSE) if draft else (self._observe, fineness.multiple)

    def _sampled(self, values: Values) -> Sequence[Observation]:
        found = list(self._observe(values))
        for place, (rows, weights) in self._samples.items():
            law, counts = bare(found[place].law), found[place].counts
            kept = {name: x[rows] if len(x) > 1 else x for name, x in _arguments(law).items()}
            weights = weights * jnp.broadcast_to(counts, law.batch_shape).ravel()[rows]
            found[place] = Observation(found[place].name, type(law)(**kept), None, weights)
        return found


def _rows(observation: Observation) -> int:
    """Those with laws of their own, if such a law can be made again for some of them."""
    law = bare(observation.law)
    parameters = inspect.signature(type(law)).parameters
    needed = {name for name, p in parameters.items() if p.default is p.empty}
    plain = law.arg_constraints and needed <= set(law.arg_constraints) <= set(parameters)
    if not plain or any(map(constraints.is_dependent, law.arg_constraints.values())):
        return 0
    return max(map(len, _arguments(law).values()))


def _arguments(law: Any) -> dict[str, Any]:
    """Each of the law's arguments, with a first axis for the rows: of one, if they share it."""
    found = {}
    for name, constraint in law.arg_constraints.items():
        value = jnp.asarray(getattr(law, name))
        own = value.shape[value.ndim - constraint.event_dim :]
        rows = law.batch_shape if value.size > math.prod(own) else ()
        found[name] = (jnp.broadcast_to(value, rows + own) if rows else value).reshape(-1, *own)
    return found


def _sample(prior: Measure, table: Callable[[Any], Any], size: int) -> tuple[Ints, Floats]:
    """Rows that are evenly spread in their laws, and closer where they have leverage.

    A row has leverage if few others move as it does with the parameters, as in a rare group.
    """
    points = prior.scatter(0.3 * np.random.default_rng(0).standard_normal((2, prior.dim)))
    expand = Batched(lambda u: (table(u), jax.jacfwd(table)(u)), prior.dim)
    values, slopes = (np.nan_to_num(part, posinf=0, neginf=0) for part in expand(points))
    count, bases = values.shape[1], []
    for own in slopes.swapaxes(1, 2).reshape(-1, count, prior.dim):
        axes, strengths, _ = np.linalg.svd(own / (abs(own).max(axis=0) + 1e-300), False)
        bases.append(axes[:, strengths > 1e-9 * strengths[0]])
    order = np.lexsort(values[0].T[::-1])
    leverages = np.square(np.hstack(bases)).sum(axis=1)[order]
    chances = np.minimum(size / 2 * (1 / count + leverages / (leverages.sum() + 1e-300)), 1)
    chosen = np.diff(np.floor(chances.cumsum() + 0.5), prepend=0) > 0
    return order[chosen], _calibrated(order[chosen], 1 / chances[chosen], bases)


def _calibrated(rows: Ints, weights: Floats, bases: list[Floats]) -> Floats:
    """Weights near these under which the orthonormal columns of each basis nearly stay so."""
    count = len(bases[0])
    pairs = [(basis[rows], *np.triu_indices(basis.shape[1])) for basis in bases]
    features = np.hstack(
        [np.ones((len(rows), 1)) / count, *(x[:, i] * x[:, j] for x, i, j in pairs)]
    )
    totals = np.concatenate([[1], *(i == j for _, i, j in pairs)])
    ridge, tilt = 1e-4 / len(rows) * np.eye(len(totals)), np.zeros(len(totals))
    features = features * weights[:, None]
    for _ in range(8):  # Newton's method on the least change in entropy
        gains = np.exp(np.clip(features @ tilt, -3, 3))
        gap = totals - gains @ features - ridge @ tilt
        tilt += np.linalg.solve((features.T * gains) @ features + ridge, gap)
    return weights * np.exp(np.clip(features @ tilt, -3, 3))
