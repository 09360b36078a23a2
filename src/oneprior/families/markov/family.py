"""Updating, evidence and the rules, for any family that has a Kernel."""

import re
from abc import abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.markov.derived import Derived, Factored, Origin, Projected, named, shifted
from oneprior.families.markov.integrand import DRAWS, Values
from oneprior.families.markov.kernel import Kernel
from oneprior.families.markov.predictive import Fixed, Source
from oneprior.families.markov.structure import Structure, structure_of
from oneprior.priors import Mixture, Point, Prior, Product
from oneprior.priors.foreign import as_prior
from oneprior.priors.improper import Reference
from oneprior.rules import HYPER_MARKOV, JEFFREYS, KL, Condition, Density, Project, Rule, as_rule
from oneprior.submodels import Constraint, Graph, Independent, Submodel


@dataclass(frozen=True, repr=False)
class Deferred(Prior):
    """A reference prior's restriction, which waits for the data to give it a size."""

    prior: Prior
    submodel: Independent | Graph
    rule: Rule

    def __repr__(self) -> str:
        return f"{self.prior!r} on {self.submodel!r}"


@dataclass(frozen=True, repr=False, eq=False)
class Stated(Prior):
    """A law for each parameter, as a Custom family takes them. It has no closed form."""

    laws: dict[str, Any]

    def __repr__(self) -> str:
        return ", ".join(f"{name} ~ {law!r}" for name, law in self.laws.items())


class Markov(Family):
    """Several variables. Their statistics have `n`, `log_orders`, `pooled` and `condensed`."""

    parameters: tuple[str, ...]
    named_rules: list[Rule]

    def __init__(self, names: Iterable[Hashable] | None) -> None:
        self.names = () if names is None else tuple(names)
        if isinstance(names, str) or len(set(self.names)) < len(self.names):
            raise OnePriorError(f"names must be a list of different names, not {names!r}.")

    @abstractmethod
    def kernel(self, prior: Any) -> Kernel:
        """The kernel of a conjugate prior; an error for any other, or for one of the wrong size."""

    @abstractmethod
    def side_by_side(self, laws: list[Any]) -> Kernel:
        """The kernel of independent groups of variables, each with the next of these laws."""

    @abstractmethod
    def point(self, value: Any) -> Values:
        """The parameters, if the value is one that they can take."""

    @abstractmethod
    def statistics(self, data: Any, shape: tuple[int, ...] | None) -> Any:
        """All that the likelihood takes from the data, if they suit a kernel of this shape."""

    @abstractmethod
    def shape_at(self, values: Values) -> tuple[int, ...]:
        """That of a kernel for these parameters."""

    @abstractmethod
    def ways(self, shape: tuple[int, ...]) -> int:
        """The number of variables."""

    @abstractmethod
    def log_likelihood(self, values: Values, statistics: Any) -> Any:
        """Of the observations in the order that they came, at each of a stack of parameters."""

    @abstractmethod
    def _reference(self, prior: Reference, statistics: Any) -> Prior:
        """A reference prior as a conjugate one, or an error if it is improper."""

    @abstractmethod
    def next(self, law: Source, shape: tuple[int, ...], n: int) -> Any:
        """The predictive law of n observations."""

    @abstractmethod
    def _general(self, prior: Any) -> tuple[Family, Prior]:
        """A stated prior's model as a Custom one."""

    @abstractmethod
    def _equations(self, structure: Structure, shape: tuple[int, ...]) -> list[str]:
        """The independences as text, written so that conditioning gives the hyper Markov law."""

    def bind(self, prior: Any) -> Prior:
        if isinstance(prior, dict) and set(prior) == set(self.parameters):
            prior = Stated(prior)
            self._general(prior)
        if isinstance(prior, Stated):
            return prior
        prior = as_prior(prior)
        if isinstance(prior, Mixture):
            if any(isinstance(law, Reference | Deferred) for law in prior.laws):
                raise OnePriorError(f"Write out each law of the mixture {prior!r} by its name.")
            if len({self._shape(self.bind(law)) for law in prior.laws}) > 1:
                raise OnePriorError(f"The laws of the mixture {prior!r} differ in size.")
        elif isinstance(prior, Point):
            self.point(prior.value)
        elif not isinstance(prior, Reference | Deferred):
            if type(prior) is Product and 0 in prior.factors:
                prior = named(self.side_by_side(list(prior)))
            size = len(self.derived(prior).kernel.structure.order)
            if self.names and len(self.names) != size:
                raise OnePriorError(f"There are {len(self.names)} names for {size} variables.")
        return prior

    def filled(self, values: Values) -> Values:
        """Draws of the free parameters, with any that the family fixes."""
        return values

    def derived(self, prior: Any) -> Derived:
        """Any conjugate or derived prior, in the one form."""
        return prior if isinstance(prior, Derived) else Factored(self.kernel(prior))

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        if isinstance(prior, Stated):
            return super().evidence(prior, data, effort)
        statistics = self.statistics(data, self._shape(prior))
        return shifted(self.weigh(prior, statistics, effort), statistics.log_orders)

    def weigh(self, prior: Any, statistics: Any, effort: Effort) -> Estimate:
        """The evidence of the observations in the order that they came."""
        if isinstance(prior, Mixture):
            return prior.average([self.weigh(law, statistics, effort) for law in prior.laws])
        return self._source(self._sized(prior, statistics)).evidence(statistics, effort)

    def update(self, prior: Prior, data: Any, effort: Effort) -> tuple[Family, Prior]:
        if isinstance(prior, Stated):
            return super().update(prior, data, effort)
        return self, self._after(prior, self.statistics(data, self._shape(prior)), effort)

    def predictive(self, prior: Prior, **design: Any) -> Any:
        if isinstance(prior, Stated):
            return super().predictive(prior, **design)
        n, prior = observations(design), self._sized(prior, None)
        if isinstance(prior, Mixture):
            return prior.map(lambda law: self.predictive(law, n=n))
        return self.next(self._source(prior), self._shape(prior), n)

    def restrict(self, prior: Prior, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        if not isinstance(submodel, Independent | Graph):
            return super().restrict(prior, submodel, rule)
        rule = as_rule(rule)
        if isinstance(prior, Stated) or _is_function(rule):
            return super().restrict(prior, submodel, rule)
        return self, self._restricted(prior, submodel, rule)[0]

    def marginal(self, prior: Any, parameter: Any) -> Any:
        if isinstance(prior, Stated):
            return self.smooth(prior)[0].marginal(self.smooth(prior)[1], parameter)
        if not isinstance(parameter, str):
            return super().marginal(prior, parameter)
        prior = self._sized(prior, None)
        if isinstance(prior, Mixture):
            return prior.map(lambda law: self.marginal(law, parameter))
        found = re.fullmatch(r"(\w+)(?:\[(\d+(?:, ?\d+)*)\])?", parameter)
        if not found or found[1] not in self.parameters:
            raise unknown("parameter", parameter, self.parameters)
        if isinstance(prior, Derived):
            from oneprior.priors.drawn import Empirical

            law = Empirical(prior.parameters(DRAWS // 4, np.random.default_rng(0))[found[1]])
        else:
            law = prior[found[1]] if len(self.parameters) > 1 else prior
        if not found[2]:
            return law
        index, shape = tuple(map(int, found[2].split(","))), np.shape(law.mean())
        if len(index) != len(shape) or np.greater_equal(index, shape).any():
            raise OnePriorError(f"There is no {parameter}: {found[1]} has the shape {shape}.")
        return law[index]

    def rules(self, submodel: Submodel | str) -> list[Rule]:
        if isinstance(submodel, Independent):
            return self.named_rules
        if isinstance(submodel, Graph):
            return [rule for rule in self.named_rules if not _is_special(rule)]
        return super().rules(submodel)

    def smooth(self, prior: Prior) -> tuple[Family, Prior]:
        prior = self._sized(prior, None)
        if not isinstance(prior, Derived):
            return self._general(prior)
        origin = prior.origin
        if not origin or origin.rule not in (JEFFREYS, KL, HYPER_MARKOV) or _has_seen(prior):
            raise OnePriorError(
                f"The prior {prior!r} can be restricted further only by independences, under "
                "the rule that derived it. Restrict the full model in one step."
            )
        family, full = self._general(named(origin.full))
        constraint = self.constraint(prior.kernel.structure, origin.full.shape)
        rule = Condition() if origin.rule == HYPER_MARKOV else origin.rule
        return family.restrict(full, constraint, rule)

    def constraint(self, structure: Structure, shape: tuple[int, ...]) -> Constraint:
        """The independences, for the general route."""
        constraint = Constraint(", ".join(self._equations(structure, shape)))
        constraint.text = f"the independences {structure.describe()}"
        return constraint

    def log_invariantised(self, prior: Prior, value: Any) -> Any:
        prior = self._sized(prior, None)
        if isinstance(prior, Mixture):
            logs = [self.log_invariantised(law, value) for law in prior.laws]
            return np.logaddexp.reduce(prior.log_weights + logs)
        if isinstance(prior, Projected | Point | Stated):
            raise OnePriorError(f"The prior {prior!r} has no density in closed form.")
        law, values = self.derived(prior), self.point(value)
        if self.shape_at(values) != law.kernel.shape or not law.kernel.holds(values):
            raise OnePriorError(f"The model with the prior {prior!r} does not contain {value!r}.")
        log = Product(*law.kernel.laws()).logpdf(law.kernel.split(values))
        tilt = law.kernel.log_tilt(values) - law.log_tilt(Effort(seed=0)).log
        return float(log + tilt - law.kernel.log_jeffreys(values))

    def _shape(self, prior: Any) -> Any:
        """That of the prior's kernel, or None if the data decide it."""
        while isinstance(prior, Mixture):
            prior = prior.laws[0]
        if isinstance(prior, Reference | Deferred):
            return None
        if isinstance(prior, Point):
            return self.shape_at(self.point(prior.value))
        return self.derived(prior).kernel.shape

    def _source(self, prior: Any) -> Source:
        if isinstance(prior, Point):
            return Fixed(self.point(prior.value), self.log_likelihood)
        return self.derived(prior)

    def _sized(self, prior: Any, statistics: Any) -> Any:
        if isinstance(prior, Deferred):
            return self._restricted(self._sized(prior.prior, statistics), *_step(prior))[0]
        return self._reference(prior, statistics) if isinstance(prior, Reference) else prior

    def _after(self, prior: Any, statistics: Any, effort: Effort) -> Any:
        if isinstance(prior, Mixture):
            parts = [
                (self._after(law, statistics, effort), self.weigh(law, statistics, effort))
                for law in prior.laws
            ]
            return prior.reweighted(parts)[0]
        if isinstance(prior, Point):
            return prior
        if isinstance(prior, Deferred) and not _projects(prior.rule):  # the two steps commute
            return self._restricted(self._after(prior.prior, statistics, effort), *_step(prior))[0]
        return self.derived(self._sized(prior, statistics)).after(statistics)

    def _restricted(
        self, prior: Any, submodel: Independent | Graph, rule: Rule
    ) -> tuple[Any, Kernel | None]:
        """The derived prior, and its kernel if conditioning made it."""
        if isinstance(prior, Reference | Deferred):
            try:
                prior = self._sized(prior, None)
            except Unsized:
                return Deferred(prior, submodel, rule), None
        if isinstance(prior, Mixture):
            return prior.reweighted([self._weighed(law, submodel, rule) for law in prior.laws])[
                0
            ], None
        if isinstance(prior, Point):
            raise OnePriorError(f"The model with the prior {prior!r} has nothing to restrict.")
        law = self.derived(prior)
        full, before = law.kernel, law.kernel.structure
        structure = structure_of(submodel, len(before.order), self.names)
        if before.implies(structure):
            return prior, None
        if len(before.blocks) > 1:
            if not law.origin or law.origin.rule != rule or _has_seen(law) or _is_special(rule):
                raise OnePriorError(
                    f"The prior {prior!r} can be restricted again only by the named rule that "
                    "derived it, and if projected, before any data. Restrict the full model."
                )
            full, structure = law.origin.full, before.meet(structure)
        kernel, origin = full.derive(structure, rule, submodel), Origin(full, rule)
        if _projects(rule):
            return Projected(kernel, origin), None
        return named(kernel, origin), None if rule == HYPER_MARKOV else kernel

    def _weighed(self, prior: Any, submodel: Any, rule: Rule) -> tuple[Any, Estimate]:
        """A mixture's law, with the factor by which conditioning changes its weight."""
        if isinstance(prior, Mixture):
            return prior.reweighted([self._weighed(law, submodel, rule) for law in prior.laws])
        derived, kernel = self._restricted(prior, submodel, rule)
        if kernel is None:
            return derived, Estimate(0.0)
        before, effort = self.derived(prior), Effort(seed=0)
        tilts = derived.log_tilt(effort) / before.log_tilt(effort)
        return derived, shifted(tilts, kernel.log_mass() - before.kernel.log_mass())


class Unsized(OnePriorError):
    """A reference prior cannot be written as a conjugate one until there are data."""


def observations(design: dict[str, Any]) -> int:
    """The number of observations that a predictive is asked for."""
    n = design.get("n", 1)
    if set(design) - {"n"} or isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
        raise OnePriorError(
            f"This predictive takes only n, a whole number of observations, not {design}."
        )
    return int(n)


def _step(prior: Deferred) -> tuple[Independent | Graph, Rule]:
    return prior.submodel, prior.rule


def _has_seen(prior: Derived) -> bool:
    return isinstance(prior, Projected) and prior.seen is not None


def _projects(rule: Rule) -> bool:
    return rule == KL or isinstance(rule, Project)


def _is_special(rule: Rule) -> bool:
    return isinstance(rule, Condition | Project)


def _is_function(rule: Rule) -> bool:
    if isinstance(rule, Project):
        return not isinstance(rule.by, str)
    return isinstance(rule, Density) or (isinstance(rule, Condition) and callable(rule.on))
