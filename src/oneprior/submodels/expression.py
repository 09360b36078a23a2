"""Arithmetic on named parameters, as a tree that is walked and never run as code."""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from oneprior.errors import OnePriorError, unknown

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "abs": lambda xp, x: xp.abs(x),
    "exp": lambda xp, x: xp.exp(x),
    "expit": lambda xp, x: xp.exp(-xp.logaddexp(0, -x)),
    "log": lambda xp, x: xp.log(x),
    "logit": lambda xp, x: xp.log(x) - xp.log1p(-x),
    "sqrt": lambda xp, x: xp.sqrt(x),
}
Affine = dict["Parameter | None", float]  # coefficients, with the constant under None


@dataclass(frozen=True)
class Parameter:
    """A parameter, or one element of it."""

    name: str
    index: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}{list(self.index)}" if self.index else self.name

    def pick(self, values: Mapping[str, Any]) -> Any:
        if self.name not in values:
            raise unknown("parameter", self.name, values)
        value, shape = values[self.name], np.shape(values[self.name])
        # JAX would clamp an index that is out of range.
        inside = all(-size <= i < size for i, size in zip(self.index, shape, strict=False))
        if len(self.index) > len(shape) or not inside:
            raise OnePriorError(
                f"There is no {self}: {self.name} has the shape {shape}, and indices start at 0."
            )
        return value[self.index] if self.index else value


@dataclass(frozen=True)
class Operation:
    """An operator or a named function, and its arguments."""

    function: type | str
    arguments: tuple["Expression", ...]


Expression = float | Parameter | Operation


def evaluate(expression: Expression, values: Mapping[str, Any], xp: Any = np) -> Any:
    """The expression's value at these parameters; `xp` is NumPy or jax.numpy."""
    if isinstance(expression, Parameter):
        return expression.pick(values)
    if not isinstance(expression, Operation):
        return expression
    arguments = [evaluate(argument, values, xp) for argument in expression.arguments]
    if isinstance(expression.function, str):
        return FUNCTIONS[expression.function](xp, *arguments)
    return OPERATORS[expression.function](*arguments)


def parameters(expression: Expression) -> Iterator[Parameter]:
    if isinstance(expression, Parameter):
        yield expression
    elif isinstance(expression, Operation):
        for argument in expression.arguments:
            yield from parameters(argument)


def affine(expression: Expression) -> Affine | None:
    """The expression's coefficients, or None if it is not linear."""
    if isinstance(expression, Parameter):
        return {expression: 1.0}
    if not isinstance(expression, Operation):
        return {None: expression}
    match expression.function, expression.arguments:
        case ast.UAdd, [x]:
            weighted = [(1.0, x)]
        case ast.USub, [x]:
            weighted = [(-1.0, x)]
        case ast.Add, [x, y]:
            weighted = [(1.0, x), (1.0, y)]
        case ast.Sub, [x, y]:
            weighted = [(1.0, x), (-1.0, y)]
        case ast.Mult, [float(c), x] | [x, float(c)]:
            weighted = [(c, x)]
        case ast.Div, [x, float(c)] if c:
            weighted = [(1 / c, x)]
        case _:
            return None
    total: Affine = {}
    for weight, part in weighted:
        if (coefficients := affine(part)) is None:
            return None
        for key, coefficient in coefficients.items():
            total[key] = total.get(key, 0.0) + weight * coefficient
    return total
