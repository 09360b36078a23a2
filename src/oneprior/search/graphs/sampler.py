"""Markov chains on decomposable graphs. Importing this module loads Numba.

The posterior has modes that triangulate the same cycles with different chords, and the way from
one to another leads through graphs that have the chords of both. So a chain follows a mixture of
posteriors that give each edge a bonus, from none upwards, and is thinned back to the true one.
"""

import math

import numpy as np

from oneprior.numerics import Floats
from oneprior.search.base import Flags
from oneprior.search.chains import Batch, Visit
from oneprior.search.graphs.margins import Margins
from oneprior.search.graphs.walker import Walker

HUBS = 12  # the most variables in the clique of a starting graph
SETTLE = 100  # sweeps at each rung of the ladder of bonuses
RUNGS = 24  # at most
SURPLUS = 0.3  # the share of extra edges at the top of the ladder
RATE = 0.5  # the chance that a sweep draws its graph, before the boost is undone
STORED = 2400  # graphs in a batch, times the number of variables


class GraphSampler:
    """A step is a sweep over all the pairs."""

    def __init__(self, margins: Margins, log_priors: Floats) -> None:
        self.margins, self.log_priors = margins, log_priors

    def start(self, chain: int, rng: np.random.Generator) -> Walker:
        """The first chain starts with no edges, and the others from ever denser random graphs."""
        p = self.margins.p
        graph = split_graph(p, math.ceil(min(p, HUBS) * chain / 7), rng)
        walker = Walker(self.margins, self.log_priors)
        walker.place(graph, self.margins.score(graph))
        walker.sweep(self.margins, np.geomspace(0.5, 1, 3 * SETTLE), rng)
        walker.log_boosts = self._boosts(walker, rng)
        return walker

    def advance(self, walker: Walker, steps: int, rng: np.random.Generator) -> tuple[Walker, Batch]:
        most = max(8, STORED // self.margins.p)
        seen = walker.sweep(self.margins, np.ones(steps), rng, rate=RATE, most=most)
        visits = list(map(self._visit, seen.graphs, seen.scores))
        if visits:
            best = int(np.argmax([visit.log_evidence + visit.log_prior for visit in visits]))
            visits.append(self._summit(walker, seen.graphs[best], seen.scores[best], rng))
        with np.errstate(divide="ignore"):
            return walker, Batch(np.log(seen.masses), visits)

    def _boosts(self, walker: Walker, rng: np.random.Generator) -> Floats:
        """The log of the mixture's density over the posterior's, for each number of edges.

        The mean number of edges is the slope of the log normalising constant in the bonus. It is
        measured on the way down, when it lags high, so that errors starve the upper rungs rather
        than trap the chain there. Any boost at all leaves the answer right.
        """
        sizes = np.arange(float(len(self.log_priors)))

        def settle(bonus: float) -> tuple[float, float]:
            walker.log_boosts = bonus * sizes
            seen = walker.sweep(self.margins, np.ones(SETTLE), rng).sizes[SETTLE // 4 :]
            return seen.mean(), seen.std()

        bonuses, (mean, spread) = [0.0], settle(0.0)
        top = min((1 + SURPLUS) * mean + 2, sizes[-1] - 0.5)
        while mean < top and len(bonuses) < RUNGS:
            bonuses.append(bonuses[-1] + 1 / max(spread, 0.5))
            mean, spread = settle(bonuses[-1])
        means = np.array([settle(bonus)[0] for bonus in reversed(bonuses)])[::-1]
        log_totals = np.append(0, np.cumsum(np.diff(bonuses) * (means[1:] + means[:-1]) / 2))
        # Past the top the boost is level, which bars a slide into a phase of dense graphs.
        logs = np.outer(bonuses, np.minimum(sizes, top)) - log_totals[:, None]
        return np.logaddexp.reduce(logs)

    def _summit(
        self, walker: Walker, graph: Flags, score: float, rng: np.random.Generator
    ) -> Visit:
        """A better graph near a good one, by cooling. It has no weight, as it was not drawn."""
        held = walker.graph, walker.score, walker.log_boosts
        walker.place(graph, score)
        for heat in (1.5, 2, 3, 5, 30):
            walker.log_boosts = (heat - 1) * (self.log_priors - self.log_priors.min())
            walker.sweep(self.margins, np.full(8, float(heat)), rng)
        summit = self._visit(walker.graph, walker.score)._replace(weight=0.0)
        walker.place(*held[:2])
        walker.log_boosts = held[2]
        return summit

    def _visit(self, graph: Flags, score: float) -> Visit:
        edges = np.flatnonzero(graph).tolist()
        return Visit(tuple(edges), score, self.log_priors[len(edges)])


def split_graph(p: int, hubs: int, rng: np.random.Generator) -> Flags:
    """A random clique, and each edge from it to the other variables with probability 1/2."""
    central = rng.permutation(p) < hubs
    first, second = (central[side] for side in np.triu_indices(p, 1))
    return first & second | (first | second) & (rng.random(len(first)) < 0.5)
