"""Model averaging the slow way, one subset at a time, sharing no code with the package."""

from itertools import combinations
from math import comb

import mpmath as mp
import numpy as np
from scipy import special, stats

LOG_G = np.arange(-45, 110, 0.04)


def least_squares(x, y):
    """Slopes, (X'X)^-1 and RSS / TSS for centred columns, computed in 60 digits."""
    if not x.shape[1]:
        return np.zeros(0), np.zeros((0, 0)), 1.0
    with mp.workdps(60):
        z = np.vectorize(mp.mpf, otypes=[object])(np.column_stack([x, y]))
        z = z - z.sum(axis=0) / len(y)
        gram = mp.matrix((z.T @ z).tolist())
        k = x.shape[1]
        inverse = gram[:k, :k] ** -1
        slopes = inverse * gram[:k, k]
        unexplained = 1 - (gram[k, :k] * slopes)[0] / gram[k, k]
        return np.array(slopes, dtype=float), inverse, float(unexplained)


def zellner_siow(n, scale=1):
    g = np.exp(LOG_G)
    return g, stats.invgamma(0.5, scale=scale**2 * n / 2).logpdf(g) + LOG_G + np.log(0.04)


def hyper_g(a=3, unit=1):
    g = np.exp(LOG_G)
    return g, stats.lomax(a / 2 - 1, scale=unit).logpdf(g) + LOG_G + np.log(0.04)


def fixed(g):
    return np.array([g]), np.zeros(1)


def projected(law, n, dropped):
    """The law of g / (1 + g u / n), on the product of two grids."""
    if not dropped:
        return law
    (g, weights), step = law, 0.15
    if len(g) > 1:
        g, weights = g[::4], weights[::4] + np.log(4)
    u = np.exp(np.arange(-75, 6, step))[:, None]
    joint = weights + stats.chi2(dropped).logpdf(u) + np.log(u * step)
    return (g / (1 + g * u / n)).ravel(), joint.ravel()


def g_posterior(law, n, k, unexplained):
    """The log Bayes factor against the intercept, and the posterior weights of g."""
    g, weights = law
    logs = weights + (n - 1 - k) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * unexplained)
    return special.logsumexp(logs), special.softmax(logs)


class Averaged:
    """Every admissible subset of `terms`, which maps names to blocks of columns."""

    def __init__(self, terms, y, law, *, kl=False, inclusion=None, keep=(), margins=None):
        self.terms, self.y, n = terms, np.asarray(y), len(y)
        self.x = np.column_stack(list(terms.values()))
        self.owners = np.array([t for t in terms for _ in np.column_stack([terms[t]]).T])
        rank, free = _rank(self.x), [term for term in terms if term not in keep]
        self.models, log_priors, self.log_factors, self.fits = [], [], [], []
        for k in range(len(free) + 1):
            for chosen in combinations(free, k):
                model = {*keep, *chosen}
                used = np.isin(self.owners, list(model))
                size = used.sum()
                if size > n - 2 or _rank(self.x[:, used]) < size:
                    continue
                if any(not model >= set((margins or {}).get(term, ())) for term in model):
                    continue
                slopes, inverse, unexplained = least_squares(self.x[:, used], self.y)
                own = projected(law, n, rank - size) if kl else law
                log_factor, weights = g_posterior(own, n, size, unexplained)
                self.models.append(frozenset(model))
                self.log_factors.append(log_factor if size else 0.0)
                self.fits.append((used, slopes, inverse, unexplained, 1 / (1 + own[0]), weights))
                log_priors.append(
                    -np.log(comb(len(free), k))
                    if inclusion is None
                    else k * special.logit(inclusion)
                )
        self.log_priors = special.log_softmax(log_priors)
        self.log_posteriors = special.log_softmax(self.log_priors + self.log_factors)

    def log_odds(self, term, logs):
        inside = np.array([term in model for model in self.models])
        return special.logsumexp(logs[inside]) - special.logsumexp(logs[~inside])

    def mixture(self, intercept, row, noise):
        """Weights, centres and scales of the t laws of intercept · α + row · β + noise."""
        n, parts = len(self.y), []
        total = np.var(self.y) * n
        for log, (used, slopes, inverse, unexplained, t, weights) in zip(
            self.log_posteriors, self.fits, strict=True
        ):
            offset = (row - intercept * self.x.mean(axis=0))[used]
            with mp.workdps(60):
                column = mp.matrix(offset.tolist()) if used.any() else None
                leverage = float((column.T * inverse * column)[0]) if used.any() else 0.0
            centre = intercept * self.y.mean() + (1 - t) * (offset @ slopes)
            variance = total * (unexplained + t * (1 - unexplained)) / (n - 1)
            scale = np.sqrt(variance * ((1 - t) * leverage + intercept**2 / n + noise))
            parts.append([np.exp(log) * weights, centre, scale])
        return np.hstack(parts)

    def moments(self, intercept, row, noise=0):
        weights, centres, scales = self.mixture(intercept, row, noise)
        mean, n = np.average(centres, weights=weights), len(self.y)
        return mean, np.sqrt(weights @ ((centres - mean) ** 2 + scales**2 * (n - 1) / (n - 3)))

    def coefficients(self):
        rows = np.eye(self.x.shape[1] + 1)
        return np.array([self.moments(row[0], row[1:]) for row in rows])

    def interval(self, intercept, row, noise=0, level=0.95):
        weights, centres, scales = self.mixture(intercept, row, noise)
        weights, centres, scales = (v[weights > 1e-9] for v in (weights, centres, scales))
        ends = []
        for target in ((1 - level) / 2, (1 + level) / 2):
            low, high = (centres - 50 * scales).min() - 1e-9, (centres + 50 * scales).max() + 1e-9
            for _ in range(45):
                middle = (low + high) / 2
                z = (middle - centres) / np.maximum(scales, 1e-100)
                below = weights @ special.stdtr(len(self.y) - 1, z) < target
                low, high = (middle, high) if below else (low, middle)
            ends.append(low)
        return np.array(ends)


def _rank(x):
    if not x.shape[1]:
        return 0
    centred = x - x.mean(axis=0)
    return np.linalg.matrix_rank(centred / (np.linalg.norm(centred, axis=0) + 1e-300), tol=1e-11)
