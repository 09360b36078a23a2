"""Whether the rows and the columns of a table are independent."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from oneprior.analyses.everyday.result import Facts, Outcome
from oneprior.call import recorded
from oneprior.effort import Effort, Seed
from oneprior.errors import OnePriorError, listing, number, unknown
from oneprior.estimate import Estimate
from oneprior.families.table.cells import whole_numbers
from oneprior.families.table.family import Table
from oneprior.families.table.plans import PLANS, Planned
from oneprior.families.table.two_way import RULES, TwoWay
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.priors import ConditionalDirichlet, Dirichlet, Gamma, Product
from oneprior.rules import KL, Rule, as_rule
from oneprior.submodels import Independent
from oneprior.summary import Summary
from oneprior.summary import Table as Printed

SHOWN = 12  # rows or columns of a table that is printed
SPARSE = (
    "{} of the {} cells expect less than one count, so the prior outweighs them and any rule can "
    "mislead. Merge rare levels, and compare the rules."
)
Levels = tuple[Sequence[Any], Sequence[Any]]


class Contingency(Outcome):
    """A table's result. "alternative" is the unrestricted table, and "null" is independence.

    `counts` is the table as given. `rules` has the Bayes factor under the chosen rule, and under
    each other that has a closed form and a proper prior.
    """

    analysis = "contingency"

    def __init__(
        self, plan: Planned, rule: Rule, effort: Effort, levels: Levels | None, **options: Any
    ) -> None:
        self._plan, self.rule, self._effort = plan, rule, effort
        self.levels = levels or (range(plan.counts.shape[-2]), range(plan.counts.shape[-1]))
        statistics = {"n": plan.n, "rows": plan.height, "columns": plan.width}
        super().__init__("Contingency table", statistics, **options)

    @property
    def counts(self) -> Any:
        return self._plan.counts.astype(np.int64)

    @cached_property
    def rules(self) -> dict[str, Estimate]:
        found = {self.rule.name: self.bayes_factor()}
        for rule in (rule for rule in RULES if rule not in (KL, self.rule)):
            try:
                null = self._plan.independent(rule, self._effort)
            except OnePriorError:  # its prior is improper
                continue
            found[rule.name] = self._evidence["alternative"] / null
        return found

    def model(self, name: str, /) -> Model:
        self.evidence(name)
        self._single("A model")
        plan = self._plan
        counts = self.counts[np.ix_(plan.rows > 0, plan.columns > 0)]
        alpha = np.full(counts.shape, plan.alpha)
        prior: Any
        if plan.sampling in ("rows", "columns"):
            prior = ConditionalDirichlet(alpha if plan.sampling == "rows" else alpha.T)
        elif plan.sampling == "poisson":
            prior = Product(total=Gamma(alpha.sum(), alpha.sum() / plan.n), theta=Dirichlet(alpha))
        else:
            prior = Dirichlet(alpha)
        family = Table() if plan.sampling == "joint" else TwoWay(plan.sampling)
        full = Model(family, prior, data=counts)
        return full if name == "alternative" else full.restrict(Independent(0, 1), self.rule)

    def __getitem__(self, index: Any) -> Self:
        part, plan = super().__getitem__(index), self._plan
        place = list(self.labels).index(index) if isinstance(index, str) else index
        places = np.arange(plan.n.size).reshape(self.shape)[place]
        tables = plan.counts.reshape(-1, *plan.counts.shape[-2:])[places]
        part._plan = Planned(tables, plan.sampling, plan.alpha)
        return part

    def summary(self) -> Summary:
        summary = super().summary()
        if self.shape:
            return summary
        factors = [[name, repr(factor)] for name, factor in self.rules.items()]
        caption = "Bayes factors for 'alternative' over 'null', by rule"
        tables = [*summary.tables, Printed(caption, ["rule", "Bayes factor"], factors)]
        if max(self.counts.shape) <= SHOWN:
            pairs = zip(self.levels[0], self.counts.tolist(), strict=True)
            rows = [[str(level), *map(str, row)] for level, row in pairs]
            tables.insert(0, Printed("Counts", ["", *map(str, self.levels[1])], rows))
        return replace(summary, tables=tables)

    def _weigh(self) -> dict[str, Estimate]:
        null = self._plan.independent(self.rule, self._effort)
        return {"alternative": self._plan.dependent(self._effort), "null": null}

    def _facts(self) -> Facts:
        plan = self._plan
        prior = f"Dirichlet, with {plan.alpha:g} in each cell"
        if plan.sampling == "poisson":
            prior += "; their total rate has a gamma law whose mean is n"
        facts = [("Left out", note) for note in self._left_out()]
        facts += [("Hypotheses", "'null' has independent rows and columns; 'alternative' has any")]
        facts += [("Sampling", f"{plan.sampling}: {PLANS[plan.sampling]}"), ("Prior", prior)]
        if plan.sampling == "hypergeometric":
            return [*facts, ("Rule", "none is needed, since the null has no free parameter")]
        facts += [("Rule", f"{self.rule}: {self.rule.meaning}")]
        if not self.shape and max(self.counts.shape) <= SHOWN:
            facts += [("Null's prior", repr(self.model("null").prior))]
        if not self.shape:
            expected = np.outer(plan.rows, plan.columns) / plan.n
            if (few := ((expected > 0) & (expected < 1)).sum()) > plan.cells / 5:
                facts += [("Sparse", SPARSE.format(few, plan.cells))]
        return facts

    def _left_out(self) -> list[str]:
        empty = self._plan.rows == 0, self._plan.columns == 0
        if self.shape:
            count = (empty[0].any(-1) | empty[1].any(-1)).sum()
            return [f"the empty rows and columns of {count:,} tables"] * bool(count)
        return [
            f"the empty {kind} {listing(levels[k] for k in np.flatnonzero(none).tolist())}"
            for kind, levels, none in zip(("row", "column"), self.levels, empty, strict=True)
            if none.any()
        ]

    def _settings(self) -> dict[str, Any]:
        plan = self._plan
        settings: dict[str, Any] = {
            "sampling": plan.sampling,
            "prior": plan.alpha,
            "rule": self.rule.name,
        }
        settings["levels"] = [list(map(str, levels)) for levels in self.levels]
        if not self.shape:
            logs = {name: factor.log for name, factor in self.rules.items()}
            settings |= {"counts": self.counts.tolist(), "log_bayes_factor_by_rule": logs}
        return settings | {"left_out": self._left_out()}

    def _rows(self) -> dict[str, Any]:
        others = list(self.rules.items())[1:]
        return super()._rows() | {f"log_bayes_factor_{k}": np.ravel(x.log) for k, x in others}


@recorded
def contingency(
    counts: Any,
    prior: float = 1.0,
    sampling: str = "joint",
    rule: Rule | str = "jeffreys",
    *,
    rows: Any = None,
    columns: Any = None,
    count: Any = None,
    by: Any = None,
    model_prior: Mapping[str, float] | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
) -> Contingency:
    """Test whether a table's rows and columns are independent.

    `counts` is a table, or an array whose last two axes are tables. Or it is a data frame of
    observations, whose factors are named by `rows` and `columns`; `count` names a column that
    says how many each row stands for, and `by` one whose levels each get a test.

    `prior` is the Dirichlet alpha of each cell. `sampling` says which totals were fixed in advance:
    "joint", "rows", "columns", "poisson" (none) or "hypergeometric" (both). `rule` is "jeffreys",
    "hyper-markov", "kl" or "gunel-dickey". Empty rows and columns are left out, with a note.

    >>> contingency([[9, 2], [3, 8]]).rules
    {'jeffreys': 10.58, 'hyper-markov': 7.959, 'gunel-dickey': 16.39}
    """
    alpha, chosen = number("prior", prior, above=0), as_rule(rule)
    if chosen not in RULES:
        raise unknown("rule for a contingency table called", rule, [known.name for known in RULES])
    if not isinstance(sampling, str) or sampling not in PLANS:
        raise unknown("sampling plan", sampling, PLANS)
    levels, labels, facts = None, None, Facts()
    named = rows is not None or columns is not None or count is not None or by is not None
    if named or hasattr(counts, "columns") or isinstance(counts, str | os.PathLike | dict):
        from oneprior.analyses.everyday.crosstab import crosstab

        counts, levels, labels, facts = crosstab(counts, rows, columns, count, by)
    plan = Planned(_tables(counts), sampling, alpha)
    _refuse_thin(plan, labels)
    options = {"facts": facts, "labels": labels, "model_prior": model_prior}
    return Contingency(plan, chosen, Effort("auto", tolerance, rng), levels, **options)


def _tables(counts: Any) -> Floats:
    tables = whole_numbers("The counts", counts)
    if tables.ndim < 2 or not tables.size:
        raise OnePriorError(
            f"The counts have the shape {tables.shape}, but a table has rows and columns. For "
            "observations, give a data frame and name its factors with rows= and columns=."
        )
    return tables


def _refuse_thin(plan: Planned, labels: Any) -> None:
    thin = (plan.height < 2) | (plan.width < 2)
    if thin.any():
        place = tuple(np.argwhere(thin)[0].tolist())
        which = f" {labels[place[0]]!r}" if labels else f" at {list(place)}" * bool(place)
        raise OnePriorError(
            f"Too few observations: the table{which} has counts in {plan.height[place]} of its "
            f"rows and {plan.width[place]} of its columns. Independence needs two of each."
        )
