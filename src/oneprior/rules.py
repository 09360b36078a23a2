"""Rules: how a model's prior becomes a submodel's."""

from dataclasses import dataclass, field

from oneprior.errors import OnePriorError, unknown


@dataclass(frozen=True)
class Rule:
    """A rule's name in code, its name in print, and what it does."""

    name: str
    title: str = field(repr=False)
    meaning: str = field(repr=False)

    def __str__(self) -> str:
        return self.title


class Condition(Rule):
    """Ordinary conditioning, on the constraint as it is written."""

    def __init__(self) -> None:
        super().__init__(
            "condition",
            "ordinary conditioning",
            "each submodel takes the full prior given its constraint, as that is written",
        )

    def __repr__(self) -> str:
        return "Condition()"


JEFFREYS = Rule(
    "jeffreys",
    "Jeffreys conditioning",
    "each submodel takes the full prior conditioned on it, in the way that does not depend on "
    "the parametrisation",
)
KL = Rule(
    "kl",
    "KL projection",
    "the full prior is carried to each submodel by moving every distribution to its nearest one "
    "there, in Kullback-Leibler divergence",
)
NAMED = {rule.name: rule for rule in (JEFFREYS, KL, Condition())}


def as_rule(rule: Rule | str | None) -> Rule:
    """The rule that the caller named."""
    if isinstance(rule, Rule):
        return rule
    if rule is None:
        choices = "".join(f'\n  rule="{r.name}": {r.meaning}' for r in NAMED.values())
        raise OnePriorError(f"This submodel's prior depends on the rule, so name one:{choices}")
    if not isinstance(rule, str) or rule not in NAMED:
        raise unknown("rule", rule, NAMED)
    return NAMED[rule]
