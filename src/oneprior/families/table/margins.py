"""Sums over the tables that have given row totals, each row being Dirichlet-multinomial."""

import functools
import math
from typing import Any

import numpy as np
from scipy.special import expit, gammaln

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.estimators.steps import Step
from oneprior.families.markov.derived import shifted
from oneprior.families.markov.integrand import Integrand, Values
from oneprior.numerics import Floats
from oneprior.numerics.gammas import log_dirichlet_ratio, log_rising
from oneprior.numerics.scores import logit_beta_at

GRID = 2**19  # the most column totals that are worth listing
SMALLEST = -20.0  # the log share of its bound at which a sum by Fourier transform keeps 7 digits


def log_projected(alpha: Floats, counts: Floats, grid: int = GRID) -> float | None:
    """log E ∏ (θᵢ₊ θ₊ⱼ)^counts under Dirichlet(alpha), or None if the table is too large.

    It is the chance of two samples from θ, one seen only by its rows and one by its columns. Given
    the first's hidden column totals, the second's chance has a closed form.
    """
    if len(alpha) < alpha.shape[1]:
        alpha, counts = alpha.T, counts.T
    rows, columns, n = counts.sum(1), counts.sum(0), int(counts.sum())
    if (n + 1) ** (len(columns) - 1) * len(rows) > 2 * grid:
        return None
    limits, before = [n] * (len(columns) - 1), alpha.sum(0)
    second = _on_simplex(n, limits, lambda j, k: log_rising(before[j] + k, columns[j]))
    total = _log_mean(alpha, rows, second)
    if total is None:
        return None
    return total + log_dirichlet_ratio(alpha.sum(1), rows) - log_rising(alpha.sum() + n, n)


def columns_given_rows(alpha: float, counts: Floats, effort: Effort) -> Estimate:
    """The chance of the column totals given the row totals, with one alpha in every cell."""
    rows, columns = np.sort(counts.sum(1)), np.sort(counts.sum(0))
    if counts.shape == (2, 2):
        x = np.arange(min(rows[0], columns[0]) + 1)
        cells = (x, rows[0] - x, columns[0] - x, rows[1] - columns[0] + x)
        total = np.logaddexp.reduce(sum(_ways(alpha, cell) for cell in cells))
        return Estimate(total - _ways(2 * alpha, rows).sum())
    if np.log1p(rows[:-1]).sum() < (log_grid := np.log1p(columns[:-1]).sum()):
        turned = _ways(len(rows) * alpha, columns).sum() - _ways(len(columns) * alpha, rows).sum()
        return shifted(columns_given_rows(alpha, counts.T, effort), turned)
    if log_grid <= math.log(8 * GRID / len(rows)):
        hit = np.full((columns[:-1] + 1).astype(int), -math.inf)
        hit.flat[-1] = 0
        if (exact := _log_mean(np.full((len(rows), len(columns)), alpha), rows, hit)) is not None:
            return Estimate(exact)
    return _by_sampling(alpha, rows, columns).integral(effort)


def _ways(alpha: Any, count: Any) -> Any:
    """The weight of a count in a cell, or in cells whose alphas have this sum."""
    return log_rising(alpha, count) - gammaln(count + 1)


def _on_simplex(total: int, limits: Any, term: Any) -> Floats:
    """Σ term(j, xⱼ) where the x add up to the total, on a grid of all but the last of them."""
    axes = np.ogrid[tuple(slice(min(limit, total) + 1) for limit in limits)]
    last = total - sum(axes)
    least = max(np.min(last), 0)
    logs = term(len(axes), np.arange(least, total + 1.0))[np.maximum(last - least, 0)]
    return np.where(last < 0, -math.inf, logs + sum(term(j, x) for j, x in enumerate(axes)))


def _log_mean(alpha: Floats, rows: Floats, function: Floats) -> float | None:
    """The log mean of exp(function), which is tabulated by the column totals.

    A Fourier transform keeps only the digits of its largest term. Where the sum is too far below
    that, an exponential tilt first moves the terms that matter to the top.
    """
    limits = [length - 1 for length in function.shape]
    laws = [
        _on_simplex(int(n), limits, lambda j, x, a=a: _ways(a[j], x)) - _ways(a.sum(), n)
        for a, n in zip(alpha, rows, strict=True)
    ]
    total, bound = _convolved(laws, function, np.zeros(len(limits)))
    if total - bound < SMALLEST:
        from scipy.optimize import minimize

        def chernoff(tilt: Floats) -> tuple[float, Floats]:
            parts = [*(_tilted(law, tilt) for law in laws), _tilted(function, -tilt)]
            means = np.array([[(x * mass).sum() for x in _indices(mass)] for mass, _ in parts])
            return sum(log for _, log in parts), np.sum(means[:-1], axis=0) - means[-1]

        tilt = minimize(chernoff, np.zeros(len(limits)), jac=True, options={"maxiter": 50}).x
        total, bound = _convolved(laws, function, tilt)
    return total if total - bound >= SMALLEST else None


def _indices(grid: Floats) -> Any:
    return np.indices(grid.shape, sparse=True)


def _tilted(logs: Floats, tilt: Floats) -> tuple[Floats, float]:
    """exp(logs + tilt · index) scaled to add up to 1, and the log of the scale."""
    logs = logs + sum(t * x for t, x in zip(tilt, _indices(logs), strict=True))
    mass = np.exp(logs - logs.max())
    return mass / mass.sum(), logs.max() + math.log(mass.sum())


def _convolved(laws: list[Floats], function: Floats, tilt: Floats) -> tuple[float, float]:
    """The log sum, and the log of a bound on it to which its rounding error is in proportion."""
    from scipy import fft

    def convolve(a: Floats, b: Floats) -> Floats:
        whole = np.add(a.shape, b.shape) - 1
        padded = [fft.next_fast_len(int(length), real=True) for length in whole]
        both = fft.irfftn(fft.rfftn(a, padded) * fft.rfftn(b, padded), padded)
        return both[tuple(map(slice, np.minimum(whole, function.shape)))]

    masses, logs = zip(*(_tilted(law, tilt) for law in laws), strict=True)
    weights, log = _tilted(function, -tilt)
    law = functools.reduce(convolve, masses)
    total = (law * weights[tuple(map(slice, law.shape))]).sum()
    scale = sum(logs) + log
    return scale + math.log(max(total, 1e-300)), scale + math.log(
        law.max() * math.sqrt((weights**2).sum())
    )


def _by_sampling(alpha: float, rows: Floats, columns: Floats) -> Integrand:
    """Each count is the whole part of a number in its range, so the sum becomes an integral.

    Good's estimate of the tables that are left steers the particles, and cancels in the end.
    """
    height, width = len(rows), len(columns)

    def advance(i: int, state: Values, scores: Floats) -> tuple[Values, Floats]:
        left, row, logs = (
            np.array(state["left"]),
            np.full(len(scores), rows[i]),
            np.zeros(len(scores)),
        )
        total, below = rows[i:].sum(), height - i - 1
        for j in range(width - 1):
            beside, right, own = width - j - 1, left[:, j + 1 :].sum(1), left[:, j]
            low = np.maximum(row - right, 0)
            span = np.minimum(row, own) - low + 1
            share = (row * own / np.maximum(own + right, 1) - low + 0.5) / span
            firm = 1 / (
                (1 + 1 / beside) * (1 + 1 / below) / alpha + 1 / (span * share * (1 - share))
            )
            logit, slope = logit_beta_at(scores[:, j], firm / (1 - share), firm / share)
            x = low + np.minimum(np.floor(span * expit(logit)), span - 1)
            logs += slope + np.log(span) + logit - 2 * np.logaddexp(0, logit) + _ways(alpha, x)
            left[:, j], row = own - x, row - x
        left[:, -1] -= row
        logs += _ways(alpha, row) - _ways(width * alpha, rows[i])
        ahead = _ways(below * alpha, left).sum(1) - _ways(below * width * alpha, total - rows[i])
        return {"left": left, "ahead": ahead}, logs + ahead - state["ahead"]

    steps = [Step(width - 1, functools.partial(advance, i)) for i in range(height - 1)]
    start = {"left": columns, "ahead": np.zeros(())}
    return Integrand(steps, start, lambda state, _: state, cost=400 * height * width)
