"""A regression submodel's prior that has no closed form."""

from dataclasses import dataclass
from typing import Any

from oneprior.priors.base import Prior


@dataclass(frozen=True, repr=False)
class Derived(Prior):
    """What the rule makes of the prior that was `stated` for the `full` family."""

    stated: Prior
    full: Any
    rule: Any

    def __repr__(self) -> str:
        return f"{self.stated!r} on {self.full!r}, by {self.rule}"
