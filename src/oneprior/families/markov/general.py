"""A table's or a Gaussian's model on the general route. Importing this module loads JAX."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.custom import Custom
from oneprior.families.markov.derived import shifted
from oneprior.families.markov.family import Markov, observations
from oneprior.families.markov.structure import structure_of
from oneprior.priors import Prior
from oneprior.rules import Rule
from oneprior.smooth.observations import Observation
from oneprior.smooth.program import Values
from oneprior.submodels import Graph, Independent, Submodel


class General(Custom):
    """It reads data as its family does, and sees them as a few weighted observations.

    `function` gives one observation's law. `shape` is that of a kernel of the family.
    """

    shape: tuple[int, ...]

    def __init__(self, function: Callable[..., Any], family: Markov) -> None:
        super().__init__(function)
        self.family = family

    def __repr__(self) -> str:
        return repr(self.family)

    def observe(self, values: Values, *data: Any) -> Sequence[Observation]:
        return [Observation("the data", self.function(values), *data)]

    def prepare(self, data: Any) -> tuple[Any, ...]:
        return self.family.statistics(data, self.shape).condensed()

    def evidence(self, prior: Any, data: Any, effort: Effort) -> Estimate:
        orders = self.family.statistics(data, self.shape).log_orders
        return shifted(super().evidence(prior, data, effort), orders)

    def predictive(self, prior: Any, **design: Any) -> Any:
        return self.family.next(Sampled(self, prior), self.shape, observations(design))

    def restrict(self, prior: Any, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        if isinstance(submodel, Independent | Graph):
            structure = structure_of(submodel, self.family.ways(self.shape), self.family.names)
            if not any(block.others for block in structure):
                return self, prior
            submodel = self.family.constraint(structure, self.shape)
        return super().restrict(prior, submodel, rule)


def general(family: Markov, function: Callable[..., Any], laws: Any) -> tuple[General, Prior]:
    """The model with these laws for its parameters, whose sizes give it its own."""
    custom = General(function, family)
    prior: Any = custom.bind(laws)
    custom.shape = family.shape_at(prior.program.shapes)
    return custom, prior


class Sampled(NamedTuple):
    """A prior on the general route, as a predictive needs it."""

    family: General
    prior: Any

    def parameters(self, size: int, rng: np.random.Generator) -> Values:
        return self.family.family.filled(self.prior.draw((size,), rng))

    def evidence(self, statistics: Any, effort: Effort) -> Estimate:
        return Custom.evidence(self.family, self.prior, statistics, effort)
