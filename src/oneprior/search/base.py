"""What every way of walking a model space finds."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from oneprior.estimate import Estimate
from oneprior.numerics import Floats

Flags = NDArray[np.bool_]


class Weighed(NamedTuple):
    """One model, with probabilities that are normalised over the whole space."""

    terms: list[str]
    evidence: Estimate
    log_prior: float
    log_posterior: float


class Search(Protocol):
    """The posterior over a space whose models are sets of terms. Arrays have a row for each."""

    terms: list[str]
    method: str  # "enumerate" or "sample"
    models: int  # how many were weighed
    reliable: bool
    notes: Sequence[str] = ()  # what else a reader should know

    @property
    def masses(self) -> Floats:
        """The log posterior mass with each term and without it, up to a constant for each row."""

    @property
    def prior_masses(self) -> Floats:
        """The same under the prior."""

    @property
    def errors(self) -> Floats:
        """The standard error of each term's posterior log odds."""

    @property
    def prior_errors(self) -> Floats:
        """The same under the prior."""
        return np.zeros(len(self.terms))

    @property
    def null(self) -> list[str]:
        """The model with the fewest terms."""

    @property
    def largest(self) -> list[str]:
        """The model with the most terms, and of several such the best."""

    def ranking(self, most: int | None = None) -> Sequence[Weighed]:
        """The most probable models, best first."""

    def evidence(self, terms: Collection[str]) -> Estimate | None:
        """A model's evidence, if the search holds an estimate that all results should share."""
        return None

    def describe(self) -> str:
        """What was searched and how well, in words."""


def share(masses: Floats) -> Floats:
    """The first column's share of each row of log masses."""
    return np.exp(masses[:, 0] - np.logaddexp(*masses.T))


def slopes(masses: Floats) -> Floats:
    """Those of the shares in their log odds, which turn errors of the one into the other's."""
    return share(masses) * share(masses[:, ::-1])


def worst(masses: Floats, errors: Floats) -> float:
    """The largest error of a share, from those of the log odds."""
    return float((slopes(masses) * errors).max(initial=0))


def widened(masses: Floats, errors: Floats, more: Floats) -> Floats:
    """The errors of the log odds, with further errors of the shares."""
    scales = slopes(masses)
    return np.hypot(errors, more * (scales > 0) / np.maximum(scales, 1e-300))


def flags_of(models: Sequence[Sequence[int]], terms: int) -> Flags:
    """A row of flags for each model, from the places of its terms."""
    inside = np.zeros((len(models), terms), dtype=bool)
    for flags, places in zip(inside, models, strict=True):
        flags[list(places)] = True
    return inside


def chosen(terms: Sequence[str], inside: Flags) -> list[str]:
    """The terms that one row of flags picks."""
    return [terms[place] for place in np.flatnonzero(inside).tolist()]
