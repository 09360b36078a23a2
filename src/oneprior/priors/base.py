"""What every prior has in common."""

import math
from typing import Any

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats


class Prior:
    """A law for a family's parameters. Its repr is the call that makes it."""

    def describe(self) -> str:
        """The prior in words and symbols."""
        return repr(self)

    def __repr__(self) -> str:
        arguments = (f"{k}={text(v)}" for k, v in vars(self).items() if v is not None)
        return f"{type(self).__name__}({', '.join(arguments)})"


def text(value: Any) -> str:
    """A hyperparameter, to six digits."""
    if isinstance(value, np.ndarray):
        return text(value.tolist())
    if isinstance(value, list):
        return f"[{', '.join(map(text, value))}]"
    return f"{value:g}" if isinstance(value, float) else repr(value)


def numbers(
    name: str, value: Any, *, above: float = -math.inf, dimensions: int | None = None
) -> Any:
    """A hyperparameter as a float or a read-only array, if it is finite and above the bound."""
    if type(value) in (float, int, np.float64) and above < value < math.inf:
        return float(value)
    try:
        array = np.array(value)
        array = np.array(array if array.dtype.kind in "iufO" else np.nan, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    wrong = ~((array > above) & (array < math.inf))
    if wrong.any() or not array.size:
        shown = text(array[wrong][0]) if array.ndim and array.size else repr(value)
        bound = f" above {above:g}" if above > -math.inf else ""
        raise OnePriorError(f"{name} must be a finite number{bound}, not {shown}.")
    if dimensions is not None and array.ndim > dimensions:
        kinds = ("", " or a vector", ", a vector or a matrix")[dimensions]
        raise OnePriorError(f"{name} must be a number{kinds}, not {text(array)}.")
    array.flags.writeable = False
    return array if array.ndim else float(array)


def positive_definite(name: str, value: Any) -> Floats:
    """The value as a read-only matrix, if it is symmetric and positive definite."""
    matrix = np.atleast_2d(numbers(name, value, dimensions=2))
    variances, fault = np.diag(matrix), ""
    if matrix.shape != matrix.T.shape:
        fault = "it is not square"
    elif variances.min() <= 0:
        fault = f"its diagonal holds {variances.min():g}"
    else:  # judged as correlations, so that the units of the variables do not matter
        correlations = matrix / np.outer(np.sqrt(variances), np.sqrt(variances))
        if np.abs(correlations - correlations.T).max() > 1e-8:
            fault = "it is not symmetric"
        elif np.linalg.eigvalsh(correlations)[0] <= 4e-16 * len(matrix):
            fault = f"its smallest eigenvalue is {np.linalg.eigvalsh(matrix)[0]:.3g}"
    if fault:
        shown = f", not {text(matrix)}" if matrix.size <= 36 else ""
        raise OnePriorError(f"{name} must be a symmetric positive definite matrix{shown}: {fault}.")
    matrix = (matrix + matrix.T) / 2
    matrix.flags.writeable = False
    return matrix
