"""Dirichlet laws for a table's blocks, and what each rule makes of them."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import gammaln

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, listing
from oneprior.estimate import Estimate
from oneprior.estimators.steps import Step
from oneprior.families.markov.integrand import Integrand, Values
from oneprior.families.markov.kernel import Kernel
from oneprior.families.markov.structure import Block, Structure
from oneprior.families.table.cells import Counts, Shape, gather, size, spread
from oneprior.families.table.filling import log_dirichlet, simplex
from oneprior.families.table.projection import evidence, projection
from oneprior.numerics import Floats
from oneprior.numerics.gammas import log_dirichlet_ratio
from oneprior.priors.dirichlet import ConditionalDirichlet, Dirichlet
from oneprior.rules import GUNEL_DICKEY, HYPER_MARKOV, JEFFREYS, KL, Condition, Rule
from oneprior.submodels import Graph, Independent

ODDS_RATIO, RISK_RATIO, EXCESS_RISK = map(Condition, ("odds ratio", "risk ratio", "excess risk"))
# What a margin's alpha gives up for each dimension that the submodel takes from within its cell.
LOSSES: dict[Rule, float] = {JEFFREYS: 0.5, KL: 0, HYPER_MARKOV: 0, GUNEL_DICKEY: 1, ODDS_RATIO: 0}
RULES = [*LOSSES, RISK_RATIO, EXCESS_RISK]


@dataclass(frozen=True, eq=False)
class Dirichlets(Kernel):
    """Each block's alpha has a row for each cell of its parents. A tilt has the power loss × df."""

    structure: Structure
    shape: Shape
    alphas: tuple[Floats, ...]
    tilts: tuple[Block, ...] = ()
    loss: float = 0.0

    @staticmethod
    def saturated(alpha: Floats) -> "Dirichlets":
        return Dirichlets(Structure.saturated(alpha.ndim), alpha.shape, (alpha.reshape(1, -1),))

    def laws(self) -> list[Any]:
        tables = ((len(b.parents), self._unfolded(alpha, b)) for b, alpha in self._each())
        return [ConditionalDirichlet(a, given) if given else Dirichlet(a) for given, a in tables]

    def split(self, values: Values) -> tuple[Any, ...]:
        return tuple(self._unfolded(self._given(values["theta"], b), b) for b in self.structure)

    def holds(self, values: Values) -> bool:
        image = self.joined([self._given(values["theta"], block) for block in self.structure])
        return np.allclose(image, values["theta"], rtol=1e-6, atol=0)

    def joined(self, conditionals: list[Floats]) -> Any:
        """The table that has these probabilities for each block given its parents."""
        pairs = zip(self.structure, conditionals, strict=True)
        return math.prod(spread(x, self.shape, b.parents, b.members) for b, x in pairs)

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        rows = [np.stack([rng.dirichlet(row, size) for row in alpha], 1) for alpha in self.alphas]
        return {"theta": self.joined(rows)}

    def after(self, statistics: Counts) -> "Dirichlets":
        alphas = (alpha + self._margin(statistics.table, block) for block, alpha in self._each())
        return replace(self, alphas=tuple(alphas))

    def log_evidence(self, statistics: Counts) -> Any:
        margins = ((alpha, self._margin(statistics.table, block)) for block, alpha in self._each())
        return sum(log_dirichlet_ratio(alpha, counts).sum(-1) for alpha, counts in margins)

    def log_mass(self) -> float:
        return sum(gammaln(alpha).sum() - gammaln(alpha.sum(1)).sum() for alpha in self.alphas)

    def log_jeffreys(self, values: Values) -> Any:
        theta = values["theta"]
        conditionals = sum(np.log(self._given(theta, block)).sum() for block in self.structure)
        return (self._log_parents(np.log(theta), self.structure.blocks) - conditionals) / 2

    def log_tilt(self, values: Values) -> Any:
        return self.loss * self._log_parents(np.log(values["theta"]), self.tilts)

    def tilted(self) -> Integrand:
        def advance(block: Block, alpha: Floats, state: Values, scores: Floats) -> Any:
            own, logs = simplex(scores, alpha)
            joint = state["joint"] + spread(own, self.shape, block.parents, block.members)
            tilts = tuple(b for b in self.tilts if self.structure.completing(b) == block)
            logs += log_dirichlet(alpha, own) + self.loss * self._log_parents(joint, tilts)
            return {"joint": joint}, logs

        return Integrand(
            [Step(a.size - len(a), functools.partial(advance, b, a)) for b, a in self._each()],
            {"joint": np.zeros((1,) * len(self.shape))},
            lambda state, _: {"theta": np.exp(state["joint"])},
            cost=200 * sum(alpha.size for alpha in self.alphas) + 50 * math.prod(self.shape),
        )

    def derive(
        self, structure: Structure, rule: Rule, submodel: Independent | Graph
    ) -> "Dirichlets":
        if rule not in RULES:
            raise OnePriorError(
                f"A table's independences have no prior by {rule}. Give op.Condition one of "
                f"{listing(r.on for r in RULES if isinstance(r, Condition))} or a function of "
                'theta, or use "jeffreys", "kl", "hyper-markov" or "gunel-dickey".'
            )
        shape, loss, alphas = self.shape, LOSSES.get(rule, 0), []
        alpha, (heirs, tilts) = self.alphas[0].reshape(shape), structure.inherit()
        for block, later in zip(structure, heirs, strict=True):
            margin = self._margin(alpha, block)
            kept = sum(size(shape, b.parents) * (size(shape, b.members) - 1) for b in later)
            alphas.append(margin - loss * ((alpha.size - kept) / margin.size - 1))
        if rule not in LOSSES:
            _condition_on_risks(alphas, structure, rule, submodel)
        for block, margin in zip(structure, alphas, strict=True):
            if margin.min() <= 1e-12 * loss:
                raise OnePriorError(
                    f"The prior that {rule} derives is improper: the Dirichlet law of the axes "
                    f"{list(block.members)} would have an alpha of {round(margin.min(), 10):g}. "
                    'State a larger alpha, or use rule="hyper-markov" or "kl".'
                )
        return Dirichlets(structure, shape, tuple(alphas), tuple(tilts) if loss else (), loss)

    def projected(self, marginals: "Dirichlets", statistics: Counts, rule: Rule) -> Integrand:
        alpha, structure = self.alphas[0].reshape(self.shape), marginals.structure
        return projection(alpha, structure, statistics.table, np.random.default_rng(1))

    def projected_evidence(
        self, marginals: "Dirichlets", statistics: Counts, rule: Rule, effort: Effort
    ) -> Estimate:
        alpha = self.alphas[0].reshape(self.shape)
        return evidence(alpha, marginals.structure, statistics.table, effort)

    def project(
        self, marginals: "Dirichlets", rule: Rule, size: int, rng: np.random.Generator
    ) -> Values:
        theta = self.draw(size, rng)["theta"]
        return {"theta": marginals.joined([self._given(theta, b) for b in marginals.structure])}

    def _each(self) -> Iterator[tuple[Block, Floats]]:
        return zip(self.structure, self.alphas, strict=True)

    def _margin(self, tables: Floats, block: Block) -> Floats:
        return gather(tables, self.shape, block.parents, block.members)

    def _given(self, theta: Floats, block: Block) -> Floats:
        margin = self._margin(theta, block) + 1e-300  # a draw under a small alpha can underflow
        return margin / margin.sum(-1, keepdims=True)

    def _unfolded(self, margin: Floats, block: Block) -> Floats:
        lengths = (self.shape[v] for v in block.parents + block.members)
        return margin.reshape(*margin.shape[:-2], *lengths)

    def _log_parents(self, logs: Floats, blocks: tuple[Block, ...]) -> Any:
        """The log probability of each cell of the parents, once for each free parameter there."""
        return sum(
            (size(self.shape, members) - 1)
            * gather(logs, self.shape, parents, add=np.logaddexp).sum(-1)
            for members, parents, _ in blocks
        )


def _condition_on_risks(
    alphas: list[Floats], structure: Structure, rule: Rule, submodel: Independent | Graph
) -> None:
    """The risks are those of the first group's levels but the last, at each level of the second."""
    groups = alphas[structure.groups(submodel)] if isinstance(submodel, Independent) else []
    if len(groups) != 2:
        raise OnePriorError(f"To use {rule}, name two groups of axes: op.Independent(a, b).")
    outcome, exposure = groups
    outcome[:, slice(None) if rule == EXCESS_RISK else -1] -= exposure.shape[1] - 1
