"""What counts, trials and columns must be."""

from typing import Any

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.families.glm.likelihoods import Binomial, Likelihood
from oneprior.numerics import Floats


def per_row(name: object, values: Any, n: int, scalar: bool = True) -> Floats:
    """A finite number for each of n rows. With `scalar`, one number may stand for all."""
    try:
        vector = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise OnePriorError(f"{name!r} must hold numbers: {error}.") from None
    if vector.shape != (n,) and (vector.ndim or not scalar):
        raise OnePriorError(
            f"{name!r} needs one value for each of the {n} rows, but its shape is {vector.shape}."
        )
    if not np.isfinite(vector).all():
        raise OnePriorError(f"There are missing or infinite values in {name!r}.")
    return vector if vector.ndim else np.full(n, vector)


def check_trials(trials: Floats, rows: Any = None) -> None:
    if found := _first(~_whole(trials), trials, rows):
        raise OnePriorError(f"Trials are whole numbers, 0 or more, but they include {found}.")


def check_counts(y: Floats, likelihood: Likelihood, name: str, rows: Any = None) -> None:
    """`rows` labels the rows in a message."""
    binomial = isinstance(likelihood, Binomial)
    if found := _first(~_whole(y) | (binomial & (y > likelihood.trials)), y, rows):
        if not binomial:
            rule = "A Poisson count is a whole number, 0 or more. For a rate, give the count and "
            rule += 'offset="log(exposure)"'
        elif (likelihood.trials == 1).all():
            rule = "A binomial response is 0 or 1, or one of two labels. For successes out of "
            rule += "several trials, give their count and the trials"
        else:
            rule = "Successes are a whole number, from 0 to the row's trials"
        raise OnePriorError(f"{name} has {found}. {rule}.")


def _whole(values: Floats) -> Any:
    """Allowing for the rounding in a proportion times its trials."""
    with np.errstate(invalid="ignore"):
        return (values >= 0) & (abs(values - np.rint(values)) < 1e-9)


def _first(wrong: Any, values: Floats, rows: Any) -> str | None:
    if not wrong.any():
        return None
    at = int(wrong.argmax())
    where = f"position {at}" if rows is None else f"{rows.name or 'row'} {rows[at]}"
    return f"{values[at]:g} in {where}"
