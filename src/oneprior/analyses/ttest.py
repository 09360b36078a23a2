"""t tests: from observations, from a t statistic, and across studies."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from oneprior.analyses.everyday.effect import OneEffectOutcome, effect_prior
from oneprior.analyses.everyday.question import ask
from oneprior.analyses.everyday.samples import Sample, aligned, index_of, moments, sample, usage
from oneprior.call import recorded
from oneprior.errors import OnePriorError, number
from oneprior.families.effects.base import OneEffect
from oneprior.families.effects.means import Studies, TStatistic, Welch
from oneprior.families.effects.statistics import statistic
from oneprior.numerics.links import IDENTITY
from oneprior.priors.located import Cauchy

SCALE = 0.5**0.5


class TTest(OneEffectOutcome):
    """A t test's result. `statistics` holds t, n1 and, where they apply, n2 and sd_ratio."""

    analysis = "ttest"

    @property
    def meaning(self) -> str:  # type: ignore[override]
        if "sd_ratio" in self.statistics:
            return "the first mean less the second, over the root mean square of the two sds"
        if "n2" in self.statistics:
            return "the first mean less the second, in standard deviations"
        return "the mean, less its null value, in standard deviations"

    def on(self, statistics: dict[str, Any], labels: Any) -> "TTest":
        """The same question, put to other statistics."""
        weights = {name: np.exp(log) for name, log in self._log_priors.items()}
        question = self._law, self.question
        return TTest(self.title, statistics, *question, labels=labels, model_prior=weights)

    def _family(self) -> tuple[OneEffect, Any]:
        t, *design = self.statistics.values()
        return (Welch if len(design) == 3 else TStatistic)(*design), t


class MetaTTest(OneEffectOutcome):
    """A meta-analysis's result. `studies` holds each study's t, n1 and n2."""

    analysis = "meta_ttest"
    meaning = "the standardised effect that all the studies share"

    def __init__(self, t: Any, family: Studies, *rest: Any, **options: Any) -> None:
        columns = {"t": t, "n1": family.n1} | ({} if family.n2 is None else {"n2": family.n2})
        family.likelihood(t)
        arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
        self.studies = dict(zip(columns, arrays, strict=True))
        totals = {"studies": arrays[0].shape[-1], "n": sum(n.sum(axis=-1) for n in arrays[1:])}
        super().__init__("Meta-analysis of t tests", totals, *rest, **options)

    def __getitem__(self, index: Any) -> "MetaTTest":
        part = super().__getitem__(index)
        part.studies = {name: values[index] for name, values in self.studies.items()}
        return part

    def _family(self) -> tuple[OneEffect, Any]:
        t, *design = self.studies.values()
        return Studies(*design), t


@recorded
def ttest(
    x: Any,
    y: Any = None,
    paired: bool = False,
    scale: float = SCALE,
    alternative: str = "two-sided",
    interval: Any = None,
    *,
    mu: float = 0.0,
    equal_var: bool = True,
    prior: Any = None,
    axis: int = 0,
    model_prior: Mapping[str, float] | None = None,
) -> TTest:
    """Test whether the mean of x, or the mean of x less that of y, is `mu`.

    The effect `delta` is the departure from `mu` in standard deviations (of the differences, if
    `paired`). Its prior is Cauchy(0, scale), or a Cauchy, Normal or StudentT `prior` with any
    centre. `alternative` may be "greater" or "less". An `interval` on delta gives the models
    "inside" and "outside" in place of "alternative". Missing values are left out. Tables give a
    test for each column, or for each row with `axis=1`.

    >>> gain = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
    >>> ttest(gain).bayes_factor()
    17.26
    >>> ttest(gain, interval=(-0.2, 0.2)).bayes_factor("outside", "inside")
    15
    """
    if paired not in (True, False):
        raise OnePriorError(f"paired must be True or False, not {paired!r}.")
    mu = number("mu", mu, above=-math.inf)
    samples = [sample("x", x, axis)]
    if y is not None:
        if isinstance(y, int | float):
            raise OnePriorError(f"y is a second sample. To test against a value, write mu={y}.")
        samples[:] = aligned(samples[0], sample("y", y, axis), paired=paired)
    elif paired:
        raise OnePriorError("A paired test needs y. If x holds differences, leave paired out.")
    if not equal_var and (y is None or paired):
        raise OnePriorError("equal_var=False is for two independent samples, not one or a pair.")
    first, second = samples[0], samples[-1]
    if y is None or paired:
        title, size = "One-sample t test", None
        if paired:
            title, (first, size) = "Paired t test", _differences(first, second)
        n, mean, _, squares = moments(first, size=size)
        statistics = {"t": (mean - mu) / (squares / (n * (n - 1.0))) ** 0.5, "n1": n}
        facts = [("Data", usage(first, n))]
    else:
        (n1, mean1, _, squares1), (n2, mean2, _, squares2) = moments(first), moments(second)
        title = "Two-sample t test" + ("" if equal_var else ", unequal variances")
        gap = mean1 - mean2 - mu
        statistics = two_sample_statistics(gap, n1, squares1, n2, squares2, equal_var=equal_var)
        facts = [("Data", f"{usage(first, n1)}; {usage(second, n2)}")]
        if equal_var and not np.ndim(gap):
            facts += _doubts(n1, squares1 / (n1 - 1), n2, squares2 / (n2 - 1))
    if mu:
        facts.append(("Null value", f"{mu:g}"))
    labels = second.labels if first.labels is None else first.labels
    question = effect_question(scale, prior, alternative, interval)
    return TTest(title, statistics, *question, facts=facts, labels=labels, model_prior=model_prior)


@recorded
def ttest_from_stats(
    t: Any,
    n1: Any,
    n2: Any = None,
    scale: float = SCALE,
    interval: Any = None,
    *,
    alternative: str = "two-sided",
    sd_ratio: Any = None,
    prior: Any = None,
    model_prior: Mapping[str, float] | None = None,
) -> TTest:
    """`ttest` from the t statistic of n1 observations or pairs, or of groups of n1 and n2.

    Arrays give one test for each element. For unequal variances, give Welch's t and `sd_ratio`,
    the first group's standard deviation over the second's.

    >>> ttest_from_stats(60, 5000).bayes_factor()
    5.342e+586
    >>> ttest_from_stats([0.6, -0.6], 40, alternative="greater").bayes_factor()
    [0.29 0.1139]
    """
    if sd_ratio is not None and n2 is None:
        raise OnePriorError("sd_ratio compares two samples, so give n2 as well.")
    given = {"t": t, "n1": n1, "n2": n2, "sd_ratio": sd_ratio}
    statistics = {
        name: statistic(name, value)
        for name, value in given.items()
        if value is not None or name in ("t", "n1")
    }
    title = "One-sample t test" if n2 is None else "Two-sample t test"
    title += "" if sd_ratio is None else ", unequal variances"
    question = effect_question(scale, prior, alternative, interval)
    return TTest(
        title, statistics, *question, labels=index_of(t, n1, n2, sd_ratio), model_prior=model_prior
    )


@recorded
def meta_ttest(
    t: Any,
    n1: Any,
    n2: Any = None,
    scale: float = SCALE,
    interval: Any = None,
    *,
    alternative: str = "two-sided",
    prior: Any = None,
    model_prior: Mapping[str, float] | None = None,
) -> MetaTTest:
    """Test the one standardised effect that several studies share, from their t statistics.

    The options are those of `ttest`. In two dimensions, each row is a meta-analysis.

    >>> meta_ttest([-0.15, 2.39, 2.42, 2.43], [100, 150, 97, 99]).bayes_factor()
    26.58
    """
    question = effect_question(scale, prior, alternative, interval)
    return MetaTTest(statistic("t", t), Studies(n1, n2), *question, model_prior=model_prior)


def effect_question(scale: float, prior: Any, alternative: str, interval: Any) -> tuple[Any, Any]:
    """The prior of a standardised effect, and the hypotheses about it."""
    law = effect_prior(prior, Cauchy, scale, usual=SCALE)
    return law, ask("delta", IDENTITY, 0.0, alternative, interval)


def two_sample_statistics(
    gap: Any, n1: Any, squares1: Any, n2: Any, squares2: Any, *, equal_var: bool
) -> dict[str, Any]:
    """From the gap between the means, and each sample's size and sum of squares."""
    if equal_var:
        variance = (squares1 + squares2) / (n1 + n2 - 2) * (1 / n1 + 1 / n2)
        return {"t": gap / variance**0.5, "n1": n1, "n2": n2}
    v1, v2 = squares1 / (n1 - 1), squares2 / (n2 - 1)
    return {"t": gap / (v1 / n1 + v2 / n2) ** 0.5, "n1": n1, "n2": n2, "sd_ratio": (v1 / v2) ** 0.5}


def _doubts(n1: int, v1: float, n2: int, v2: float) -> list[tuple[str, str]]:
    """A remark if pooling the variances matters, as it can in groups of unequal sizes."""
    pooled = ((n1 - 1) * v1 + (n2 - 1) * v2) / (n1 + n2 - 2) * (1 / n1 + 1 / n2)
    if 2 / 3 < (inflation := math.sqrt((v1 / n1 + v2 / n2) / pooled)) < 3 / 2:
        return []
    remark = (
        f"the sds are {v1**0.5:.3g} and {v2**0.5:.3g}, and taking them as equal makes t "
        f"{inflation:.2g} times Welch's; unless they are, use equal_var=False (--unequal-variances)"
    )
    return [("Variances", remark)]


def _differences(first: Sample, second: Sample) -> tuple[Sample, Any]:
    """The paired differences, and the size of the values that they were rounded from."""
    for side in (first, second):
        side.require_finite()
    name, labels = f"the differences {first.name} - {second.name}", first.labels
    size = np.fmax.reduce(abs(first.values), axis=-1, initial=0)
    return Sample(name, first.values - second.values, labels), size
