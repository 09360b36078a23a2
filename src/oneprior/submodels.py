"""Submodels: restrictions of a family."""

from collections.abc import Iterable
from dataclasses import dataclass

from oneprior.errors import OnePriorError


class Submodel:
    """A restriction of a family. The family says what it means for its parameters."""


@dataclass(frozen=True, init=False)
class Keep(Submodel):
    """The regression on these terms alone: every other coefficient is zero.

    >>> Keep(["Ed", "Ineq"])
    Keep(terms=('Ed', 'Ineq'))
    """

    terms: tuple[str, ...]

    def __init__(self, terms: str | Iterable[str]) -> None:
        names = (terms,) if isinstance(terms, str) or not isinstance(terms, Iterable) else terms
        object.__setattr__(self, "terms", tuple(names))
        if not all(isinstance(term, str) for term in self.terms):
            raise OnePriorError(f"Give terms as a list of their names, not {terms!r}.")
