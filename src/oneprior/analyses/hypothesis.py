"""Contrasts and order hypotheses on group means and regression coefficients."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from oneprior.analyses.compare import Named
from oneprior.analyses.terms import TermComparison, Terms
from oneprior.call import recorded
from oneprior.effort import Effort, Seed
from oneprior.errors import OnePriorError
from oneprior.estimate import exp_text
from oneprior.families.constrained.family import Constrained
from oneprior.families.constrained.region import Complement, EmptyRegion
from oneprior.model import Model
from oneprior.rules import JEFFREYS, KL, Rule
from oneprior.submodels import Constraint, Keep
from oneprior.summary import Summary, Table, probability_text

FULL, COMPLEMENT = "full", "complement"


class Hypotheses(Named):
    """Some hypotheses, their complement and the full model.

    The first hypothesis is the alternative, and Bayes factors are against the full model. The
    table's `prior_mass` is the prior probability of a hypothesis's inequalities, given its
    equations. It is NaN where it is not one number, as for a bound in the response's units.
    """

    def __init__(
        self, models: Mapping[str, Model], model_prior: Mapping[str, float] | None, effort: Effort
    ) -> None:
        self.full, self._masses, evidence = models[FULL], {FULL: 1.0}, {}
        for name, model in models.items():
            if isinstance(model.family, Constrained):
                evidence[name], mass = model.family.weigh(model.prior, model.data, effort)
                self._masses[name] = math.nan if mass is None else float(mass)
            else:
                evidence[name] = model.family.evidence(model.prior, model.data, effort)
        super().__init__(models, model_prior, evidence)

    def summary(self) -> Summary:
        rows = [
            [
                probability_text(math.exp(entry.log_posterior)),
                exp_text(entry.log_bayes_factor),
                f"{100 * self.bayes_factor(entry.model).error:.2f}%",
                "" if math.isnan(mass := self._mass(entry.model)) else f"{mass:.4g}",
                entry.model if entry.evidence.reliable else f"{entry.model} (not reliable)",
            ]
            for entry in self._ranking()
        ]
        header = ["probability", "Bayes factor", "error", "prior mass", "hypothesis"]
        table = Table("Hypotheses, with Bayes factors against the full model", header, rows, 4)
        rule = next((m.rule for name, m in self._models.items() if m.rule and name != FULL), None)
        facts = [
            ("Full model", repr(self.full.family)),
            ("Prior", f"{self.full.prior!r} on the full model"),
            ("Rule", "inequalities truncate it" + (f", and equations take {rule}" if rule else "")),
            *((name, text) for name, text in self._texts.items() if name != text),
        ]
        return Summary("Comparison of hypotheses", facts, [table])

    def to_dict(self) -> dict[str, Any]:
        return {
            "analysis": "hypotheses",
            "full_model": repr(self.full.family),
            "prior": repr(self.full.prior),
            "hypotheses": self._texts,
            **super().to_dict(),
        }

    @property
    def _texts(self) -> dict[str, str]:
        origins = {name: model.origin for name, model in self._models.items() if name != FULL}
        return {name: getattr(origin[1], "text", "") for name, origin in origins.items() if origin}

    def _mass(self, name: str) -> float:
        return self._masses.get(name, math.nan)

    def _records(self, most: int | None = None) -> list[dict[str, Any]]:
        return [row | {"prior_mass": self._mass(row["model"])} for row in super()._records(most)]


@recorded
def hypotheses(
    fit: TermComparison | Model,
    hypotheses: str | Iterable[str] | Mapping[str, str],
    *,
    model: Terms | None = None,
    rule: Rule | str | None = None,
    model_prior: Mapping[str, float] | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
) -> Hypotheses:
    """Compare hypotheses with the full model, with their complement and with each other.

    Parameters
    ----------
    fit
        The result of `op.anova` or `op.regression`, or a Model that carries its data.
    hypotheses
        Text such as "low < mid < high", "a = b > c" or "(a + b) / 2 > c", a list of such, or a
        dict that names them. A group's mean goes by its level, or in full as dose[low]; a cell's
        as low:OJ; and a coefficient by its column. The result adds "full" and, if the inequalities
        leave any room, "complement": the region in which none of the hypotheses holds.
    model
        The terms of the model to test them in. By default, the largest.
    rule
        How an equation's prior is derived. By default, by conditioning as `fit` does.
    model_prior
        The prior probability of each, "full" and "complement" included. Equal by default.
    tolerance
        The standard error to reach in the log of each integral.
    rng
        A seed for the integration.

    Examples
    --------
    >>> import oneprior as op
    >>> fit = op.anova("len ~ supp + C(dose)", "examples/toothgrowth.csv", rng=0)
    >>> result = op.hypotheses(fit, {"rising": "dose[0.5] < dose[1] < dose[2]"}, rng=0)
    >>> round(float(result.bayes_factor("rising", "full")), 1)
    6.0
    """
    effort, texts = Effort(tolerance=tolerance, seed=rng), _named(hypotheses)
    if isinstance(fit, TermComparison) and isinstance(getattr(fit, "full", None), Model):
        full = fit.model(fit._alternative() if model is None else model)
        if full.rule == KL and full.origin:  # a projected prior has no conditional law to test in
            full = full.origin[0].restrict(full.origin[1], JEFFREYS)
        rule = rule or full.rule
    elif isinstance(fit, Model) and fit.data is not None:
        full = fit if model is None else fit.restrict(Keep(model), rule)
    else:
        raise OnePriorError(
            "Hypotheses are tested in the result of op.anova or op.regression, or in a Model that "
            f"carries its data, as op.Model(family, prior, data=y) does; "
            f"not in {type(fit).__name__}."
        )
    stated = {name: Constraint(text, full.family.spellings()) for name, text in texts.items()}
    models = {
        name: full.restrict(constraint, rule if constraint.equalities else None)
        for name, constraint in stated.items()
    }
    regions = [constraint for constraint in stated.values() if not constraint.equalities]
    if regions and (rest := _complement(full, regions, models)):
        models[COMPLEMENT] = rest
    models[FULL] = full
    return Hypotheses(models, model_prior, effort)


def _named(hypotheses: Any) -> dict[str, str]:
    if isinstance(hypotheses, str) or not isinstance(hypotheses, Iterable):
        hypotheses = [hypotheses]
    pairs = hypotheses.items() if isinstance(hypotheses, Mapping) else ((h, h) for h in hypotheses)
    texts = {str(name): text for name, text in pairs}
    if not texts:
        raise OnePriorError('Give at least one hypothesis, such as "low < mid < high".')
    for name in (FULL, COMPLEMENT):
        if name in texts:
            raise OnePriorError(f"The result has its own model called {name!r}. Use another name.")
    return texts


def _complement(full: Model, regions: list[Constraint], models: dict[str, Model]) -> Model | None:
    """Any family can negate one region; a regression or an ANOVA can negate several."""
    if all(isinstance(model.family, Constrained) for model in models.values()):
        try:
            return full.restrict(Complement(regions))
        except EmptyRegion:
            return None
    return full.restrict(Complement(regions).as_one()) if len(regions) == 1 else None
