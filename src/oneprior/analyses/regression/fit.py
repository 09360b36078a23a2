"""From a formula and a frame to the posterior over every submodel."""

from collections.abc import Iterable
from typing import Any

from oneprior.analyses.regression.checks import (
    refuse_columns,
    refuse_constant_response,
    refuse_family,
    refuse_kept,
)
from oneprior.analyses.regression.posterior import Posterior
from oneprior.analyses.regression.result import LinearRegression, Regression
from oneprior.call import recorded
from oneprior.data.design import Design
from oneprior.data.formula import Formula
from oneprior.data.frames import as_frame
from oneprior.effort import Seed
from oneprior.families.linear.family import Linear
from oneprior.model import Model
from oneprior.priors import NormalInverseGamma, Prior, ZellnerSiow
from oneprior.rules import KL, Rule, as_rule
from oneprior.search.linear.enumeration import Enumeration
from oneprior.search.plan import Plan
from oneprior.search.space import Space, free_terms, refuse_many_terms

DEFAULT_PRIOR = ZellnerSiow()
QUICK = 2**30  # models, which take some seconds to enumerate


@recorded
def regression(
    formula: str,
    data: Any,
    *,
    family: str = "gaussian",
    link: str | None = None,
    trials: Any = None,
    offset: Any = None,
    prior: Prior = DEFAULT_PRIOR,
    rule: Rule | str | None = None,
    model_prior: str | float = "beta-binomial",
    keep: str | Iterable[str] | None = None,
    method: str = "auto",
    tolerance: float | None = None,
    top: int = 1024,
    n_jobs: int = -1,
    rng: Seed = None,
) -> Regression:
    """Compare every submodel of a regression, from one prior on the full model.

    Parameters
    ----------
    formula
        The full model, such as "y ~ ." or "log(y) ~ a * b + poly(x, 2)".
    data
        A pandas or polars frame, a dict of columns, or the path of a file. Rows that lack a
        value the formula needs are left out of every model.
    family
        "gaussian", "binomial" (0/1, two labels, or successes out of `trials`) or "poisson".
    link, trials, offset
        For those two: "logit" or "probit"; the number of trials in each row; and a known part
        of the linear predictor, such as the log of an exposure.
    prior
        On the full model: ZellnerSiow, GPrior, HyperG, HyperGN or NormalInverseGamma. A
        binomial or Poisson regression also takes Normal(0, sd).
    rule
        How each submodel's prior is derived: "jeffreys" (the default), "kl", or op.Condition()
        for NormalInverseGamma. That is the default for the other families.
    model_prior
        "beta-binomial", "uniform", or the probability with which each term enters.
    keep
        Terms that are in every model. Keeping an interaction keeps its margins.
    method
        "enumerate" weighs every model, and "sample" runs Markov chains. "auto" enumerates where
        that is quick.
    tolerance
        The Monte Carlo error to reach in every sampled inclusion probability: 0.0025 by default,
        or 0.005 for a binomial or Poisson regression.
    top
        How many of the best models `table` lists.
    n_jobs
        Cores to use, or -1 for all. The answer does not depend on it.
    rng
        A seed for the chains and the intervals.

    Examples
    --------
    >>> import oneprior as op
    >>> fit = op.regression("y ~ .", "examples/uscrime_log.csv")
    >>> fit.inclusion.nlargest(2).round(3).to_dict()
    {'Ineq': 0.996, 'Ed': 0.971}
    """
    refuse_family(family, {"link": link, "trials": trials, "offset": offset})
    plan = Plan(
        model_prior=model_prior,
        keep=keep,
        method=method,
        tolerance=tolerance,
        top=top,
        n_jobs=n_jobs,
        rng=rng,
    )
    frame = as_frame(data)
    if family != "gaussian":
        from oneprior.analyses import glm  # which a linear regression should not wait for

        counts = glm.read_counts(formula, frame, family, link, trials, offset)
        return glm.fit(counts, prior, as_rule(rule or "condition"), plan)
    return _linear(Formula(formula, frame.columns), frame, prior, as_rule(rule or "jeffreys"), plan)


def _linear(parsed: Formula, frame: Any, prior: Prior, rule: Rule, plan: Plan) -> Regression:
    margins = {term: parsed.margins(term) for term in parsed.terms}
    kept = plan.kept(parsed.find, margins)
    if plan.method == "enumerate":
        refuse_many_terms(len(parsed.terms) - len(kept))

    design = Design(parsed, frame)
    linear = Linear(design.columns, design.terms)
    full = Model(linear, prior, data=linear.observe(design.y))
    *constants, level = full.data.scatter.constant
    refuse_columns(design, constants)
    refuse_constant_response(design, level)

    widths = {term: len(columns) for term, columns in design.terms.items()}
    if rule == KL and isinstance(prior, NormalInverseGamma):  # which has no closed form
        from oneprior.analyses.regression.drawn import ProjectedRegression
        from oneprior.search.deriving import Deriving

        space = Space(widths, margins, kept, fixed=0, largest=len(linear.columns))
        return ProjectedRegression(design, full, rule, Deriving(space, full, rule, plan), plan.rng)
    ordered, ordered_prior = linear.reorder(full.prior, [*kept, *free_terms(widths, kept)])
    subsets = ordered.subsets(ordered_prior, full.data, rule)
    if subsets.baseline:  # a g-prior, under which a model must have full rank
        refuse_kept(linear.keeping(kept), design.n - 2)
    space = Space(widths, margins, kept, fixed=subsets.fixed, largest=subsets.largest)
    search: Any
    if (
        plan.method == "enumerate"
        or not space.free
        or (plan.method == "auto" and space.enumerable(QUICK))
    ):
        search = Enumeration(space, subsets, plan.model_prior, top=plan.top, threads=plan.threads)
    else:
        if subsets.unbounded:
            full.evidence()  # refuses an exact fit, which the chains might miss
        from oneprior.search.linear import sampling  # loads Numba

        search = sampling.Sampling(space, subsets, plan)
    posterior = Posterior(search, ordered.positions(linear.columns), plan.rng)
    fit = LinearRegression(design, full, rule, search, posterior)
    if subsets.perfect:
        fit.evidence(fit.best)  # refuses a model whose evidence is infinite
    return fit
