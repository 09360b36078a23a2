"""Prior probabilities of subsets, which depend only on how many terms they have."""

import math
from dataclasses import dataclass

import numpy as np

from oneprior.errors import number, unknown
from oneprior.numerics import Floats


@dataclass(frozen=True)
class ModelPrior:
    """Terms enter independently with one probability, which None makes uniform on (0, 1)."""

    probability: float | None

    @classmethod
    def named(cls, choice: str | float) -> "ModelPrior":
        if not isinstance(choice, str):
            return cls(number("An inclusion probability", choice, above=0, below=1))
        names = {"beta-binomial": None, "uniform": 0.5}
        if choice not in names:
            raise unknown("model prior", choice, names)
        return cls(names[choice])

    @property
    def inclusion(self) -> float:
        """Each term's prior probability, when every subset is a model."""
        return self.probability or 0.5

    def log_probabilities(self, terms: int) -> Floats:
        """The log probability of one subset with 0, 1, ... of the terms."""
        if self.probability is None:
            log_factorials = np.array([math.lgamma(k + 1) for k in range(terms + 2)])
            return log_factorials[:-1] + log_factorials[-2::-1] - log_factorials[-1]
        k = np.arange(terms + 1)
        return k * math.log(self.probability) + (terms - k) * math.log1p(-self.probability)

    def __str__(self) -> str:
        if self.probability is None:
            return "beta-binomial: every number of terms is equally likely"
        if self.probability == 0.5:
            return "uniform: every model is equally likely"
        return f"each term enters with probability {self.probability:g}"
