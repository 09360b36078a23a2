"""Every submodel of a small regression, under a rule that takes a long integral for each."""

from functools import partial
from threading import Event

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimators import Integral
from oneprior.families.glm import separation
from oneprior.families.glm.family import GLM
from oneprior.families.linear.family import Linear
from oneprior.model import Model
from oneprior.rules import Rule
from oneprior.search import parallel
from oneprior.search.base import chosen
from oneprior.search.glm.scorer import Scorer
from oneprior.search.listed import Listed
from oneprior.search.plan import Plan
from oneprior.search.pooled import GROUPS, Part, Pooled
from oneprior.search.progress import progress
from oneprior.search.space import Space
from oneprior.submodels import Keep

MOST_MODELS = 128


class Deriving(Listed):
    """A GLM comes with a scorer, which knows of collinearity and separation."""

    def __init__(
        self, space: Space, full: Model, rule: Rule, plan: Plan, scorer: Scorer | None = None
    ) -> None:
        if plan.method == "sample" or not space.enumerable(MOST_MODELS):
            raise OnePriorError(
                f"{rule} takes a long integral for each of these submodels, so it is for "
                f"enumerating up to {MOST_MODELS} of them. Leave out or keep some terms, or use "
                "the default rule."
            )
        self.space, self.model_prior, self._scorer = space, plan.model_prior, scorer
        linear = full.family.linear if isinstance(full.family, GLM) else full.family
        assert isinstance(linear, Linear)
        self._widths, inside = [len(columns) for columns in linear.terms.values()], space.subsets()
        admitted = scorer.screen(inside) > -np.inf if scorer else np.ones(len(inside), dtype=bool)
        self.collinear, inside = int((~admitted).sum()), inside[admitted]
        tasks = [
            (full.restrict(Keep(chosen(space.terms, flags)), rule), int(plan.rng.integers(2**63)))
            for flags in inside
        ]
        self._found: list[Integral] = []
        with progress("Weighing models") as advance:

            def collect(found: Integral) -> None:
                self._found.append(found)
                advance(1 / len(tasks))

            parallel.run(partial(_weigh, plan.tolerance), tasks, collect, plan.threads)
        log_priors = space.log_priors(inside, plan.model_prior)
        evidence = [found.estimate for found in self._found]
        super().__init__(space.terms, inside, evidence, log_priors, plan.top)

    def draw(self, rng: np.random.Generator) -> Pooled:
        """The coefficients, and last any parameter that every model has besides."""
        parts = []
        for flags, log, (_, values, weights) in zip(
            self.inside, self.log_posteriors, self._found, strict=True
        ):
            held = np.append(True, np.repeat(flags, self._widths))
            held = np.append(held, np.ones(values.shape[1] - held.sum(), dtype=bool))
            columns, groups = np.flatnonzero(held), rng.integers(GROUPS, size=len(weights))
            orders = np.full(len(columns), np.inf)
            if self._scorer:
                orders = separation.orders(self._scorer.problem, columns)
            parts.append(Part(columns, values, weights * np.exp(log), groups, orders))
        return Pooled.of(parts, len(held))

    def describe(self) -> str:
        worst = np.max(self._errors)
        verdict = "" if self.reliable else ", NOT RELIABLE"
        return f"{super().describe()}; the largest error of a log evidence is {worst:.1g}{verdict}"


def _weigh(tolerance: float | None, task: tuple[Model, int], _: Event) -> Integral:
    model, seed = task
    assert isinstance(model.family, GLM | Linear)
    return model.family.integral(model.prior, model.data, Effort("auto", tolerance, seed))
