"""The figures on which each kind of result rests its conclusion."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oneprior.analyses.compare_rules import RuleComparison
from oneprior.analyses.design_analysis import DesignAnalysis
from oneprior.analyses.graph import Graphs
from oneprior.analyses.select import Selection
from oneprior.analyses.terms import TermComparison
from oneprior.comparison import Comparison
from oneprior.errors import OnePriorError, listing
from oneprior.estimate import exp_text
from oneprior.numerics import Floats
from oneprior.summary import probability_text

MODERATE = 3  # a Bayes factor nearer than this to 1 is inconclusive
NAMED = 8  # the most names in a sentence


class Reading(NamedTuple):
    values: Any
    errors: Any
    reliable: bool


class Gauge(ABC):
    """A figure for each of `names`. A conclusion is which side of the `thresholds` each is on."""

    quantity: str
    noun: str  # for one of the names
    thresholds: Sequence[float] = (0.5,)
    names: list[str]

    @abstractmethod
    def read(self, result: Any) -> Reading: ...

    @abstractmethod
    def steady(self, values: Floats) -> str:
        """What is true under every setting, from the figures [setting, name]."""

    @abstractmethod
    def moved(self, name: str) -> str:
        """One of the figures, as the subject of a sentence."""

    def text(self, value: float) -> str:
        return probability_text(value)

    def sides(self, values: Floats) -> Any:
        return np.searchsorted(self.thresholds, values)


class BayesFactors(Gauge):
    """The alternative over the null; or among more models, the best over each of the others."""

    quantity, noun = "log Bayes factor", "comparison"
    thresholds = (-math.log(MODERATE), math.log(MODERATE))

    def __init__(self, result: Comparison) -> None:
        best, *rest = (entry.model for entry in result._ranking())
        self._pairs: list[tuple[str, ...]] = [(best, other) for other in rest]
        self.names = [f"{best!r} over {other!r}" for other in rest]
        if len(rest) == 1:
            null = "the submodel" if isinstance(result, RuleComparison) else repr(result._null())
            self._pairs, self.names = [()], [f"{result._alternative()!r} over {null}"]

    def read(self, result: Comparison) -> Reading:
        factors = [result.bayes_factor(*pair) for pair in self._pairs]
        logs, errors = np.transpose([(factor.log, factor.error) for factor in factors])
        return Reading(logs, errors, all(factor.reliable for factor in factors))

    def steady(self, values: Floats) -> str:
        zones, clauses = [f"below 1/{MODERATE}", "inconclusive", f"above {MODERATE}"], []
        for name, logs in list(zip(self.names, values.T, strict=True))[:3]:
            span = " to ".join(dict.fromkeys(map(self.text, (logs.min(), logs.max()))))
            clauses.append(f"for {name} stays {zones[self.sides(logs[0])]} ({span})")
        return "the Bayes factor " + ", and that ".join(clauses)

    def moved(self, name: str) -> str:
        return f"the Bayes factor for {name}"

    def text(self, value: float) -> str:
        return exp_text(value)


class Tests(BayesFactors):
    """The Bayes factor of each test in an array."""

    noun = "test"

    def __init__(self, result: Any) -> None:
        self.names = [str(name) for name in result.table.index]

    def read(self, result: Comparison) -> Reading:
        factor = result.bayes_factor()
        return Reading(factor.log.ravel(), factor.error.ravel(), factor.reliable)

    def steady(self, values: Floats) -> str:
        below, between, above = np.bincount(self.sides(values[0]), minlength=3)
        return (
            f"the same tests have Bayes factors above {MODERATE} ({above:,}), below 1/{MODERATE} "
            f"({below:,}) and in between ({between:,})"
        )

    def moved(self, name: str) -> str:
        return f"the Bayes factor of the test {name!r}"


class Inclusion(Gauge):
    quantity, noun = "inclusion probability", "term"

    def __init__(self, result: TermComparison) -> None:
        prior = result.terms["prior"]
        free = prior.index[(prior > 0) & (prior < 1)]
        self.names = list(free if len(free) else prior.index)
        if isinstance(result, Graphs):
            self.noun = "edge"

    def read(self, result: TermComparison) -> Reading:
        values, errors = result.inclusion[self.names], result.inclusion_error[self.names]
        return Reading(values.to_numpy(), errors.to_numpy(), result.reliable)

    def steady(self, values: Floats) -> str:
        if not (inside := self._inside(values)):
            return f"every {self.quantity} stays below 1/2"
        rest = " and below it for the rest" if len(inside) < len(self.names) else ""
        return f"the {self.quantity} stays above 1/2 for {listing(inside, NAMED)}{rest}"

    def moved(self, name: str) -> str:
        return f"the {self.quantity} of {name!r}"

    def _inside(self, values: Floats) -> list[str]:
        return [name for name, value in zip(self.names, values[0], strict=True) if value > 0.5]


class Suggestion(Inclusion):
    """1 for each term of the suggested submodel, and 0 for the others."""

    quantity = "suggested"

    def __init__(self, result: Selection) -> None:
        self.names = list(dict.fromkeys([*result.path, *result._terms.names]))

    def read(self, result: Any) -> Reading:
        return Reading(np.isin(self.names, result.terms).astype(float), 0.0, result.reliable)

    def steady(self, values: Floats) -> str:
        return f"the suggested submodel has {listing(self._inside(values), NAMED) or 'no term'}"

    def moved(self, name: str) -> str:
        return f"the term {name!r}"

    def text(self, value: float) -> str:
        return "in" if value else "out"


class Chances(Gauge):
    """How likely a planned study is to give compelling evidence for the truth."""

    quantity, noun = "chance of compelling evidence", "study"
    thresholds = (0.8,)

    def __init__(self, result: DesignAnalysis) -> None:
        self.names = [f"{row.truth}, n = {row.n}" for row in result.chances]

    def read(self, result: DesignAnalysis) -> Reading:
        chances, errors = result.table[["compelling", "error"]].to_numpy().T
        return Reading(chances, errors, reliable=True)

    def steady(self, values: Floats) -> str:
        return f"no {self.quantity} crosses {self.thresholds[0]:.0%}"

    def moved(self, name: str) -> str:
        return f"the {self.quantity} for {name!r}"


def gauge_for(result: Any) -> Gauge:
    match result:
        case TermComparison():
            return Inclusion(result)
        case Comparison():
            return Tests(result) if getattr(result, "shape", ()) else BayesFactors(result)
        case Selection():
            return Suggestion(result)
        case DesignAnalysis():
            return Chances(result)
    raise OnePriorError(
        f"This needs the result of an analysis or of op.compare, not {type(result).__name__}."
    )
