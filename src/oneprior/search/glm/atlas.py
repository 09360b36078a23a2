"""The models whose scores are known, which chains can move among at no cost."""

from collections.abc import Callable

import numpy as np
from scipy import special

from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum
from oneprior.search.base import Flags

CENTRES = 2048


class Atlas:
    """`logs` has the log of each one's prior weight times its evidence."""

    def __init__(self, terms: int) -> None:
        self._rows: dict[bytes, int] = {}
        self.terms, self._packed = terms, np.zeros((0, -(-terms // 8)), dtype=np.uint8)
        self.logs: Floats = np.zeros(0)

    def __getitem__(self, rows: Ints) -> Flags:
        return np.unpackbits(self._packed[rows], axis=1, count=self.terms).astype(bool)

    @property
    def counts(self) -> Ints:
        """Each model's number of terms."""
        return np.bitwise_count(self._packed).sum(axis=1, dtype=np.int64)

    def find(self, inside: Flags) -> Ints:
        """Each model's row, or -1."""
        keys = np.packbits(inside, axis=1)
        return np.array([self._rows.get(key.tobytes(), -1) for key in keys], dtype=np.int64)

    def add(self, inside: Flags, score: Callable[[Flags], Floats]) -> float:
        """Take in those that are new, and return their share of all the weight."""
        packed, first = np.unique(np.packbits(inside, axis=1), axis=0, return_index=True)
        new, count = self.find(inside[first]) < 0, len(self.logs)
        self._rows.update({key.tobytes(): count + i for i, key in enumerate(packed[new])})
        self._packed = np.vstack([self._packed, packed[new]])
        self.logs = np.append(self.logs, score(inside[first[new]]))
        weights = np.exp(self.logs - self.logs.max())
        return float(weights[count:].sum() / weights.sum())

    def inclusion(self) -> Floats:
        """Each term's share of the weight."""
        weights = np.diff(self.ladder(), prepend=0)
        parts = np.array_split(np.arange(len(weights)), len(weights) * self.terms // 2**22 + 1)
        return np.sum([weights[rows] @ self[rows] for rows in parts], axis=0)

    def draw(self, count: int, power: float, rng: np.random.Generator) -> Flags:
        """Models in proportion to a power of their weights."""
        return self[self.ladder(power).searchsorted(1 - rng.random(count))]

    def ladder(self, power: float = 1.0) -> Floats:
        """The running sum of the weights, raised to a power, which ends at 1."""
        sums = np.exp(power * (self.logs - self.logs.max())).cumsum()
        return sums / sums[-1]


class Surroundings:
    """A law over all models: one of the atlas's, with a few terms added and seldom one gone."""

    def __init__(self, atlas: Atlas, rng: np.random.Generator) -> None:
        centres = atlas.draw(min(CENTRES, 2**20 // atlas.terms + 16), 0.7, rng)
        rates = centres.mean(axis=0) + 0.3 / atlas.terms
        additions = rng.uniform(0.05, 0.5, (len(centres), 1)) * rates.clip(max=0.6)
        self._chances = np.where(centres, 1 - 0.15 * (1.1 - rates.clip(max=1)), additions)
        self._log_odds = special.logit(self._chances).T
        self._log_empty = np.log1p(-self._chances).sum(axis=1)

    def propose(self, inside: Flags, rng: np.random.Generator) -> tuple[Flags, Floats]:
        """Independent draws in place of these models, and the log Hastings ratios."""
        drawn = rng.random(inside.shape) < rng.choice(self._chances, len(inside))
        old, new = (log_sum(flags @ self._log_odds + self._log_empty) for flags in (inside, drawn))
        return drawn, old - new
