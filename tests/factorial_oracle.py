"""An analysis of variance from its definition, with a covariance matrix over all the rows."""

import functools

import numpy as np
import pandas as pd
from scipy import linalg, stats


def crossed(sizes, repeats=1, seed=0, keep=1.0):
    """Every combination of some factors, with noise for y and a covariate x."""
    rng = np.random.default_rng(seed)
    levels = [[f"{name}{i}" for i in range(size)] for name, size in sizes.items()]
    frame = pd.MultiIndex.from_product(levels, names=list(sizes)).to_frame(index=False)
    frame = pd.concat([frame] * repeats).sample(frac=keep, random_state=seed, ignore_index=True)
    return frame.assign(y=rng.normal(size=len(frame)), x=rng.normal(size=len(frame)))


def shifts(frame, names, seed=1):
    """A standard normal number for each cell of these factors, by row."""
    cells = frame.groupby(names).ngroup().to_numpy()
    return np.random.default_rng(seed).normal(size=cells.max() + 1)[cells]


def columns(frame, term, groups=()):
    def coded(name):
        if frame[name].dtype.kind == "f":
            return stats.zscore(frame[[name]].to_numpy())
        indicators = pd.get_dummies(frame[name]).to_numpy(float)
        return indicators if name in groups else indicators @ linalg.helmert(indicators.shape[1]).T

    return functools.reduce(lambda a, b: linalg.khatri_rao(a.T, b.T).T, map(coded, term.split(":")))


def log_factor(blocks, y, g):
    """The log Bayes factor against the intercept alone, given one g for each block of columns."""
    contrasts = linalg.helmert(len(y))
    covariance = np.eye(len(y)) + sum(size * x @ x.T for size, x in zip(g, blocks, strict=True))
    covariance, z = contrasts @ covariance @ contrasts.T, contrasts @ y
    squares = z @ np.linalg.solve(covariance, z) / (z @ z)
    return -np.linalg.slogdet(covariance)[1] / 2 - len(z) / 2 * np.log(squares)


def log_prior(g, scales):
    """The density of log g."""
    return (stats.invgamma.logpdf(g, 0.5, scale=np.square(scales) / 2) + np.log(g)).sum(axis=-1)


def gibbs(blocks, y, scales, sweeps=300, chains=400, seed=0):
    """Draws of the intercept and the coefficients [draw, coefficient], and of sigma."""
    rng, x = np.random.default_rng(seed), np.column_stack([np.ones(len(y)), *blocks])
    member = linalg.block_diag(np.zeros((1, 0)), *(np.ones((b.shape[1], 1)) for b in blocks))
    g, variance, draws = np.ones((chains, len(blocks))), np.full((chains, 1), y.var()), []
    for _ in range(sweeps):
        penalty = (1 / g) @ member.T
        covariance = np.linalg.inv(x.T @ x + penalty[:, None] * np.eye(x.shape[1]))
        noise = np.linalg.cholesky(covariance) @ rng.normal(size=(*penalty.shape, 1))
        beta = covariance @ (x.T @ y) + np.sqrt(variance) * noise[..., 0]
        squares = np.square(y - beta @ x.T).sum(axis=1) + (penalty * beta**2).sum(axis=1)
        variance = (squares / rng.chisquare(len(y) + x.shape[1] - 1, chains))[:, None]
        g = np.square(scales) + beta**2 @ member / variance
        g /= rng.chisquare(1 + member.sum(axis=0), g.shape)
        draws.append(np.hstack([beta, np.sqrt(variance)]))
    kept = np.vstack(draws[20:])
    return kept[:, :-1], kept[:, -1]
