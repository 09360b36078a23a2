"""The result of a selection."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.select import wording
from oneprior.analyses.select.problem import Problem
from oneprior.analyses.select.projection import Projection
from oneprior.analyses.select.projector import Folds
from oneprior.analyses.select.reference import Reference
from oneprior.analyses.select.validation import Validation
from oneprior.call import Call
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.numerics import Ints
from oneprior.result import Result
from oneprior.summary import Summary

FIRST_REACH = 30  # terms to add; the search doubles this until some size will do
NEGLIGIBLE = 4.0  # a difference in elpd this small is noise, whatever its standard error

Submodel = int | str | Iterable[str] | None


class Selection(Result):
    """A path of nested submodels, and how well each predicts.

    It is not a Comparison: every submodel here is an approximation to one reference, and so none
    has an evidence or a probability.
    """

    call: Call

    def __init__(
        self,
        problem: Problem,
        reference: Reference,
        validation: Validation,
        max_size: int | None,
        validate_search: bool,
    ) -> None:
        self.n, self.left_out = problem.design.n, problem.design.left_out
        self._problem, self._reference, self._validation = problem, reference, validation
        self._projector, self._terms = problem.projector, problem.projector.terms
        self._draws, self._searched = self._projector.inward(reference.draws), validate_search
        self._projections: dict[tuple[int, ...], Projection] = {}
        self._first, reach = len(self._terms.kept), FIRST_REACH
        limit = min(len(self._terms.names), self.n if max_size is None else max_size)
        limit = max(limit, self._first)
        while True:
            size = min(limit, self._first + reach) if max_size is None else limit
            self._path = self._search(size)
            self._scores = validation.scores(self._path, search=validate_search)
            # The best size must not be at the very end either, or a better one may lie beyond.
            suggested = self._suggest("best", NEGLIGIBLE)
            if size == limit or (suggested is not None and suggested < size - reach // 4):
                break
            reach *= 2

    # The path

    @property
    def path(self) -> list[str]:
        """The terms in the order in which they enter."""
        return self._names(self._path)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each size.

        `term` enters at that size. `kl` is the KL divergence from the reference, summed over the
        rows and averaged over the draws, and `kl_error` its Monte Carlo error. `elpd` is the
        cross-validated log predictive density, `difference` that less the reference's, and `error`
        the standard error of the difference. `frequency` is the share of the folds whose own
        search has the term by that size.
        """
        differences = self._scores.densities - self._validation.reference[:, None]
        entering = self._path[self._first :]
        shares = self._shares[entering, np.arange(1, len(entering) + 1)]
        columns = {
            "term": ["", *self._names(entering)],
            "kl": self._losses.mean(axis=1),
            "kl_error": self._losses.std(axis=1, ddof=1) / math.sqrt(self._losses.shape[1]),
            "elpd": self._scores.densities.sum(axis=0),
            "difference": differences.sum(axis=0),
            "error": _error(differences),
            "frequency": np.append(np.nan, shares) if self._searched else np.nan,
        }
        return pd.DataFrame(columns, index=self._sizes)

    @property
    def frequencies(self) -> pd.DataFrame:
        """For each term and size, the share of the folds whose own search has it by that size."""
        if not self._searched:
            raise OnePriorError("The folds did not search. Leave out validate_search=False.")
        rest = np.argsort(-self._shares.sum(axis=1), kind="stable")
        order = np.array([*dict.fromkeys([*self._path, *rest])])
        return pd.DataFrame(
            self._shares[order], pd.Index(self._names(order), name="term"), self._sizes
        )

    @property
    def pareto_k(self) -> pd.Series:
        """The diagnostic of each row's importance weights. It is NaN under method="kfold"."""
        return pd.Series(self._validation.pareto_k, self._problem.design.rows, name="pareto_k")

    # The suggestion

    @property
    def size(self) -> int:
        """The suggested number of terms, or the largest searched if no size will do."""
        suggested = self._suggest("best", NEGLIGIBLE)
        return len(self._path) if suggested is None else suggested

    @property
    def terms(self) -> list[str]:
        """The terms of the suggested submodel."""
        return self.path[: self.size]

    def suggest(self, baseline: str = "best", within: float = NEGLIGIBLE) -> int:
        """The smallest size whose elpd is `within` this, or one standard error, of the baseline.

        That is "reference", or "best" to come as near to the best size too, each term being
        charged 1. `suggest("reference", 0)` is projpred's default.
        """
        if baseline not in ("best", "reference"):
            raise unknown("baseline", baseline, ["best", "reference"])
        if not isinstance(within, int | float | np.number) or not within >= 0:
            raise OnePriorError(f"within must be a difference in elpd, 0 or more, not {within!r}.")
        if (size := self._suggest(baseline, within)) is None:
            raise OnePriorError(f"No size up to {len(self._path)} will do. Raise max_size.")
        return size

    @property
    def reliable(self) -> bool:
        """False if something in `warnings` undermines the table or the suggestion."""
        return not self.warnings

    @property
    def warnings(self) -> list[str]:
        short = len(self._path) if self._suggest("best", NEGLIGIBLE) is None else None
        return wording.warnings(self._reference, self._validation, short)

    # Submodels

    def project(self, size: Submodel = None) -> Projection:
        """The projected posterior for a size or for a list of terms; by default, the suggested."""
        chosen = self._chosen(size)
        if (key := tuple(chosen)) not in self._projections:
            self._projections[key] = Projection(self._problem, self._draws, chosen)
        return self._projections[key]

    @property
    def coefficients(self) -> pd.DataFrame:
        """Those of the suggested submodel."""
        return self.project().coefficients

    def intervals(self, level: float = 0.95, *, size: Submodel = None) -> pd.DataFrame:
        return self.project(size).intervals(level)

    def predict(
        self, data: Any, level: float | None = 0.95, *, size: Submodel = None
    ) -> pd.DataFrame:
        """The law of the response in new rows, under the suggested submodel or another."""
        return self.project(size).predict(data, level)

    # Output

    def summary(self, *, level: float = 0.95, size: Submodel = None) -> Summary:
        """What printing shows, with the coefficients of the suggested submodel or another."""
        projection, found = self.project(size), self._suggest("best", NEGLIGIBLE) is not None
        facts = [
            *wording.facts(self._problem, self._reference, self._validation, self._searched),
            *(("Not reliable", warning) for warning in self.warnings),
            ("Suggested", wording.suggestion(self.terms, NEGLIGIBLE, found)),
        ]
        tables = [
            wording.path_table(self.table, self.size, self._validation.reference.sum()),
            *projection.summary(level=level).tables,
        ]
        return Summary(f"Selection by KL projection: {self._problem.formula}", facts, tables)

    def to_dict(self, *, level: float = 0.95, size: Submodel = None) -> dict[str, Any]:
        """The result as plain values, with the projection of the suggested size or another."""
        validation, path = self._validation, self.path
        sizes = self.table.reset_index().to_dict("records")
        return {
            "analysis": "select",
            "formula": self._problem.formula,
            "family": self._problem.family,
            "rows": self.n,
            "rows_left_out": self.left_out,
            "reference": self._reference.description,
            "reference_elpd": float(validation.reference.sum()),
            "rule": "kl",
            "validation": {
                "search_repeated": self._searched,
                "importance_folds": validation.groups,
                "largest_pareto_k": float(validation.pareto_k.max()),
                "pareto_k_limit": validation.limit,
                "refits": validation.refits,
                "rows_refitted": validation.refitted,
            },
            "reliable": self.reliable,
            "warnings": self.warnings,
            "criterion": wording.criterion(NEGLIGIBLE),
            "size": self.size,
            "terms": self.terms,
            "path": path,
            "table": [row | {"terms": path[: row["size"]]} for row in sizes],
            "frequencies": self.frequencies.T.to_dict("list") if self._searched else None,
            "projection": self.project(size).to_dict(level=level),
        }

    def _search(self, size: int) -> Ints:
        return self._projector.search(Folds.single(self._draws), size)[0]

    def _suggest(self, baseline: str, within: float) -> int | None:
        def near(differences: np.ndarray) -> np.ndarray:
            return differences.sum(axis=0) >= -np.maximum(_error(differences), within)

        densities = self._scores.densities
        enough = near(densities - self._validation.reference[:, None])
        if baseline == "best":
            # The best of many noisy sizes is partly luck, so each term must earn its place.
            charged = densities - np.arange(densities.shape[1]) / self.n
            enough[: near(charged - charged[:, [charged.sum(axis=0).argmax()]]).argmax()] = False
        return self._first + int(enough.argmax()) if enough.any() else None

    def _chosen(self, size: Submodel) -> Ints:
        if isinstance(size, str | Iterable):
            formula = self._problem.design.formula
            labels = [*dict.fromkeys(map(formula.find, [size] if isinstance(size, str) else size))]
            for label in labels:
                if lacking := [m for m in formula.margins(label) if m not in labels]:
                    raise OnePriorError(
                        f"The term {label!r} enters only with its margins: add {listing(lacking)}."
                    )
            return self._terms.numbers(labels)
        size, most = self.size if size is None else size, len(self._terms.names)
        if not isinstance(size, int | np.integer) or not self._first <= size <= most:
            raise OnePriorError(
                f"A size is a whole number of terms from {self._first} to {most}, not {size!r}."
            )
        return self._path[:size] if size <= len(self._path) else self._search(size)

    def _names(self, terms: Ints) -> list[str]:
        return [self._terms.names[term] for term in terms]

    @property
    def _sizes(self) -> pd.Index:
        return pd.RangeIndex(self._first, len(self._path) + 1, name="size")

    @cached_property
    def _losses(self) -> np.ndarray:
        return self._projector.losses(self._draws, self._path)

    @cached_property
    def _shares(self) -> np.ndarray:
        """[term, size]. A fold counts once for each row that it holds out."""
        count = len(self._terms.names)
        steps = [np.bincount(step, minlength=count) for step in self._scores.paths.T]
        return np.cumsum([np.zeros(count), *steps], axis=0)[self._first :].T / self.n


def _error(differences: np.ndarray) -> np.ndarray:
    """The standard error of each column's sum."""
    return math.sqrt(len(differences)) * differences.std(axis=0, ddof=1)
