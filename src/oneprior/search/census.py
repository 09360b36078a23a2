"""The prior mass of the admissible models, where there are too many to list.

Without margins or collinearity it is a coefficient of a polynomial. With them, walkers climb from
the smallest model to the largest, wandering evenly over the models with each number of terms.
Every step up from k terms is a step down from k + 1, so the ratio of the two counts of models is
that of the mean numbers of ways up and of ways down.
"""

from typing import NamedTuple

import numpy as np

from oneprior.effort import Seed, generator
from oneprior.families.linear.subsets import Subsets
from oneprior.numerics import Floats, Ints
from oneprior.numerics.jit import jit
from oneprior.search.base import Flags
from oneprior.search.model_priors import ModelPrior
from oneprior.search.sampled import PriorMass
from oneprior.search.space import Space, log_binomials

WALKERS = 16
MOVES = 2**21  # for each of them
INVOLVED = 1e-8  # the least weight of a column in a linear relation that counts


def prior_mass(
    space: Space, model_prior: ModelPrior, rng: Seed, subsets: Subsets | None = None
) -> PriorMass:
    """By term. `subsets` tells which columns are collinear, if the rows outnumber the columns."""
    log_priors = model_prior.log_probabilities(len(space.free))
    relations = _relations(space, subsets)
    if space.margins or relations.size:
        masses, errors = _estimated(space, log_priors, relations, generator(rng))
    else:
        masses, errors = _exact(space, log_priors), np.zeros(space.levels)
    return PriorMass(masses[space.term_levels], errors[space.term_levels], float(masses[0, 0]))


def _exact(space: Space, log_priors: Floats) -> Floats:
    """The log masses with each level and without, when only the number of columns is limited."""
    widths, room = np.array(space.widths[1:]), space.largest - space.widths[0]
    masses = np.empty((space.levels, 2))
    if not len(widths) or widths.sum() <= room:
        ways = log_binomials(len(widths) - 1)
        masses[1:] = [
            np.logaddexp.reduce(ways + part) for part in (log_priors[1:], log_priors[:-1])
        ]
    else:
        for width in np.unique(widths):
            ways = _ways(np.delete(widths, np.argmax(widths == width)), room)
            masses[1:][widths == width] = [
                np.logaddexp.reduce(part + weights[: len(ways), None], axis=None, initial=-np.inf)
                for part, weights in (
                    (ways[:, : max(room + 1 - width, 0)], log_priors[1:]),
                    (ways, log_priors),
                )
            ]
    masses[0] = np.logaddexp(*masses[-1]) if len(widths) else 0, -np.inf
    return masses


def _ways(widths: Ints, room: int) -> Floats:
    """The log number of subsets, by their terms and their columns."""
    ways = np.full((min(len(widths), room) + 1, room + 1), -np.inf)
    ways[0, 0] = 0
    for width, count in zip(*np.unique(widths, return_counts=True), strict=True):
        before, binomials = ways.copy(), log_binomials(count)
        for k in range(1, min(count, room // width) + 1):
            target = ways[k:, k * width :]
            np.logaddexp(target, before[:-k, : -k * width] + binomials[k], out=target)
    return ways


def _relations(space: Space, subsets: Subsets | None) -> Floats:
    """[column, relation]: a basis of the linear relations among the columns."""
    columns = int(space.edges[-1])
    if subsets is None or not space.largest < min(columns, subsets.n - 2) or columns > subsets.n:
        return np.zeros((columns, 0))
    return np.linalg.svd(subsets.sheets[0, :-1, :-1])[2][space.largest :].T


class _Links(NamedTuple):
    """Row i of `targets`, from starts[i] to starts[i + 1], lists the levels linked to level i."""

    starts: Ints
    targets: Ints

    @classmethod
    def of(cls, pairs: Ints, levels: int) -> "_Links":
        pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
        return cls(np.searchsorted(pairs[:, 0], np.arange(levels + 1)), pairs[:, 1].copy())


def _estimated(
    space: Space, log_priors: Floats, relations: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The log masses with each level and without, and the errors of the log odds."""
    logs = np.array([_climb(space, log_priors, relations, rng) for _ in range(WALKERS)])
    masses = np.logaddexp.reduce(logs, axis=0) - np.log(WALKERS)
    shares = np.exp(logs - np.nan_to_num(masses, neginf=0))
    errors = np.diff(shares)[..., 0].std(axis=0, ddof=1) / np.sqrt(WALKERS)
    return masses, np.where(np.isfinite(masses).all(axis=1), errors, 0)


def _climb(space: Space, log_priors: Floats, relations: Floats, rng: np.random.Generator) -> Floats:
    """One walker's estimate of the log masses."""
    levels, widths = space.levels, np.array(space.widths)
    links = _Links.of(space.pairs, levels), _Links.of(space.pairs[:, ::-1], levels)
    order, bars = np.arange(levels), np.diff(links[0].starts)
    most = min(levels - 1, space.largest - space.widths[0])
    stops = int(np.clip(MOVES // (levels * (most + 1)), 8, 512))
    masses, log_count, ways_up = np.full((levels, 2), -np.inf), 0.0, 1.0
    involved = np.flatnonzero(abs(relations).max(axis=1, initial=0) > INVOLVED)
    for count in range(1, most + 2):  # level 0 included
        inside, free = np.empty((2, stops + 1, levels), dtype=bool)
        uniforms = rng.random((stops + 1, levels, 2))
        _wander(order, bars, count, widths, space.largest, *links, uniforms, inside, free)
        inside, free = inside[1:], free[1:]
        if count > 1:
            log_count += np.log(ways_up / (free & inside).sum(axis=1).mean())
        sound = _full_rank(inside[:, space.column_levels[involved]], relations[involved])
        sides = np.transpose([inside[sound].sum(axis=0), (~inside[sound]).sum(axis=0)])
        with np.errstate(divide="ignore"):
            masses = np.logaddexp(masses, np.log(sides / stops) + log_count + log_priors[count - 1])
        up = free & ~inside
        if not (ways_up := up.sum(axis=1).mean()):
            break
        # Go up from one of the models met, each way up being as likely as the next.
        stop, level = np.argwhere(up)[rng.integers(up.sum())]
        flags = inside[stop] | (np.arange(levels) == level)
        order = np.argsort(~flags, kind="stable")
        terms, margins = space.pairs.T
        barred = np.append(terms[~flags[margins]], margins[flags[terms]])
        bars = np.bincount(barred, minlength=levels)
    return masses


def _full_rank(inside: Flags, relations: Floats) -> Flags:
    """A model has full rank if no relation lies wholly among its columns."""
    if not relations.size:
        return np.ones(len(inside), dtype=bool)
    distinct, which = np.unique(inside, axis=0, return_inverse=True)
    least = np.linalg.svd(relations * ~distinct[..., None], compute_uv=False)[:, -1]
    return (least > INVOLVED)[which]


@jit
def _wander(
    order: Ints,
    bars: Ints,
    count: int,
    widths: Ints,
    largest: int,
    margins: _Links,
    interactions: _Links,
    uniforms: Floats,
    inside: Flags,
    free: Flags,
) -> None:
    """Swap terms at random, and at each stop note which are in and which could flip.

    The first `count` in `order` are in. `bars` counts what keeps each level from flipping: its
    margins that are out, and its interactions that are in.
    """
    size, levels = 0, len(order)
    for place in range(count):
        size += widths[order[place]]
    for stop in range(len(uniforms)):
        for move in range(levels if 1 < count < levels else 0):
            i = 1 + int(uniforms[stop, move, 0] * (count - 1))
            j = count + int(uniforms[stop, move, 1] * (levels - count))
            old, new = order[i], order[j]
            allowed = (
                not bars[old] and not bars[new] and size - widths[old] + widths[new] <= largest
            )
            for link in range(margins.starts[new], margins.starts[new + 1] if allowed else 0):
                allowed &= margins.targets[link] != old
            if allowed:
                for level, sign in ((old, -1), (new, 1)):
                    for link in range(margins.starts[level], margins.starts[level + 1]):
                        bars[margins.targets[link]] += sign
                    for link in range(interactions.starts[level], interactions.starts[level + 1]):
                        bars[interactions.targets[link]] -= sign
                order[i], order[j], size = new, old, size - widths[old] + widths[new]
        for place in range(levels):
            level = order[place]
            fits = place < count or size + widths[level] <= largest
            inside[stop, level], free[stop, level] = (
                place < count,
                level and fits and not bars[level],
            )
