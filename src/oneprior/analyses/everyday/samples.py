"""Observations as arrays: one row for each test, with NaN where a value is missing."""

from typing import Any, NamedTuple

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats

FLAT = 1e-14  # a spread this small beside the values is rounding error


class Sample(NamedTuple):
    """The observations run along the last axis. `labels` name the tests, if there are several."""

    name: str
    values: Floats
    labels: Any = None

    def require(self, holds: Any, fault: str, value: Any = None) -> None:
        """Raise the fault, with the name of the first test in which the condition fails."""
        if holds is True or np.all(holds):
            return
        name = self.name
        if np.ndim(holds):
            place = int(np.argmin(holds))
            column = place if self.labels is None else repr(self.labels[place])
            name = f"column {column} of {name}"
            value = value[place] if np.ndim(value) else value
        raise OnePriorError(fault.format(name=name, value=value))

    def require_finite(self) -> None:
        fault = "There is an infinite value in {name}. Correct it, or make it NaN."
        self.require(~np.isinf(self.values).any(axis=-1), fault)


class Moments(NamedTuple):
    n: Any
    mean: Any
    deviations: Floats  # 0 where a value is missing
    squares: Any


def sample(name: str, data: Any, axis: int = 0) -> Sample:
    """A list, array, series or frame. In two dimensions, the observations run along `axis`."""
    if axis not in (0, 1, -1):
        raise OnePriorError(f"axis must be 0 (a test in each column) or 1, not {axis!r}.")
    title = getattr(data, "name", None)
    name = repr(title) if title and isinstance(title, str) else name
    values = _numbers(name, data)
    if values.ndim == 1:
        return Sample(name, values)
    if values.ndim != 2 or not values.size:
        raise OnePriorError(
            f"{name} must be a list of observations, or a table with a test in each column, but "
            f"it has the shape {values.shape}."
        )
    labels = getattr(data, "index" if axis else "columns", None)
    return Sample(name, values if axis else values.T, None if callable(labels) else labels)


def aligned(first: Sample, second: Sample, *, paired: bool) -> tuple[Sample, Sample]:
    """Two samples that hold the same tests and, if paired, the same number of observations."""
    sizes = first.values.shape[-1], second.values.shape[-1]
    if paired and sizes[0] != sizes[1]:
        raise OnePriorError(
            f"Paired observations need equal lengths, but {first.name} has {sizes[0]} and "
            f"{second.name} has {sizes[1]}. Put NaN where one of a pair is missing."
        )
    if first.values.ndim == second.values.ndim == 2:
        if len(first.values) != len(second.values):
            raise OnePriorError(
                f"{first.name} holds {len(first.values)} tests and {second.name} holds "
                f"{len(second.values)}. Give both the same columns."
            )
        if first.labels is not None and second.labels is not None:
            ours, theirs = list(first.labels), list(second.labels)
            known = set(theirs)
            if ours != theirs and set(ours) == known:
                places = {label: place for place, label in enumerate(theirs)}
                values = second.values[[places[label] for label in ours]]
                second = Sample(second.name, values, first.labels)
            elif shared := [a for a, b in zip(ours, theirs, strict=True) if a != b and a in known]:
                raise OnePriorError(
                    f"{shared[0]!r} is in different places in {first.name} and {second.name}, and "
                    "their other labels differ. Give both the same columns."
                )
    return first, second


def moments(sample: Sample, least: int = 2, size: Any = None) -> Moments:
    """Of the values that are present. They must vary, beside their own `size` or one given."""
    values = sample.values
    n: Any = values.shape[-1]
    with np.errstate(all="ignore"):
        total, present = values.sum(axis=-1), None
        if not _finite(total):
            sample.require_finite()
            present = ~np.isnan(values)
            n, total = present.sum(axis=-1), values.sum(axis=-1, where=present)
        fault = "Too few observations: {value} in {name}, where the test needs at least "
        sample.require(n >= least, f"{fault}{least}.", n)
        mean = total / n
        deviations = values - mean[..., None]
        if present is not None:
            deviations[~present] = 0
        squares = np.vecdot(deviations, deviations)
        varies = squares > n * (FLAT * (mean if size is None else size)) ** 2
    if not (_finite(squares) and (varies.all() if varies.ndim else varies)):
        fault = "The values of {name} are too large or too small to square. Change their units."
        sample.require(np.isfinite(squares) & ((squares > 0) | ~deviations.any(axis=-1)), fault)
        fault = "There is no variance in {name}: the values are constant, at {value:g}. A test "
        sample.require(varies, fault + "measures an effect against their spread.", mean)
    return Moments(n, mean, deviations, squares)


def usage(sample: Sample, n: Any, unit: str = "values") -> str:
    """How many of the sample's values were used, in words."""
    rows = sample.values.shape[-1]
    if isinstance(n, int) or not (missing := int(np.sum(rows - n))):
        return f"{rows:,} {unit} of {sample.name}"
    used = f"up to {rows:,}" if np.ndim(n) else f"{n:,}"
    return f"{used} {unit} of {sample.name} ({missing:,} left out as missing)"


def index_of(*statistics: Any) -> Any:
    """The labels of the first pandas Series that has a value for each test."""
    for series in statistics:
        if hasattr(series, "iloc") and series.ndim == 1:
            fits = all(np.ndim(other) < 2 and np.size(other) <= len(series) for other in statistics)
            return series.index if fits else None
    return None


def _finite(values: Any) -> bool:
    return bool(np.isfinite(values).all() if values.ndim else abs(values) < np.inf)


def _numbers(name: str, data: Any) -> Floats:
    if type(data) is np.ndarray and data.dtype == np.float64:
        return data
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        values = np.asarray(data)
        if values.dtype.kind == "O" and values.ndim:
            import pandas as pd

            values = np.where(pd.isna(values), np.nan, values)
        if values.dtype.kind in "iufbO" and values.ndim:
            return values.astype(float, copy=False)
        found = repr(data) if not values.ndim else f"values such as {values.ravel()[:1].tolist()}"
    except (TypeError, ValueError) as error:
        found = f"these values ({error})"
    raise OnePriorError(f"{name} must be a list or an array of numbers, not {found:.200}.")
