"""Two ways to draw from near the posteriors of a batch of models, with importance weights."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from oneprior.families.glm.likelihoods import LOG_ROOT_TAU
from oneprior.families.glm.problem import Modes, Problem, cholesky, log_determinant
from oneprior.families.glm.thinned import Thinned
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum

MOST_ROUNDS = 25  # of adaptation
LOOSE = 6.0  # the posterior variance of a whitened slope, for which 1 is usual
POWERS = 0.6 ** np.arange(16)  # to which weights are raised while they are too uneven to use


class Draws(NamedTuple):
    """Arrays [model, draw]. The second half of the draws mirrors the first.

    A weight's mean is the evidence. That of a control is 1, and it shares the weight's noise.
    """

    points: Floats
    log_weights: Floats
    controls: Floats


class Proposal(Protocol):
    def draw(self, which: Ints, pairs: int, rng: np.random.Generator) -> Draws: ...


class Quadratic:
    """The exact posterior of g and the coefficients if the log likelihood were quadratic.

    Only the likelihood's departure from that is left to chance, so a few draws do where the data
    are informative.
    """

    def __init__(self, problem: Problem, modes: Modes, likelihood: Thinned) -> None:
        self._modes, self._likelihood = modes, likelihood
        # Axes along which the posterior at every g is independent.
        inverses = np.linalg.inv(modes.factors)
        halves = inverses[:, :, 1:] @ modes.roots
        stiffness, turns = np.linalg.eigh(halves @ halves.mT)
        self._axes, self._stiffness = turns.mT @ inverses, np.maximum(stiffness, 0)
        self._centres = ((modes.points - modes.means)[:, None] @ modes.factors @ turns)[:, 0]
        k, squares = modes.columns.shape[1] - 1, self._stiffness * self._centres**2
        log_g, weights = problem.spread.grid(k, squares.sum(axis=1).max())
        self._steps = np.exp(np.minimum(-log_g, 25)) - 1 / modes.g[:, None]
        widths = np.maximum(1 + self._steps[..., None] * self._stiffness[:, None], 1e-12)
        changes = np.log(widths) + self._steps[..., None] * squares[:, None] / widths
        log_g = np.maximum(log_g, -25)
        weights = weights + (k * (np.log(modes.g)[:, None] - log_g) - changes.sum(axis=2)) / 2
        totals = log_sum(weights)
        self.logs = modes.logs + totals
        # All the models' laws of g in one ascending array.
        shares = np.exp(weights - totals[:, None])
        self._ladder = (shares.cumsum(axis=1).clip(max=1) + np.arange(len(shares))[:, None]).ravel()

    def draw(self, which: Ints, pairs: int, rng: np.random.Generator) -> Draws:
        fits, size = self._modes.fits, self._axes.shape[1]
        places = self._ladder.searchsorted(which[:, None] + rng.random((len(which), pairs)))
        pulls = self._steps.take(places, mode="clip")[..., None] * self._stiffness[which, None]
        widths = np.maximum(1 + pulls, 1e-12)
        z, squares, log_densities = _student((len(which), pairs, size), 6 + size, rng)
        centres, z = -pulls * self._centres[which, None] / widths, z / np.sqrt(widths)
        gaps = np.hstack([centres + z, centres - z]) @ self._axes[which] + fits.step[which, None]
        slopes = fits.gradient[which, None] - gaps @ fits.curvature[which] / 2
        points = fits.point[which, None] + gaps
        departures = self._likelihood(which, points, rng)
        departures -= fits.total[which, None] + np.einsum("mdc,mdc->md", slopes, gaps)
        log_controls = np.tile(-squares / 2 - size * LOG_ROOT_TAU - log_densities, 2)
        return Draws(
            points, self.logs[which, None] + departures + log_controls, np.exp(log_controls)
        )


class Adapted:
    """A t law, fitted to weighted draws, for skewed posteriors and those that separation leaves.

    Those stretch along a cone with the tails of the prior. So the law is for u, where the
    whitened slopes lie in the direction of u at the distance sinh |u|. That is done only along the
    axes that the data leave loose: the others stay put however far those go.
    """

    def __init__(
        self, problem: Problem, modes: Modes, likelihood: Thinned, rng: np.random.Generator
    ) -> None:
        self._problem, self._modes, self._likelihood = problem, modes, likelihood
        count, size = modes.columns.shape
        self._radius, self._degrees = math.sqrt(problem.spread.typical), 5 + size // 2
        halves = np.linalg.inv(modes.factors)[:, :, 1:] @ modes.roots
        variances, turns = np.linalg.eigh(halves.mT @ halves)
        self._loose = variances > min(LOOSE, self._radius**2 / 100)
        self._loose &= math.isfinite(problem.spread.degrees)
        self._roots = modes.roots @ turns
        self._inverses = np.linalg.inv(self._roots)
        z = rng.standard_normal((count, 16 * size, size))
        places = self._place(modes.points[:, None] + z @ np.linalg.inv(modes.factors))
        self._centres, self._scales = _moments(places, np.full(z.shape[:2], 1 / z.shape[1]))
        active, settled = np.arange(count), np.zeros(count)
        for _ in range(MOST_ROUNDS):
            settled[active] += self.refit(active, 8 * size * (2 + size // 4), rng)
            if not len(active := active[settled[active] < 2]):
                break

    def refit(self, which: Ints, pairs: int, rng: np.random.Generator) -> Floats:
        """Move these laws towards the posteriors, and say which got all the way."""
        arrived = np.zeros(len(which))
        for some in np.array_split(np.arange(len(which)), len(which) * pairs // 2**14 + 1):
            places, _, logs = self._draw(models := which[some], pairs, rng)
            logs -= logs.max(axis=1, keepdims=True)
            weights, uneven = np.empty_like(logs), np.arange(len(logs))
            for power in POWERS:
                weights[uneven] = raised = np.exp(power * logs[uneven])
                sizes = raised.sum(axis=1) ** 2 / np.vecdot(raised, raised)
                if power == 1:
                    arrived[some] = sizes >= pairs / 3
                if not len(uneven := uneven[sizes < min(pairs / 3, 40 * places.shape[2])]):
                    break
            weights /= weights.sum(axis=1, keepdims=True)
            self._centres[models], self._scales[models] = _moments(places, weights)
        return arrived

    def draw(self, which: Ints, pairs: int, rng: np.random.Generator) -> Draws:
        _, points, log_weights = self._draw(which, pairs, rng)
        return Draws(points, log_weights, np.ones_like(log_weights))

    def _locate(self, which: Ints, places: Floats) -> tuple[Floats, Floats]:
        """The coefficients at these places, and the log of the prior's mass per unit there."""
        problem, k = self._problem, places.shape[2] - 1
        loose, slopes = self._loose[which, None], places[..., 1:]
        radii = np.sqrt(np.einsum("mdc,mdc->md", slopes, slopes * loose)) + 1e-100
        near = np.minimum(radii, 100)  # beyond which nothing is left
        stretches = np.sinh(near) / radii
        slopes = self._radius * slopes * np.where(loose, stretches[..., None], 1)
        logs = (loose.sum(axis=2) - 1) * np.log(stretches) + np.log(np.cosh(near))
        logs += problem.spread.log_density(k, np.einsum("mdc,mdc->md", slopes, slopes))
        points = places.copy()
        points[..., 1:] = slopes @ self._inverses[which] + self._modes.means[which, None, 1:]
        logs += k * math.log(self._radius) + problem.constant
        return points, logs + problem.log_intercept(points[..., 0])

    def _scatter(self, which: Ints, pairs: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Places drawn from the t laws, and their log densities."""
        scales = self._scales[which]
        z, _, log_densities = _student((len(which), pairs, scales.shape[1]), self._degrees, rng)
        gaps, centres = z @ scales.mT, self._centres[which, None]
        log_densities -= log_determinant(scales)[:, None]
        return np.hstack([centres + gaps, centres - gaps]), np.tile(log_densities, 2)

    def _draw(
        self, which: Ints, pairs: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        places, log_densities = self._scatter(which, pairs, rng)
        points, logs = self._locate(which, places)
        return places, points, logs + self._likelihood(which, points, rng) - log_densities

    def _place(self, points: Floats) -> Floats:
        slopes = (points - self._modes.means[:, None])[..., 1:] @ self._roots / self._radius
        radii = np.linalg.norm(slopes * self._loose[:, None], axis=2, keepdims=True) + 1e-100
        slopes *= np.where(self._loose[:, None], np.arcsinh(radii) / radii, 1)
        return np.concatenate([points[..., :1], slopes], axis=2)


def _student(
    shape: tuple[int, int, int], degrees: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Draws from the standard multivariate t, their squared lengths, and their log densities."""
    size = shape[2]
    z = rng.standard_normal(shape) * np.sqrt(degrees / rng.chisquare(degrees, (*shape[:2], 1)))
    squares, power = np.einsum("mdc,mdc->md", z, z), (degrees + size) / 2
    peak = math.lgamma(power) - math.lgamma(degrees / 2) - size / 2 * math.log(degrees * math.pi)
    return z, squares, peak - power * np.log1p(squares / degrees)


def _moments(places: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Weighted means, and lower triangles for the covariances."""
    centres = (weights[:, None] @ places)[:, 0]
    gaps = places - centres[:, None]
    covariances = (gaps * weights[..., None]).mT @ gaps
    return centres, cholesky(covariances)
