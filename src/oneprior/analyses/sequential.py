"""A t test's Bayes factor after each observation."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from oneprior.analyses.everyday.result import STRONG
from oneprior.analyses.everyday.samples import FLAT, Sample, sample
from oneprior.analyses.ttest import SCALE, TTest, ttest, two_sample_statistics
from oneprior.call import recorded
from oneprior.comparison import SHOWN
from oneprior.errors import OnePriorError
from oneprior.estimate import exp_text
from oneprior.numerics import Floats
from oneprior.summary import Summary, Table

if TYPE_CHECKING:
    import pandas as pd


class Sequential(TTest):
    """The test of all the data. `steps` is the array of tests on the way, labelled by n."""

    analysis = "sequential"
    steps: TTest

    @property
    def path(self) -> "pd.DataFrame":
        """A row for each number of observations: t, the log Bayes factor, and so on."""
        return self.steps.table.rename_axis("n")

    def summary(self, level: float = 0.95) -> Summary:
        summary, logs, sizes = (
            super().summary(level),
            self.steps.bayes_factor().log,
            self.steps.labels,
        )
        firsts = [
            f"first over {STRONG} for {name!r} at n = {sizes[passed.argmax()]}"
            for name, sign in ((self._alternative(), 1), ("null", -1))
            if (passed := sign * logs > math.log(STRONG)).any()
        ]
        course = "; ".join(firsts) or f"never over {STRONG} either way"
        facts = [*summary.facts, ("Sequence", f"defined from n = {sizes[0]}; {course}")]
        shown = np.unique(np.linspace(0, len(logs) - 1, SHOWN).round().astype(int))
        rows = [[str(sizes[step]), exp_text(logs[step])] for step in shown]
        table = Table("On the way", ["n", "Bayes factor"], rows, names=-1)
        return replace(summary, facts=facts, tables=[*summary.tables, table])

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        path = [{"n": step.pop("test"), **step} for step in self.steps.to_dict()["tests"]]
        return super().to_dict(level) | {"path": path}


@recorded
def sequential(
    x: Any,
    y: Any = None,
    paired: bool = False,
    scale: float = SCALE,
    alternative: str = "two-sided",
    interval: Any = None,
    *,
    order: Any = None,
    mu: float = 0.0,
    equal_var: bool = True,
    prior: Any = None,
    model_prior: Mapping[str, float] | None = None,
) -> Sequential:
    """`ttest`, with its Bayes factor after each observation in `path`.

    The path starts where the test is first defined. Two samples take turns, unless `order` says
    whose each observation was: 0 for the next of x and 1 for the next of y.

    >>> sequential([4, 4, 4, 5, 7], mu=3).path["log_bayes_factor"].round(3).to_dict()
    {4: 1.662, 5: 1.018}
    """
    options = {"mu": mu, "equal_var": equal_var, "prior": prior, "model_prior": model_prior}
    final = ttest(x, y, paired, scale, alternative, interval, **options)
    if final.shape:
        raise OnePriorError("A sequence is one test's. Give x and y as lists, not as tables.")
    first, second = sample("x", x), None if y is None else sample("y", y)
    if second is not None and not paired:
        arrivals = _arrivals(first, second, order)
        n1, n2 = np.cumsum(arrivals == 0), np.cumsum(arrivals == 1)
        mean1, squares1 = (running[n1] for running in _running(first.values))
        mean2, squares2 = (running[n2] for running in _running(second.values))
        defined = (squares1 > 0) & (squares2 > 0)
        columns = [part[defined] for part in (mean1 - mean2 - mu, n1, squares1, n2, squares2)]
        statistics = two_sample_statistics(*columns, equal_var=equal_var)
    elif order is not None:
        raise OnePriorError("order interleaves two independent samples. Leave it out here.")
    else:
        values = first.values if second is None else first.values - second.values
        mean, squares = _running(values, first.values)
        defined = squares[1:] > 0
        n = np.flatnonzero(squares)
        statistics = {"t": (mean[n] - mu) / np.sqrt(squares[n] / (n * (n - 1.0))), "n1": n}
    steps = final.on(statistics, labels=(np.flatnonzero(defined) + 1).tolist())
    result = Sequential.__new__(Sequential)
    vars(result).update(vars(final), steps=steps)
    return result


def _running(values: Floats, sizes: Floats | None = None) -> tuple[Floats, Floats]:
    """The mean and the sum of squares of the first 0, 1, 2, ... values that are present."""
    present = ~np.isnan(values)
    values, size = values[present], abs((values if sizes is None else sizes)[present][0])
    shifted, n = values - values[0], np.arange(len(values) + 1)
    means = np.concatenate([[0], shifted.cumsum() / n[1:]])
    # Welford's increments are never negative, so nothing cancels.
    squares = np.concatenate([[0], np.cumsum((shifted - means[:-1]) * (shifted - means[1:]))])
    varies = np.logical_or.accumulate(squares > n * (FLAT * size) ** 2)
    return means + values[0], squares * varies


def _arrivals(first: Sample, second: Sample, order: Any) -> Floats:
    """0 or 1 for each observation that is present, in the order in which they came."""
    sizes = len(first.values), len(second.values)
    if order is None:
        turns = np.concatenate([np.arange(size) for size in sizes]).argsort(kind="stable")
        order = turns >= sizes[0]
    arrivals = sample("order", order).values
    found = int((arrivals == 0).sum()), int((arrivals == 1).sum())
    if found != sizes or arrivals.shape != (sum(sizes),):
        raise OnePriorError(
            f"order must hold a 0 for each of the {sizes[0]} values of {first.name} and a 1 for "
            f"each of the {sizes[1]} of {second.name}, but it has {found[0]} and {found[1]} "
            f"among {arrivals.size}."
        )
    values = np.empty(len(arrivals))
    values[arrivals == 0], values[arrivals == 1] = first.values, second.values
    return arrivals[~np.isnan(values)]
