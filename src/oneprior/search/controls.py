"""Control variates: quantities of mean zero whose noise is also that of the probabilities.

A term's drift, its rate of entering less its rate of leaving, has mean zero. Where a stretch of
a chain holds too much of some terms, they drift out and their rivals drift in. So regressing
the probabilities on the drifts explains most of the error that correlated terms cause.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oneprior.numerics import Floats, Ints

UNCERTAIN = 0.005  # the least variance of a term's indicator at which it takes part
MOST = 256  # terms that take part
STRETCHES = 8  # for each of them, at least


class Stretches(NamedTuple):
    """The equal parts of one batch, for some terms that were picked before it began."""

    terms: Ints
    probabilities: Floats  # [stretch, term]
    drifts: Floats


def corrections(batches: Sequence[Sequence[Stretches]], means: Floats) -> tuple[Ints, Floats]:
    """Some terms, and what to add to their probabilities, which are means[chain, batch, term].

    Each chain is corrected by the regression in the others, so the spread of the results is honest.
    """
    overall = means.mean(axis=(0, 1))
    variances = overall * (1 - overall)
    count = sum(len(batch.drifts) for chain in batches for batch in chain)
    terms = np.argsort(-variances, kind="stable")[: min(MOST, count // STRETCHES)]
    terms = terms[variances[terms] > UNCERTAIN]
    places = np.full(len(overall), -1)
    places[terms] = np.arange(len(terms))
    drifts = np.empty((*means.shape[:2], len(terms)))
    squares, crosses = np.zeros((2, len(batches), len(terms), len(terms)))
    for chain, number in np.ndindex(means.shape[:2]):
        batch = batches[chain][number]
        known = places[batch.terms] >= 0
        x = np.zeros((len(batch.drifts), len(terms)))
        y = x + means[chain, number, terms]
        x[:, places[batch.terms[known]]] = batch.drifts[:, known]
        y[:, places[batch.terms[known]]] = batch.probabilities[:, known]
        squares[chain] += x.T @ x
        crosses[chain] += x.T @ (y - overall[terms])
        drifts[chain, number] = x.mean(axis=0)
    squares, crosses = squares.sum(axis=0) - squares, crosses.sum(axis=0) - crosses
    # A term that seldom moved in the other chains must not be given a wild slope.
    ridge = 1e-4 * squares.max(initial=1e-100)
    return terms, -drifts @ np.linalg.solve(squares + ridge * np.eye(len(terms)), crosses)
