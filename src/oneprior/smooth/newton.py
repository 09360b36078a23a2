"""Newton's method inside a JAX function, with derivatives that pass through its answer."""

from collections.abc import Callable
from typing import Any

import jax
from jax import numpy as jnp

MOST_STEPS = 64
Function = Callable[[Any], Any]


def solve(residuals: Function, start: Any) -> tuple[Any, Any]:
    """A root, and whether it was found."""

    def search(function: Function, first: Any) -> tuple[Any, Any]:
        def propose(x: Any) -> tuple[Any, Any, Any]:
            slopes, values = jax.jacfwd(lambda at: (function(at),) * 2, has_aux=True)(x)
            move = -_divide(slopes, values)
            return move, jnp.sum(values**2), jnp.all(abs(move) <= 1e-8 * (abs(x) + 1e-4))

        x, move, found = _descend(propose, first)
        return x + move, 1.0 * found

    def backward(linear: Function, y: Any) -> Any:
        return _divide(jax.jacfwd(linear)(jnp.zeros(y.shape)), y)

    x, found = jax.lax.custom_root(residuals, start, search, backward, has_aux=True)
    return x, found > 0


def _divide(matrix: Any, vector: Any) -> Any:
    return vector / matrix[0] if len(vector) == 1 else jnp.linalg.solve(matrix, vector)


def minimise(function: Function, start: Any) -> Any:
    """A minimum with its first derivatives, or NaN if none is found."""

    def expand(x: Any) -> tuple[Any, Any, Any]:
        def gradient(at: Any) -> Any:
            value, slopes = jax.value_and_grad(function)(at)
            return slopes, (value, slopes)

        curvature, (value, slopes) = jax.jacfwd(gradient, has_aux=True)(x)
        curvature = jax.lax.stop_gradient(curvature)
        units = jnp.sqrt(abs(jnp.diag(curvature)) + 1e-300)
        if len(x) == 1:
            return -slopes / units**2, value, slopes
        bends, turns = jnp.linalg.eigh(curvature / jnp.outer(units, units))
        return (
            -(turns @ ((slopes / units) @ turns / jnp.maximum(abs(bends), 1e-12))) / units,
            value,
            slopes,
        )

    def propose(x: Any) -> tuple[Any, Any, Any]:
        move, value, slopes = expand(x)
        return (
            move,
            value,
            (-move @ slopes <= 1e-13 * abs(value)) | jnp.all(abs(move) <= 1e-9 * abs(x)),
        )

    if not len(start):
        return start
    x, _, found = _descend(propose, start)
    return jnp.where(found, x + jnp.clip(expand(x)[0], -1 - abs(x), 1 + abs(x)), jnp.nan)


def _descend(propose: Callable[[Any], tuple[Any, Any, Any]], start: Any) -> tuple[Any, ...]:
    """Take each proposed move, or a part of it that lowers the merit, until one is the last."""
    propose, captured = jax.closure_convert(propose, start)
    captured, start = jax.lax.stop_gradient((captured, start))

    def advance(state: Any) -> Any:
        x, move, merit, _, count = state
        next_move, next_merit, last = propose(x + move, *captured)
        better = (next_merit <= merit + 1e-14 * abs(merit)) & jnp.isfinite(next_move).all()
        x = jnp.where(better, x + move, x)
        next_move /= jnp.maximum(jnp.max(abs(next_move) / (3 + abs(x) + 1e3 * (count > 24))), 1)
        stuck = ~better & ~jnp.any(abs(move) > 1e-12 * abs(x))
        return (
            x,
            jnp.where(better, next_move, move / 3),
            jnp.where(better, next_merit, merit),
            better & last,
            jnp.where(stuck, MOST_STEPS, count + 1),
        )

    first = start, jnp.zeros_like(start), jnp.asarray(jnp.inf), jnp.asarray(False), jnp.asarray(0)
    x, move, _, found, _ = jax.lax.while_loop(lambda s: ~s[3] & (s[4] < MOST_STEPS), advance, first)
    return jax.lax.stop_gradient(x), move, found
