"""Which models to draw a GLM's coefficients from, and how many from each."""

from functools import partial

import numpy as np

from oneprior.families.glm import separation
from oneprior.families.glm.importance import Importance
from oneprior.families.glm.problem import Problem
from oneprior.numerics import Floats, Ints
from oneprior.search import parallel
from oneprior.search.base import Flags
from oneprior.search.glm.refinement import FEW
from oneprior.search.glm.scorer import SAMPLED, Scorer
from oneprior.search.pooled import GROUPS, Part, Pooled

CELLS = 2**25  # rows times draws


def draw(
    scorer: Scorer, inside: Flags, probabilities: Floats, rng: np.random.Generator, threads: int
) -> Pooled:
    """From every probable model, and from a sample of the others."""
    total = int(np.clip(CELLS // len(scorer.problem.y), 2**14, 2**17))
    # Rare terms get more models than their due, so that they too have coefficients.
    inclusion = np.einsum("m,mt->t", probabilities, inside)
    rarity = np.einsum("mt,t->m", inside, 1 / (inclusion + 1e-100)) / len(inclusion)
    chances = np.minimum(min(total // 64, 512) * probabilities * (1 + rarity / 2), 1)
    chances[(probabilities > 1e-12) & (len(inside) <= FEW)] = 1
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
    targets = np.full(len(columns), 0.004)
    sampler, parts = Importance(problem, columns, targets, np.random.default_rng(seed)), []
    sampler.improve(shares > 0.02)
    samples = sampler.sample(1 + (total * shares).astype(np.int64))
    for model, (points, weights) in enumerate(samples):
        own, orders = columns[model], np.full(columns.shape[1], np.inf)
        if model in sampler.skewed:
            orders = separation.orders(problem, own)
        chunks, places = np.divmod(np.arange(len(points)), 2 * sampler.pairs)
        # Pairs stay together. So do chunks, which may share a sample of rows, if they are enough.
        spread = (chunks if chunks[-1] >= 2 * GROUPS else places % sampler.pairs) % GROUPS
        grouped = spread if groups[model] < 0 else np.full(len(points), groups[model])
        values = problem.coefficients(own, points)
        parts.append(Part(own, values, shares[model] * weights, grouped, orders))
    return parts
