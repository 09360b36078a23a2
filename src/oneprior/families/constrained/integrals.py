"""The evidence of a region of the coefficients, and its share of the prior.

Equations are conditioned on at each g, in closed form. What is left is one smooth integral over
log g, σ and the normal scores of `Polytope`, which the estimator follows into any tail.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.estimate import Estimate, sum_of
from oneprior.estimators import Integral
from oneprior.estimators.hills import mode
from oneprior.estimators.lattice import integrate_hills
from oneprior.families.constrained.mixture import NormalMixture, Posterior
from oneprior.families.constrained.polytope import Polytope
from oneprior.families.constrained.region import Region
from oneprior.numerics import Floats, stacks

LogMass = Callable[..., Floats] | None  # of log σ
RISES = np.arange(0, 24, 0.5)  # in log σ, from the best of which a climb starts
NODES = 9  # in log σ, for a prior mass that depends on it
TAIL = 1e-6  # of the posterior of σ, which may lie beyond them


class Conditioned(NamedTuple):
    """A piece's coordinates given the equations, which lie `distance` from the mean."""

    log_weight: Floats
    mean: Floats
    root: Floats
    squares: Floats
    distance: Floats  # squared, in units of σ
    log_determinant: Floats  # of the root of the equations' covariance


class Integrals:
    """`gain` is what conditioning adds to the degrees of freedom of σ², if its prior is proper."""

    def __init__(self, posterior: Posterior, region: Region, gain: int, effort: Effort) -> None:
        self._posterior, self._region, self._gain, self._effort = posterior, region, gain, effort
        self._equations = region.equations
        self._prior, self._shared = posterior.prior(region.rows[:, :-1])
        self._cone = not self._prior.degrees and not region.rows[:, -1].any()

    def evidence(self) -> tuple[Estimate, Estimate | None]:
        """The evidence, and the prior mass of the inequalities if that does not depend on σ."""
        if not any(len(piece.basis) for piece in self._region.pieces):
            posterior, (piece,) = self._posterior, self._region.pieces

            def log_density(log_g: Floats) -> Floats:
                return self._given_equations(log_g, piece).log_weight

            found = integrate_hills(log_density, posterior.dim, self._effort, posterior.scouts)
            return found.estimate, Estimate(0.0)
        if self._cone or self._prior.degrees:
            mass = self._mass(1.0)
            evidence = self._weigh()[0] / mass
            return evidence, mass
        # A bound in the response's units has no prior mass until σ is given, so the prior is
        # truncated at each σ. The masses are interpolated over the posterior's range of σ.
        evidence, (low, high) = self._weigh()
        for _ in range(4):
            ends = np.array([1.2 * low - 0.2 * high, 1.2 * high - 0.2 * low])
            nodes = ends.mean() + np.diff(ends) / 2 * np.polynomial.chebyshev.chebpts1(NODES)
            masses = [self._mass(math.exp(node)) for node in nodes]
            curve = np.polynomial.Chebyshev.fit(nodes, [m.log for m in masses], NODES - 1, ends)
            evidence, (low, high) = self._weigh(lambda x, f=curve: f(x.clip(*f.domain)))
            if settled := ends[0] <= low and high <= ends[1]:
                break
        error = math.hypot(evidence.error, max(m.error for m in masses), *curve.coef[-2:])
        reliable = bool(settled) and all(part.reliable for part in (evidence, *masses))
        return replace(evidence, error=error, reliable=reliable), None

    def _weigh(self, log_mass: LogMass = None) -> tuple[Estimate, Floats]:
        """The integral of the posterior over the region, and the range of log σ within it."""
        found, sigmas = zip(
            *(self._piece(piece, log_mass) for piece in self._region.pieces), strict=True
        )
        total = sum_of([integral.estimate for integral in found])
        weights = np.concatenate([f.weights * math.exp(f.estimate.log - total.log) for f in found])
        levels = [TAIL, 1 - TAIL]
        span = np.quantile(np.concatenate(sigmas), levels, weights=weights, method="inverted_cdf")
        return total, span

    def _piece(self, piece: Polytope, log_mass: LogMass) -> tuple[Integral, Floats]:
        """The integral over one piece, and log σ at its points."""
        posterior, degrees = self._posterior, self._posterior.degrees + self._gain
        centre = mode(lambda x: self._given_equations(x, piece).log_weight, posterior.dim)
        # σ is measured from one place for all g: data that contradict the piece pin it whatever g.
        usual = self._given_equations(centre[None], piece).squares

        def log_density(points: Floats) -> Floats:
            log_g, rest = points[:, : posterior.dim], points[:, posterior.dim :].T
            given = self._given_equations(log_g, piece)
            shift = math.sqrt(degrees / 2) * np.log(given.squares / usual)
            weight, sigma = _sigma(rest[0] + shift, degrees, given.squares)
            weight += given.log_weight - (log_mass(np.log(sigma)) if log_mass else 0)
            return weight + _inside(piece, given, sigma, rest[1:])

        # Data that contradict the piece raise σ, perhaps by many orders of magnitude.
        starts = np.tile(np.append(centre, np.zeros(len(piece.basis))), (len(RISES), 1))
        starts[:, posterior.dim] = -math.sqrt(2 * degrees) * RISES
        with np.errstate(all="ignore"):
            start = starts[np.nan_to_num(log_density(starts), nan=-np.inf).argmax()]
        found = integrate_hills(log_density, len(start), self._effort, posterior.scouts, start)
        return found, np.log(_sigma(found.points[:, posterior.dim], degrees, usual)[1])

    def _mass(self, sigma: float) -> Estimate:
        """The prior probability of the inequalities given the equations: at σ, if that is flat."""
        prior, found = self._prior, []
        free = 0 if self._cone and prior.dim == 1 else prior.dim  # one g would only scale a cone
        extra = int(prior.degrees > 0)
        for piece in self._region.pieces:

            def log_density(points: Floats, piece: Polytope = piece) -> Floats:
                log_g = points[:, :free] if free else np.zeros((len(points), prior.dim))
                given, rest = self._condition(prior, log_g, piece), points[:, free:].T
                weight, spread = given.log_weight * bool(free), np.full(len(points), sigma)
                if extra:
                    squares = given.squares + given.distance
                    weight, spread = _sigma(rest[0], prior.degrees + self._gain, squares)
                return weight + _inside(piece, given, spread, rest[extra:])

            size = free + extra + len(piece.basis) - 1
            found.append(integrate_hills(log_density, size, self._effort))
        return sum_of([integral.estimate for integral in found])

    def _given_equations(self, log_g: Floats, piece: Polytope) -> Conditioned:
        """The posterior, weighted by the Savage–Dickey ratio of the equations at each g."""
        after = self._condition(self._posterior, log_g, piece)
        if not len(self._equations):
            return after
        before = self._condition(self._prior, log_g[:, self._shared], piece)
        weight = after.log_weight + before.log_determinant - after.log_determinant
        squares = after.squares + after.distance
        if degrees := self._prior.degrees:
            weight += _log_gamma_integral(degrees, before.squares)
            weight -= _log_gamma_integral(degrees + self._gain, before.squares + before.distance)
        else:  # σ keeps its flat prior
            squares = np.maximum(squares - before.distance, stacks.LOST * squares)
        weight += _log_gamma_integral(self._posterior.degrees + self._gain, squares)
        weight -= _log_gamma_integral(self._posterior.degrees, after.squares)
        return after._replace(log_weight=weight, squares=squares)

    def _condition(self, law: NormalMixture, log_g: Floats, piece: Polytope) -> Conditioned:
        count = len(self._equations)
        weight, mean, root, squares = law.at(
            log_g, np.vstack([self._equations[:, :-1], piece.basis])
        )
        root = stacks.cholesky(np.einsum("kin,kjn->ijn", root, root))
        gaps = (-self._equations[:, -1:] - mean[:count])[:, None]
        scores = stacks.solve_transposed(root, gaps)[:, 0]
        return Conditioned(
            weight,
            mean[count:] + np.einsum("kin,kn->in", root[:count, count:], scores),
            root[count:, count:],
            squares,
            distance=np.square(scores).sum(axis=0),
            log_determinant=np.log(root[range(count), range(count)]).sum(axis=0),
        )


def _inside(piece: Polytope, given: Conditioned, sigma: Floats, scores: Floats) -> Floats:
    return piece.place(given.mean, sigma * given.root, scores)[0]


def _sigma(score: Floats, degrees: float, squares: Floats) -> tuple[Floats, Floats]:
    """The log density of a standardised log chi-squared variable, and the σ that goes with it."""
    half = degrees / 2
    x = score / math.sqrt(half)
    held = np.clip(x, -100, 100)
    constant = (half - 0.5) * math.log(half) - half - math.lgamma(half)
    return constant + half * (x - np.expm1(held)), np.sqrt(squares / degrees) * np.exp(-held / 2)


def _log_gamma_integral(degrees: float, squares: Floats) -> Floats:
    """log ∫ σ^(−degrees) exp(−squares / 2σ²) d log σ²."""
    return math.lgamma(degrees / 2) - degrees / 2 * np.log(squares / 2)
