"""The law of a variance, from that of the standard deviation."""

from typing import Any

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.numerics.line import Bulk
from oneprior.priors.bounded import Point
from oneprior.priors.law import Law
from oneprior.priors.mixture import Mixture
from oneprior.priors.numerical import Numerical, Piece, bulks_of, pieces_of


class Squared(Numerical):
    """The square of a positive number.

    >>> from oneprior.priors import HalfNormal
    >>> round(Squared(HalfNormal(3)).mean(), 6)
    9.0
    """

    law: Law

    def __init__(self, law: Law) -> None:
        self._set(law=law)

    @staticmethod
    def of(law: Any) -> Any:
        if isinstance(law, Mixture):
            return law.map(Squared.of)
        if not isinstance(law, Law) or law.batch or law.support()[0] < 0:
            raise OnePriorError(f"sigma needs the proper law of one positive number, not {law!r}.")
        return Point(law.value**2) if isinstance(law, Point) else Squared(law)

    @property
    def arguments(self) -> tuple[Any, ...]:
        return (self.law,)

    @property
    def pieces(self) -> list[Piece]:
        return [(low**2, high**2) for low, high in pieces_of(self.law)]

    @property
    def bulks(self) -> list[Bulk]:
        return [(max(low, 0) ** 2, high**2) for low, high in bulks_of(self.law)]

    def log_kernel(self, x: Any) -> Any:
        return self.law.logpdf(np.sqrt(x)) - np.log(4 * x) / 2
