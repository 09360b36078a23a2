"""The kernel's one entry."""

from typing import Any, NamedTuple

from oneprior.numerics import Floats
from oneprior.numerics.jit import jit
from oneprior.numerics.registers import get, put
from oneprior.search.graphs.kernel.bits import Sets
from oneprior.search.graphs.kernel.flips import sweep
from oneprior.search.graphs.kernel.jumps import Jumps, jump, swap
from oneprior.search.graphs.kernel.scores import Memory
from oneprior.search.graphs.margins import Statistics

EVERY = 4  # sweeps between tallies, which cost as much as one


class Record(NamedTuple):
    """What a chain notes of its graphs."""

    masses: Floats  # [u, v, 3]: summed chances of an edge and of none, and the number of terms
    graphs: Sets  # a few of them, evenly spaced, end to end
    scores: Floats


@jit
def walk(
    graph: Sets,
    edges: int,
    score: float,
    data: Statistics,
    memory: Memory,
    heats: Floats,
    log_priors: Floats,
    jumps: Jumps,
    tries: int,
    swaps: int,
    seed: Any,
    record: Record,
) -> tuple[int, float]:
    """At each heat: a sweep, swaps, and jumps, which take no heat. Gives the edges and score."""
    p, stored = len(graph), 0
    for step, heat in enumerate(heats):
        for turn in range(1 if step % EVERY else 2):
            edges, change = sweep(
                graph, edges, data, memory, heat, log_priors, seed, record.masses, turn == 0
            )
            score += change
        score = swap(graph, score, data, memory, heat, swaps if heat else 0, seed)
        edges, score = jump(graph, edges, score, data, memory, log_priors, jumps, tries, seed)
        if (stored + 1) * len(heats) <= (step + 1) * len(record.scores):
            for variable in range(p):
                put(record.graphs, stored * p + variable, get(graph, variable))
            record.scores[stored], stored = score, stored + 1
    return edges, score
