"""A positive number held as its logarithm, with its numerical error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oneprior.errors import OnePriorError


@dataclass(frozen=True, repr=False)
class Estimate:
    """An evidence or a Bayes factor, or an array of them with one for each test.

    `log` is the natural logarithm and `error` the numerical error of `log`, which is 0 for a
    closed form. An improper prior gives no evidence of its own; `baseline` then names the model
    that the evidence is relative to. In an array, `log` and `error` have one shape, and
    `reliable` says that every element is.

    >>> Estimate(1350.990494)
    5.342e+586
    >>> Estimate(2.0, error=0.03) / Estimate(1.0, error=0.04)
    2.718 +/- 5%
    >>> both = Estimate(np.array([0.0, 1000.0]))
    >>> both, both[0]
    ([1 1.97e+434], 1)
    """

    log: Any  # a float, or an array of them
    error: Any = 0.0
    method: str = "closed form"
    reliable: bool = True
    baseline: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.log, np.ndarray) and self.log.ndim:
            vars(self)["error"] = np.broadcast_to(self.error, self.log.shape)
        else:
            vars(self).update(log=float(self.log), error=float(self.error))

    def __truediv__(self, other: "Estimate") -> "Estimate":
        if self.baseline != other.baseline:
            first, second = (
                f"is relative to {side.baseline}" if side.baseline else "is absolute"
                for side in (self, other)
            )
            raise OnePriorError(
                f"One evidence {first} and the other {second}, so their ratio would hang on the "
                "arbitrary constant of an improper prior. Derive both models from one prior."
            )
        rougher = self if self._worst >= other._worst else other
        return Estimate(
            self.log - other.log,
            np.hypot(self.error, other.error),
            rougher.method,
            self.reliable and other.reliable,
        )

    def __getitem__(self, index: Any) -> "Estimate":
        return replace(self, log=self.log[index], error=self.error[index])

    def __float__(self) -> float:
        """The number itself: infinite where it is too large for a float."""
        if not isinstance(self.log, float):
            raise OnePriorError(
                f"This holds {self.log.size} numbers. Index it, or use .log or np.asarray."
            )
        return float(self.__array__())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(self.log), dtype)

    def __repr__(self) -> str:
        if isinstance(self.log, float):
            text = exp_text(self.log)
        else:
            text = np.array2string(self.log, threshold=20, formatter={"float_kind": exp_text})
        if self._worst >= 5e-5:  # smaller errors do not reach the digits shown
            text += f" +/- {100 * self._worst:.2g}%"
        if self.baseline:
            text += f" relative to {self.baseline}"
        return text if self.reliable else f"{text} (not reliable)"

    @property
    def _worst(self) -> float:
        return self.error if isinstance(self.error, float) else self.error.max(initial=0)


def product_of(*factors: Estimate) -> Estimate:
    """The product of estimates whose errors are independent."""
    return Estimate(
        sum(factor.log for factor in factors),
        math.hypot(*(factor.error for factor in factors)),
        max(factors, key=lambda factor: factor.error).method,
        all(factor.reliable for factor in factors),
        next((factor.baseline for factor in factors if factor.baseline), None),
    )


def sum_of(terms: Sequence[Estimate], *, independent: bool = True) -> Estimate:
    """The sum of estimates on one baseline, which a doubtful one spoils only if it counts."""
    logs = np.array([term.log for term in terms])
    if not math.isfinite(total := np.logaddexp.reduce(logs, initial=-math.inf)):
        return Estimate(total)
    shares = np.exp(logs - total)
    errors = shares * np.where(shares > 0, [term.error for term in terms], 0)
    roughest = terms[errors.argmax()]
    return Estimate(
        total,
        np.linalg.norm(errors, 2 if independent else 1),
        roughest.method,
        bool(shares @ [not term.reliable for term in terms] < 1e-6),
        roughest.baseline,
    )


def exp_text(log: Any) -> str:
    """exp(log) to four digits, however large or small."""
    if not math.isfinite(log) or abs(log) < 700:
        return f"{math.exp(log):.4g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    digits, carry = f"{10**fraction:.3e}".split("e")
    return f"{float(digits):g}e{int(exponent) + int(carry):+d}"
