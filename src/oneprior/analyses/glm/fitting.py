"""From counts and a prior to the posterior over every submodel."""

import numpy as np

from oneprior.analyses.glm.reading import Counts
from oneprior.analyses.glm.result import GeneralisedRegression
from oneprior.analyses.regression.checks import refuse_columns, refuse_kept
from oneprior.analyses.regression.drawn import Drawing
from oneprior.errors import OnePriorError
from oneprior.families.glm.family import GLM
from oneprior.families.glm.likelihoods import Binomial
from oneprior.model import Model
from oneprior.priors import Prior
from oneprior.priors.zellner import Zellner
from oneprior.rules import JEFFREYS, KL, Condition, Rule
from oneprior.search.deriving import Deriving
from oneprior.search.glm.scorer import Scorer
from oneprior.search.glm.weighing import Weighing
from oneprior.search.plan import Plan
from oneprior.search.space import Space

QUICK = 2**26  # models times rows, which take some seconds to enumerate


def fit(counts: Counts, prior: Prior, rule: Rule, plan: Plan) -> GeneralisedRegression:
    design, likelihood = counts.design, counts.likelihood
    binomial = isinstance(likelihood, Binomial)
    margins = {term: design.formula.margins(term) for term in design.terms}
    kept = plan.kept(design.formula.find, margins)
    family = GLM(
        design.columns,
        likelihood.family,
        likelihood.link,
        trials=likelihood.trials if binomial else None,
        offset=likelihood.offset,
        terms=design.terms,
    )
    full = Model(family, prior, data=counts.y)
    refuse_columns(design, family.linear.observe(counts.y).scatter.constant[:-1])

    problem = family.problem(full.prior, counts.y)
    widths = {term: len(columns) for term, columns in design.terms.items()}
    largest = len(problem.basis()) - 1
    if isinstance(full.prior, Zellner):
        # A saturated model of grouped counts has many observations to a parameter.
        room = round(likelihood.trials.sum()) - 2 if binomial else design.n - 1
        refuse_kept(family.linear.keeping(kept), room)
        largest = min(largest, room)
    space = Space(widths, margins, kept, fixed=0, largest=largest)
    scorer = Scorer(problem, np.array(list(widths.values())))

    search: Drawing
    quick = min(max(QUICK // design.n, 2**9), 2**17)
    if rule in (JEFFREYS, KL):
        search = Deriving(space, full, rule, plan, scorer)
    elif rule != Condition():
        raise OnePriorError(
            f'A {likelihood.title} regression takes the rule "condition", "jeffreys" or "kl", '
            f"not {rule}."
        )
    elif plan.method == "enumerate" or space.enumerable(quick if plan.method == "auto" else 1):
        search = Weighing(space, scorer, plan)
    else:
        from oneprior.search.glm.sampling import sample  # loads Numba

        search = sample(space, scorer, family.linear, plan)
    return GeneralisedRegression(counts, full, rule, search, plan.rng)
