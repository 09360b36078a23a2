"""Trials that succeed with the probability theta. The conjugate prior is a Beta."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from oneprior.errors import OnePriorError, unknown
from oneprior.families.textbook.base import OneParameter, Scale
from oneprior.families.textbook.rows import Rows
from oneprior.numerics import Floats
from oneprior.priors.base import text
from oneprior.priors.kernels import BetaKernel


class Binomial(OneParameter):
    """The number of successes in so many trials.

    >>> import oneprior as op
    >>> 1 / float(op.Model(Binomial(20), op.priors.Beta(1, 1)).evidence(7))
    21.0...
    """

    names, additive = ("theta", "p"), True
    known: ClassVar[str | None] = "trials"
    measure = BetaKernel(-0.5, -0.5)
    flat_scale = Scale("arcsin(sqrt(theta))", lambda theta: np.arcsin(np.sqrt(theta)))

    def __init__(self, trials: ArrayLike) -> None:
        self.design = self.checked(trials)

    def checked(self, design: Any) -> Any:
        trials = super().checked(design)
        if np.any(trials % 1):
            raise OnePriorError(f"The trials must be whole numbers, not {text(trials)}.")
        return trials

    def likelihood(self, rows: Rows) -> tuple[BetaKernel, float]:
        y, n = rows.values, rows.design
        if single := np.all(n == 1):
            rows.require((y == 0) | (y == 1), "a single trial gives 0 or 1")
        else:
            rows.require(
                (y >= 0) & (y <= n) & (y % 1 == 0),
                "successes are a whole number from 0 to the trials",
            )
        ways = 0.0 if single else -(np.log1p(n) + special.betaln(y + 1, n - y + 1)).sum()
        return BetaKernel(rows.sum(y), rows.sum(n) - rows.sum(y)), ways

    def scipy(self, stats: Any, theta: Any) -> Any:
        return stats.binom(np.int64(self.design), theta)

    def numpyro(self, dist: Any, theta: Any, design: Any) -> Any:
        return dist.Binomial(design, theta)

    def compound(self, stats: Any, prior: Any) -> Any:
        return stats.betabinom(np.int64(self.design), prior.a, prior.b)

    def total(self, stats: Any, theta: float, rows: Rows) -> tuple[Any, float]:
        return stats.binom(int(rows.sum(rows.design)), theta), rows.sum(rows.values)

    def shift(self, t: Floats, offsets: Floats, shares: Floats) -> tuple[Floats, Any]:
        low, high = t - offsets.max(axis=1), t - offsets.min(axis=1)
        a, slopes, active = t - offsets @ shares, np.ones(len(t)), np.arange(len(t))
        for _ in range(80):  # Newton's method on the logit of the mean, kept within a bracket
            here = a[active]
            up, down = (special.expit(sign * (here[:, None] + offsets[active])) for sign in (1, -1))
            gaps = np.log(up @ shares) - np.log(down @ shares) - t[active]
            slopes[active] = (up * down) @ shares / (up @ shares) / (down @ shares)
            low[active], high[active] = np.where(
                gaps < 0, (here, high[active]), (low[active], here)
            )
            moved = here - gaps / slopes[active]
            inside = (low[active] <= moved) & (moved <= high[active])
            a[active] = np.where(inside, moved, (low[active] + high[active]) / 2)
            if not len(active := active[abs(gaps) > 1e-11]):
                break
        return a, -np.log(slopes)


class Bernoulli(Binomial):
    """A sequence of ones and zeros.

    >>> import oneprior as op
    >>> op.Model(Bernoulli(), op.priors.Beta(1, 1)).update([1, 1, 1, 1, 1, 0]).prior
    Beta(6, 2)
    """

    known = None

    def __init__(self) -> None:
        super().__init__(1)


class NegativeBinomial(OneParameter):
    """The failures before success number r or, if it `counts` successes, those before failure r.

    >>> import oneprior as op
    >>> op.Model(NegativeBinomial(3), op.priors.Beta(1, 1)).update([2, 5]).prior
    Beta(7, 8)
    """

    names = ("theta", "p")
    known: ClassVar[str | None] = "r"

    def __init__(self, r: ArrayLike, counts: str = "failures") -> None:
        if counts not in ("failures", "successes"):
            raise unknown("kind of count", counts, ["failures", "successes"])
        self.design, self.rising = self.checked(r), counts == "successes"
        self.measure = BetaKernel(*self._order(-1.0, -0.5))
        self.flat_scale = (
            Scale("artanh(sqrt(theta))", lambda theta: np.arctanh(np.sqrt(theta)))
            if self.rising
            else Scale("-artanh(sqrt(1 - theta))", lambda theta: -np.arctanh(np.sqrt(1 - theta)))
        )

    def __repr__(self) -> str:
        counts = f"{', ' * bool(self.known)}counts='successes'" * self.rising
        return f"{super().__repr__()[:-1]}{counts})"

    def _order(self, stopping: Any, counted: Any) -> tuple[Any, Any]:
        """What belongs to the outcome that stops the trials and to the other, success first."""
        return (counted, stopping) if self.rising else (stopping, counted)

    def pool(self, thetas: Floats, shares: Floats) -> Floats:
        return (
            1 - 1 / ((1 / (1 - thetas)) @ shares) if self.rising else super().pool(thetas, shares)
        )

    def likelihood(self, rows: Rows) -> tuple[BetaKernel, float]:
        y, r = rows.values, rows.design
        rows.require((y >= 0) & (y % 1 == 0), "a count is a whole number, 0 or more")
        ways = 0.0 if np.all(r == 1) else -(np.log(y + r) + special.betaln(y + 1, r)).sum()
        return BetaKernel(*self._order(rows.sum(r), rows.sum(y))), ways

    def scipy(self, stats: Any, theta: Any) -> Any:
        return stats.nbinom(self.design, self._order(theta, 1 - theta)[0])

    def numpyro(self, dist: Any, theta: Any, design: Any) -> Any:
        return dist.NegativeBinomialProbs(design, self._order(theta, 1 - theta)[1])

    def compound(self, stats: Any, prior: Any) -> Any:
        whole = not np.any(self.design % 1)  # as SciPy requires
        return stats.betanbinom(self.design, *self._order(prior.a, prior.b)) if whole else None

    def total(self, stats: Any, theta: float, rows: Rows) -> tuple[Any, float]:
        return self.changed(design=rows.sum(rows.design)).scipy(stats, theta), rows.sum(rows.values)


class Geometric(NegativeBinomial):
    """The failures before the first success: the probability of x is theta (1 − theta)^x.

    >>> import oneprior as op
    >>> 1 / float(op.Model(Geometric(), 1 / 3).evidence([0, 0]))
    9.0...
    """

    known = None

    def __init__(self, counts: str = "failures") -> None:
        super().__init__(1, counts)
