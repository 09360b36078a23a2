"""Weighted draws of the coefficients, over all the models."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from oneprior.families.glm import separation
from oneprior.families.glm.importance import Importance
from oneprior.families.glm.problem import Problem
from oneprior.numerics import Floats, Ints
from oneprior.search import parallel
from oneprior.search.base import Flags
from oneprior.search.glm.refinement import FEW
from oneprior.search.glm.scorer import SAMPLED, Scorer

GROUPS = 16  # of draws, whose differences give the errors
CELLS = 2**25  # rows times draws


class Part(NamedTuple):
    """Draws from one model. Their weights add up to the probability that it stands for."""

    columns: Ints
    values: Floats
    weights: Floats
    groups: Ints
    orders: Floats  # from which each coefficient has no moments


class Pooled(NamedTuple):
    """The same for all the models, with `values` as a sparse matrix [draw, coefficient]."""

    values: Any
    weights: Floats
    groups: Ints
    orders: Floats

    @classmethod
    def of(cls, parts: Sequence[Part], width: int) -> "Pooled":
        orders = np.full(width, np.inf)
        for part in parts:
            orders[part.columns] = np.minimum(orders[part.columns], part.orders)
        sizes = np.concatenate([np.full(len(part.values), len(part.columns)) for part in parts])
        columns = np.concatenate([np.tile(part.columns, len(part.values)) for part in parts])
        numbers = np.concatenate([part.values.ravel() for part in parts])
        values = sparse.csr_array(
            (numbers, columns, np.append(0, sizes.cumsum())), (len(sizes), width)
        )
        weights = np.concatenate([part.weights for part in parts])
        groups = np.concatenate([part.groups for part in parts])
        return cls(values, weights / weights.sum(), groups, orders)


def draw(
    scorer: Scorer, inside: Flags, probabilities: Floats, rng: np.random.Generator, threads: int
) -> Pooled:
    """From every probable model, and from a sample of the others."""
    total = int(np.clip(CELLS // len(scorer.problem.y), 2**13, 2**17))
    # Rare terms get more models than their due, so that they too have coefficients.
    inclusion = np.einsum("m,mt->t", probabilities, inside)
    rarity = np.einsum("mt,t->m", inside, 1 / (inclusion + 1e-100)) / len(inclusion)
    chances = np.minimum(min(total // 64, 512) * probabilities * (1 + rarity / 2), 1)
    chances[(probabilities > 0) & (len(inside) <= FEW)] = 1
    order = np.argsort(-chances, kind="stable")
    picked = order[np.diff(np.floor(chances[order].cumsum() + rng.random()), prepend=0) > 0]
    weights = probabilities[picked] / chances[picked]
    # A model that was picked by chance is itself a source of error, so it stays in one group.
    groups = np.where(chances[picked] < 1, rng.permutation(len(picked)) % GROUPS, -1)
    tasks = [
        (columns, weights[rows], groups[rows], int(rng.integers(2**63)))
        for rows, columns in scorer.batches(inside[picked], SAMPLED)
    ]
    results = parallel.each(partial(_draw, scorer.problem, total), tasks, threads)
    return Pooled.of([part for parts in results for part in parts], scorer.problem.width)


def _draw(problem: Problem, total: int, task: tuple[Ints, Floats, Ints, int]) -> list[Part]:
    columns, shares, groups, seed = task
    sampler, parts = Importance(problem, columns, np.random.default_rng(seed)), []
    sampler.improve(shares > 0.02)
    samples = sampler.sample(1 + (total * shares).astype(np.int64))
    for model, (points, weights) in enumerate(samples):
        own, orders = columns[model], np.full(columns.shape[1], np.inf)
        if model in sampler.skewed:
            orders = separation.orders(problem, own)
        chunks, places = np.divmod(np.arange(len(points)), 2 * sampler.pairs)
        spread = (chunks * sampler.pairs + places % sampler.pairs) % GROUPS  # pairs stay together
        grouped = spread if groups[model] < 0 else np.full(len(points), groups[model])
        values = problem.coefficients(own, points)
        parts.append(Part(own, values, shares[model] * weights, grouped, orders))
    return parts
