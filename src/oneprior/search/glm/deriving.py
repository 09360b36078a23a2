"""Every submodel of a small GLM, under a rule that takes a long integral for each."""

from functools import partial
from threading import Event

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimators import Integral
from oneprior.families.glm import separation
from oneprior.families.glm.family import GLM
from oneprior.model import Model
from oneprior.rules import Rule
from oneprior.search import parallel
from oneprior.search.base import chosen
from oneprior.search.glm.draws import GROUPS, Part, Pooled
from oneprior.search.glm.scorer import Scorer
from oneprior.search.listed import Listed
from oneprior.search.plan import Plan
from oneprior.search.progress import progress
from oneprior.search.space import Space
from oneprior.submodels import Keep

MOST_MODELS = 128


class Deriving(Listed):
    def __init__(self, space: Space, scorer: Scorer, full: Model, rule: Rule, plan: Plan) -> None:
        if plan.method == "sample" or not space.enumerable(MOST_MODELS):
            raise OnePriorError(
                f"{rule} takes seconds for each submodel of a GLM, so it is for enumerating up to "
                f"{MOST_MODELS} of them. Leave out or keep some terms, or use the default rule, "
                "op.Condition()."
            )
        self.space, self.model_prior, self._scorer = space, plan.model_prior, scorer
        inside = space.subsets()
        admitted = scorer.screen(inside) > -np.inf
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
        parts, problem = [], self._scorer.problem
        for rows, batch in self._scorer.batches(self.inside, 1):
            (_, values, weights), columns = self._found[rows[0]], batch[0]
            weights = weights * np.exp(self.log_posteriors[rows[0]])
            groups = rng.integers(GROUPS, size=len(weights))
            parts.append(
                Part(columns, values, weights, groups, separation.orders(problem, columns))
            )
        return Pooled.of(parts, problem.width)

    def describe(self) -> str:
        worst = np.max(self._errors)
        verdict = "" if self.reliable else ", NOT RELIABLE"
        return f"{super().describe()}; the largest error of a log evidence is {worst:.1g}{verdict}"


def _weigh(tolerance: float | None, task: tuple[Model, int], _: Event) -> Integral:
    model, seed = task
    assert isinstance(model.family, GLM)
    return model.family.integral(model.prior, model.data, Effort("auto", tolerance, seed))
