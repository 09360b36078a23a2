"""From Laplace's approximation to the true evidence, with effort where the probability lies.

Probable models get their true evidence, and so do some others drawn at random. A regression of
the gaps between truth and approximation then corrects the rest, and says how far off they may be.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oneprior.estimate import Estimate
from oneprior.families.glm.importance import METHOD, PATIENT, TOLERANCE
from oneprior.numerics import Floats
from oneprior.search.base import Flags, worst
from oneprior.search.glm.scorer import Scorer
from oneprior.search.listed import Listed
from oneprior.search.plan import Plan

CORRECTED = "Laplace's approximation, corrected"
FEW, FEW_ROWS = 256, 2**20  # so many models, with so many rows in all, each get their true evidence
PROBABLE = 1e-3  # the probability from which a model always does
PROBES = 32  # other models that do, at first
MOST = 4096  # true evidences, after which a tolerance is given up
LOOSEST = 0.02  # the error of a log evidence to aim for, at most
ROUGH = 0.25  # the error beyond which a corrected approximation is not to be trusted
INDICATORS = 24  # terms whose presence may explain a gap


@dataclass(frozen=True)
class Evidences:
    """Each model's log evidence has an error of its own, and `loadings` on shared errors."""

    logs: Floats
    errors: Floats
    loadings: Floats
    sound: Flags
    true: Flags

    def __getitem__(self, row: int) -> Estimate:
        error = np.hypot(self.errors[row], np.linalg.norm(self.loadings[row]))
        method = METHOD if self.true[row] else CORRECTED
        return Estimate(self.logs[row], error, method, bool(self.sound[row]))


class Refined(Listed):
    """Listed models, of which some have only a corrected approximation."""

    def __init__(
        self, terms: Sequence[str], inside: Flags, found: Evidences, log_priors: Floats, top: int
    ) -> None:
        super().__init__(terms, inside, Estimate(found.logs, found.errors), log_priors, top)
        self.found, self._evidence = found, found  # type: ignore[assignment]
        self.probabilities = np.exp(self.log_posteriors)
        self.reliable = bool(self.probabilities[found.true & ~found.sound].sum() < PROBABLE)

    @cached_property
    def errors(self) -> Floats:
        shared = np.zeros(len(self.terms))
        if not self.found.true.all():
            for term in np.flatnonzero(np.isfinite(self.masses).all(axis=1)):
                flags = self.inside[:, term]
                within = np.exp(self.log_posteriors - np.where(flags, *self.masses[term]))
                shared[term] = np.linalg.norm(
                    np.where(flags, within, -within) @ self.found.loadings
                )
        return np.hypot(super().errors, shared)

    @property
    def worst(self) -> float:
        """The largest error of an inclusion probability."""
        return worst(self.masses, self.errors)

    def coverage(self) -> str:
        true = self.found.true
        if true.all():
            return f"each has its evidence by {METHOD}"
        return (
            f"{true.sum():,} models with {100 * self.probabilities[true].sum():.3g}% of the "
            f"probability have their evidence by {METHOD}, and the rest by {CORRECTED}"
        )


def refine(
    scorer: Scorer,
    terms: Sequence[str],
    inside: Flags,
    screened: Floats,
    log_priors: Floats,
    plan: Plan,
    tolerance: float,
) -> Refined:
    """Go on until no inclusion probability has an error above the tolerance."""
    count, rng = len(inside), plan.rng
    weighed, spent = np.array([screened, *np.zeros((2, count))]), np.zeros(count)
    true, probes = np.zeros((2, count), dtype=bool)
    features = _features(inside, screened, log_priors)
    logs, spread, least, aim = screened, 0.0, PROBABLE, 0.4 * tolerance
    loosest = np.clip(TOLERANCE * count / 16, TOLERANCE, LOOSEST)
    refined, more = None, PROBES
    few = count <= min(FEW, FEW_ROWS / len(scorer.problem.y))
    while True:
        shares = np.exp(logs + log_priors - (logs + log_priors).max())
        shares /= shares.sum()
        # Errors in inverse proportion to the root of the probability cost the least.
        targets = np.minimum(aim / np.sqrt(shares + 1e-12), loosest)
        wanted = ~true & ((shares * np.exp(2 * spread) > least) | few)
        drawn = _probes(shares, ~true & ~wanted, more, rng)
        probes[drawn] = wanted[drawn] = True
        budgets = min((TOLERANCE / loosest) ** 2, 2 / count) + 5 * (TOLERANCE / aim) ** 2 * shares
        budgets = np.minimum(budgets, PATIENT)
        short = (weighed[1] > 1.5 * aim / np.sqrt(shares + 1e-12)) | (weighed[2] == 0)
        wanted |= true & short & (budgets > 3 * spent) & (shares > least / 16)
        if wanted.any():
            spent[wanted], true[wanted], more = budgets[wanted], True, 0
            weighed[:, wanted] = scorer.weigh(
                inside[wanted], targets[wanted], budgets[wanted], rng, plan.threads
            )
            found, spread = _correct(screened, weighed, true, probes, features)
            refined, logs = Refined(terms, inside, found, log_priors, plan.top), found.logs
            if true.sum() < MOST:
                continue
        assert refined is not None
        if refined.worst <= tolerance and refined.reliable:
            return refined
        if true.sum() >= MOST or aim < tolerance / 16:
            refined.reliable = False
            return refined
        least, aim, more = least / 4, aim / 2, max(PROBES, int(probes.sum()))


def _probes(shares: Floats, unknown: Flags, count: int, rng: np.random.Generator) -> list[int]:
    """Half of them by their probability, and half evenly, to speak for the whole table."""
    rows = np.flatnonzero(unknown)
    if not count or len(rows) <= count:
        return rows[:count].tolist()
    chances = shares[rows] / (shares[rows].sum() + 1e-300) + 1 / len(rows)
    return rng.choice(rows, count, replace=False, p=chances / chances.sum()).tolist()


def _features(inside: Flags, screened: Floats, log_priors: Floats) -> Floats:
    """What a gap may depend on: the size, the fit, and the terms that vary most."""
    weights = np.exp(screened + log_priors - (screened + log_priors).max())
    inclusion = np.einsum("m,mt->t", weights / weights.sum() + 1 / len(inside), inside) / 2
    varied = np.argsort(abs(inclusion - 0.5), kind="stable")[:INDICATORS]
    measures = np.column_stack([inside.sum(axis=1), screened])
    measures = (measures - measures.mean(axis=0)) / (measures.std(axis=0) + 1e-9)
    return np.column_stack([np.full(len(inside), 10.0), measures, inside[:, varied] - 0.5])


def _correct(
    screened: Floats, weighed: Floats, true: Flags, probes: Flags, features: Floats
) -> tuple[Evidences, float]:
    """Every model's evidence, and the spread of the gaps about their ridge regression."""
    logs, errors, sound = weighed[0], weighed[1], weighed[2] > 0
    if true.all():
        return Evidences(logs.copy(), errors.copy(), features[:, :0], sound, true.copy()), 0.0
    x, gaps = features[true], (logs - screened)[true]
    centre, scale = gaps.mean(), gaps.std() + 1e-6
    spread = scale
    for _ in range(3):
        precision = x.T @ x / spread**2 + np.eye(x.shape[1]) / scale**2
        root = np.linalg.inv(np.linalg.cholesky(precision)).T
        whitened = x @ root / spread
        fit = whitened.T @ (gaps - centre) / spread
        # Each gap as the others would have predicted it.
        misses = (gaps - centre - spread * whitened @ fit) / (1 - np.vecdot(whitened, whitened))
        spread = 1e-6 + np.sqrt(max(np.mean(misses**2), np.mean(misses[probes[true]] ** 2)))
    loadings = features @ root
    logs = np.where(true, logs, screened + centre + loadings @ fit)
    loadings[true] = 0
    errors, sound = np.where(true, errors, spread), np.where(true, sound, spread < ROUGH)
    return Evidences(logs, errors, loadings, sound, true.copy()), float(spread)
