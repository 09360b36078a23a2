"""From a formula and a frame to the posterior over every submodel."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from oneprior.analyses.regression.result import Regression
from oneprior.call import recorded
from oneprior.data.design import Design, constant
from oneprior.data.formula import Formula
from oneprior.data.frames import as_frame
from oneprior.effort import Seed, generator
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.families.linear.family import INTERCEPT, Linear
from oneprior.model import Model
from oneprior.priors import Prior, ZellnerSiow
from oneprior.rules import Rule, as_rule
from oneprior.search.enumeration import Enumeration
from oneprior.search.model_priors import ModelPrior
from oneprior.search.parallel import workers
from oneprior.search.space import Space, free_terms, refuse_many_terms
from oneprior.submodels import Keep

DEFAULT_PRIOR = ZellnerSiow()


@recorded
def regression(
    formula: str,
    data: Any,
    *,
    family: str = "gaussian",
    prior: Prior = DEFAULT_PRIOR,
    rule: Rule | str | None = None,
    model_prior: str | float = "beta-binomial",
    keep: str | Iterable[str] | None = None,
    method: str = "auto",
    top: int = 1024,
    n_jobs: int = -1,
    rng: Seed = None,
) -> Regression:
    """Compare every submodel of a linear regression, from one prior on the full model.

    Parameters
    ----------
    formula
        The full model, such as "y ~ ." or "log(y) ~ a * b + poly(x, 2)".
    data
        A pandas or polars frame, a dict of columns, or the path of a file. Rows that lack a
        value the formula needs are left out of every model.
    family
        "gaussian".
    prior
        On the full model: ZellnerSiow, GPrior, HyperG, HyperGN or NormalInverseGamma.
    rule
        How each submodel's prior is derived: "jeffreys" (the default), "kl" for the g-priors,
        or op.Condition() for NormalInverseGamma.
    model_prior
        "beta-binomial", "uniform", or the probability with which each term enters.
    keep
        Terms that are in every model. Keeping an interaction keeps its margins.
    method
        "auto" or "enumerate"; both weigh every model.
    top
        How many of the best models `table` lists.
    n_jobs
        Cores to use, or -1 for all. The answer does not depend on it.
    rng
        A seed for the intervals, which are the only results that use random draws.

    Examples
    --------
    >>> import oneprior as op
    >>> fit = op.regression("y ~ .", "examples/uscrime_log.csv")
    >>> fit.inclusion.nlargest(2).round(3).to_dict()
    {'Ineq': 0.996, 'Ed': 0.971}
    """
    _choose("family", family, ["gaussian"])
    _choose("method", method, ["auto", "enumerate"])
    if not isinstance(top, Integral) or top < 1:
        raise OnePriorError(f"top must be a whole number of models, at least 1, not {top!r}.")
    rule, over_models = as_rule("jeffreys" if rule is None else rule), ModelPrior.named(model_prior)
    threads, rng = workers(n_jobs), generator(rng)

    frame = as_frame(data)
    parsed = Formula(formula, frame.columns)
    margins = {term: parsed.margins(term) for term in parsed.terms}
    asked = [parsed.find(term) for term in Keep(() if keep is None else keep).terms]
    wanted = {*asked, *(margin for term in asked for margin in margins[term])}
    kept = [term for term in parsed.terms if term in wanted]
    refuse_many_terms(len(parsed.terms) - len(kept))

    design = Design(parsed, frame)
    linear = Linear(design.columns, design.terms)
    full = Model(linear, prior, data=linear.observe(design.y))
    _refuse_constants(design, full)

    widths = {term: len(columns) for term, columns in design.terms.items()}
    ordered, ordered_prior = linear.reorder(full.prior, [*kept, *free_terms(widths, kept)])
    subsets = ordered.subsets(ordered_prior, full.data, rule)
    if subsets.baseline:  # a g-prior, under which a model must have full rank
        _refuse_kept(linear.keeping(kept))
    space = Space(widths, margins, kept, fixed=subsets.fixed, largest=subsets.largest)
    search = Enumeration(space, subsets, over_models, top=int(top), threads=threads)
    fit = Regression(design, full, rule, search, ordered.positions(linear.columns), rng)
    if subsets.perfect:
        fit.evidence(fit.best)  # refuses a model whose evidence is infinite
    return fit


def _choose(kind: str, choice: str, choices: list[str]) -> None:
    if choice not in choices:
        raise unknown(kind, choice, choices)


def _refuse_constants(design: Design, full: Model) -> None:
    *flags, response = full.data.scatter.constant
    is_constant = dict(zip(design.columns, flags, strict=True))
    for term, columns in design.terms.items():
        if all(is_constant[name] for name in columns) and not design.formula.margins(term):
            raise constant(term)
    if response:
        name = design.formula.label(design.formula.response)
        raise OnePriorError(f"The response {name!r} is constant, so there is nothing to explain.")
    if INTERCEPT in design.columns:
        raise OnePriorError(f"The name {INTERCEPT!r} is taken by the intercept. Rename the column.")


def _refuse_kept(kept: Linear) -> None:
    if len(kept.columns) > kept.n - 2:
        raise OnePriorError(
            f"The kept terms have {len(kept.columns)} columns, and {kept.n} rows leave room for "
            f"at most {kept.n - 2}. Keep fewer."
        )
    if dependent := kept.dependent:
        raise OnePriorError(
            f"The kept terms are collinear: the others determine {listing(dependent)}. Keep fewer."
        )
