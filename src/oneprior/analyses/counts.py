"""Tests on counts: one proportion, two proportions and two Poisson rates."""

from collections.abc import Mapping
from typing import Any

from oneprior.analyses.everyday.conjugate import ConjugateOutcome
from oneprior.analyses.everyday.effect import EffectOutcome, OneEffectOutcome, effect_prior
from oneprior.analyses.everyday.question import Question, ask
from oneprior.analyses.everyday.samples import index_of
from oneprior.call import recorded
from oneprior.effort import Seed
from oneprior.errors import OnePriorError, number
from oneprior.families.effects.base import OneEffect
from oneprior.families.effects.counts import Proportion, TwoProportions, TwoRates
from oneprior.families.effects.statistics import statistic
from oneprior.numerics.links import IDENTITY, LOGIT
from oneprior.priors.bounded import Beta
from oneprior.priors.curve import Curve, LogitLogistic
from oneprior.priors.located import Normal
from oneprior.priors.positive import Gamma
from oneprior.priors.truncated import Truncated
from oneprior.rules import JEFFREYS, Condition, Rule, as_rule


class ProportionTest(OneEffectOutcome):
    """A proportion's result. `statistics` holds k and n."""

    analysis = "proportion"
    meaning = "the chance of a success"

    def _family(self) -> tuple[OneEffect, Any]:
        return Proportion(self.statistics["n"]), self.statistics["k"]


class TwoGroupsTest(OneEffectOutcome):
    """`statistics` hold the first group's count and its trials or exposure, then the second's."""

    family: type[TwoProportions | TwoRates]
    conjugate: type[Beta | Gamma]

    def _family(self) -> tuple[OneEffect, Any]:
        k1, size1, k2, size2 = self.statistics.values()
        return self.family(size1, size2), (k1, k2)


class TwoProportionsTest(TwoGroupsTest):
    analysis, family, conjugate = "two_proportions", TwoProportions, Beta
    meaning = "the first group's log odds of a success, less the second's"


class TwoRatesTest(TwoGroupsTest):
    analysis, family, conjugate = "two_rates", TwoRates, Gamma
    meaning = "the log of the first group's rate over the second's"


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
    question = ask("theta", LOGIT, p0, alternative, interval)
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
    rule: Rule | str | None = None,
    model_prior: Mapping[str, float] | None = None,
    rng: Seed = None,
) -> EffectOutcome:
    """Test whether k1 successes in n1 trials, and k2 in n2, have the same chance: an A/B test.

    The effect is the log odds ratio, first group over second. Its prior is Normal(0, scale), or
    any Normal `prior`. A Beta `prior` is that of each group's chance instead, and then `rule`
    (by default "jeffreys") derives the prior of a common chance. `alternative` and `interval` are
    as in `ttest`. Arrays give one test for each element.

    >>> two_proportions(130, 1000, 100, 1000, alternative="greater").bayes_factor()
    2.399
    >>> two_proportions(9, 11, 3, 11, prior=Beta(1, 1)).model("null").prior
    Beta(1.5, 1.5)
    """
    given = {"k1": k1, "n1": n1, "k2": k2, "n2": n2}
    question = ask(TwoProportions.parameter, IDENTITY, 0.0, alternative, interval)
    return _two_groups(TwoProportionsTest, given, question, scale, prior, rule, model_prior, rng)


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
    rule: Rule | str | None = None,
    model_prior: Mapping[str, float] | None = None,
    rng: Seed = None,
) -> EffectOutcome:
    """Test whether k1 events over exposure1, and k2 over exposure2, have the same Poisson rate.

    The effect is the log of the first rate over the second. The options are those of
    `two_proportions`, with a Gamma `prior` for each group's rate in place of a Beta.

    >>> two_rates(19, 31.4, 14, 126).bayes_factor()
    7084
    """
    given = {"k1": k1, "exposure1": exposure1, "k2": k2, "exposure2": exposure2}
    question = ask(TwoRates.parameter, IDENTITY, 0.0, alternative, interval)
    return _two_groups(TwoRatesTest, given, question, scale, prior, rule, model_prior, rng)


def _two_groups(
    test: type[TwoGroupsTest],
    given: dict[str, Any],
    question: Question,
    scale: float,
    prior: Any,
    rule: Rule | str | None,
    model_prior: Mapping[str, float] | None,
    rng: Seed,
) -> EffectOutcome:
    statistics = {name: statistic(name, value) for name, value in given.items()}
    options = {"labels": index_of(*given.values()), "model_prior": model_prior}
    title, conjugate = test.analysis.replace("_", " ").capitalize(), test.conjugate.__name__
    law = effect_prior(prior, Normal, scale, usual=1.0)
    if isinstance(law, test.conjugate):
        k1, size1, k2, size2 = statistics.values()
        test.family(size1, size2).cells((k1, k2))  # the same checks, and the same messages
        rule = as_rule(rule or JEFFREYS)
        return ConjugateOutcome(title, statistics, law, question, rule=rule, rng=rng, **options)
    if not isinstance(law, Normal | Truncated | Curve):
        raise OnePriorError(
            f"The prior is a Normal for {question.parameter} or a {conjugate} for each group, not "
            f"{law!r}."
        )
    if rule is not None and as_rule(rule) != Condition():
        raise OnePriorError(
            f"With a prior on {question.parameter}, the groups' common level has the same prior in "
            f"every model. For {as_rule(rule)}, give each group a prior: op.priors.{conjugate}."
        )
    return test(title, statistics, law, question, **options)
