"""Fisher information and KL divergence: expectations over the data, as sums over a few nodes.

Nodes that match the first moments are exact for an exponential family. Other laws get a fine
rule, or fixed draws.
"""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import numpy as jnp
from numpyro import distributions as dist
from numpyro.distributions import constraints, transforms

from oneprior.errors import OnePriorError
from oneprior.smooth.observations import Observation, Observe
from oneprior.smooth.program import Values
from oneprior.smooth.sites import bare

HERMITE = np.array([-math.sqrt(3), 0, math.sqrt(3)]), np.log([1 / 6, 2 / 3, 1 / 6])


COINS = (dist.BernoulliLogits, dist.BernoulliProbs, dist.BinomialLogits, dist.BinomialProbs)


DICE = (
    dist.CategoricalLogits,
    dist.CategoricalProbs,
    dist.MultinomialLogits,
    dist.MultinomialProbs,
)


LINEAR = (dist.Poisson, dist.Exponential, dist.GeometricProbs, dist.GeometricLogits)


class Fineness(IntEnum):
    """A DRAFT may take fewer rows and nodes than it should. FINER shows the error of FULL."""

    DRAFT = 0
    FULL = 1
    FINER = 2

    @property
    def multiple(self) -> float:
        """Of the usual number of nodes, where no draft is made."""
        return max(self, 1)


DRAFT = Fineness.DRAFT


class Nodes(NamedTuple):
    """Log weights as [node, *rows], and the function that gives a law's log densities there."""

    log_weights: Any
    log_densities: Callable[[Any], Any]
    exact: bool = True


def cross_entropy(observe: Observe, values: Values, multiple: float) -> Callable[[Values], Any]:
    """KL(P, Q) less a constant, where P has these parameters, as a function of Q's."""
    rules = _rules(observe(values), multiple)

    def at(others: Values) -> Any:
        pairs = zip(rules, observe(others), strict=True)
        return -sum(
            jnp.sum(jnp.exp(r.log_weights) * r.log_densities(bare(o.law))) for r, o in pairs
        )

    return at


def information_root(
    observe: Callable[[Any], Sequence[Observation]], z: Any, multiple: float
) -> Any:
    """A matrix S of weighted scores, where SᵀS is the Fisher information about z."""
    rules = _rules(observe(z), multiple)

    def weighted(at: Any) -> Any:
        pairs = zip(rules, observe(at), strict=True)
        parts = [jnp.exp(r.log_weights / 2) * r.log_densities(bare(o.law)) for r, o in pairs]
        return jnp.concatenate([part.ravel() for part in parts])

    return jax.jacfwd(weighted)(z)


def log_volume(root: Any) -> Any:
    """Half the log determinant of rootᵀ root, without squaring its condition."""
    if root.shape[0] < root.shape[1]:
        return -jnp.inf
    return jnp.log(abs(jnp.diag(jnp.linalg.qr(root)[1]))).sum() if root.shape[1] else 0.0


def is_exact(observations: Sequence[Observation]) -> bool:
    return all(rule.exact for rule in _rules(observations, 1))


def _rules(observations: Sequence[Observation], multiple: float) -> list[Nodes]:
    rules = []
    for observation in observations:
        rule = _nodes(observation.name, bare(observation.law), multiple)
        rules.append(rule._replace(log_weights=rule.log_weights + jnp.log(observation.counts)))
    return rules


def _nodes(name: str, law: Any, multiple: float) -> Nodes:
    def lead(vector: Any, extra: int = 0) -> Any:
        return np.reshape(vector, (-1,) + (1,) * (len(law.batch_shape) + extra))

    def at(nodes: Any, log_weights: Any) -> Nodes:
        nodes = jnp.broadcast_to(nodes, (len(nodes), *law.shape()))
        return Nodes(log_weights, lambda other: other.log_prob(nodes))

    if isinstance(law, COINS + DICE):
        return Nodes(_outcomes(law) + jnp.log(1.0 * getattr(law, "total_count", 1)), _outcomes)
    if isinstance(law, dist.Normal | dist.LogNormal):
        nodes = law.loc + law.scale * lead(HERMITE[0])
        return at(nodes if isinstance(law, dist.Normal) else jnp.exp(nodes), lead(HERMITE[1]))
    if isinstance(law, LINEAR):  # zero and one other value have the right mean and variance
        mean = jnp.broadcast_to(law.mean, law.shape()) + 1e-300
        excess = 1.0 if isinstance(law, dist.Poisson) else law.variance / mean
        nodes = jnp.stack([0 * mean + 1e-300, mean + excess])
        weights = jnp.log(jnp.stack([excess + 0 * mean, mean]) / nodes[1])
        return Nodes(weights, lambda other: _continued(other, nodes))
    if isinstance(law, dist.MultivariateNormal) and (size := law.event_shape[0]) <= 6:
        cells = np.indices((3,) * size).reshape(size, -1).T
        steps = jnp.einsum(
            "...ij,kj->k...i",
            jnp.broadcast_to(law.scale_tril, (*law.shape(), size)),
            HERMITE[0][cells],
        )
        return at(law.loc + steps, lead(HERMITE[1][cells].sum(axis=1)))
    if not law.event_shape and not isinstance(law, dist.Unit) and not hasattr(law, "opaque"):
        return _fine_rule(law, multiple, lead)
    if law.has_rsample and not isinstance(law, dist.Unit):
        count = round(512 * multiple**2)
        return at(law.sample(jax.random.key(int(multiple)), (count,)), -math.log(count))._replace(
            exact=False
        )
    raise OnePriorError(
        f"The law of {name!r} is known only by its value at the data, so it has no Fisher "
        "information or KL divergence. Use rule=op.Condition()."
    )


def _outcomes(law: Any) -> Any:
    """The log probability of each outcome of one trial, with its digits kept in the tails."""
    logits = vars(law).get("logits") if "Logits" in type(law).__name__ else None
    if isinstance(law, DICE):
        logs = jnp.log(law.probs + 1e-300) if logits is None else jax.nn.log_softmax(logits)
        return jnp.moveaxis(jnp.broadcast_to(logs, (*law.batch_shape, logs.shape[-1])), -1, 0)
    if logits is None:
        both = jnp.log(1 - law.probs + 1e-300), jnp.log(law.probs + 1e-300)
    else:
        both = -jax.nn.softplus(logits), -jax.nn.softplus(-logits)
    return jnp.stack([jnp.broadcast_to(side, law.batch_shape) for side in both])


def _continued(law: Any, nodes: Any) -> Any:
    """The log density, continued between whole numbers."""
    law = jax.tree.map(lambda leaf: leaf, law)
    for part in (law, bare(getattr(law, "base_dist", law))):
        part._validate_args = False
    return law.log_prob(nodes)


def _fine_rule(law: Any, multiple: float, lead: Callable[..., Any]) -> Nodes:
    """The trapezoid rule, on nodes that spread out into the tails."""
    try:
        mean, spread = law.mean, jnp.sqrt(law.variance)
    except (NotImplementedError, ZeroDivisionError):
        mean, spread = jnp.nan, jnp.nan
    scale = getattr(law, "scale", 1.0)
    if law.has_enumerate_support:
        nodes, log_steps = law.enumerate_support(), 0.0
    elif law.support.is_discrete:  # each count at first, and then ever fewer of them
        t, spread = lead(np.arange(128.0 * multiple)), jnp.nan_to_num(spread, nan=100.0)
        first = jnp.floor(jnp.maximum(jnp.nan_to_num(mean) - 12 * spread, 0))
        rate = jnp.log(60 * spread + 1) / (0.6 * len(t))
        growth, ramp = jnp.exp(rate * (t - 0.4 * len(t))), jax.nn.sigmoid((t - 0.3 * len(t)) / 2)
        nodes = jnp.where((t == 1) & (first > 0), 0, first + t + jnp.where(t < 4, 0, growth * ramp))
        log_steps = jnp.log1p(growth * ramp * (rate + (1 - ramp) / 2))
    else:
        way = transforms.biject_to(law.support)
        real = law.support is constraints.real
        middle = jnp.where(jnp.isfinite(mean), mean, getattr(law, "loc", 0.0) if real else scale)
        middle = jnp.broadcast_to(middle, law.shape()).astype(float)
        centre, slope = jax.jvp(way.inv, (middle,), (jnp.ones_like(middle),))
        width = jnp.where(jnp.isfinite(spread), spread, scale) * slope
        width = (
            jnp.minimum(width, 2 * scale)
            if real and hasattr(law, "scale")
            else width
            if real
            else jnp.sqrt(jnp.log1p(width**2))
        )
        t = lead(np.linspace(-4.2, 4.2, round(96 * multiple)))
        inner = t + (t / 2.5) ** 5
        free = centre + width * np.sinh(inner)
        nodes = way(free)
        log_steps = way.log_abs_det_jacobian(free, nodes) + np.log(
            np.cosh(inner) * (1 + 2 * (t / 2.5) ** 4)
        )
    logs = jnp.nan_to_num(
        jax.lax.stop_gradient(_continued(law, nodes) + log_steps), nan=-jnp.inf, posinf=-jnp.inf
    )
    # Overflow at a node of no weight must not reach the sums or their derivatives.
    useful = logs > logs.max(axis=0) - 70
    nodes = jnp.broadcast_to(nodes, logs.shape)
    nodes = jnp.where(useful, nodes, jnp.take_along_axis(nodes, logs.argmax(axis=0)[None], 0))
    logs = jnp.where(useful, _continued(law, nodes) + log_steps, -1e4)
    return Nodes(
        jax.nn.log_softmax(logs, axis=0),
        lambda other: _continued(other, nodes),
        law.has_enumerate_support,
    )
