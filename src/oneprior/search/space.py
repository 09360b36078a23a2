"""Which subsets of the terms are models."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

from oneprior.errors import OnePriorError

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
        self._bits = dict.fromkeys(kept, 1) | {t: 2 << i for i, t in enumerate(self.free)}
        self.below = [0, *(self.mask(margins[term]) & ~1 for term in self.free)]
        self.above = [
            sum(1 << other for other, margins in enumerate(self.below) if margins >> level & 1)
            for level in range(self.levels)
        ]
        self._by_size = cache(self._count_by_size)
        if (models := self.count(self.levels)) > 2**MOST_MODELS_POWER:
            raise _too_many(f"{len(self.free)} terms make 2^{math.log2(models):.3g} models")

    @property
    def levels(self) -> int:
        return len(self.widths)

    def level(self, term: str) -> int:
        return self._bits[term].bit_length() - 1

    def mask(self, terms: Sequence[str]) -> int:
        return sum({1, *(self._bits[term] for term in terms)})

    def terms_of(self, mask: int) -> list[str]:
        return [term for term in self.terms if mask & self._bits[term]]

    @cached_property
    def sizes(self) -> list[int]:
        """The numbers of columns that a model can have."""
        return sorted(size + self.widths[0] for size in self._by_size((1 << self.levels) - 2))

    def count(self, level: int) -> int:
        """The nodes that have decided the levels before this one, collinearity aside."""
        return self._by_size((1 << level) - 2).total() if level else 1

    def _count_by_size(self, undecided: int) -> Counter[int]:
        """The ways to choose among the undecided levels, by the columns that they add."""
        levels = [level for level in range(self.levels) if undecided >> level & 1]
        if not levels:
            return Counter({0: 1})
        # Deciding the most connected term first soon leaves only independent ones.
        pivot = max(levels, key=lambda i: ((self.below[i] | self.above[i]) & undecided).bit_count())
        entering = (1 << pivot | self.below[pivot]) & undecided
        width = sum(self.widths[level] for level in levels if entering >> level & 1)
        counts = self._by_size(undecided & ~(1 << pivot | self.above[pivot])).copy()
        for size, ways in self._by_size(undecided & ~entering).items():
            if self.widths[0] + size + width <= self.largest:
                counts[size + width] += ways
        return counts


def free_terms(widths: Mapping[str, int], kept: Sequence[str]) -> list[str]:
    """The terms that are not kept, in the order in which the walk decides them."""
    return sorted((term for term in widths if term not in kept), key=lambda term: -widths[term])


def refuse_many_terms(count: int) -> None:
    """To be called before any work on the data."""
    if count > MOST_TERMS:
        raise _too_many(f"{count} terms have 2^{count} subsets")


def _too_many(fact: str) -> OnePriorError:
    return OnePriorError(
        f"{fact}, and the limit for enumeration is 2^{MOST_MODELS_POWER} models of at most "
        f"{MOST_TERMS} terms. Leave some terms out of the formula, or keep some in every model."
    )
