"""Tests on counts: one proportion, two proportions and two Poisson rates."""

from collections.abc import Mapping
from typing import Any

from oneprior.analyses.everyday.effect import OneEffectOutcome, effect_prior
from oneprior.analyses.everyday.hypotheses import hypotheses
from oneprior.analyses.everyday.samples import index_of
from oneprior.call import recorded
from oneprior.errors import number
from oneprior.families.effects.base import OneEffect
from oneprior.families.effects.counts import Proportion, TwoProportions, TwoRates
from oneprior.families.effects.statistics import statistic
from oneprior.priors.curve import IDENTITY, LOGIT, LogitLogistic
from oneprior.priors.located import Normal


class ProportionTest(OneEffectOutcome):
    """A proportion's result. `statistics` holds k and n."""

    analysis = "proportion"
    meaning = "the chance of a success"

    def _family(self) -> tuple[OneEffect, Any]:
        return Proportion(self.statistics["n"]), self.statistics["k"]


class TwoProportionsTest(OneEffectOutcome):
    """The result for two proportions. `statistics` holds k1, n1, k2 and n2."""

    analysis = "two_proportions"
    meaning = "the first group's log odds of a success, less the second's"

    def _family(self) -> tuple[OneEffect, Any]:
        k1, n1, k2, n2 = self.statistics.values()
        return TwoProportions(n1, n2), (k1, k2)


class TwoRatesTest(OneEffectOutcome):
    """The result for two rates. `statistics` holds k1, exposure1, k2 and exposure2."""

    analysis = "two_rates"
    meaning = "the log of the first group's rate over the second's"

    def _family(self) -> tuple[OneEffect, Any]:
        k1, exposure1, k2, exposure2 = self.statistics.values()
        return TwoRates(exposure1, exposure2), (k1, k2)


@recorded
def proportion(
    k: Any,
    n: Any,
    p0: float = 0.5,
    scale: float = 0.5,
    interval: Any = None,
    *,
    alternative: str = "two-sided",
    model_prior: Mapping[str, float] | None = None,
) -> ProportionTest:
    """Test whether k successes in n trials have the chance `p0`.

    The prior is logit theta ~ Logistic(logit p0, scale), and an `interval` is on theta. Arrays of
    k and n give one test for each element.

    >>> proportion(682, 925, p0=0.75).bayes_factor("null", "alternative")
    7.272
    """
    p0 = number("p0", p0, above=0, below=1)
    statistics = {"k": statistic("k", k), "n": statistic("n", n)}
    question = hypotheses("theta", LOGIT, p0, alternative, interval)
    options = {"labels": index_of(k, n), "model_prior": model_prior}
    return ProportionTest(
        "One proportion", statistics, LogitLogistic(p0, scale), question, **options
    )


@recorded
def two_proportions(
    k1: Any,
    n1: Any,
    k2: Any,
    n2: Any,
    scale: float = 1.0,
    interval: Any = None,
    *,
    alternative: str = "two-sided",
    prior: Any = None,
    model_prior: Mapping[str, float] | None = None,
) -> TwoProportionsTest:
    """Test whether k1 successes in n1 trials, and k2 in n2, have the same chance: an A/B test."""
    given = {"k1": k1, "n1": n1, "k2": k2, "n2": n2}
    statistics = {name: statistic(name, value) for name, value in given.items()}
    question = hypotheses(TwoProportions.parameter, IDENTITY, 0.0, alternative, interval)
    options = {"labels": index_of(*given.values()), "model_prior": model_prior}
    law = effect_prior(prior, Normal, scale, usual=1.0)
    return TwoProportionsTest("Two proportions", statistics, law, question, **options)


@recorded
def two_rates(
    k1: Any,
    exposure1: Any,
    k2: Any,
    exposure2: Any,
    scale: float = 1.0,
    interval: Any = None,
    *,
    alternative: str = "two-sided",
    prior: Any = None,
    model_prior: Mapping[str, float] | None = None,
) -> TwoRatesTest:
    """Test whether k1 events over exposure1, and k2 over exposure2, have the same Poisson rate."""
    given = {"k1": k1, "exposure1": exposure1, "k2": k2, "exposure2": exposure2}
    statistics = {name: statistic(name, value) for name, value in given.items()}
    question = hypotheses(TwoRates.parameter, IDENTITY, 0.0, alternative, interval)
    options = {"labels": index_of(*given.values()), "model_prior": model_prior}
    law = effect_prior(prior, Normal, scale, usual=1.0)
    return TwoRatesTest("Two rates", statistics, law, question, **options)
