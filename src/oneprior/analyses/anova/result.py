"""The result of an analysis of variance."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.anova import pairs, posterior, wording
from oneprior.analyses.anova.layout import Layout
from oneprior.analyses.anova.posterior import Fitted
from oneprior.analyses.terms import TermComparison, Terms
from oneprior.comparison import SHOWN
from oneprior.effort import Effort
from oneprior.errors import OnePriorError, listing, number
from oneprior.estimate import Estimate
from oneprior.families.factorial.family import Factorial
from oneprior.families.factorial.terms import Term
from oneprior.families.linear.family import INTERCEPT
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.rules import JEFFREYS
from oneprior.search.base import chosen
from oneprior.search.listed import Listed
from oneprior.search.model_priors import ModelPrior
from oneprior.search.progress import progress
from oneprior.search.space import Space
from oneprior.submodels import Keep
from oneprior.summary import Summary

KEPT = 2**22  # points of all the models together, for the posterior of the effects


class Anova(TermComparison):
    """The posterior over the models of an analysis of variance, each named by its list of terms.

    A name spells out the terms of `random=`, and so can leave them out. Those of `subject=` are in
    every model, named or not. The alternative has every term, and the null only the kept and
    random ones.
    """

    _search: Listed
    rule = JEFFREYS

    def __init__(
        self, layout: Layout, full: Model, space: Space, model_prior: ModelPrior, effort: Effort
    ) -> None:
        self.full, self.n, self.left_out = full, layout.n, layout.left_out
        self._layout, self._model_prior, self._tolerance = layout, model_prior, effort.tolerance
        self._seed = int(effort.rng.integers(2**63))
        inside, self._fitted = space.subsets(), []
        with progress("Weighing models") as advance:
            for flags in inside:
                fitted = Fitted.of(self._restricted(chosen(space.terms, flags)), effort)
                self._fitted.append(fitted.thinned(KEPT // len(inside)))
                advance(1 / len(inside))
        evidence = [fitted.integral.estimate for fitted in self._fitted]
        search = Listed(space.terms, inside, evidence, space.log_priors(inside, model_prior))
        super().__init__(search, layout.formula)

    def model(self, terms: Terms, /) -> Model:
        """The submodel with these terms, its derived prior, and the data."""
        return self._restricted(self._labels(terms))

    def evidence(self, terms: Terms, /) -> Estimate:
        labels = self._labels(terms)
        if (key := frozenset(labels)) not in self._evidence:
            held = self._search.evidence(key)
            self._evidence[key] = held or self._weigh(self._restricted(labels))
        return self._evidence[key]

    # Terms

    @property
    def terms(self) -> pd.DataFrame:
        """Each term's prior and posterior inclusion probability, and its log inclusion Bayes
        factor over all models and over matched ones. Those are NaN for a term in every model.
        """
        matched = [self._matched[t].log if t in self._matched else np.nan for t in self._term_index]
        return super().terms.assign(matched_log_bayes_factor=matched)

    def inclusion_bayes_factor(self, term: str, *, matched: bool = False) -> Estimate:
        """The evidence of the models with the term over that of the models without it.

        `matched` counts only pairs of models that differ by this term alone, so that a main effect
        gains nothing from its interactions.
        """
        overall = super().inclusion_bayes_factor(term)
        return self._matched[self._find(term)] if matched else overall

    @cached_property
    def _matched(self) -> dict[str, Estimate]:
        search, found = self._search, {}
        places = {flags.tobytes(): place for place, flags in enumerate(search.inside)}
        for column, term in enumerate(search.terms):
            toggled = search.inside ^ (np.arange(len(search.terms)) == column)
            if rows := [row for row, flags in enumerate(toggled) if flags.tobytes() in places]:
                evidence = [self._fitted[row].integral.estimate for row in rows]
                pairs = search.inside[rows, column, None]
                listed = Listed([term], pairs, evidence, search.log_priors[rows])
                log = np.diff(listed.prior_masses - listed.masses).item()
                found[term] = Estimate(log, listed.errors[0], "enumeration", listed.reliable)
        return found

    # Effects

    def effects(self, level: float = 0.95, *, model: Terms | None = None) -> pd.DataFrame:
        """The posterior of the grand mean, each level's effect and each covariate's slope.

        It is averaged over the models, counting zero where a term is left out, unless `model`
        names one. `lower` and `upper` bound a central interval, with the standard error `error`.
        """
        fixed = self._layout.fixed
        index = [(INTERCEPT, ""), *((t.name, ":".join(k)) for t in fixed for k in t.effects())]

        def functions(family: Factorial) -> Floats:
            rows = [row for term in fixed for row in family.effects(term).values()]
            return np.array([np.eye(1, len(rows[0]))[0], *rows])

        names = pd.MultiIndex.from_tuples(index, names=["term", "level"])
        return self._describe(functions, names, level, model)

    def means(self, term: str, level: float = 0.95, *, model: Terms | None = None) -> pd.DataFrame:
        """The posterior of the mean at each level of a term, laid out as `effects` is.

        Other factors' levels count equally, and covariates are at their means. For a term with a
        covariate, these are its slopes.
        """
        found = self._fixed(term)
        index = pd.Index([":".join(levels) for levels in found.effects()], name=found.name)
        return self._describe(lambda f: np.array([*f.means(found).values()]), index, level, model)

    def pairwise(self, term: str, *, model: Terms | None = None) -> pd.DataFrame:
        """For each pair of a term's levels, the evidence that their means differ.

        The null is the full model, or `model`, given that the two are equal. The prior odds make it
        an even bet that all the levels are equal (Westfall, Johnson and Utts, 1997).
        """
        found = self._fixed(term)
        terms = self._labels(self._alternative() if model is None else model)
        if not found.factors or found.name not in terms:
            raise OnePriorError(
                f"Pairs are of the levels of a factor that is in the model, unlike {term!r}."
            )
        factors = pairs.differences(self._restricted(terms), found, self._effort, self._weigh)
        return pairs.table(self.means(term, model=terms)["mean"], factors)

    def _describe(
        self,
        functions: Callable[[Factorial], Floats],
        index: pd.Index,
        level: float,
        model: Terms | None,
    ) -> pd.DataFrame:
        level = number("The level of an interval", level, above=0, below=1)
        effort, models = self._effort, self._fitted
        probabilities = np.exp(self._search.log_posteriors)
        if model is not None:
            models, probabilities = [Fitted.of(self.model(model), effort)], np.ones(1)
        values = posterior.describe(models, probabilities, functions, level, effort.rng)
        return pd.DataFrame(values, index, posterior.COLUMNS)

    # Output

    @property
    def notes(self) -> list[str]:
        """What was left out, and what to check before relying on the result."""
        return [*self._layout.notes, *wording.sparse_effects(self._layout, self.terms)]

    def summary(
        self, *, level: float | None = None, models: int = SHOWN, pairwise: Sequence[str] = ()
    ) -> Summary:
        """What printing shows; with a level, the effects too, and the pairs of any terms named."""
        null = self._name(self._null())
        tables = [
            self._ranking_table(f"Best models, with Bayes factors against: {null}", models),
            wording.terms_table(self.terms.dropna()),
            *([] if level is None else [wording.effects_table(self.effects(level), level)]),
            *(wording.pairs_table(term, self.pairwise(term)) for term in pairwise),
        ]
        worst = max(fitted.integral.estimate.error for fitted in self._fitted)
        facts = [
            *wording.design_facts(self._layout),
            ("Prior", f"{self.full.prior!r} on the full model: {self.full.prior.describe()}"),
            ("Rule", f"{self.rule}: {self.rule.meaning}"),
            ("Model prior", str(self._model_prior)),
            ("Search", wording.search(self._search.describe(), worst)),
            *(("Note", note) for note in self.notes),
        ]
        title = f"Bayesian analysis of variance: {self._layout.formula.text}"
        return Summary(title, facts, [table for table in tables if table.rows])

    def to_dict(
        self, *, level: float | None = None, models: int = SHOWN, pairwise: Sequence[str] = ()
    ) -> dict[str, Any]:
        """The result as plain values, with the options of `summary`."""
        factor, layout = self.bayes_factor(), self._layout
        record = {
            "analysis": "anova",
            "formula": layout.formula.text,
            "rows": self.n,
            "rows_left_out": self.left_out,
            "random": [term.name for term in layout.terms if term.groups],
            "prior": f"{self.full.prior!r}: {self.full.prior.describe()}",
            "rule": self.rule.name,
            "model_prior": str(self._model_prior),
            "notes": self.notes,
            "log_bayes_factor": factor.log,
            "error": factor.error,
            **super().to_dict(models=models),
        }
        if level is not None:
            record["effects"] = _records(self.effects(level))
        if pairwise:
            record["pairwise"] = {term: _records(self.pairwise(term)) for term in pairwise}
        return record

    # Names

    def _name(self, terms: Sequence[str]) -> str:
        return "subjects only" if self._layout.subjects and not terms else super()._name(terms)

    def _labels(self, terms: Terms) -> list[str]:
        formula = self._layout.formula
        implied = [{v.name for v in (*t.groups, *t.variables)} for t in self._layout.subjects]
        if implied and (not isinstance(terms, str) or formula.key(terms) in implied):
            named = Keep(terms).terms
            terms = [t for t in named if t in self._term_index or formula.key(t) not in implied]
        return super()._labels(terms)

    def _find(self, term: Any) -> str:
        if (label := super()._find(term)) not in self._term_index:
            raise OnePriorError(f"The term {term!r} is in every model.")
        return label

    def _fixed(self, term: str) -> Term:
        fixed = {found.name: found for found in self._layout.fixed}
        if (label := self._find(term)) not in fixed:
            raise OnePriorError(f"{term!r} is random. Choose a fixed term: {listing(fixed)}.")
        return fixed[label]

    def _restricted(self, labels: Sequence[str]) -> Model:
        subjects = [term.name for term in self._layout.subjects]
        return self.full.restrict(Keep([*labels, *subjects]), self.rule)

    def _weigh(self, model: Model) -> Estimate:
        """With a seed of its own, so that errors are independent and no answer depends on order."""
        seed = np.random.default_rng([self._seed, *repr(model.family).encode()])
        return model.evidence(tolerance=self._tolerance, rng=seed)

    @property
    def _effort(self) -> Effort:
        return Effort(tolerance=self._tolerance, seed=self._seed)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.reset_index().to_dict("records")
