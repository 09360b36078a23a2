"""How to compute what has no closed form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oneprior.errors import OnePriorError, number

Seed = np.random.Generator | int | None


@dataclass(frozen=True)
class Effort:
    """An estimator's name, the standard error of the log to aim for, and a seed."""

    method: str = "auto"
    tolerance: float | None = None
    seed: Seed = None
    draws: int = 0  # the fewest to make, if they are wanted for themselves

    def __post_init__(self) -> None:
        if self.tolerance is not None:
            number("tolerance", self.tolerance, above=0)

    @cached_property
    def rng(self) -> np.random.Generator:
        return generator(self.seed)


def generator(rng: Seed) -> np.random.Generator:
    """The generator that the caller's `rng=` stands for."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise OnePriorError(
            f"rng must be a seed of 0 or more or a Generator, not {rng!r}."
        ) from None
