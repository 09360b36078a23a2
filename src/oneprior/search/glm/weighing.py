"""Every admissible submodel of a GLM, weighed."""

from collections.abc import Collection

import numpy as np

from oneprior.estimate import Estimate
from oneprior.search.chains import TOLERANCE
from oneprior.search.glm.draws import draw
from oneprior.search.glm.refinement import Refined, refine
from oneprior.search.glm.scorer import Scorer
from oneprior.search.plan import Plan
from oneprior.search.pooled import Pooled
from oneprior.search.space import Space

MOST_MODELS_POWER = 20
PRECISE = 1e-3  # the error of a log evidence that is good enough for a Bayes factor


class Weighing(Refined):
    """All are screened by Laplace's method, and then refined."""

    def __init__(self, space: Space, scorer: Scorer, plan: Plan) -> None:
        space.refuse_enumeration(MOST_MODELS_POWER)
        self.space, self.model_prior = space, plan.model_prior
        inside = space.subsets()
        screened = scorer.screen_all(inside, plan.threads)
        admitted = screened > -np.inf
        self.collinear = int((~admitted).sum())
        inside, screened = inside[admitted], screened[admitted]
        log_priors = space.log_priors(inside, plan.model_prior)
        tolerance = plan.tolerance or TOLERANCE
        refined = refine(scorer, space.terms, inside, screened, log_priors, plan, tolerance)
        super().__init__(space.terms, inside, refined.found, log_priors, plan.top)
        self.reliable, self._scorer, self._threads = refined.reliable, scorer, plan.threads

    def draw(self, rng: np.random.Generator) -> Pooled:
        return draw(self._scorer, self.inside, self.probabilities, rng, self._threads)

    def evidence(self, terms: Collection[str]) -> Estimate | None:
        held = super().evidence(terms)
        return held if held and held.error < PRECISE else None

    def describe(self) -> str:
        return (
            f"{super().describe()}; {self.coverage()}; the largest error of an inclusion "
            f"probability is {self.worst:.1g}{'' if self.reliable else ', NOT RELIABLE'}"
        )
