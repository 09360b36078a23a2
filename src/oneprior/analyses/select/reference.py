"""The posterior that the submodels are to mimic."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from oneprior.analyses.regression import regression
from oneprior.analyses.select.draws import read_draws
from oneprior.analyses.select.problem import Problem
from oneprior.analyses.select.projector import Draws
from oneprior.analyses.select.validation import Refit
from oneprior.effort import Effort
from oneprior.errors import OnePriorError, unknown
from oneprior.families.glm.family import GLM
from oneprior.families.linear.family import Linear
from oneprior.numerics import Ints
from oneprior.priors import Prior, ZellnerSiow
from oneprior.priors.zellner import Zellner
from oneprior.rules import JEFFREYS

KINDS = ["auto", "full", "average"]
DRAWS = 2000
TOLERANCE = 0.02  # in inclusion probabilities: about what so many draws can show


class Reference(NamedTuple):
    """Draws for the formula's columns, and any way to draw again from some of the rows."""

    draws: Draws
    refit: Refit | None
    description: str
    reliable: bool = True
    costly: bool = False  # to refit


def supplied(
    problem: Problem, given: Any, refit: Callable[[pd.DataFrame], Any] | None
) -> Reference:
    """The caller's draws."""
    if refit is not None and not callable(refit):
        raise OnePriorError(f"refit must be a function from a frame to draws, not {refit!r}.")
    known = problem.design.formula.names
    response = None if problem.counts else problem.response

    def read(draws: Any) -> Draws:
        return read_draws(draws, problem.columns[1:], known, response)

    def again(rows: Ints) -> Draws:
        assert refit is not None
        return read(refit(problem.frame.loc[problem.design.rows[rows]]))

    draws = read(given)
    return Reference(draws, again if refit else None, f"{len(draws.sigma):,} supplied draws")


def fitted(problem: Problem, kind: str, prior: Prior | None, rng: np.random.Generator) -> Reference:
    """oneprior's own posterior."""
    if not isinstance(kind, str):
        raise OnePriorError('reference is "full" or "average". Give your own posterior as draws=.')
    if kind not in KINDS:
        raise unknown("reference", kind, KINDS)
    prior = ZellnerSiow() if prior is None else prior
    n, p = problem.design.n, len(problem.design.columns)
    # A GLM's full posterior is too far from normal to draw from long before its rows run out.
    many = 2 * p > n or (problem.counts and p > max(30, (2 * n) ** 0.5))
    if kind == "average" or (kind == "auto" and many):
        draws, reliable = _average(problem, prior, rng, np.arange(problem.design.n))
        text = f"{DRAWS:,} draws averaged over all sets of columns, with the prior {prior!r}"
        return Reference(
            draws, lambda rows: _average(problem, prior, rng, rows)[0], text, reliable, costly=True
        )
    draw = partial(_full, problem, prior, rng)
    draws = draw(np.arange(problem.design.n))
    return Reference(draws, draw, f"{DRAWS:,} draws of the full model, with the prior {prior!r}")


def _average(
    problem: Problem, prior: Prior, rng: np.random.Generator, rows: Ints
) -> tuple[Draws, bool]:
    """Over columns and not terms, so that a refit has the coding and the knots of all the rows."""
    terms, x = problem.projector.terms, problem.x[rows]
    varying = 1 + np.flatnonzero(np.ptp(x, axis=0))
    frame = pd.DataFrame({f"x{j}": x[:, j - 1] for j in varying} | {"y": problem.y[rows]})
    kept = [f"x{j}" for j in np.intersect1d(terms.columns(terms.kept[None])[0], varying)]
    options = _likelihood(problem, rows)
    if len(varying) > len(rows):  # the usual model prior would favour fits that saturate the rows
        options["model_prior"] = len(rows) ** 0.5 / 2 / len(varying)
    fit = regression(
        "y ~ .", frame, prior=prior, keep=kept, tolerance=TOLERANCE, rng=rng, **options
    )
    drawn = fit.draws(DRAWS, rng).to_numpy()
    coefficients = np.zeros((DRAWS, len(problem.columns)))
    coefficients[:, [0, *varying]] = drawn[:, : 1 + len(varying)]
    return Draws(coefficients, np.ones(DRAWS) if problem.counts else drawn[:, -1]), fit.reliable


def _likelihood(problem: Problem, rows: Ints) -> dict[str, Any]:
    """The arguments that state the likelihood of these rows."""
    if not problem.counts:
        return {}
    part = problem.counts.likelihood.rows(rows)
    trials = part.trials if part.family == "binomial" else None
    return {"family": part.family, "link": part.link, "trials": trials, "offset": part.offset}


def _full(problem: Problem, prior: Prior, rng: np.random.Generator, rows: Ints) -> Draws:
    columns = {name: column[rows] for name, column in problem.design.columns.items()}
    if problem.counts:
        model = GLM(columns, **_likelihood(problem, rows))
        return Draws(model.draws(prior, problem.y[rows], DRAWS, rng), np.ones(DRAWS))

    linear = Linear(columns)
    prior, data = linear.bind(prior), linear.observe(problem.y[rows])
    linear.evidence(prior, data, Effort())  # refuses an exact fit, which has no posterior
    spanning = linear.keeping(linear.basis) if isinstance(prior, Zellner) else linear
    subsets = spanning.subsets(prior, data, JEFFREYS)
    sheet, (origin, matrix, unit, level) = subsets.sheets[0], subsets.coordinates
    sizes, rss = np.full(DRAWS, len(sheet) - 1), sheet[-1, -1] ** 2
    t = subsets.draw_shrinkage(sizes, np.full(DRAWS, subsets.signals[0]), rng.random(DRAWS))
    sigma = np.sqrt((rss + t * (1 - rss)) / rng.chisquare(subsets.degrees(sizes)))
    noise = sigma * rng.normal(size=(len(sheet), DRAWS))
    whitened = np.outer(sheet[:-1, -1], 1 - t) + np.sqrt(1 - t) * noise[1:]
    own = matrix @ np.linalg.solve(sheet[:-1, :-1], whitened)
    own[0] += np.sqrt(level) * noise[0]
    coefficients = np.zeros((DRAWS, len(problem.columns)))
    coefficients[:, linear.positions(spanning.columns)] = origin + unit * own.T
    return Draws(coefficients, unit * sigma)
