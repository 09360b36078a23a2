"""Rules: how a model's prior becomes a submodel's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from oneprior.errors import OnePriorError, unknown

Function = Callable[..., Any]


class Rule:
    """A rule has a `name` in code, a title in print, and a `meaning`."""

    name: str
    meaning: str


@dataclass(frozen=True)
class NamedRule(Rule):
    """A rule that needs nothing from the caller."""

    name: str
    title: str = field(repr=False)
    meaning: str = field(repr=False)

    def __str__(self) -> str:
        return self.title


@dataclass(frozen=True)
class Condition(Rule):
    """Ordinary conditioning.

    `on` is a name that the family knows, such as "odds ratio", or a function of the parameters
    that is constant on the submodel. Left out, it is the constraint as that is written.
    """

    on: str | Function | None = None
    name = "condition"
    meaning = "each submodel takes the full prior given its constraint, as that is written"

    def __str__(self) -> str:
        return "ordinary conditioning" + (f" on {_title(self.on)}" if self.on else "")


@dataclass(frozen=True)
class Project(Rule):
    """The prior carried to the submodel by a map.

    `by` is a name that the family knows, such as "variances", or a function from the parameters
    to their image in the submodel. Or give a `discrepancy` between two sets of parameters, and
    the image is where that is least.
    """

    by: str | Function | None = None
    discrepancy: Function | None = field(default=None, kw_only=True)
    name = "project"
    meaning = "the full prior is carried to each submodel by the stated map"

    def __post_init__(self) -> None:
        if (self.by is None) == (self.discrepancy is None):
            raise OnePriorError("Project needs a map or a discrepancy, and not both.")

    def __str__(self) -> str:
        if self.by is None:
            return f"projection by the discrepancy {_title(self.discrepancy)}"
        return f"projection {'on' if isinstance(self.by, str) else 'by'} {_title(self.by)}"


@dataclass(frozen=True)
class Density(Rule):
    """The prior's density against one measure, used on the submodel against another.

    Each measure is a function that gives its log density: `measure` at the full model's
    parameters, and `submeasure` at the submodel's.
    """

    measure: Function
    submeasure: Function
    name = "density"
    meaning = "each submodel keeps the full prior's density, against the stated measures"

    def __str__(self) -> str:
        return "density restriction"


JEFFREYS = NamedRule(
    "jeffreys",
    "Jeffreys conditioning",
    "each submodel takes the full prior conditioned on it, in the way that does not depend on "
    "the parametrisation",
)
KL = NamedRule(
    "kl",
    "KL projection",
    "the full prior is carried to each submodel by moving every distribution to its nearest one "
    "there, in Kullback-Leibler divergence",
)
HYPER_MARKOV = NamedRule(
    "hyper-markov",
    "the hyper Markov rule",
    "each set of variables that stays connected keeps the law that the full prior gives its margin",
)
GUNEL_DICKEY = NamedRule(
    "gunel-dickey",
    "Gunel and Dickey's rule",
    "a table's prior is conditioned on independence, written as differences between cells and "
    "the products of their margins",
)
NAMED: dict[str, Rule] = {
    rule.name: rule for rule in (JEFFREYS, KL, Condition(), HYPER_MARKOV, GUNEL_DICKEY)
}


def as_rule(rule: Rule | str | None) -> Rule:
    """The rule that the caller named."""
    if isinstance(rule, Rule):
        return rule
    if rule is None:
        choices = "".join(f'\n  rule="{r.name}": {r.meaning}' for r in NAMED.values())
        raise OnePriorError(
            f"This submodel's prior depends on the rule, so name one:{choices}\n"
            "op.compare_rules(model, submodel, data) lays those that apply side by side."
        )
    if not isinstance(rule, str) or rule not in NAMED:
        raise unknown("rule", rule, NAMED)
    return NAMED[rule]


def _title(choice: str | Function | None) -> str:
    name = choice if isinstance(choice, str) else getattr(choice, "__name__", "<lambda>")
    return "the stated function" if name == "<lambda>" else name
