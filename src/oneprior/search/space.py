"""Which subsets of the terms are models."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats, Ints
from oneprior.search.base import Flags
from oneprior.search.model_priors import ModelPrior

MOST_TERMS = 62  # a subset is the bits of one integer
MOST_MODELS_POWER = 36


class Space:
    """The subsets that hold the kept terms, the margins of each term, and not too many columns.

    Subsets are bit masks over `levels`. Level 0, which is always set, is all the kept terms and
    `fixed` further columns. The free terms follow, widest first, as early levels have few nodes.
    """

    def __init__(
        self,
        widths: Mapping[str, int],
        margins: Mapping[str, Sequence[str]],
        kept: Sequence[str],
        *,
        fixed: int,
        largest: int,
    ) -> None:
        self.terms, self.kept, self.largest = list(widths), list(kept), largest
        self.free = free_terms(widths, kept)
        self.widths = [fixed + sum(widths[t] for t in kept), *(widths[t] for t in self.free)]
        self._levels = dict.fromkeys(kept, 0) | {t: i + 1 for i, t in enumerate(self.free)}
        self.term_levels = np.array([self._levels[term] for term in self.terms], dtype=np.int64)
        # Pairs of a free term's level and that of a free margin.
        self.margins = [
            (level, self._levels[margin])
            for level, term in enumerate(self.free, start=1)
            for margin in margins[term]
            if self._levels[margin]
        ]
        self.below, self.above = [0] * self.levels, [0] * self.levels
        for level, margin in self.margins:
            self.below[level] |= 1 << margin
            self.above[margin] |= 1 << level
        self._counts = {0: Counter({0: 1})}

    @property
    def levels(self) -> int:
        return len(self.widths)

    def terms_of(self, mask: int) -> list[str]:
        return [term for term in self.terms if mask >> self._levels[term] & 1]

    @cached_property
    def edges(self) -> Ints:
        """Each level's first column, and then the number of columns."""
        return np.cumsum([0, *self.widths], dtype=np.int64)

    @cached_property
    def pairs(self) -> Ints:
        """`margins` as an array."""
        return np.array(self.margins, dtype=np.int64).reshape(-1, 2)

    @cached_property
    def column_levels(self) -> Ints:
        return np.repeat(np.arange(self.levels), self.widths)

    def enumerable(self, most: int = 2**MOST_MODELS_POWER) -> bool:
        """Whether there are at most this many models."""
        return len(self.free) <= MOST_TERMS and self.count(self.levels) <= most

    def refuse_enumeration(self, power: int = MOST_MODELS_POWER) -> None:
        """An error if there are more than 2^power models."""
        refuse_many_terms(len(self.free), power)
        if (models := self.count(self.levels)) > 2**power:
            fact = f"{len(self.free)} terms make 2^{math.log2(models):.3g} models"
            raise _too_many(fact, power)

    def subsets(self) -> Flags:
        """Every model of a small space, as a row that flags its terms. The null comes first."""
        masks, sizes = np.ones(1, dtype=np.int64), np.full(1, self.widths[0])
        for level in range(1, self.levels):
            needs, grown = self.below[level] & (1 << level) - 1, sizes + self.widths[level]
            out, into = masks & self.above[level] == 0, masks & needs == needs
            into &= grown <= self.largest
            masks = np.append(masks[out], masks[into] | 1 << level)
            sizes = np.append(sizes[out], grown[into])
        return (masks[:, None] >> self.term_levels & 1).astype(bool)

    def log_priors(self, inside: Flags, model_prior: ModelPrior) -> Floats:
        """These subsets' log prior weights, before they are renormalised over the models."""
        return model_prior.log_probabilities(len(self.free))[inside.sum(axis=-1) - len(self.kept)]

    @cached_property
    def sizes(self) -> list[int]:
        """The numbers of columns that a model can have."""
        return sorted(size + self.widths[0] for size in self._by_size((1 << self.levels) - 2))

    def count(self, level: int) -> int:
        """The nodes that have decided the levels before this one, collinearity aside."""
        return self._by_size((1 << level) - 2).total() if level else 1

    def _by_size(self, undecided: int) -> Counter[int]:
        """The ways to choose among the undecided levels, by the columns that they add."""
        if undecided in self._counts:
            return self._counts[undecided]
        levels = [level for level in range(self.levels) if undecided >> level & 1]
        # Deciding the most connected term first soon leaves only independent ones.
        pivot = max(levels, key=lambda i: ((self.below[i] | self.above[i]) & undecided).bit_count())
        entering = (1 << pivot | self.below[pivot]) & undecided
        width = sum(self.widths[level] for level in levels if entering >> level & 1)
        counts = self._by_size(undecided & ~(1 << pivot | self.above[pivot])).copy()
        for size, ways in self._by_size(undecided & ~entering).items():
            if self.widths[0] + size + width <= self.largest:
                counts[size + width] += ways
        self._counts[undecided] = counts
        return counts


def free_terms(widths: Mapping[str, int], kept: Sequence[str]) -> list[str]:
    """The terms that are not kept, in the order in which the walk decides them."""
    fixed = set(kept)
    return sorted((term for term in widths if term not in fixed), key=lambda term: -widths[term])


def log_binomials(count: int) -> Floats:
    """The log number of ways to choose 0, 1, ... of so many."""
    k = np.arange(count)
    return np.append(0, np.log((count - k) / (k + 1)).cumsum())


def refuse_many_terms(count: int, power: int = MOST_MODELS_POWER) -> None:
    """To be called before any work on the data."""
    if count > MOST_TERMS:
        raise _too_many(f"{count} terms have 2^{count} subsets", power)


def _too_many(fact: str, power: int) -> OnePriorError:
    return OnePriorError(
        f"{fact}, and the limit for enumeration is 2^{power} models of at most "
        f"{MOST_TERMS} terms. Use method='sample', leave some terms out of the formula, or keep "
        "some in every model."
    )
