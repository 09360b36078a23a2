"""The evidence of two-way tables under each sampling plan, for many tables at once."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.families.markov.derived import shifted
from oneprior.families.markov.structure import structure_of
from oneprior.families.table import projection
from oneprior.families.table.kernel import LOSSES
from oneprior.families.table.margins import columns_given_rows
from oneprior.numerics import Floats
from oneprior.numerics.gammas import log_gamma_ratio, log_rising
from oneprior.rules import KL, Rule
from oneprior.submodels import Independent

PLANS = {
    "joint": "the grand total is fixed",
    "rows": "the row totals are fixed",
    "columns": "the column totals are fixed",
    "poisson": "no total is fixed",
    "hypergeometric": "the row and column totals are fixed",
}
INDEPENDENCE = structure_of(Independent(), 2)


class Planned:
    """One table or a stack of them, under a plan, with the same alpha in every cell.

    An empty row or column counts as not being there. Under Poisson sampling each cell's rate is
    Gamma(alpha, rate), where the rate makes the expected total the observed one.
    """

    def __init__(self, counts: Floats, sampling: str, alpha: float) -> None:
        self.counts, self.sampling, self.alpha = counts, sampling, alpha
        self.rows, self.columns = counts.sum(-1), counts.sum(-2)
        self.height, self.width = (self.rows > 0).sum(-1), (self.columns > 0).sum(-1)
        self.n, self.cells = self.rows.sum(-1), self.height * self.width
        self._ways = log_rising(alpha, counts).sum((-2, -1))
        self._orders = gammaln(self.n + 1) - gammaln(counts + 1).sum((-2, -1))

    def dependent(self, effort: Effort) -> Estimate:
        log = self._orders + self._ways - log_rising(self.cells * self.alpha, self.n)
        if self.sampling in ("rows", "hypergeometric"):
            log -= self._margin(0, 0) + self._log_orders(self.rows)
        if self.sampling == "columns":
            log -= self._margin(1, 0) + self._log_orders(self.columns)
        if self.sampling == "hypergeometric":
            return Estimate(log) / self._each(lambda x: columns_given_rows(self.alpha, x, effort))
        return Estimate(log + self._total(0))

    def independent(self, rule: Rule, effort: Effort) -> Estimate:
        log = self._orders
        for axis, plan in enumerate(("rows", "columns")):
            if self.sampling in (plan, "hypergeometric"):
                log = log - self._log_orders((self.rows, self.columns)[axis])
            elif rule != KL:
                log = log + self._margin(axis, LOSSES[rule])
        log = log + self._total(LOSSES[rule])
        if rule != KL or self.sampling == "hypergeometric":
            return Estimate(log)
        return shifted(self._each(lambda x: self._projected(x, effort)), log)

    def _margin(self, axis: int, loss: float) -> Any:
        totals, merged = (self.rows, self.columns)[axis], (self.width, self.height)[axis]
        alpha = merged * self.alpha - loss * (merged - 1)
        if self.alpha < loss:
            refuse_improper(alpha, loss, merged.max())
        length = (self.height, self.width)[axis]
        return log_rising(alpha[..., None], totals).sum(-1) - log_rising(length * alpha, self.n)

    def _total(self, loss: float) -> Any:
        if self.sampling != "poisson":
            return 0.0
        whole = self.cells * self.alpha
        shape = whole - loss * (self.height - 1) * (self.width - 1)
        return log_gamma_ratio(shape, whole / self.n, self.n, 1) - gammaln(self.n + 1)

    def _log_orders(self, totals: Floats) -> Any:
        return gammaln(self.n + 1) - gammaln(totals + 1).sum(-1)

    def _projected(self, table: Floats, effort: Effort) -> Estimate:
        table = table.T if self.sampling == "columns" else table
        alpha = np.full(table.shape, self.alpha)
        if self.sampling in ("rows", "columns"):
            return fixed_margin(alpha, table, effort)
        return projection.evidence(alpha, INDEPENDENCE, table, effort)

    def _each(self, function: Any) -> Estimate:
        """A function of each table without its empty rows and columns."""
        tables = self.counts.reshape(-1, *self.counts.shape[-2:])
        found = [function(table[np.ix_(table.any(1), table.any(0))]) for table in tables]
        logs, errors = np.transpose([(x.log, x.error) for x in found]).reshape(2, *self.n.shape)
        roughest = max(found, key=lambda estimate: estimate.error)
        return Estimate(logs, errors, roughest.method, all(x.reliable for x in found))


def fixed_margin(alpha: Floats, counts: Floats, effort: Effort) -> Estimate:
    """The KL evidence of the columns. The nearest independent table weighs rows by their totals."""
    totals = counts.sum(1)
    seen, shares = totals > 0, totals[totals > 0] / totals.sum()
    return projection.evidence(alpha[seen], INDEPENDENCE, counts[seen], effort, shares)


def refuse_improper(alpha: Any, loss: float, merged: int) -> None:
    """`alpha` is that of a margin, each of whose cells merges so many of the table's."""
    if np.min(alpha) <= 1e-12 * loss:
        raise OnePriorError(
            "The derived prior is improper: a margin's Dirichlet law would have an alpha of "
            f"{np.min(alpha).round(10):g}. State a prior above {loss * (merged - 1) / merged:.4g} "
            'in each cell, or use rule="hyper-markov" or "kl".'
        )
