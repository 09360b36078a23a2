"""One chain's graph, and the compiled sweeps that move it. Importing this module loads Numba."""

from typing import NamedTuple

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.search.base import Flags
from oneprior.search.graphs import kernel
from oneprior.search.graphs.chordal import square
from oneprior.search.graphs.margins import Margins

REMEMBERED = 2**16  # sets, with their log evidence


class Seen(NamedTuple):
    """What some sweeps saw."""

    sizes: Ints  # the number of edges after each
    masses: Floats  # [pair, 2]: the chance of the edge and of none, summed over the graphs drawn
    graphs: Flags  # a sample of those
    scores: Floats


class Walker:
    """`log_boosts` multiply the prior of a graph with 0, 1, ... edges, and are never negative."""

    def __init__(self, margins: Margins, log_priors: Floats) -> None:
        self._p, self._pairs = margins.p, np.triu_indices(margins.p, 1)
        self._log_priors = log_priors
        self.log_boosts: Floats = np.zeros(len(log_priors))
        self._set = np.dtype([("words", "<u8", (-(-margins.p // 64),))])
        cells = len(margins.statistics.counts)
        slots = (2, 2 ** (2 * cells).bit_length())
        self._memory = kernel.Memory(
            np.zeros(REMEMBERED, self._set),
            np.zeros(REMEMBERED),
            np.zeros((margins.p, margins.p)),
            np.zeros(cells or margins.p, dtype=np.int64),
            np.zeros(slots, dtype=np.int64),
            np.zeros(slots),
        )

    @property
    def graph(self) -> Flags:
        return self._unpacked(self._neighbours)[0]

    def place(self, graph: Flags, score: float) -> None:
        joined = np.zeros((self._p, 8 * self._set.itemsize), dtype=bool)
        joined[:, : self._p] = square(graph)
        self._neighbours = np.packbits(joined, bitorder="little").view(self._set)
        self.edges, self.score = int(graph.sum()), score

    def sweep(
        self,
        margins: Margins,
        heats: Floats,
        rng: np.random.Generator,
        *,
        rate: float = 0.0,
        most: int = 0,
    ) -> Seen:
        """Sweep once with the evidence raised to each of these powers.

        Before each sweep the graph is drawn with chance rate / boost, and `most` are stored.
        """
        record = kernel.Record(
            np.zeros((self._p, self._p, 3)),
            np.zeros(most * self._p, self._set),
            np.zeros(most),
            np.zeros(len(heats), dtype=np.int64),
        )
        self.edges, self.score, drawn, stored = kernel.walk(
            self._neighbours,
            self.edges,
            self.score,
            margins.statistics,
            self._memory,
            heats,
            np.array([self._log_priors + self.log_boosts, self._log_priors]),
            self.log_boosts,
            rate,
            rng.integers(2**64, size=1, dtype=np.uint64),
            record,
        )
        masses = record.masses[self._pairs]
        masses[:, 1] += drawn - masses[:, 2]  # an edge that could not come was surely absent
        graphs = self._unpacked(record.graphs[: stored * self._p])
        return Seen(record.sizes, masses[:, :2], graphs, record.scores[:stored])

    def _unpacked(self, sets: kernel.Sets) -> Flags:
        flags = np.unpackbits(sets.view(np.uint8), bitorder="little").view(bool)
        return flags.reshape(-1, self._p, 8 * self._set.itemsize)[:, *self._pairs]
