"""Projection of a generalised linear model, by the map that the "kl" rule uses."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from oneprior.analyses.select.forward import Terms, extended
from oneprior.analyses.select.projector import GHOST, Draws, Folds, Projector, batches
from oneprior.families.glm.likelihoods import Binomial, Likelihood, Probit
from oneprior.families.glm.newton import project
from oneprior.numerics import Floats, Ints

LARGE = 2**23  # cells of an array that is costly to compute again


class Generalised(Projector):
    def __init__(self, columns: Floats, y: Floats, terms: Terms, likelihood: Likelihood) -> None:
        super().__init__(columns, terms, math.sqrt(len(columns)))  # an intercept of ones
        self._y, self._likelihood = y, likelihood

    def log_likelihood(self, draws: Draws, rows: Ints) -> Floats:
        eta = draws.coefficients @ self.x[rows].T
        return self._likelihood.rows(rows).log_density(self._y[rows], eta).T

    def project(self, draws: Draws, columns: Ints) -> tuple[Draws, Floats]:
        centre = self._fit(draws.coefficients.mean(axis=0, keepdims=True), columns, None)[0]
        parts = batches(len(draws.sigma), self.n, LARGE // 4)
        fits = [self._fit(draws.coefficients[part], columns, centre) for part in parts]
        coefficients, kl = (np.concatenate(part) for part in zip(*fits, strict=True))
        return Draws(coefficients, draws.sigma), kl

    def losses(self, draws: Draws, path: Ints) -> Floats:
        full = draws.thinned(min(400, max(25, 2**18 // self.n))).coefficients
        columns, fitted, losses = self.terms.columns(path[None])[0], full[:, :0], []
        for count in self.terms.counts(path[None])[0]:
            start = _widened(fitted, count) if fitted.size else None
            fitted, kl = self._fit(full, columns[:count], start)
            losses.append(kl)
        return np.array(losses)

    def _fit(self, full: Floats, columns: Ints, start: Floats | None) -> tuple[Floats, Floats]:
        likelihood, eta, x = self._likelihood, full @ self.x.T, self.x[:, columns]
        means = likelihood.mean(eta)
        fitted = project(likelihood, x, means, start)
        lost = likelihood.total(means, eta) - likelihood.total(means, fitted @ x.T)
        return fitted, np.maximum(lost, 0)

    def search(self, folds: Folds, size: int) -> Ints:
        return np.vstack([batch.search(size) for _, batch in self._batches(folds)])

    def score(self, folds: Folds, paths: Ints) -> Floats:
        """A fold projects the reference's means, and not each draw, which would take minutes.

        The mixture over projected draws has the same sufficient statistics as that one fit. What
        it has besides is spread, which matters only for counts above 1 and is taken to first order.
        """
        likelihood = self._likelihood
        binary = isinstance(likelihood, Binomial) and likelihood.trials.max() <= 1
        statistics = None if binary else self._statistics(folds.draws, np.arange(self.n))
        scores = []
        for part, batch in self._batches(folds):
            own, columns = folds.part(part), self.terms.columns(paths[part])
            new, rows = self.x[own.held[:, :, None], columns[:, None]], likelihood.rows(own.held)
            spreads = None if statistics is None else self._spreads(own, columns, statistics)
            sizes = []
            for x, fitted in batch.along(paths[part]):
                used = new[..., : x.shape[1]] * np.any(x, axis=2, keepdims=True).mT
                eta, variances = np.vecdot(used, fitted[:, None]), 0.0
                if spreads is not None:
                    weights = likelihood.information((fitted[:, None] @ x)[:, 0])
                    pulls = _solve(x * np.sqrt(weights)[:, None], used.mT)
                    variances = (pulls * (spreads[:, : x.shape[1], : x.shape[1]] @ pulls)).sum(1)
                sizes.append(_log_predictive(rows, self._y[own.held], eta, variances))
            scores.append(np.stack(sizes, axis=-1))
        return np.concatenate(scores)

    def _batches(self, folds: Folds) -> Iterator[tuple[slice, "_Batch"]]:
        coefficients, count = folds.draws.coefficients, len(folds.held)
        for outer in batches(count, self.n, LARGE):
            weights = np.exp(folds.log_weights[outer])
            means = np.empty((len(weights), self.n))
            for rows in batches(self.n, len(coefficients)):
                eta = coefficients @ self.x[rows].T
                means[:, rows] = weights @ self._likelihood.rows(rows).mean(eta)
            for inner in batches(len(weights), self.x.size):
                part = slice(outer.start + inner.start, min(outer.start + inner.stop, outer.stop))
                centres = weights[inner] @ coefficients
                yield part, _Batch(self, self._likelihood, means[inner], centres, folds.held[part])

    def _statistics(self, draws: Draws, rows: Ints) -> Floats:
        """Each draw's expected score from these rows, but for a constant: [draw, column]."""
        total, centre = np.zeros(draws.coefficients.shape), draws.coefficients.mean(axis=0)
        for part in batches(len(rows), len(total)):
            likelihood, x = self._likelihood.rows(rows[part]), self.x[rows[part]]
            variances = np.maximum(likelihood.variance(x @ centre), 1e-300)
            slopes = np.sqrt(likelihood.information(x @ centre) / variances)  # 1 but for probit
            total += likelihood.mean(draws.coefficients @ x.T) @ (x * slopes[:, None])
        return total

    def _spreads(self, folds: Folds, columns: Ints, statistics: Floats) -> Floats:
        """The covariance of each fold's own statistics, for its columns."""
        spreads = []
        for log_weights, held, own in zip(folds.log_weights, folds.held, columns, strict=True):
            training = (statistics - (1 - GHOST) * self._statistics(folds.draws, held))[:, own]
            spread = np.cov(training.T, aweights=np.exp(log_weights), ddof=0)
            spreads.append(np.atleast_2d(spread))
        return np.array(spreads)


class _Batch:
    """Folds with the expected counts that they fit, and their columns as [fold, column, row].

    Shrinking a held row's columns and predictor makes it a ghost, with no need of weights.
    """

    def __init__(
        self, owner: Projector, likelihood: Likelihood, means: Floats, centres: Floats, held: Ints
    ) -> None:
        self._terms, self._likelihood = owner.terms, likelihood
        self._every = every = np.arange(len(held))[:, None]
        self._x = np.repeat(np.ascontiguousarray(owner.x.T)[None], len(held), axis=0)
        self._x[every, :, held] *= math.sqrt(GHOST)
        ghosts = np.vecdot(self._x[every, :, held], centres[:, None])
        means[every, held] = likelihood.rows(held).mean(ghosts)
        self._means = means

    def along(self, paths: Ints) -> Iterator[tuple[Floats, Floats]]:
        """The columns and the fitted coefficients at each size."""
        fitted = None
        for size in range(len(self._terms.kept), paths.shape[1] + 1):
            x, fitted = self._fit(self._every[:, 0], paths[:, :size], fitted)
            yield x, fitted

    def search(self, size: int) -> Ints:
        terms, every = self._terms, self._every[:, 0]
        paths = np.tile(terms.kept, (len(every), 1))
        fitted = self._fit(every, paths, None)[1]
        while paths.shape[1] < size:
            x, shut = self._x[self._every, terms.columns(paths)], terms.shut(paths)
            fitted = _widened(fitted, x.shape[1])
            before, guesses, bounds = self._prospects(x, fitted)
            gains = np.full(shut.shape, -np.inf)
            fits = np.zeros((*shut.shape, x.shape[1] + terms.widest))
            # Fit the likeliest term, and then every other that might still beat it.
            trying = np.arange(shut.shape[1]) == extended(paths, guesses, shut)[:, -1:]
            for _ in range(2):
                pairs = np.argwhere(trying)
                for part in batches(len(pairs), fits.shape[2] * x.shape[2]):
                    folds, tried = pairs[part].T
                    longer = np.column_stack([paths[folds], tried])
                    own, fit = self._fit(folds, longer, fitted[folds])
                    after = self._likelihood.total(self._means[folds], (fit[:, None] @ own)[:, 0])
                    gains[folds, tried] = after - before[folds]
                    fits[folds, tried, : fit.shape[1]] = fit
                trying = ~shut & ~trying & (bounds > gains.max(axis=1, keepdims=True))
            paths = extended(paths, gains, shut)
            fitted = fits[every, paths[:, -1]]
        return paths

    def _fit(self, folds: Ints, paths: Ints, start: Floats | None) -> tuple[Floats, Floats]:
        x = self._x[folds[:, None], self._terms.columns(paths)]
        start = None if start is None else _widened(start, x.shape[1])
        return x, project(self._likelihood, x.mT, self._means[folds], start)

    def _prospects(self, x: Floats, fitted: Floats) -> tuple[Floats, Floats, Floats]:
        """The fit so far; what one Newton step promises for each term; the most it can gain.

        Under a canonical link, the means after that step, taken linearly, have the statistics
        that the fit must match. Of all such means the fit's are the nearest to the present ones,
        and so their distance bounds its gain, provided that no predictor moves by more than 1.
        """
        totals, scores, weights = self._likelihood.expand(self._means, (fitted[:, None] @ x)[:, 0])
        roots = np.sqrt(np.maximum(weights, 1e-30))[:, None]
        inside, left = x * roots, self._x * roots
        left -= _solve(inside, inside @ left.mT).mT @ inside
        steps = self._terms.fits(left, scores / roots[:, 0])
        guesses, reach = np.vecdot(steps, steps) / 2, abs(steps / roots).max(axis=2)
        bounded = (reach <= 1) & (not isinstance(self._likelihood, Probit))
        return totals, guesses, np.where(bounded, guesses * (1 + reach), np.inf)


def _solve(x: Floats, right: Floats) -> Floats:
    """(x xᵀ)⁻¹ right, with a ridge that only dependent and zero rows feel."""
    products = x @ x.mT
    squares = np.diagonal(products, axis1=1, axis2=2)
    ridges = np.where(squares > 0, 1e-13 * squares, 1.0)
    ridged = products + ridges[:, None] * np.eye(x.shape[1])
    return np.asarray(np.linalg.solve(ridged, right), dtype=float)


def _widened(coefficients: Floats, count: int) -> Floats:
    result = np.zeros((len(coefficients), count))
    result[:, : coefficients.shape[1]] = coefficients[:, :count]
    return result


def _log_predictive(rows: Likelihood, y: Floats, eta: Floats, variances: Floats | float) -> Floats:
    """A beta-binomial or negative binomial law, with eta's mean count and uncertainty."""
    if isinstance(variances, float):
        return rows.log_density(y, eta)
    excess = np.maximum(variances * rows.information(eta), 1e-7)  # over the count's own variance
    if isinstance(rows, Binomial):
        size, eta = np.maximum(rows.trials, 1) / excess, rows.shifted(eta)
        a, b = (size * np.maximum(rows.probability(side), 1e-300) for side in (eta, -eta))
        return rows.constant(y) + special.betaln(a + y, b + rows.trials - y) - special.betaln(a, b)
    shape = np.maximum(rows.mean(eta), 1e-300) / excess
    ways = -np.log(shape + y) - special.betaln(shape, y + 1)
    return ways + y * np.log(excess) - (shape + y) * np.log1p(excess)
