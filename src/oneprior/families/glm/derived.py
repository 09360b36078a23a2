"""The priors that Jeffreys conditioning and KL projection give to a GLM's submodels."""

from dataclasses import dataclass
from typing import Any

from oneprior.priors import Prior
from oneprior.rules import Rule


@dataclass(frozen=True, repr=False)
class Derived(Prior):
    """What the rule makes of the prior that was `stated` for the `full` family."""

    stated: Prior
    full: Any
    rule: Rule

    def __repr__(self) -> str:
        return f"{self.stated!r} on {self.full!r}, by {self.rule}"
