"""The test of one proportion."""

from collections.abc import Mapping
from typing import Any

from oneprior.analyses.everyday.effect import OneEffectOutcome
from oneprior.analyses.everyday.hypotheses import hypotheses
from oneprior.analyses.everyday.samples import index_of
from oneprior.call import recorded
from oneprior.errors import number
from oneprior.families.effects.base import OneEffect
from oneprior.families.effects.proportion import Proportion
from oneprior.families.effects.statistics import statistic
from oneprior.priors.curve import LOGIT, LogitLogistic


class ProportionTest(OneEffectOutcome):
    """A proportion's result. `statistics` holds k and n."""

    analysis = "proportion"
    meaning = "the chance of a success"

    def _family(self) -> tuple[OneEffect, Any]:
        return Proportion(self.statistics["n"]), self.statistics["k"]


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
    options = {"labels": index_of(k), "model_prior": model_prior}
    return ProportionTest(
        "One proportion", statistics, LogitLogistic(p0, scale), question, **options
    )
