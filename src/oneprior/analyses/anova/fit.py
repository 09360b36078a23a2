"""From a formula and a frame to the posterior over every model that respects marginality."""

from collections.abc import Iterable
from typing import Any

from oneprior.analyses.anova.layout import Layout
from oneprior.analyses.anova.result import Anova
from oneprior.call import recorded
from oneprior.data.frames import as_frame
from oneprior.data.mixed import MixedFormula
from oneprior.effort import Effort, Seed
from oneprior.errors import OnePriorError
from oneprior.families.factorial.family import Factorial
from oneprior.model import Model
from oneprior.priors.effects import Effects
from oneprior.search.plan import Plan
from oneprior.search.space import Space
from oneprior.submodels import Keep

DEFAULT_PRIOR = Effects()
MOST_MODELS = 2**13


@recorded
def anova(
    formula: str,
    data: Any,
    *,
    subject: str | None = None,
    random: str | Iterable[str] | None = None,
    prior: Effects = DEFAULT_PRIOR,
    model_prior: str | float = "uniform",
    keep: str | Iterable[str] | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
) -> Anova:
    """Compare every model of some factors and covariates that respects marginality.

    Parameters
    ----------
    formula
        The full model's fixed terms, such as "len ~ supp * C(dose) + age". Text columns are
        factors, and numeric ones are covariates unless they are written C(dose).
    data
        A pandas or polars frame, a dict of columns, or the path of a file, with a row for each
        measurement. Rows that lack a value are left out of every model.
    subject
        The column that labels the subjects of a repeated-measures design. In every model, each
        subject has its own level and its own effects of the terms that vary within subjects.
    random
        Random terms, such as ["block", "block:N"]. Exactly these are added to every model.
    prior
        op.priors.Effects(scale, random_scale, covariate_scale), on the full model.
    model_prior
        "uniform", "beta-binomial", or the probability with which each term enters.
    keep
        Fixed terms that are in every model. Keeping an interaction keeps its margins.
    tolerance
        The standard error to reach in each log evidence: 0.0005 for up to eight terms.
    rng
        A seed for the integration.

    Examples
    --------
    >>> import oneprior as op
    >>> fit = op.anova("len ~ supp * C(dose)", "examples/toothgrowth.csv", rng=0)
    >>> fit.best
    ['supp', 'C(dose)', 'supp:C(dose)']
    >>> round(float(fit.bayes_factor(fit.best, ["supp", "dose"])), 1)
    2.7
    """
    plan = Plan(model_prior=model_prior, keep=keep, rng=rng)
    effort, frame = Effort(tolerance=tolerance, seed=plan.rng), as_frame(data)
    flags = [name for name, kind in frame.dtypes.items() if kind.kind == "b"]
    parsed = MixedFormula(formula, frame.columns, Keep(random or ()).terms, subject)
    if flags := [name for name in flags if str(name) != parsed.label(parsed.response)]:
        frame = frame.astype(dict.fromkeys(flags, "category"))
    margins = {term: parsed.margins(term) for term in parsed.terms if term != parsed.subject}
    kept = plan.kept(parsed.find, margins)
    kept = [term for term in margins if term in kept or parsed.products[term].groups]
    space = Space(dict.fromkeys(margins, 1), margins, kept, fixed=0, largest=len(margins))
    if not space.enumerable(MOST_MODELS):
        raise OnePriorError(
            f"The {len(space.free)} terms make more than {MOST_MODELS:,} models, and each needs an "
            "integral of its own. Leave out the highest interactions, keep some terms in every "
            "model, or use op.regression, which has one g for all terms."
        )
    layout = Layout(parsed, frame)
    family = Factorial(layout.terms)
    full = Model(family, prior, data=family.observe(layout.y))
    family.posterior(full.prior, full.data)  # refuses an exact fit before any work
    return Anova(layout, full, space, plan.model_prior, effort)
