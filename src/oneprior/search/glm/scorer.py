"""The evidence of many submodels of one GLM: roughly and quickly, or truly."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from oneprior.families.glm.designs import blocks
from oneprior.families.glm.importance import Importance
from oneprior.families.glm.problem import Problem
from oneprior.numerics import Floats, Ints
from oneprior.search import parallel
from oneprior.search.base import Flags
from oneprior.search.progress import progress

SCREENED = 2**21  # rows times models, in one task
SAMPLED = 2**16  # the same for importance sampling


class Scorer:
    """A model is a row of flags, one for each term. `widths` counts the terms' columns."""

    def __init__(self, problem: Problem, widths: Ints) -> None:
        self.problem, self.widths = problem, widths

    def batches(self, inside: Flags, cells: int) -> Iterator[tuple[Ints, Ints]]:
        """Some models of one size at a time: their rows, and their columns in the problem."""
        sizes = np.einsum("mt,t->m", inside, self.widths)
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            for block in blocks(len(alike), len(self.problem.y) + 4 * size**2, cells):
                rows = alike[block]
                columns = np.zeros((len(rows), size + 1), dtype=np.int64)
                places = np.repeat(inside[rows], self.widths, axis=1).nonzero()[1]
                columns[:, 1:] = 1 + places.reshape(len(rows), size)
                yield rows, columns

    def screen(self, inside: Flags) -> Floats:
        """Laplace's approximation to each log evidence, and -inf where columns are collinear."""
        logs = np.empty(len(inside))
        for rows, columns in self.batches(inside, SCREENED):
            logs[rows] = self.problem.screen(columns)
        return logs

    def predictor(self, inside: Flags, weights: Floats) -> Floats:
        """The weighted sum of these models' fitted linear predictors."""
        problem, eta = self.problem, np.zeros(len(self.problem.y))
        for rows, columns in self.batches(inside, SCREENED):
            points, designs = (
                problem.modes(columns, tolerance=0.05).points,
                problem.pool.designs(columns),
            )
            eta += weights[rows] @ designs.predictors(np.arange(len(rows)), points)
        return eta

    def screen_all(self, inside: Flags, threads: int) -> Floats:
        """The same, shared among the workers."""
        tasks, logs = list(self.batches(inside, SCREENED)), np.empty(len(inside))
        with progress("Screening models") as advance:

            def collect(result: tuple[Ints, Floats]) -> None:
                logs[result[0]] = result[1]
                advance(len(result[0]) / len(logs))

            parallel.run(partial(_screen, self.problem), tasks, collect, threads)
        return logs

    def weigh(
        self,
        inside: Flags,
        targets: Floats,
        budgets: Floats,
        rng: np.random.Generator,
        threads: int,
    ) -> Floats:
        """Rows of true log evidences, errors that aim for the targets, and their soundness."""
        batches, found = list(self.batches(inside, SAMPLED)), np.empty((3, len(inside)))
        tasks = [
            (columns, targets[rows], budgets[rows], int(rng.integers(2**63)))
            for rows, columns in batches
        ]
        results = parallel.each(partial(_weigh, self.problem), tasks, threads)
        for (rows, _), result in zip(batches, results, strict=True):
            found[:, rows] = result
        return found


def _screen(problem: Problem, task: tuple[Ints, Ints], _: object) -> tuple[Ints, Floats]:
    return task[0], problem.screen(task[1])


def _weigh(problem: Problem, task: tuple[Ints, Floats, Floats, int]) -> Floats:
    columns, targets, budgets, seed = task
    sampler = Importance(problem, columns, targets, np.random.default_rng(seed))
    return np.array(sampler.evidence(budgets))
