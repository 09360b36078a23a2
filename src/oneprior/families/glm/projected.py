"""The evidence of a submodel under KL projection: ∫ f(y | r(θ)) π(θ) dθ.

The posterior of θ is a thin curved ridge, along which the image φ = r(θ) stays put. So most draws
choose φ and the dropped slopes, and solve for the kept coefficients that have this image. The
rest come from the prior, which bounds the weights, and covers the far reaches in which every
probability is 0 or 1 and r is a staircase.
"""

import math
from typing import Any

import numpy as np
from scipy import special, stats

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.estimators import Integral
from oneprior.estimators.importance import REPLICATES, Weighted
from oneprior.families.glm.designs import Pool, blocks
from oneprior.families.glm.importance import METHOD, PATIENT
from oneprior.families.glm.likelihoods import LOG_ROOT_TAU, Likelihood, Probit
from oneprior.families.glm.newton import RIDGE, maximise, project, ridge
from oneprior.families.glm.problem import Problem, cholesky, log_determinant
from oneprior.families.glm.proposals import POWERS
from oneprior.numerics import Floats, Ints
from oneprior.numerics.weights import effective

TOLERANCE = 0.004
BUDGET = 2**24  # rows times draws
PILOT, ROUNDS = 1024, 4  # draws for each refit of the proposal
DIRECT = 4  # one draw in so many comes from the prior
FARTHEST = 200  # the largest root mean square of the dropped predictor that is solved for
ROUGH = 0.1


def integral(problem: Problem, columns: Ints, size: int, effort: Effort) -> Integral:
    """The submodel has the first `size` columns. The points are its coefficients."""
    ridge, rng = _Ridge(problem, columns, size), effort.rng
    tolerance = effort.tolerance or TOLERANCE
    most = max(BUDGET // (len(problem.y) + 100), 2 * PILOT) * (PATIENT if effort.tolerance else 1)
    for _ in range(ROUNDS):
        ridge.refit(*ridge.draw(PILOT, rng))
    logs, images, wanted = np.empty((REPLICATES, 0)), np.empty((REPLICATES, 0, size)), 4 * PILOT
    while True:
        for _ in range(math.ceil((min(wanted, most) - logs.size) / PILOT)):
            image, _, new = ridge.draw(PILOT, rng)
            logs = np.hstack([logs, new.reshape(-1, REPLICATES).T])
            if images.shape[1] * REPLICATES < 2**16:
                images = np.hstack([images, image.reshape(-1, REPLICATES, size).swapaxes(0, 1)])
        found = Weighted(logs, images)
        error = math.sqrt(max(1 / found.efficiency - 1, 0) / logs.size)
        if error <= tolerance or logs.size >= most:
            break
        wanted = int(logs.size * min(1.1 * (error / tolerance) ** 2, 8))
    sound = error < ROUGH and found.settled(max(error, tolerance))
    points, weights = found.draws
    estimate = Estimate(found.estimate(METHOD).log, error, METHOD, sound)
    return Integral(estimate, points, weights / weights.sum())


class _Ridge:
    """Its proposal is a t law for the image, and another for the dropped slopes."""

    def __init__(self, problem: Problem, columns: Ints, size: int) -> None:
        self._problem, self._columns, self._size = problem, columns, size
        self._kept, self._dropped = np.split(problem.pool.x[columns], [size])
        self._root, self._means = problem.roots(columns[None])[0], problem.means[columns]
        self._pool, modes = Pool(self._kept), problem.modes(columns[None, :size])
        inverse, corner = np.linalg.inv(modes.factors[0]), self._root[size - 1 :, size - 1 :]
        shape = problem.spread.typical * np.linalg.inv(corner @ corner.T)
        self._laws = [
            stats.multivariate_t(modes.points[0], 1.2 * inverse.T @ inverse, 5),
            stats.multivariate_t(self._means[size:], shape, min(problem.spread.degrees, 5)),
        ]
        self._regression = np.linalg.lstsq(self._kept.T, self._dropped.T)[0].T

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Images, dropped slopes and log weights."""
        direct, size = self._from_prior(count // DIRECT, rng), self._size
        image, dropped = (
            law.rvs(count - len(direct), rng).reshape(-1, law.dim) for law in self._laws
        )
        image, dropped = (
            np.vstack([direct[:, :size], image]),
            np.vstack([direct[:, size:], dropped]),
        )
        logs = np.empty(count)
        for part, known in ((slice(len(direct)), True), (slice(len(direct), None), False)):
            for block in blocks(len(image[part]), len(self._problem.y), 2**20):
                logs[part][block] = self._weigh(image[part][block], dropped[part][block], known)
        return image, dropped, logs

    def refit(self, image: Floats, dropped: Floats, logs: Floats) -> None:
        """A step of the EM algorithm for each t law, with the weights tempered if need be."""
        for power in POWERS:
            weights = np.exp(power * (logs - logs.max()))
            if effective(weights) > 12 * len(self._columns):
                break
        for place, (law, points) in enumerate(zip(self._laws, (image, dropped), strict=True)):
            squares = np.vecdot(points - law.loc, (points - law.loc) @ np.linalg.inv(law.shape))
            pulls = weights / (law.df + squares)
            centre = pulls @ points / pulls.sum()
            shape = (points - centre).T * pulls @ (points - centre) / pulls.sum()
            self._laws[place] = stats.multivariate_t(centre, shape + 0.1 * law.shape, law.df)

    def _from_prior(self, count: int, rng: np.random.Generator) -> Floats:
        spread, k = self._problem.spread, len(self._root)
        log_g, logs = spread.grid(k, 1e8 * spread.typical)
        log_g = rng.choice(np.minimum(log_g, 40), (count, 1), p=special.softmax(logs))
        slopes = np.exp(log_g / 2) * rng.standard_normal((count, k)) @ np.linalg.inv(self._root)
        intercepts = self._problem.intercept_sd * rng.standard_normal(count)
        return self._means + np.column_stack([intercepts, slopes])

    def _weigh(self, image: Floats, dropped: Floats, known: bool) -> Floats:
        """If the kept coefficients are `known`, they come in `image` and are replaced there."""
        problem, likelihood, offsets = (
            self._problem,
            self._problem.likelihood,
            dropped @ self._dropped,
        )
        near = np.sqrt(np.mean(offsets**2, axis=1)) < FARTHEST
        kept, logs = image.copy(), np.full(len(image), -np.inf)
        if known:
            means = likelihood.mean(kept @ self._kept + offsets)
            live = means.sum(axis=1) < 1e6 * (1 + problem.y.sum())  # or the counts are impossible
            image[live] = project(likelihood, self._kept.T, means[live], tolerance=1e-6)
        else:
            live = near & (abs(image @ self._kept).max(axis=1) < FARTHEST)
            kept[live] = self._solve(image[live], dropped[live], offsets[live])
        image, kept, dropped, offsets = image[live], kept[live], dropped[live], offsets[live]
        eta = image @ self._kept
        gaps = (np.hstack([kept, dropped]) - self._means)[:, 1:] @ self._root
        ratios = self._laws[0].logpdf(image) + self._laws[1].logpdf(dropped)
        ratios += self._log_slope(eta, kept @ self._kept + offsets)
        ratios -= problem.spread.log_density(len(self._root), np.vecdot(gaps, gaps))
        ratios -= problem.log_intercept(kept[:, 0]) + log_determinant(self._root)
        ratios[~near[live] | (abs(eta).max(axis=1) >= FARTHEST)] = -np.inf
        mixed = np.logaddexp(0, ratios + math.log(DIRECT - 1)) - math.log(DIRECT)
        logs[live] = likelihood.total(problem.y, eta) + problem.constant - mixed
        return logs

    def _solve(self, image: Floats, dropped: Floats, offsets: Floats) -> Floats:
        """The kept coefficients that have these images."""
        likelihood, eta = self._problem.likelihood, image @ self._kept
        rows = np.stack([likelihood.mean(eta), _tilts(likelihood, eta), offsets], axis=1)
        penalty = ridge(np.broadcast_to(RIDGE * self._kept**2 @ likelihood.trials, image.shape))
        start, matching = image - dropped @ self._regression, _Matching(likelihood)
        if likelihood.family == "poisson":  # Newton's method would bring it down by 1 at a time
            totals = special.logsumexp(likelihood.shifted(start @ self._kept + offsets), axis=1)
            start[:, 0] += np.log(rows[:, 0].sum(axis=1)) - totals
        designs = self._pool.designs(np.tile(np.arange(self._size), (len(image), 1)))
        fits = maximise(matching, rows, designs, penalty, start, tolerance=1e-6)  # type: ignore[arg-type]
        return fits.point + fits.step

    def _log_slope(self, image: Floats, source: Floats) -> Floats:
        """The log determinant of the image's derivative, given both linear predictors."""
        likelihood, everyone = self._problem.likelihood, np.arange(len(image))
        designs = self._pool.designs(np.tile(np.arange(self._size), (len(image), 1)))
        rises = _tilts(likelihood, image) * _tilts(likelihood, source) * likelihood.variance(source)
        curvatures = likelihood.expand(likelihood.mean(source), image)[2]
        top, bottom = (
            log_determinant(cholesky(designs.grams(everyone, weights + 1e-12)))
            for weights in (rises, curvatures)
        )
        return 2 * (top - bottom)


class _Matching:
    """A concave function whose gradient is zero where the means match those of the image.

    In place of counts it takes, for each row, that mean, its weight in the match, and an offset.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood

    def expand(self, rows: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        (targets, tilts, offsets), likelihood = rows.swapaxes(0, 1), self._likelihood
        if not isinstance(likelihood, Probit):
            return likelihood.expand(targets, eta + offsets)
        means, eta = likelihood.mean(eta + offsets), likelihood.shifted(eta + offsets)
        densities = likelihood.trials * np.exp(-(eta**2) / 2 - LOG_ROOT_TAU)
        misses = targets - means
        return np.vecdot(tilts, misses * eta - densities), tilts * misses, tilts * densities


def _tilts(likelihood: Likelihood, eta: Floats) -> Any:
    """The slope of the natural parameter in the linear predictor."""
    if not isinstance(likelihood, Probit):
        return np.ones_like(eta)
    eta = likelihood.shifted(eta)
    return math.sqrt(2 / math.pi) / special.erfcx(abs(eta) / math.sqrt(2)) / special.ndtr(abs(eta))
