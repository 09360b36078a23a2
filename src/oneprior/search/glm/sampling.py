"""The submodels of a GLM, sampled on an approximation and reweighted to the truth."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from oneprior.families.glm.likelihoods import Binomial
from oneprior.families.linear.family import Linear
from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum
from oneprior.priors import GPrior
from oneprior.rules import JEFFREYS
from oneprior.search.base import Flags, Weighed, chosen, flags_of, share, widened, worst
from oneprior.search.census import prior_mass
from oneprior.search.chains import FAIR, Run, run_chains, standard_error
from oneprior.search.glm.draws import draw
from oneprior.search.glm.linearised import linearised
from oneprior.search.glm.refinement import refine
from oneprior.search.glm.scorer import Scorer
from oneprior.search.glm.walkers import WALKERS, Walkers
from oneprior.search.plan import Plan
from oneprior.search.pooled import Pooled
from oneprior.search.sampled import PriorMass, Sampled
from oneprior.search.saturation import Saturation
from oneprior.search.space import Space

TOLERANCE = 0.005  # of every inclusion probability, unless the caller states another
MOST_STEPS = 2**9  # of a crowd, at that tolerance


def sample(space: Space, scorer: Scorer, columns: Linear, plan: Plan) -> "Sampling":
    """By the chains of a linear regression where those will do, and otherwise by fitting."""
    tolerance, chains = plan.tolerance or TOLERANCE, copy.copy(plan)
    effort = min(64, max(1, TOLERANCE / tolerance) ** 2)
    if sampler := linearised(space, scorer, plan):
        chains.tolerance = tolerance * 0.7  # the rest is for the reweighting
        run = run_chains(
            sampler, chains, first=sampler.warm_up // 2, most=int(2**21 * effort), patience=1 / 4
        )
        found = Sampling(space, scorer, columns, plan, run, walking=False)
        if found.reliable or found.hopeless:
            return found
    chains.tolerance = tolerance * 0.9
    # A walker's run is short, so what is left of its start would show against the error.
    first = max(24, round(16 * math.log(0.3 / tolerance)), len(space.free) // 64)
    walkers, most = Walkers(space, scorer, plan), max(8 * first, MOST_STEPS * effort)
    first //= 1 + walkers.charted
    run = run_chains(walkers, chains, first=first, most=int(most), warm_up=1 / 3, patience=1 / 4)
    return Sampling(space, scorer, columns, plan, run, walking=True)


class Sampling(Sampled):
    """`run` is that of walkers, whose scores are Laplace's approximation, or a linearised one."""

    collinear = 0
    _errors: Floats

    def __init__(
        self, space: Space, scorer: Scorer, columns: Linear, plan: Plan, run: Run, *, walking: bool
    ) -> None:
        self.space, self.model_prior, self._scorer = space, plan.model_prior, scorer
        self._threads, tolerance = plan.threads, plan.tolerance or TOLERANCE
        run.settle(plan)
        prior = partial(self._prior_mass, int(plan.rng.integers(2**63)), columns)
        super().__init__(space.terms, run, null=space.kept, prior=prior, top=plan.top)
        self._walking = walking
        self.models *= WALKERS if walking else 1

        visited = self.visited
        inside, rough = flags_of(visited.models, len(self.terms)), visited.log_evidence
        screened = rough if walking else scorer.screen_all(inside, plan.threads)
        screened = np.where(screened > -np.inf, screened, screened.max() - 1e3)
        times = np.bincount(visited.which, visited.weights)
        self._refined = refined = refine(
            scorer,
            self.terms,
            inside,
            screened,
            np.log(times) - rough,
            plan,
            0.3 * max(tolerance, run.worst),
        )
        self._reweight(inside, np.exp(np.clip(refined.log_posteriors - np.log(times), -300, 300)))
        self._log_gap = float(log_sum(refined.found.logs - rough + np.log(times)))  # on average
        before, allowed = self._worst, 1.5 * plan.tolerance if plan.tolerance else FAIR
        likelihood, n = scorer.problem.likelihood, len(scorer.problem.y)
        if isinstance(likelihood, Binomial) and likelihood.trials.sum() == n <= space.largest + 2:
            # Under a saturating model, every pattern of outcomes is about as likely as any other.
            saturation = Saturation(space, plan.model_prior.log_probabilities(len(space.free)))
            guess = saturation.share(visited.log_least + self._log_gap + n * math.log(2))
            seen, self.notes = saturation.seen(visited), saturation.notes(guess)
            errors = saturation.errors(guess - seen, share(self._masses))
            self._errors = widened(self._masses, self._errors, errors)
        self.reliable = self.reliable and refined.reliable and self._worst < allowed
        self.hopeless = not run.converged or self._worst > 2 * before  # for any other chains too

    def _reweight(self, inside: Flags, ratios: Floats) -> None:
        """Shift the chains' odds as the ratios of true to rough probability shift the visits'."""
        visited, sides = self.visited, []
        # The rarer side of each term is summed, so that it keeps its digits.
        usual = share(self.run.masses) > 0.5
        unusual, batches = sparse.csr_array(inside ^ usual), visited.shares.shape
        for weights in (visited.weights, visited.weights * ratios[visited.which]):
            by_batch = sparse.csr_array((weights, (visited.batch, visited.which)), batches)
            rare = (by_batch @ unusual).toarray()
            both = np.stack([rare, np.maximum(by_batch.sum(axis=1)[:, None] - rare, 0)], axis=-1)
            sides.append(np.where(usual[:, None], both[..., ::-1], both))
        totals = np.sum(sides, axis=1)
        seen = (totals > 0).all(axis=0)
        totals = np.where(seen, totals, 1)
        rough, true = seen * np.array(sides) / totals[:, None]
        parts = ((true - rough) @ [1, -1]).reshape(len(self.run.batches), -1, len(self.terms))
        # Nothing is known of the ratios on a side that no visit reached, but for their spread.
        spread = math.sqrt(visited.weights @ np.log(ratios[visited.which]) ** 2)
        unseen = spread * ~seen.all(axis=1)
        errors = [self.run.errors, standard_error(parts), self._refined.errors, unseen]
        self._masses = self.run.masses + np.log(totals[1] / totals[0])
        self._errors = np.linalg.norm(errors, axis=0)

    @property
    def _worst(self) -> float:
        return worst(self._masses, self._errors)

    @property
    def masses(self) -> Floats:
        return self._masses

    @property
    def errors(self) -> Floats:
        return self._errors

    def draw(self, rng: np.random.Generator) -> Pooled:
        seen = self._refined
        return draw(self._scorer, seen.inside, seen.probabilities, rng, self._threads)

    def ranking(self, most: int | None = None) -> Sequence[Weighed]:
        visited, found = self.visited, self._refined.found
        log_total = visited.total.log + self._log_gap
        logs = found.logs + visited.log_priors
        return [
            Weighed(
                chosen(self.terms, self._refined.inside[row]),
                found[row],
                float(visited.log_priors[row] - self._prior.log_total),
                float(logs[row] - log_total),
            )
            for row in np.argsort(-logs, kind="stable")[: self._top][:most]
        ]

    def describe(self) -> str:
        verdict = "" if self.reliable else ", NOT RELIABLE"
        how = "runs on a quadratic approximation to the log likelihood"
        if self._walking:
            how = f"has {WALKERS} walkers and runs on Laplace's approximation"
        return (
            f"{super().describe()}. A chain {how}. "
            f"Of the models seen, {self._refined.coverage()}; after reweighting to "
            f"those the largest error is {self._worst:.2g}{verdict}"
        )

    @cached_property
    def largest(self) -> list[str]:
        """All the terms, or else as many as fit when the most probable are taken first."""
        space, scorer = self.space, self._scorer
        if space.edges[-1] <= space.largest:
            return list(self.terms)
        inside, tall = space.term_levels == 0, space.edges[-1] < len(scorer.problem.y)
        for term in np.argsort(np.diff(self.masses)[:, 0], kind="stable"):
            needed = space.pairs[space.pairs[:, 0] == space.term_levels[term], 1]
            wider = inside | np.isin(space.term_levels, [space.term_levels[term], *needed])
            if wider @ scorer.widths <= space.largest and not (
                tall and scorer.screen(wider[None])[0] == -np.inf
            ):
                inside = wider
        return chosen(self.terms, inside)

    def _prior_mass(self, seed: int, columns: Linear) -> PriorMass:
        space, subsets = self.space, None
        if space.largest < space.edges[-1] <= columns.n:
            # Which subsets are collinear is the same for a linear regression of any response.
            ordered = columns.keeping([*space.kept, *space.free])
            subsets = ordered.subsets(GPrior(1), np.arange(columns.n), JEFFREYS)
        return prior_mass(space, self.model_prior, seed, subsets)
