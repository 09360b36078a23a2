"""The evidence of a plain function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from oneprior.effort import Effort, Seed
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.estimate import Estimate
from oneprior.estimators import Target, integrate
from oneprior.numerics import Floats
from oneprior.numerics.arrays import finite
from oneprior.numerics.box import Box

FEWEST_DRAWS = 100
FAILURES = (ArithmeticError, ValueError, np.linalg.LinAlgError)  # of a function far from its bulk


def evidence(
    log_density: Callable[[Any], Any],
    *,
    draws: Any = None,
    bounds: Any = None,
    start: Any = None,
    vectorized: bool = False,
    method: str = "auto",
    tolerance: float | None = None,
    rng: Seed = None,
) -> Estimate:
    """The integral of exp(log_density), which must keep every constant of prior and likelihood.

    Parameters
    ----------
    log_density
        A function of one vector of parameters or, if `vectorized`, of a row for each of many.
    draws
        From the posterior, by any sampler: an array [draw, parameter] or [chain, draw, parameter],
        a frame, a dict of arrays, or ArviZ data, whose variables fill the vector in their order.
    bounds
        A pair (low, high) for each parameter, with None or infinity where there is no bound. With
        named draws it may be a dict of the names that have bounds.
    start
        A point to search from. One of `draws`, `bounds` and `start` must give the dimension.
    method
        "quadrature", "importance", "bridge" or "smc". "auto" goes through those as it needs to.
    tolerance
        The standard error of the log to aim for.

    Examples
    --------
    >>> import oneprior as op
    >>> beta = op.evidence(lambda p: 2 * np.log(p[0]) + np.log1p(-p[0]), bounds=[(0, 1)], rng=0)
    >>> round(1 / float(beta), 4)
    12.0
    """
    if not callable(log_density):
        raise OnePriorError(f"log_density must be a function, not {log_density!r}.")
    names, sample = (None, None) if draws is None else _table(draws)
    first = sample if start is None else finite("start", start).reshape(1, -1)
    box = _box(bounds, names, None if first is None else first.shape[1])
    labels = names or [f"parameter {place}" for place in range(box.dim)]
    for what, points in (("start", first), ("draws", sample)):
        if points is not None and (outside := ~box.holds(points)).any():
            place = int(outside.any(axis=0).argmax())
            raise OnePriorError(
                f"{labels[place]} is {points[outside[:, place], place][0]:g} in the {what}, "
                f"outside its bounds ({box.low[place]:g}, {box.high[place]:g})."
            )
    function, free = _Rows(log_density, vectorized), None if sample is None else box.free(sample)
    centre = np.zeros(box.dim) if first is None else np.median(box.free(first), axis=0)
    unit = np.ones(box.dim) if free is None else free.std(axis=0)

    def in_free(z: Floats) -> Floats:
        x, log_volumes = box.place(z)
        return function(x) + log_volumes

    def scatter(noise: Floats) -> Floats:
        """At several scales, and around zero too, where a mode's mirror image would be."""
        rows = np.arange(len(noise))[:, None]
        near = centre + unit * noise * np.array([1, 3, 10, 30])[rows // 2 % 4]
        far = np.hypot(centre, 1) * noise * np.array([1, 3, 10])[rows // 2 % 3]
        return np.where(rows % 2, far, near)

    target = Target(
        box.dim,
        in_free,
        lambda noise: box.tamed(scatter(noise), centre),
        names=labels,
        reach=box.reach,
        cost=2000 if vectorized else 30_000,
        title="The density",
        locate=lambda z: f"{box.place(z[None])[0][0].round(6).tolist()}{function.failure}",
    )
    return integrate(target, Effort(method, tolerance, rng), free).estimate


class _Rows:
    """The caller's function, applied to each row."""

    def __init__(self, function: Callable[[Any], Any], vectorized: bool) -> None:
        self._function, self._vectorized = function, vectorized
        self._worked, self.failure = False, ""

    def __call__(self, points: Floats) -> Floats:
        values = np.array(self._function(points) if self._vectorized else self._each(points))
        if values.dtype == np.float32:
            raise OnePriorError("log_density returns float32, which is too coarse. Use float64.")
        if values.size != len(points):
            raise OnePriorError(
                f"log_density must give one number for a point, not the shape {values.shape[1:]}."
            )
        return values.ravel().astype(float)

    def _each(self, points: Floats) -> list[Any]:
        values, last = [], None
        for point in points:
            try:
                values.append(np.squeeze(self._function(point)))
                self._worked = True
            except FAILURES as error:
                values.append(np.float32("nan"))
                self.failure, last = f", or the function raised {error!r}", error
        if last and not self._worked:
            raise OnePriorError(f"log_density fails at every point tried: {last!r}.") from last
        return values if self._worked and not last else [float(value) for value in values]


def _table(draws: Any) -> tuple[list[str] | None, Floats]:
    """The parameters' names if they have any, and a row for each draw, chain after chain."""
    posterior, names = getattr(draws, "posterior", draws), None
    if hasattr(posterior, "data_vars"):
        arrays = {
            k: v.transpose("chain", "draw", ...).values for k, v in posterior.data_vars.items()
        }
        draws = {name: array.reshape(-1, *array.shape[2:]) for name, array in arrays.items()}
    elif hasattr(draws, "columns"):
        draws = {name: np.asarray(draws[name]) for name in draws.columns}
    if isinstance(draws, Mapping):
        arrays = {
            str(name): np.atleast_1d(finite(f"The draws of {name!r}", v))
            for name, v in draws.items()
        }
        if len({len(array) for array in arrays.values()}) != 1:
            raise OnePriorError(f"{listing(arrays)} must have the same number of draws.")
        names = [name for name, array in arrays.items() for _ in range(array[0].size)]
        draws = np.hstack([array.reshape(len(array), -1) for array in arrays.values()])
    table = finite("The draws", draws)
    table = table.reshape(-1, table.shape[-1] if table.ndim > 1 else 1)
    if len(table) < max(FEWEST_DRAWS, 4 * table.shape[1]):
        raise OnePriorError(
            f"There are {len(table)} draws of {table.shape[1]} parameters, which is too few. Give "
            "a row for each draw and a column for each parameter, or leave the draws out."
        )
    if not (spreads := np.ptp(table, axis=0)).all():
        place = int(spreads.argmin())
        raise OnePriorError(f"The draws of {names[place] if names else place!r} are all the same.")
    return names, table


def _box(bounds: Any, names: Sequence[str] | None, dim: int | None) -> Box:
    if isinstance(bounds, Mapping):
        for name in bounds:
            if names and name not in names:
                raise unknown("parameter", name, dict.fromkeys(names))
        bounds = [bounds.get(name, (None, None)) for name in names or bounds]
    if bounds is None and dim is None:
        raise OnePriorError("Give draws, bounds or a start, so that the dimension is known.")
    try:
        pairs = [(None, None)] * (dim or 0) if bounds is None else [(a, b) for a, b in bounds]
        low, high = np.array(pairs, dtype=float).T
    except (TypeError, ValueError):
        raise OnePriorError(
            f"bounds must have a pair (low, high) for each parameter, unlike {bounds!r}."
        ) from None
    if dim not in (None, len(pairs)):
        raise OnePriorError(f"There are {len(pairs)} pairs of bounds for {dim} parameters.")
    return Box(np.fmax(low, -np.inf), np.fmin(high, np.inf))
