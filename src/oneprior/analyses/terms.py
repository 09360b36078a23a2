"""The result of every search over sets of terms."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from oneprior.comparison import SHOWN, Comparison, Entry
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.estimate import Estimate
from oneprior.search.base import Search, chosen, share, slopes
from oneprior.submodels import Keep

if TYPE_CHECKING:
    from oneprior.data.formula import Formula

Terms = str | Iterable[Any]
TRUSTED = 0.5  # the largest Monte Carlo error of a log inclusion Bayes factor that means much


class TermComparison(Comparison):
    """A posterior over models, each named by its list of terms.

    The alternative is the largest admissible model, and the null the smallest.
    """

    def __init__(self, search: Search, formula: "Formula | None" = None) -> None:
        self._search, self._formula = search, formula
        self._evidence: dict[frozenset[str], Estimate] = {}

    @property
    def method(self) -> str:
        """How the models were searched: "enumerate" or "sample"."""
        return self._search.method

    @property
    def reliable(self) -> bool:
        """Whether the search met its tolerance and passed its checks."""
        return self._search.reliable

    # Models

    def evidence(self, terms: Terms, /) -> Estimate:
        """The evidence of the submodel with these terms."""
        labels = self._labels(terms)
        if (key := frozenset(labels)) not in self._evidence:
            held = self._search.evidence(key)
            self._evidence[key] = self._compute(labels) if held is None else held
        return self._evidence[key]

    def _compute(self, labels: list[str]) -> Estimate:
        """An evidence that the search does not hold."""
        return self.model(labels).evidence()

    @property
    def best(self) -> list[str]:
        """The terms of the most probable model."""
        return self._search.ranking(1)[0].terms

    @property
    def median(self) -> list[str]:
        """The median-probability model: the terms that are more likely in than out."""
        return chosen(self._search.terms, share(self._search.masses) > 0.5)

    # Terms

    @property
    def inclusion(self) -> pd.Series:
        """The posterior probability that each term is in the model."""
        return pd.Series(share(self._search.masses), index=self._term_index, name="inclusion")

    @property
    def inclusion_error(self) -> pd.Series:
        """The numerical or Monte Carlo standard error of each of those."""
        errors = slopes(self._search.masses) * self._search.errors
        return pd.Series(errors, index=self._term_index, name="error")

    @property
    def terms(self) -> pd.DataFrame:
        """Each term's prior and posterior inclusion probability and log inclusion Bayes factor.

        That is the posterior odds of the term over its prior odds, and is NaN for a term that is
        in every model or in none.
        """
        prior, posterior = self._search.prior_masses, self._search.masses
        with np.errstate(invalid="ignore"):
            log_factors = np.diff(prior - posterior)[:, 0]
        columns = {"prior": share(prior), "posterior": share(posterior)}
        return pd.DataFrame({**columns, "log_bayes_factor": log_factors}, index=self._term_index)

    def inclusion_bayes_factor(self, term: str) -> Estimate:
        """The evidence of the models with the term over that of the models without it."""
        search, place = self._search, self._term_index.get_loc(self._find(term))
        log = float(self.terms["log_bayes_factor"].iloc[place])
        if np.isnan(log):
            raise OnePriorError(f"The term {term!r} is in every model or in none.")
        error = np.hypot(search.errors[place], search.prior_errors[place])
        method = "enumeration" if search.method == "enumerate" else "Markov chains"
        return Estimate(log, error, method, self._trusted(self._term_index[place]))

    def _trusted(self, term: str) -> bool:
        search, place = self._search, self._term_index.get_loc(term)
        if search.method == "enumerate":
            return search.reliable
        # Chains that hardly ever let a term go have not met the best models without it.
        met = share(search.masses[[place], ::-1])[0] * search.models > 1
        finite = np.isfinite([search.masses[place], search.prior_masses[place]]).all()
        error = np.hypot(search.errors[place], search.prior_errors[place])
        return search.reliable and bool(met and finite and error < TRUSTED)

    # Output

    def to_dict(self, *, models: int = SHOWN) -> dict[str, Any]:
        """The result as plain values."""
        return {
            "method": self.method,
            "search": self._search.describe(),
            "models_weighed": self._search.models,
            "reliable": self.reliable,
            "null": self._null(),
            "best": self.best,
            "median": self.median,
            "inclusion": self.inclusion.to_dict(),
            "inclusion_error": self.inclusion_error.to_dict(),
            "terms": self.terms.to_dict("index"),
            "models": self._records(models),
        }

    def _ranking(self, most: int | None = None) -> Sequence[Entry]:
        smallest = self._null()
        null, entries = self.evidence(smallest), []
        for terms, found, log_prior, log_posterior in self._search.ranking(most):
            evidence = null if terms == smallest else found
            name, log_factor = self._name(terms), evidence.log - null.log
            entries.append(Entry(name, evidence, log_factor, log_prior, log_posterior))
        return entries

    def _records(self, most: int | None = None) -> list[dict[str, Any]]:
        records = zip(super()._records(most), self._search.ranking(most), strict=True)
        return [{**record, "terms": model.terms} for record, model in records]

    def _alternative(self) -> list[str]:
        return list(self._search.largest)

    def _null(self) -> list[str]:
        return list(self._search.null)

    # Names

    def _name(self, terms: Sequence[str]) -> str:
        return " + ".join(terms) or "intercept only"

    def _find(self, term: Any) -> str:
        """The label of a term, however it is written."""
        if isinstance(term, str) and term in self._term_index:
            return term
        if self._formula is None or not isinstance(term, str):
            raise unknown("term", term, self._search.terms)
        return self._formula.find(term)

    def _labels(self, terms: Terms) -> list[str]:
        """The labels of a model's terms. A name from `table` stands for its terms."""
        if isinstance(terms, str) and terms not in self._term_index:
            named = (m.terms for m in self._search.ranking() if self._name(m.terms) == terms)
            terms = next(named, [terms])
        labels = [self._find(term) for term in Keep(terms).terms]
        formula, present = self._formula, set(labels)
        for label in labels:
            margins = formula.margins(label) if formula and label in formula.terms else []
            if lacking := [margin for margin in margins if margin not in present]:
                raise OnePriorError(
                    f"The term {label!r} enters only with its margins: add {listing(lacking)}."
                )
        return labels

    @cached_property
    def _term_index(self) -> pd.Index:
        return pd.Index(self._search.terms, name="term")
