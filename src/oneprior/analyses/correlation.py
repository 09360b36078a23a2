"""Tests of a correlation, or of a partial correlation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oneprior.analyses.everyday.effect import OneEffectOutcome
from oneprior.analyses.everyday.question import ask
from oneprior.analyses.everyday.samples import Sample, aligned, index_of, moments, sample, usage
from oneprior.call import recorded
from oneprior.errors import OnePriorError
from oneprior.families.effects.base import OneEffect
from oneprior.families.effects.correlation import Correlation
from oneprior.families.effects.statistics import statistic
from oneprior.numerics import Floats
from oneprior.numerics.links import FISHER
from oneprior.priors.curve import StretchedBeta

PERFECT = 1 - 1e-14  # nearer to 1, a correlation is rounding error away from it


class CorrelationTest(OneEffectOutcome):
    """A correlation's result. `statistics` holds r, n and, if partial, the number `given`."""

    analysis = "correlation"
    meaning = "the correlation in the population, given any variables that are held fixed"

    def _family(self) -> tuple[OneEffect, Any]:
        r, *design = self.statistics.values()
        return Correlation(*design), r


@recorded
def correlation(
    x: Any,
    y: Any,
    scale: float = 1 / 3,
    alternative: str = "two-sided",
    interval: Any = None,
    *,
    given: Any = None,
    axis: int = 0,
    model_prior: Mapping[str, float] | None = None,
) -> CorrelationTest:
    """Test whether two normal variables are correlated, or are so `given` some others.

    The prior is (rho + 1) / 2 ~ Beta(1 / scale, 1 / scale). `given` is one variable, or a table
    with one in each column. Rows with a missing value are left out. If x or y is a table, each
    of its columns is a test; `alternative`, `interval` and `axis` are as in `ttest`.

    >>> correlation([1, 2, 3, 4, 5, 6, 7, 8], [2, 1, 4, 3, 7, 5, 8, 9]).bayes_factor()
    8.645
    """
    first, second = aligned(sample("x", x, axis), sample("y", y, axis), paired=True)
    labels = second.labels if first.labels is None else first.labels
    fixed = None if given is None else _fixed(given, first, axis)
    first, second = _complete(first, second, fixed)
    n, _, across, squares1 = moments(first, least=3)
    _, _, down, squares2 = moments(second, least=3)
    facts = [("Data", f"{usage(first, n, 'pairs')} and {second.name}")]
    extra = {}
    if fixed is not None:
        across, down, rank = _residuals(first, across, down, fixed)
        fault = "Too few observations: {value} complete rows, where the test needs 3 more than "
        first.require(n >= rank + 3, fault + "the number of variables given.", n)
        totals = squares1, squares2
        squares1, squares2, extra = (
            np.vecdot(across, across),
            np.vecdot(down, down),
            {"given": rank},
        )
        for side, left, total in zip((first, second), (squares1, squares2), totals, strict=True):
            fault = "The given variables determine {name} exactly, so nothing is left to correlate."
            side.require(left > 1e-20 * total, fault)
    r = np.vecdot(across, down) / squares1**0.5 / squares2**0.5
    other = second.name.replace("{", "{{").replace("}", "}}")
    fault = f"{{name}} and {other} are perfectly correlated, r = {{value:g}}: one is a linear "
    first.require(abs(r) < PERFECT, fault + "function of the other, so there is no test.", r)
    statistics = {"r": r, "n": n, **extra}
    options = {"facts": facts, "labels": labels, "model_prior": model_prior}
    return _test(statistics, scale, alternative, interval, **options)


@recorded
def correlation_from_stats(
    r: Any,
    n: Any,
    scale: float = 1 / 3,
    interval: Any = None,
    *,
    alternative: str = "two-sided",
    given: Any = None,
    model_prior: Mapping[str, float] | None = None,
) -> CorrelationTest:
    """`correlation` from Pearson's r of n pairs. Arrays give one test for each element.

    For a partial correlation, `given` is the number of variables that were held fixed.

    >>> round(correlation_from_stats(0.95, 900).bayes_factor().log, 6)
    1035.720004
    """
    statistics = {"r": statistic("r", r), "n": statistic("n", n)}
    if given is not None:
        statistics["given"] = statistic("given", given)
    options = {"labels": index_of(r, n, given), "model_prior": model_prior}
    return _test(statistics, scale, alternative, interval, **options)


def _test(
    statistics: dict[str, Any], scale: float, alternative: str, interval: Any, **options: Any
) -> CorrelationTest:
    title = "Partial correlation" if "given" in statistics else "Correlation"
    question = ask("rho", FISHER, 0.0, alternative, interval)
    return CorrelationTest(title, statistics, StretchedBeta(scale), question, **options)


def _fixed(given: Any, first: Sample, axis: int) -> Floats:
    """The variables to hold fixed, one in each row."""
    if isinstance(given, Mapping):
        given = list(given.values())
    if isinstance(given, list | tuple) and given and np.ndim(given[0]):
        axis = int(len(given) != first.values.shape[-1])  # a list of variables, or of rows
    fixed = sample("given", given, axis)
    fixed.require_finite()
    if fixed.values.shape[-1] != first.values.shape[-1]:
        raise OnePriorError(
            f"The variables need equal lengths, but {first.name} has {first.values.shape[-1]} "
            f"values and {fixed.name} has {fixed.values.shape[-1]}."
        )
    return np.atleast_2d(fixed.values)


def _complete(first: Sample, second: Sample, fixed: Floats | None) -> tuple[Sample, Sample]:
    """Both samples, missing wherever any of the variables is."""
    missing = np.isnan(first.values) | np.isnan(second.values)
    if fixed is not None:
        missing |= np.isnan(fixed).any(axis=0)
    if not missing.any():
        return first, second
    first, second = (
        s._replace(values=np.where(missing, np.nan, s.values)) for s in (first, second)
    )
    return first, second


def _residuals(
    first: Sample, across: Floats, down: Floats, fixed: Floats
) -> tuple[Floats, Floats, Any]:
    """What the fixed variables leave of two centred variables, and the dimension they span."""
    present: Any = ~np.isnan(first.values)
    present = np.True_ if present.all() else present[..., None, :]
    basis = np.where(present, fixed, np.nan)
    sizes = np.nanmax(abs(basis), axis=-1, keepdims=True)
    basis = np.nan_to_num(basis - np.nanmean(basis, axis=-1, keepdims=True))
    lengths = np.linalg.norm(basis, axis=-1, keepdims=True)
    # A variable that is constant, or that the others determine, holds nothing more fixed.
    basis /= np.where(lengths > 1e-13 * sizes, lengths, np.inf)
    _, strengths, directions = np.linalg.svd(basis, full_matrices=False)
    spanned = strengths > 1e-10
    directions *= spanned[..., None]

    def left(values: Floats) -> Floats:
        parts = directions @ values[..., None]
        return values - (directions.swapaxes(-1, -2) @ parts)[..., 0]

    return left(across), left(down), spanned.sum(axis=-1)
