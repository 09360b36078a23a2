"""A positive number held as its logarithm, with its numerical error."""

import math
from dataclasses import dataclass

from oneprior.errors import OnePriorError


@dataclass(frozen=True, repr=False)
class Estimate:
    """An evidence or a Bayes factor.

    `log` is the natural logarithm and `error` the numerical error of `log`, which is 0 for a
    closed form. An improper prior gives no evidence of its own; `baseline` then names the model
    that the evidence is relative to.

    >>> Estimate(1350.990494)
    5.342e+586
    >>> Estimate(2.0, error=0.03) / Estimate(1.0, error=0.04)
    2.718 +/- 5%
    """

    log: float
    error: float = 0.0
    method: str = "closed form"
    reliable: bool = True
    baseline: str | None = None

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
        rougher = max(self, other, key=lambda side: side.error)
        return Estimate(
            self.log - other.log,
            math.hypot(self.error, other.error),
            rougher.method,
            self.reliable and other.reliable,
        )

    def __float__(self) -> float:
        """The number itself: infinite where it is too large for a float."""
        try:
            return math.exp(self.log)
        except OverflowError:
            return math.inf

    def __repr__(self) -> str:
        text = exp_text(self.log)
        if self.error >= 5e-5:  # smaller errors do not reach the digits shown
            text += f" +/- {100 * self.error:.2g}%"
        if self.baseline:
            text += f" relative to {self.baseline}"
        return text if self.reliable else f"{text} (not reliable)"


def exp_text(log: float) -> str:
    """exp(log) to four digits, however large or small."""
    if not math.isfinite(log) or abs(log) < 700:
        return f"{math.exp(log):.4g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    digits, carry = f"{10**fraction:.3e}".split("e")
    return f"{float(digits):g}e{int(exponent) + int(carry):+d}"
