"""Two groups with a conjugate prior each, from which a rule derives that of equal groups."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from oneprior.analyses.everyday.effect import EffectOutcome
from oneprior.analyses.everyday.question import Question
from oneprior.analyses.everyday.result import Facts
from oneprior.effort import Seed, generator
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate, product_of
from oneprior.families.base import Family
from oneprior.families.textbook.rates import Poisson
from oneprior.families.textbook.trials import Binomial
from oneprior.model import Model
from oneprior.numerics.links import LINE, Region
from oneprior.priors.bounded import Beta
from oneprior.priors.law import Law
from oneprior.priors.positive import Gamma
from oneprior.priors.ratios import log_ratio_law
from oneprior.rules import Rule
from oneprior.submodels import Equal


class ConjugateOutcome(EffectOutcome):
    """`statistics` hold the first group's count and its trials or exposure, then the second's."""

    def __init__(
        self,
        title: str,
        statistics: dict[str, Any],
        pair: Beta | Gamma,
        question: Question,
        *,
        rule: Rule,
        rng: Seed,
        **rest: Any,
    ) -> None:
        if pair.batch not in ((), (2,)):
            raise OnePriorError(f"The prior is one law for both groups or one each, not {pair!r}.")
        self._pair = type(pair)(*(value + np.zeros(2) for value in pair.arguments))
        self.question, self.rule, self._rng = question, rule, rng
        self.analysis = "two_proportions" if isinstance(pair, Beta) else "two_rates"
        super().__init__(title, statistics, **rest)

    def model(self, name: str, /) -> Model:
        self.evidence(name)
        self._single("A model")
        full = self._full(*self.statistics.values())
        if name == "null":
            return full.restrict(Equal(), self.rule)
        link = "logit" if isinstance(self._pair, Beta) else "log"
        written = self.question._replace(parameter=f"{link}(theta[0]) - {link}(theta[1])")
        return full if (text := written.text(name)) is None else full.restrict(text)

    @cached_property
    def prior(self) -> Law:
        return log_ratio_law(self._pair, self.question.regions.get("alternative", [LINE]))

    @cached_property
    def posterior(self) -> Law:
        self._single("A posterior")
        pair = self._full(*self.statistics.values()).update().prior
        return log_ratio_law(pair, self.question.regions.get("alternative", [LINE]))

    def _full(self, k1: float, size1: float, k2: float, size2: float) -> Model:
        family: Callable[..., Family] = Binomial if isinstance(self._pair, Beta) else Poisson
        return Model(family([size1, size2]), self._pair, data=np.array([k1, k2]))

    def _weigh(self) -> dict[str, Estimate]:
        tests, regions = np.broadcast(*self.statistics.values()), self.question.regions
        before = {k: _chance(self._pair, part) for k, part in regions.items() if part != [LINE]}
        found: dict[str, list[Estimate]] = {name: [] for name in (*regions, "null")}
        rng = generator(self._rng)
        for statistics in tests:
            full = self._full(*statistics)
            whole = full.evidence()
            for name, region in regions.items():
                if name in before:
                    gain = _chance(full.update().prior, region) / before[name]
                    found[name].append(product_of(whole, gain))
                else:
                    found[name].append(whole)
            found["null"].append(full.restrict(Equal(), self.rule).evidence(rng=rng))
        return {name: _gathered(estimates, tests.shape) for name, estimates in found.items()}

    def _facts(self) -> Facts:
        first, second = self._pair[0], self._pair[1]
        facts = [
            ("Effect", f"{self.question.parameter} sets the first group against the second"),
            ("Hypotheses", self.question.describe()),
            ("Prior", f"theta[0] ~ {first!r} and theta[1] ~ {second!r}, independently"),
            ("Rule", f"{self.rule}: {self.rule.meaning}; a range truncates the prior"),
        ]
        return facts if self.shape else [*facts, ("Null prior", repr(self.model("null").prior))]

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"prior": repr(self._pair), "rule": self.rule.name}


def _chance(pair: Beta | Gamma, region: Region) -> Estimate:
    """That the groups' log ratio lies in the region."""
    logs, errors = log_ratio_law(pair).log_masses([LINE, *region])
    return Estimate(np.logaddexp.reduce(logs[1:]) - logs[0], errors.sum() + 1e-9, "quadrature")


def _gathered(estimates: list[Estimate], shape: tuple[int, ...]) -> Estimate:
    logs, errors = np.reshape(np.transpose([(e.log, e.error) for e in estimates]), (2, *shape))
    return Estimate(logs, errors, estimates[0].method, all(e.reliable for e in estimates))
