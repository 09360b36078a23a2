"""Priors that need not integrate to one. A family gives each its meaning."""

from dataclasses import dataclass

from oneprior.priors.base import Prior


@dataclass(frozen=True, repr=False)
class Flat(Prior):
    """A constant density over the parameter's whole range, which is improper unless it is bounded.

    >>> Flat()
    Flat()
    """


@dataclass(frozen=True, repr=False)
class Jeffreys(Prior):
    """The density in proportion to the root of the determinant of the Fisher information.

    >>> Jeffreys()
    Jeffreys()
    """
