"""The chains of a linear regression, set to run on a quadratic that stands in for a GLM.

They need no fit for a step, so their cost does not grow with the rows.
"""

import numpy as np

from oneprior.families.glm.working import Working
from oneprior.numerics.weights import resample
from oneprior.search.base import flags_of
from oneprior.search.glm.scorer import Scorer
from oneprior.search.linear.tempered import VISITS, Tempered
from oneprior.search.plan import Plan
from oneprior.search.space import Space

ROUNDS = 6
PROBES = 48  # visits that are fitted in each
CLOSE, FAR = 0.1, 0.7  # spreads of the errors of the scores: as good as any, and too poor to use


def linearised(space: Space, scorer: Scorer, plan: Plan) -> Tempered | None:
    """Each round expands the likelihood about the mean predictor of the last round's visits."""
    problem, n = scorer.problem, len(scorer.problem.y)
    columns = 1 + np.argsort(np.repeat(space.term_levels, scorer.widths), kind="stable")
    eta, best, least = np.full(n, problem.level), None, FAR
    for number in range(ROUNDS):
        sampler = Tempered(space, Working(problem, columns, eta), plan.model_prior)
        terms, scores, _, weights = zip(*sampler.scout(plan.rng).visits, strict=True)
        picked = resample(np.array(weights) / sum(weights), PROBES, plan.rng)
        picked, counts = np.unique(picked, return_counts=True)
        inside = flags_of([terms[visit] for visit in picked], len(space.terms))
        gaps = scorer.screen(inside) - np.take(scores, picked)
        if not np.isfinite(gaps).all():  # the two disagree on what is collinear
            return None
        spread, shares = np.repeat(gaps, counts).std(), counts * np.exp(gaps - gaps.max())
        shares /= shares.sum()
        before, eta = eta, scorer.predictor(inside, shares)
        # Visits that are all of one model agree with any expansion, so it must have settled too.
        moved = problem.likelihood.information(eta) @ (eta - before) ** 2
        settled = moved < 1 + shares @ inside.sum(axis=1) / 2
        if settled and spread < least:
            best, least = sampler, spread
        if least < CLOSE * 2**number / 2:
            break
    if best:
        best.visits = min(max(2**20 // n, VISITS // 4), VISITS)  # each of which will be fitted
    return best
