"""A two-way table as a family, under a plan that does not just fix the grand total."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.markov.derived import shifted
from oneprior.families.table.family import Table
from oneprior.families.table.kernel import LOSSES
from oneprior.families.table.plans import PLANS, Planned, fixed_margin, refuse_improper
from oneprior.numerics.gammas import log_dirichlet_ratio, log_gamma_ratio, log_multinomial
from oneprior.priors import ConditionalDirichlet, Dirichlet, Gamma, Point, Prior, Product
from oneprior.rules import GUNEL_DICKEY, HYPER_MARKOV, JEFFREYS, KL, Rule, as_rule
from oneprior.submodels import Independent, Submodel

RULES: list[Rule] = [JEFFREYS, KL, HYPER_MARKOV, GUNEL_DICKEY]
JOINT = Table()


@dataclass(frozen=True, repr=False)
class Averaged(Prior):
    """The law of several groups' probabilities, averaged with their totals as weights."""

    groups: ConditionalDirichlet

    def __repr__(self) -> str:
        return f"the average of {self.groups!r}, weighted by the totals"


class TwoWay(Family):
    """The models of `op.contingency`. Its only submodel is Independent(0, 1).

    | sampling | the prior | under independence |
    | rows, columns | a ConditionalDirichlet, given those | one Dirichlet for them all |
    | poisson | Product(total=Gamma, theta=Dirichlet) | the same, with a Table's derived prior |
    | hypergeometric | a Dirichlet with equal alphas | Point(1), for every odds ratio |
    """

    def __init__(self, sampling: str) -> None:
        if sampling == "joint" or not isinstance(sampling, str) or sampling not in PLANS:
            raise unknown("plan for TwoWay called", sampling, list(PLANS)[1:])
        self.sampling = sampling

    def __repr__(self) -> str:
        return f"TwoWay({self.sampling!r})"

    def bind(self, prior: Any) -> Prior:
        match self.sampling, prior:
            case "poisson", Product(factors={"total": Gamma(), "theta": theta}):
                JOINT.bind(theta)
            case "rows" | "columns", Averaged() | ConditionalDirichlet(event=(_, _)):
                pass
            case "rows" | "columns", Dirichlet(event=(_,)):
                pass
            case "hypergeometric", Point(value=1):
                pass
            case "hypergeometric", Dirichlet(event=(_, _)) if not np.ptp(prior.alpha):
                pass
            case _:
                raise OnePriorError(f"{self!r} cannot take the prior {prior!r}: see its help.")
        return prior

    def rules(self, submodel: Submodel | str) -> list[Rule]:
        return RULES

    def restrict(self, prior: Any, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        rule, cells = as_rule(rule), prior["theta"] if self.sampling == "poisson" else prior
        if (
            len(getattr(cells, "event", ())) != 2
            or rule not in RULES
            or submodel not in INDEPENDENT
        ):
            raise OnePriorError(
                f"{self!r} takes the full model to op.Independent(0, 1), by a rule that "
                "op.contingency knows. For anything else use op.families.Table."
            )
        (height, width), loss = cells.event, LOSSES[rule]
        if self.sampling == "hypergeometric":
            return self, Point(1)
        if self.sampling == "poisson":
            theta, total = JOINT.restrict(cells, submodel, rule)[1], prior["total"]
            shape = total.shape - loss * (height - 1) * (width - 1)
            return self, Product(total=Gamma(shape, total.rate), theta=theta)
        if rule == KL:
            return self, Averaged(prior)
        alpha = prior.alpha.sum(0) - loss * (height - 1)
        refuse_improper(alpha, loss, height)
        return self, Dirichlet(alpha)

    def evidence(self, prior: Any, data: Any, effort: Effort) -> Estimate:
        counts = self._counts(prior, data)
        if self.sampling == "poisson":
            total, n = prior["total"], counts.sum()
            log = log_gamma_ratio(total.shape, total.rate, n, 1) - gammaln(n + 1)
            return shifted(JOINT.evidence(prior["theta"], counts, effort), log)
        if isinstance(prior, Point):
            return Planned(counts, self.sampling, 1).independent(JEFFREYS, effort)
        if self.sampling == "hypergeometric":
            return Planned(counts, self.sampling, prior.alpha[0, 0]).dependent(effort)
        orders = log_multinomial(counts).sum()
        if isinstance(prior, Averaged):
            return shifted(fixed_margin(prior.groups.alpha, counts, effort), orders)
        seen = counts if prior.alpha.ndim == 2 else counts.sum(0)
        return Estimate(orders + log_dirichlet_ratio(prior.alpha, seen).sum())

    def update(self, prior: Any, data: Any, effort: Effort) -> tuple[Family, Prior]:
        counts = self._counts(prior, data)
        if self.sampling == "poisson":
            total = Gamma(prior["total"].shape + counts.sum(), prior["total"].rate + 1)
            return self, Product(total=total, theta=JOINT.update(prior["theta"], counts, effort)[1])
        if self.sampling == "hypergeometric" or isinstance(prior, Averaged):
            raise OnePriorError(
                f"Under {self!r} the prior {prior!r} has no posterior in closed form. The plan "
                'sampling="joint" has one.'
            )
        seen = counts if prior.alpha.ndim == 2 else counts.sum(0)
        return self, type(prior)(prior.alpha + seen)

    def _counts(self, prior: Any, data: Any) -> Any:
        """The table, with its fixed totals along the rows."""
        law = prior["theta"] if self.sampling == "poisson" else getattr(prior, "groups", prior)
        counts = JOINT.statistics(data, None).table
        turned = counts.T if self.sampling == "columns" else counts
        event = getattr(law, "event", ())
        if counts.ndim != 2 or turned.shape[2 - len(event) :] != event:
            raise OnePriorError(f"A table of the shape {counts.shape} does not suit {prior!r}.")
        return turned


INDEPENDENT = (Independent(), Independent(0, 1), Independent(1, 0))
