"""Coordinates for probability tables: the margins first, and then the cells that they leave free.

With many data the margins are pinned down and the rest is not. In these coordinates that is a
straight ridge, which is as easy to integrate at any sample size. Probabilities are held as logs.
"""

import math
from typing import Any

import numpy as np
from scipy.special import gammaln

from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_add
from oneprior.numerics.scores import logit_beta_at

LOG_2 = math.log(2)


def log_dirichlet(alpha: Floats, logs: Floats) -> Floats:
    """The joint density of one Dirichlet law along the last axis for each of the others."""
    constant = gammaln(alpha.sum(-1)).sum() - gammaln(alpha).sum()
    return logs.reshape(len(logs), -1) @ (alpha.ravel() - 1) + constant


def simplex(scores: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    """Rows of probabilities by stick breaking, and the log Jacobian. They suit Dirichlet(alpha)."""
    first, rest = alpha[:, :-1], _later(alpha)
    logits, slopes = logit_beta_at(scores.reshape(len(scores), *first.shape), first, rest)
    left = -log_add(np.zeros(()), logits)
    logs = np.zeros((len(scores), *alpha.shape))
    logs[..., 1:] = left.cumsum(-1)
    logs[..., :-1] += logits + left
    return logs, logs.sum((1, 2)) + slopes.sum((1, 2))


def peel(
    scores: Floats, row: Floats, rest: Floats, columns: Floats, alpha: Floats
) -> tuple[Floats, Floats]:
    """Divide the columns' totals between a row and the rest, in each slice of a table.

    Each cell in turn is the corner of a 2 × 2 table whose margins are known: the cell, the rest of
    its row, the rest of its column, and all beyond. Its score sets that table's odds ratio, on the
    scale that suits Dirichlet(alpha). The cells come as [point, slice, 2, column], with the log
    Jacobian.
    """
    (corner, below), (beside, beyond) = alpha[..., :-1].swapaxes(0, 1), _later(alpha).swapaxes(0, 1)
    up, down = 1 / (1 / corner + 1 / beyond), 1 / (1 / beside + 1 / below)
    odds, slopes = logit_beta_at(scores.reshape(len(scores), *corner.shape), up, down)
    odds += np.log(corner * beyond * down / (beside * below * up))
    cells, volume = np.empty((len(scores), *alpha.shape)), slopes.sum(2)
    right = _later(columns, np.logaddexp)
    for j in range(alpha.shape[2] - 1):
        four = _two_by_two(row, rest, columns[..., j], right[..., j], odds[..., j])
        cells[..., 0, j], row, cells[..., 1, j], rest = four
        least = np.minimum.reduce(four)
        volume += least - np.log(sum(np.exp(least - cell) for cell in four))
    cells[..., 0, -1], cells[..., 1, -1] = row, rest
    return cells, volume.sum(1)


def _two_by_two(
    top: Floats, bottom: Floats, left: Floats, right: Floats, odds: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The cells, row by row, from the margins and the odds ratio.

    The margins fix the difference along each diagonal. Its smaller cell is the root of a quadratic,
    written with positive terms alone so that the tiniest cell keeps its digits.
    """
    main, anti = _gap(bottom, left, right, top), _gap(top, left, right, bottom)
    shared = LOG_2 + odds + log_add(top + bottom, left + right)
    root = log_add(log_add(2 * (odds + anti[0]), 2 * main[0]), shared) / 2

    def diagonal(
        gap: tuple[Floats, Floats], ends: tuple[Floats, ...], tilt: Floats
    ) -> list[Floats]:
        size, rises = gap
        row, column = np.where(rises, ends[0], ends[2]), np.where(rises, ends[1], ends[3])
        middle = log_add(log_add(row, column), size - tilt)
        small = LOG_2 + row + column - log_add(middle, root - (odds + tilt) / 2)
        large = log_add(small, size)
        return [np.where(rises, small, large), np.where(rises, large, small)]

    first, last = diagonal(main, (top, left, bottom, right), odds)
    third, second = diagonal(anti, (bottom, left, top, right), -odds)
    return first, second, third, last


def _gap(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Any]:
    """log |a − b| and whether a is larger, where a − b = c − d: from the pair that loses less."""
    better = np.maximum(a, b) < np.maximum(c, d)
    a, b = np.where(better, a, c), np.where(better, b, d)
    return np.maximum(a, b) + np.log(-np.expm1(-abs(a - b))), a > b


def _later(x: Floats, add: np.ufunc = np.add) -> Floats:
    """The sum of all that follow each element but the last, along the last axis."""
    return add.accumulate(x[..., :0:-1], axis=-1)[..., ::-1]
