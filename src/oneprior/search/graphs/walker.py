"""One chain's graph, and the compiled steps that move it. Importing this module loads Numba."""

import math
from typing import NamedTuple

import numpy as np

from oneprior.numerics import Floats
from oneprior.search.base import Flags
from oneprior.search.graphs.chordal import square
from oneprior.search.graphs.kernel.bits import Sets
from oneprior.search.graphs.kernel.jumps import Jumps
from oneprior.search.graphs.kernel.scores import Memory
from oneprior.search.graphs.kernel.walk import EVERY, Record, walk
from oneprior.search.graphs.margins import Margins
from oneprior.search.graphs.modes import NO_JUMPS, WIDEST

REMEMBERED = 2**16  # sets, with their log evidence
TRIES = 90  # jumps after each sweep, or a quarter of all there are
SWAPS = 3  # after each sweep, for each variable


class Seen(NamedTuple):
    """What some sweeps saw."""

    masses: Floats  # [pair, 2]: the chance of the edge and of none given the rest, summed
    graphs: Flags  # a few of them
    scores: Floats


class Walker:
    """It leaves the data with the caller, so that it is light to send between machines."""

    def __init__(self, margins: Margins) -> None:
        self._p, self._pairs = margins.p, np.triu_indices(margins.p, 1)
        self._set = np.dtype([("words", "<u8", (math.ceil(margins.p / 64),))])
        cells = len(margins.statistics.counts)
        # Swaps pay only where a spare edge costs too much to serve as a stepping stone.
        self._swaps = SWAPS * margins.p if cells or margins.n > 500 else 0
        slots = (2, 2 ** (2 * cells).bit_length())
        self._memory = Memory(
            keys=np.zeros(REMEMBERED, self._set),
            values=np.zeros(REMEMBERED),
            factor=np.zeros((margins.p, margins.p)),
            labels=np.zeros(cells or margins.p, dtype=np.int64),
            slots=np.zeros(slots, dtype=np.int64),
            sums=np.zeros(slots),
            changed=np.zeros(WIDEST, dtype=np.int64),
        )

    @property
    def graph(self) -> Flags:
        return self._unpacked(self._neighbours)[0]

    def place(self, graph: Flags, score: float) -> None:
        joined = np.zeros((self._p, 8 * self._set.itemsize), dtype=bool)
        joined[:, : self._p] = square(graph)
        self._neighbours = np.packbits(joined, bitorder="little").view(self._set)
        self.edges, self.score = int(graph.sum()), float(score)

    def sweep(
        self,
        margins: Margins,
        log_priors: Floats,
        heats: Floats,
        rng: np.random.Generator,
        *,
        jumps: Jumps = NO_JUMPS,
        stored: int = 0,
    ) -> Seen:
        """Sweep once with the evidence raised to each of these powers."""
        stored = min(stored, len(heats))
        record = Record(
            np.zeros((self._p, self._p, 3)), np.zeros(stored * self._p, self._set), np.zeros(stored)
        )
        self.edges, self.score = walk(
            self._neighbours,
            self.edges,
            self.score,
            margins.statistics,
            self._memory,
            heats,
            log_priors,
            jumps,
            min(TRIES, math.ceil((len(jumps.starts) - 1) / 4)),
            self._swaps,
            rng.integers(2**64, size=1, dtype=np.uint64),
            record,
        )
        masses = record.masses[self._pairs]
        masses[:, 1] += math.ceil(len(heats) / EVERY) - masses[:, 2]  # no edge could come
        return Seen(masses[:, :2], self._unpacked(record.graphs), record.scores)

    def _unpacked(self, sets: Sets) -> Flags:
        flags = np.unpackbits(sets.view(np.uint8), bitorder="little").view(bool)
        return flags.reshape(-1, self._p, 8 * self._set.itemsize)[:, *self._pairs]
