"""JAX functions of one point, compiled to run on many, in double precision whatever the user's is.

The arrays that a function captures become arguments, and programs are shared by their text, so
a model that is fitted to new data of the same shape compiles nothing.
"""

import functools
import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp
from jax.extend import core

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats

CACHED = 2**14  # elements of the largest array, over the points that are worked on at a time
FREE = ("broadcast_in_dim", "convert_element_type", "reshape", "squeeze", "slice", "transpose")
HOT = 1e8  # nanoseconds of work that repay the optimiser, without which XLA compiles far sooner
# Where XLA still has its older code generator, that compiles in half the time and runs as fast.
OPTIONS = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}
NEEDS_JAX = (
    jax.errors.TracerArrayConversionError,
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerBoolConversionError,
)


def trace(function: Callable[..., Any], *arguments: Any) -> tuple[Any, Any]:
    """The function's program and the shapes of its result."""
    try:
        with jax.enable_x64(True):
            return jax.make_jaxpr(lambda *a: function(*a), return_shape=True)(*arguments)
    except NEEDS_JAX as error:
        raise OnePriorError(
            "A function of the parameters must be written with jax.numpy, not NumPy or math, and "
            f"choose with jnp.where, not if. {str(error).splitlines()[0]}"
        ) from error


def mentions(function: Callable[..., Any], values: Mapping[str, Any]) -> tuple[set[str], bool]:
    """Which of the named values reach the function's result, and whether a captured array does."""
    jaxpr = trace(function, dict(values))[0].jaxpr
    needed = {var for var in jaxpr.outvars if isinstance(var, core.Var)}
    for equation in reversed(jaxpr.eqns):
        if needed.intersection(equation.outvars):
            needed.update(var for var in equation.invars if isinstance(var, core.Var))
    names = {name for name, var in zip(sorted(values), jaxpr.invars, strict=True) if var in needed}
    return names, any(var in needed and var.aval.size > 1 for var in jaxpr.constvars)


class Batched:
    """function(point, *arrays) for each row of a matrix, as NumPy arrays.

    It is `expected` to be called on so many points in all.
    """

    def __init__(self, function: Callable[..., Any], dim: int, expected: int = 0) -> None:
        self._function, self._dim, self._expected = function, dim, expected
        self._programs: dict[Any, _Program] = {}

    def __call__(self, points: Floats, *arrays: Any) -> Any:
        program = self._program(arrays)
        return program.run(points, arrays, program.cost * max(len(points), self._expected) > HOT)

    def cost(self, *arrays: Any) -> float:
        """Roughly the nanoseconds for a point."""
        return self._program(arrays).cost

    def _program(self, arrays: tuple[Any, ...]) -> "_Program":
        key = tuple((array.shape, array.dtype) for array in arrays)
        if key not in self._programs:
            self._programs[key] = _Program(self._function, self._dim, arrays)
        return self._programs[key]


class _Program:
    def __init__(self, function: Callable[..., Any], dim: int, arrays: tuple[Any, ...]) -> None:
        closed, shapes = trace(function, np.zeros(dim), *arrays)
        _refuse_single_precision(closed)
        sizes = list(_sizes(closed.jaxpr))
        self.cost = sum(size * repeats for size, repeats in sizes) / 2.5
        results, self._tree = jax.tree.flatten(shapes)
        step = _power_of_two(CACHED / max([1, *(size for size, _ in sizes)]), 128)
        self._room = max(
            step, _power_of_two(2**14 / (1 + dim + sum(r.size for r in results)), 2048)
        )

        def run(points: Any, count: Any, constants: Any, arrays: Any) -> Any:
            one = core.jaxpr_as_fun(core.ClosedJaxpr(closed.jaxpr, constants))
            many = jax.vmap(lambda point: one(point, *arrays))

            def fill(block: Any, filled: Any) -> Any:
                found = many(jax.lax.dynamic_slice_in_dim(points, block * step, step))
                put = functools.partial(jax.lax.dynamic_update_slice_in_dim, axis=0)
                return [put(old, new, block * step) for old, new in zip(filled, found, strict=True)]

            empty = [jnp.zeros((len(points), *r.shape), r.dtype) for r in results]
            return jax.lax.fori_loop(0, -(-count // step), fill, empty)

        with jax.enable_x64(True):
            self._constants = jax.device_put([np.array(c) for c in closed.consts])
            lowered = jax.jit(run, keep_unused=True).lower(
                np.zeros((self._room, dim)), np.int64(0), self._constants, arrays
            )
        text = lowered.as_text()
        # A callback's meaning is not in the text.
        digest = object() if "callback" in text else hashlib.sha256(text.encode()).digest()
        self._text = _Text((digest, str(lowered.in_avals)), lowered)

    def run(self, points: Floats, arrays: tuple[Any, ...], optimised: bool) -> Any:
        parts = []
        with jax.enable_x64(True):
            compiled = _compile(self._text, optimised)
            for start in range(0, max(len(points), 1), self._room):
                some, padded = (
                    points[start : start + self._room],
                    np.empty((self._room, points.shape[1])),
                )
                padded[: len(some)], padded[len(some) :] = some, some[-1] if len(some) else 0
                found = compiled(padded, np.int64(len(some)), self._constants, arrays)
                parts.append([np.asarray(result)[: len(some)] for result in found])
        return self._tree.unflatten([np.concatenate(part) for part in zip(*parts, strict=True)])


@dataclass(frozen=True)
class _Text:
    key: Any
    lowered: Any = field(compare=False)


@functools.lru_cache(maxsize=256)
def _compile(text: _Text, optimised: bool) -> Any:
    return text.lowered.compile(
        OPTIONS | ({} if optimised else {"xla_backend_optimization_level": 0})
    )


def _sizes(jaxpr: Any, repeats: int = 1) -> Iterator[tuple[int, int]]:
    """Of each array that the program makes, with how often it may be made."""
    for equation in jaxpr.eqns:
        inner = list(core.jaxprs_in_params(equation.params))
        loops = equation.params.get("length") or (4 if equation.primitive.name == "while" else 1)
        for part in inner:
            yield from _sizes(part, repeats * loops)
        if not inner:
            work = repeats * (equation.primitive.name not in FREE)
            yield from ((getattr(var.aval, "size", 1), work) for var in equation.outvars)


def _refuse_single_precision(closed: Any) -> None:
    """Zeros and infinities are exact in any precision, and libraries make those themselves."""
    used = (var for equation in closed.jaxpr.eqns for var in equation.invars)
    for value in (*closed.consts, *(var.val for var in used if isinstance(var, core.Literal))):
        if getattr(value, "dtype", None) in (np.float32, np.float16):
            array = np.asarray(value)
            if array[np.isfinite(array)].any():
                shown = np.array2string(array, threshold=4)
                raise OnePriorError(
                    f"The model holds a {array.dtype} constant, {shown}, "
                    "which has too few digits for an evidence. Make it with NumPy in float64; an "
                    "array made by jax.numpy outside the model is float32 by default."
                )


def _power_of_two(near: float, most: int) -> int:
    return int(min(2 ** np.floor(np.log2(max(near, 1))), most))
