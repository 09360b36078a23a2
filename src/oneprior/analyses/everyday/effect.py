"""The result of a test of one effect, with that effect's prior and posterior."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from oneprior.analyses.everyday.question import Question
from oneprior.analyses.everyday.result import Facts, Outcome
from oneprior.errors import OnePriorError, number
from oneprior.estimate import Estimate
from oneprior.families.effects.base import OneEffect
from oneprior.model import Model
from oneprior.priors.bounded import Point
from oneprior.priors.foreign import as_law
from oneprior.priors.law import Law
from oneprior.summary import Summary, Table


class EffectOutcome(Outcome):
    """`prior` and `posterior` are the effect's laws under the alternative.

    With an interval they are its laws under the full model, inside and outside together.
    """

    question: Question

    @property
    @abstractmethod
    def prior(self) -> Law: ...

    @property
    @abstractmethod
    def posterior(self) -> Law: ...

    def summary(self, level: float = 0.95) -> Summary:
        summary = super().summary()
        if self.shape:
            return summary
        figures = self._figures(level)
        row = [self.question.parameter, *(f"{value:.4g}" for value in figures.values())]
        caption = f"Posterior if there is an effect, with its {100 * level:g}% interval"
        return replace(summary, tables=[*summary.tables, Table(caption, ["", *figures], [row])])

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        record = super().to_dict()
        if not self.shape:
            record["posterior"] = {**self._figures(level), "level": level}
        return record

    def _settings(self) -> dict[str, Any]:
        texts = {name: self.question.text(name) for name in self._evidence}
        return {"parameter": self.question.parameter, "hypotheses": texts}

    def _figures(self, level: float) -> dict[str, float]:
        law = self.posterior
        figures = law.mean(), law.std(), law.median(), *law.interval(level)
        names = "mean", "sd", "median", "lower", "upper"
        # A figure that is zero by symmetry comes out as rounding error.
        return {
            k: x * (abs(x) > 1e-9 * law.std()) + 0.0 for k, x in zip(names, figures, strict=True)
        }


class OneEffectOutcome(EffectOutcome):
    """A test whose family has that effect as its only parameter."""

    meaning: str  # of the parameter

    def __init__(
        self, title: str, statistics: dict[str, Any], law: Any, question: Question, **rest: Any
    ) -> None:
        self._law, self.question = law, question
        super().__init__(title, statistics, **rest)

    @abstractmethod
    def _family(self) -> tuple[OneEffect, Any]:
        """The family and its data, from the statistics."""

    def model(self, name: str, /) -> Model:
        self.evidence(name)
        text = self.question.text(name)
        return self._full if text is None else self._full.restrict(text)

    @cached_property
    def prior(self) -> Law:
        return self._effect.prior

    @cached_property
    def posterior(self) -> Law:
        self._single("A posterior")
        return self._effect.update().prior

    @cached_property
    def _full(self) -> Model:
        family, data = self._family()
        return Model(family, self._law, data=data)

    @property
    def _effect(self) -> Model:
        return self.model("alternative") if "alternative" in self._evidence else self._full

    def _weigh(self) -> dict[str, Estimate]:
        family, data = self._family()
        likelihood, regions = family.likelihood(data), self.question.regions
        estimates = family.weigh(family.bind(self._law), likelihood, list(regions.values()))
        null = family.at(self.question.null, likelihood)
        return dict(zip(regions, estimates, strict=True), null=null)

    def _facts(self) -> Facts:
        parameter, words = self.question.parameter, self._law.describe()
        rule = (
            "the null is a point and a range truncates the prior, so there is no rule to choose; "
            "any other parameter has the same prior in every model"
        )
        return [
            ("Effect", f"{parameter} is {self.meaning}"),
            ("Hypotheses", self.question.describe()),
            ("Prior", words if "~" in words else f"{parameter} ~ {words}"),
            ("Rule", rule),
        ]

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"prior": repr(self._law)}


def effect_prior(prior: Any, kind: Callable[..., Law], scale: float, *, usual: float) -> Law:
    """The stated prior or, without one, that of the test's own kind about zero."""
    if prior is None:
        return kind(0.0, number("scale", scale, above=1e-50, below=1e50))
    if scale != usual:
        raise OnePriorError(f"Give scale={scale!r} or a prior, which has its own scale; not both.")
    if isinstance(law := as_law(prior), Point):
        raise OnePriorError(
            f"{law!r} leaves the effect no range to test. For one value against the null, restrict "
            'result.model("alternative") to it, and use op.compare.'
        )
    return law
