"""The posterior over decomposable graphs, by Markov chains. Importing this module loads Numba."""

import copy
import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum
from oneprior.search.chains import TOLERANCE, Batch, run_chains, standard_error
from oneprior.search.graphs import exact
from oneprior.search.graphs.chordal import Catalogue, factors
from oneprior.search.graphs.margins import Gaussian, Margins, partial_correlations
from oneprior.search.graphs.sampler import CHAINS, GraphSampler, split_graph
from oneprior.search.graphs.walker import Walker
from oneprior.search.plan import Plan
from oneprior.search.sampled import PriorMass, Sampled

WARM_UP = 1000  # sweeps
PATIENCE = 1e9  # visits to a pair in each chain, at the default tolerance
PRIOR_VISITS = 6e5  # the same, under the prior alone


def default_tolerance(p: int) -> float:
    """Errors fall ever more slowly as graphs grow: 0.0075 for 30 variables, and 0.025 for 100."""
    return min(max(p / 4000, TOLERANCE), 0.025)


class SampledGraphs(Sampled):
    """`log_priors` has a value for each number of edges."""

    def __init__(
        self, edges: Sequence[str], margins: Margins, log_priors: Floats, plan: Plan
    ) -> None:
        plan, usual = copy.copy(plan), default_tolerance(margins.p)
        patience, plan.tolerance = 1 if plan.tolerance else 0.1, plan.tolerance or usual
        most = PATIENCE / max(len(edges), 1000) * max(1, usual / plan.tolerance) ** 2
        run = run_chains(
            GraphSampler(margins, log_priors, plan),
            plan,
            first=WARM_UP,
            most=int(most),
            chains=CHAINS,
            patience=patience,
        )
        prior = partial(prior_mass, margins, log_priors, int(plan.rng.integers(2**63)))
        super().__init__(edges, run, null=[], prior=prior, evidence=margins.estimate, top=plan.top)

    @property
    def errors(self) -> Floats:
        """Graphs that no chain met could weigh as much as one tally, and so swamp long odds."""
        tallies = np.logaddexp(*self.masses.T)
        unseen = np.exp(np.minimum(tallies - self.masses.sum(axis=1), 700))
        return np.hypot(self.run.errors, unseen)

    @property
    def _log_prior_total(self) -> float:
        """It is unknown beyond a few variables, so that a ranking need not sample the prior."""
        return self._prior.log_total if len(self.terms) <= math.comb(exact.MOST, 2) else math.nan

    def partial_correlations(self, margins: Gaussian) -> tuple[Floats, Floats]:
        """Those of the mean concentration matrix, and their standard errors, for each pair."""

        def total(batch: Batch) -> Floats:
            """The mean concentration of its graphs, times its length."""
            stored = [visit.terms for visit in batch.visits if visit.weight]
            graphs = np.zeros((len(stored), len(self.terms)), dtype=bool)
            for graph, edges in zip(graphs, stored, strict=True):
                graph[list(edges)] = True
            return np.exp(batch.masses[0]).sum() * margins.concentration(*factors(graphs))

        totals = np.array([[total(batch) for batch in chain] for chain in self.run.batches])
        whole = totals.sum(axis=(0, 1))
        values = partial_correlations(whole)
        return values, standard_error(values - partial_correlations(whole - totals))  # jackknife


def prior_mass(margins: Margins, log_priors: Floats, seed: int) -> PriorMass:
    """The prior of an edge among decomposable graphs, which is the same for every edge."""
    pairs = len(log_priors) - 1
    if margins.p <= exact.MOST:
        sizes = np.bitwise_count(Catalogue(margins.p).masks)
        log_total, error = float(log_sum(log_priors[sizes])), 0.0
        share = np.exp(log_priors[sizes] - log_total) @ sizes / pairs
    else:
        rng = np.random.default_rng(seed)
        shares = np.array([_prior_share(margins, log_priors, rng) for _ in range(8)])
        share, log_total = shares.mean(), math.nan
        error = shares.std(ddof=1) / math.sqrt(len(shares)) / (share * (1 - share))
    return PriorMass(
        np.tile(np.log([share, 1 - share]), (pairs, 1)), np.full(pairs, error), log_total
    )


def _prior_share(margins: Margins, log_priors: Floats, rng: np.random.Generator) -> float:
    """The share of the pairs that are joined, along one chain that ignores the data.

    It starts from the likeliest kind of split graph, as nearly all decomposable graphs are split.
    It also leaps between the empty graph and the complete one, where a beta-binomial prior peaks.
    """
    p, pairs = margins.p, len(log_priors) - 1
    hubs = np.arange(p + 1)
    within, across = hubs * (hubs - 1) // 2, hubs * (p - hubs)
    weights = log_priors[within + across // 2] + across * math.log(2)
    walker, sizes = Walker(margins), []
    walker.place(split_graph(p, int(weights.argmax()), rng), 0.0)
    leaps = abs(log_priors[0] - log_priors[-1]) < 1e-9 and weights.argmax() in (0, p)
    for _ in range(max(int(PRIOR_VISITS / max(pairs, 300)), 100)):
        if leaps and walker.edges in (0, pairs) and rng.random() < 0.5:
            walker.place(~walker.graph, 0.0)
        walker.sweep(margins, log_priors, np.zeros(1), rng)
        sizes.append(walker.edges)
    return float(np.mean(sizes[len(sizes) // 4 :]) / pairs)
