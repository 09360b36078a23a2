"""Markov chains on decomposable graphs. Importing this module loads Numba."""

import math
from functools import partial

import numpy as np

from oneprior.numerics import Floats
from oneprior.search import parallel
from oneprior.search.base import Flags
from oneprior.search.chains import Batch, Visit
from oneprior.search.graphs.margins import Margins
from oneprior.search.graphs.modes import NO_JUMPS, learn_jumps
from oneprior.search.graphs.walker import Walker
from oneprior.search.plan import Plan

CHAINS = 8
HUBS = 12  # the most variables in the clique of a starting graph
STARTS = 4  # of each scout
RUNS = 4  # after each start
SWEEPS = 100  # in each of those
LOWER = 4.0  # in mean log posterior, beyond which a mode is no place to start
JUMPS = 16  # for each variable
STORED = 2400  # graphs in a batch, times the number of variables


class GraphSampler:
    """A step redraws each edge that can change, and then tries some jumps between modes.

    Each chain's scout finds modes first. The chains share the jumps, and are otherwise independent.
    """

    def __init__(self, margins: Margins, log_priors: Floats, plan: Plan) -> None:
        self._margins, self._log_priors, self._jumps = margins, log_priors, NO_JUMPS
        scout = partial(self._scout, int(plan.rng.integers(2**63)))
        runs, self._starts = zip(*parallel.each(scout, range(CHAINS), plan.threads), strict=True)
        self._jumps = learn_jumps(np.concatenate(runs), margins.p, JUMPS * margins.p, plan.rng)

    def start(self, chain: int, rng: np.random.Generator) -> Walker:
        walker = Walker(self._margins)
        walker.place(*self._starts[chain])
        return walker

    def advance(self, walker: Walker, steps: int, rng: np.random.Generator) -> tuple[Walker, Batch]:
        margins, heats = self._margins, np.ones(steps)
        seen = walker.sweep(
            margins, self._log_priors, heats, rng, jumps=self._jumps, stored=STORED // margins.p
        )
        visits = list(map(self._visit, seen.graphs, seen.scores))
        best = int(np.argmax([visit.log_evidence + visit.log_prior for visit in visits]))
        visits.append(self._summit(walker, seen.graphs[best], seen.scores[best], rng))
        with np.errstate(divide="ignore"):
            return walker, Batch(np.log(seen.masses), visits)

    def _scout(self, seed: int, chain: int) -> tuple[Floats, tuple[Flags, float]]:
        """The edge probabilities in each of some short runs, and the chain's graph and score.

        That is where a run ended, but not in a far lower mode: one could hold the chain for ever.
        """
        walker, rng = Walker(self._margins), np.random.default_rng([seed, chain])
        runs, ends, heights = [], [], []
        for _ in range(STARTS):
            self._anneal(walker, chain, rng)
            for _ in range(RUNS):
                seen = walker.sweep(
                    self._margins, self._log_priors, np.ones(SWEEPS), rng, stored=20
                )
                runs.append(seen.masses[:, 0] / seen.masses.sum(axis=1))
            ends.append((walker.graph, walker.score))
            heights.append(np.mean(seen.scores + self._log_priors[seen.graphs.sum(axis=1)]))
        return np.array(runs), ends[np.argmax(np.array(heights) > max(heights) - LOWER)]

    def _anneal(self, walker: Walker, chain: int, rng: np.random.Generator) -> None:
        """Start afresh: the first chain with no edges, and the others from ever denser graphs.

        The evidence comes in by degrees, from the worth of about 100 rows. A spurious edge costs
        about half of log(n / 3), and a toll keeps that from falling so low that the graph fills.
        """
        margins = self._margins
        # Among tables that hold a row to a cell the evidence is level, and a chain would be lost.
        hubs = max(min(margins.p, HUBS, margins.widest - 1), 1) * chain / (CHAINS - 1)
        graph = split_graph(margins.p, math.ceil(hubs), rng)
        walker.place(graph, margins.score(graph))
        for heat in np.geomspace(min(100 / margins.n, 0.5), 1, 10):
            toll = max(1 - heat * math.log(margins.n / 3) / 2, 0) * (1 - heat)
            log_priors = self._log_priors - toll * np.arange(len(self._log_priors))
            walker.sweep(margins, log_priors, np.full(SWEEPS // 5, heat), rng)

    def _summit(
        self, walker: Walker, graph: Flags, score: float, rng: np.random.Generator
    ) -> Visit:
        """A better graph near a good one, by cooling. It has no weight, as it was not drawn."""
        held = walker.graph, walker.score
        walker.place(graph, score)
        for heat in (1.5, 2.0, 3.0, 5.0, 30.0):
            walker.sweep(self._margins, heat * self._log_priors, np.full(6, heat), rng)
        summit = self._visit(walker.graph, walker.score)._replace(weight=0.0)
        walker.place(*held)
        return summit

    def _visit(self, graph: Flags, score: float) -> Visit:
        edges = np.flatnonzero(graph).tolist()
        return Visit(tuple(edges), score, self._log_priors[len(edges)])


def split_graph(p: int, hubs: int, rng: np.random.Generator) -> Flags:
    """A random clique, and each edge from it to the other variables with probability 1/2."""
    central = rng.permutation(p) < hubs
    first, second = (central[side] for side in np.triu_indices(p, 1))
    return first & second | (first | second) & (rng.random(len(first)) < 0.5)
