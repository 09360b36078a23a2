"""Coordinates for probability tables: the margins first, and then the cells that they leave free.

With many data the margins are pinned down and the rest is not. In these coordinates that is a
straight ridge, which is as easy to integrate at any sample size. Probabilities are held as logs.
"""

import math
from typing import Any

import numpy as np
from scipy.special import gammaln

from oneprior.numerics import Floats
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
    left = -np.logaddexp(0, logits)
    logs = np.zeros((len(scores), *alpha.shape))
    logs[..., 1:] = left.cumsum(-1)
    logs[..., :-1] += logits + left
    return logs, logs.sum((1, 2)) + slopes.sum((1, 2))


def fill(scores: Floats, rows: Floats, columns: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    """Tables with these margins, as [point, slice, row, column], and the log Jacobian.

    Each cell in turn is the corner of a 2 × 2 table whose margins are known: the cell, the rest of
    its row, the rest of its column, and all beyond. Its coordinate sets that table's odds ratio,
    on the scale that suits Dirichlet(alpha).
    """
    slices, height, width = alpha.shape
    corner, beside = alpha[:, :-1, :-1], _later(alpha)[:, :-1]
    under = _later(alpha.swapaxes(1, 2)).swapaxes(1, 2)
    below, beyond = under[:, :, :-1], _later(under)
    up, down = 1 / (1 / corner + 1 / beyond), 1 / (1 / beside + 1 / below)
    odds, slopes = logit_beta_at(scores.reshape(len(scores), *corner.shape), up, down)
    odds += np.log(corner * beyond * down / (beside * below * up))
    volume = slopes.sum((2, 3))
    cells, columns = np.empty((len(scores), slices, height, width)), columns.copy()
    lower = _later(rows, np.logaddexp)
    for i in range(height - 1):
        row, others, right = rows[..., i], lower[..., i], _later(columns, np.logaddexp)
        for j in range(width - 1):
            four = _two_by_two(row, others, columns[..., j], right[..., j], odds[..., i, j])
            cells[..., i, j], row, columns[..., j], others = four
            least = np.minimum.reduce(four)
            volume += least - np.log(sum(np.exp(least - cell) for cell in four))
        cells[..., i, -1], columns[..., -1] = row, others
    cells[..., -1, :] = columns
    return cells, volume.sum(1)


def _two_by_two(
    top: Floats, bottom: Floats, left: Floats, right: Floats, odds: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The cells, row by row, from the margins and the odds ratio.

    The margins fix the difference along each diagonal. Its smaller cell is the root of a quadratic,
    written with positive terms alone so that the tiniest cell keeps its digits.
    """
    main, anti = _gap(bottom, left, right, top), _gap(top, left, right, bottom)
    shared = LOG_2 + odds + np.logaddexp(top + bottom, left + right)
    root = np.logaddexp(np.logaddexp(2 * (odds + anti[0]), 2 * main[0]), shared) / 2

    def diagonal(
        gap: tuple[Floats, Floats], ends: tuple[Floats, ...], tilt: Floats
    ) -> list[Floats]:
        size, rises = gap
        row, column = np.where(rises, ends[0], ends[2]), np.where(rises, ends[1], ends[3])
        middle = np.logaddexp(np.logaddexp(row, column), size - tilt)
        small = LOG_2 + row + column - np.logaddexp(middle, root - (odds + tilt) / 2)
        large = np.logaddexp(small, size)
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
