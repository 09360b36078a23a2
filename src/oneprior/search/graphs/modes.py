"""Jumps between the modes of a posterior over graphs, learnt from short runs.

Modes triangulate the same cycles with different chords. Single edges cross between them only
through graphs that have the chords of both, which are improbable. A jump exchanges them at once.
What is learnt here changes how fast a chain mixes, and never what it converges to.
"""

import numpy as np

from oneprior.numerics import Floats
from oneprior.search.graphs.kernel.jumps import Jumps

NO_JUMPS = Jumps(np.zeros(1, dtype=np.int64), np.zeros((0, 3), dtype=np.int64), np.zeros((0, 2)))
CONTESTED = 0.3  # the least range of an edge's probability over the runs
NEAREST = 32  # the most runs that are averaged into one pattern
WIDEST = 64  # the most pairs in a jump


def learn_jumps(runs: Floats, p: int, number: int, rng: np.random.Generator) -> Jumps:
    """Up to so many jumps, from each run's edge probabilities.

    A jump starts from an edge on which runs disagree, and sets some similar runs that have it
    against the nearest that do not. Its pairs are those that differ nearly as much as that edge.
    """
    contested = np.flatnonzero(np.ptp(runs, axis=0) > CONTESTED)
    if len(contested) < 2:
        return NO_JUMPS
    runs, ends = runs[:, contested], np.transpose(np.triu_indices(p, 1))[contested]
    squares = np.square(runs).sum(axis=1)
    distances = squares[:, None] + squares - 2 * runs @ runs.T
    weights = np.sqrt(((runs - runs.mean(axis=0)) ** 4).mean(axis=0))  # to favour rare modes
    pairs, chances = [NO_JUMPS.pairs], [NO_JUMPS.chances]
    for edge in rng.choice(len(contested), number, p=weights / weights.sum()):
        side = (2 * runs[:, edge] > runs[:, edge].min() + runs[:, edge].max()) == rng.integers(2)
        these, those, most = np.flatnonzero(side), np.flatnonzero(~side), NEAREST ** rng.random()
        these = these[np.argsort(distances[rng.choice(these), these])[: int(most)]]
        those = those[np.argsort(distances[these].sum(axis=0)[those])[: int(most)]]
        patterns = np.transpose([runs[these].mean(axis=0), runs[those].mean(axis=0)])
        gaps = np.diff(patterns)[:, 0]
        differ = np.flatnonzero(abs(gaps) > rng.uniform(0.4, 0.8) * abs(gaps[edge]))
        if 1 < len(differ) <= WIDEST:
            pairs.append(np.column_stack([ends[differ], gaps[differ] > 0]))
            chances.append(patterns[differ].clip(0.01, 0.99))
    starts = np.cumsum([len(some) for some in pairs])
    return Jumps(starts, np.concatenate(pairs).copy("C"), np.concatenate(chances).copy("C"))
