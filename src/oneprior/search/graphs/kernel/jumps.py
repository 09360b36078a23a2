"""Moves of several edges: swaps of one for another, and jumps between learnt patterns."""

import math
from typing import Any, NamedTuple

from oneprior.numerics import Floats, Ints
from oneprior.numerics.registers import get, put
from oneprior.search.graphs.kernel.bits import Set, Sets, below, first, only, rest, size
from oneprior.search.graphs.kernel.scores import Memory, margin
from oneprior.search.graphs.kernel.tools import inner, uniform
from oneprior.search.graphs.margins import Statistics

STRAY = 0.3  # the share of a jump's pairs in which a graph may differ from the pattern it is in


class Jumps(NamedTuple):
    """Each jump has some pairs, and two opposite patterns of edges on them."""

    starts: Ints  # each jump's first pair, and then the end
    pairs: Ints  # [pair, 3]: its variables, and the pattern that has the edge
    chances: Floats  # [pair, pattern]: of the edge


@inner(forceinline=True)
def _has(graph: Sets, u: int, v: int) -> bool:
    return bool(get(graph, u) & only(get(graph, u), v))


@inner(forceinline=True)
def _toggle(graph: Sets, u: int, v: int) -> None:
    put(graph, u, get(graph, u) ^ only(get(graph, u), v))
    put(graph, v, get(graph, v) ^ only(get(graph, v), u))


@inner(forceinline=True)
def _in_square(graph: Sets, u: int, v: int) -> bool:
    """Whether the pair is a side or a diagonal of a cycle of four that has no chord."""
    mine, yours = get(graph, u), get(graph, v)
    if _has(graph, u, v):
        ends = only(mine, u) | only(mine, v)
        left, far = mine & ~yours & ~ends, yours & ~mine & ~ends
        while left and not get(graph, first(left)) & far:
            left = rest(left)
    else:
        left = mine & yours
        while left and not rest(left) & ~get(graph, first(left)):
            left = rest(left)
    return bool(left)


@inner
def _score(graph: Sets, data: Statistics, memory: Memory) -> float:
    """Take away variables whose neighbours are all joined. If some remain, the score is −∞."""
    unsure = left = below(get(graph, 0), len(graph) - 1)
    total = 0.0
    while unsure:
        me = unsure ^ rest(unsure)
        parents = others = get(graph, first(me)) & left
        while others and not rest(others) & ~get(graph, first(others)):
            others = rest(others)
        unsure ^= me
        if not others:
            total += margin(data, memory, parents | me) - margin(data, memory, parents)
            left, unsure = left ^ me, unsure | parents
    return -math.inf if left else total


@inner
def _any(members: Set, seed: Any) -> int:
    for _ in range(int(uniform(seed) * size(members))):
        members = rest(members)
    return first(members)


@inner
def _ease(graph: Sets, u: int, v: int) -> float:
    """In proportion to the chance of drawing this edge, and then two given common neighbours."""
    mine, yours = get(graph, u), get(graph, v)
    return (1 / size(mine) + 1 / size(yours)) / size(mine & yours) ** 2


@inner
def swap(
    graph: Sets, score: float, data: Statistics, memory: Memory, heat: float, tries: int, seed: Any
) -> float:
    """Give an edge another end, or turn it into the other diagonal of a square."""
    for _ in range(tries):
        u = int(uniform(seed) * len(graph))
        if not get(graph, u):
            continue
        v = _any(get(graph, u), seed)
        shared, turning = get(graph, u) & get(graph, v), uniform(seed) < 0.5
        x, y, there = u, int(uniform(seed) * len(graph)), 1.0
        if turning:
            if not shared:
                continue
            x, y, there = _any(shared, seed), _any(shared, seed), _ease(graph, u, v)
        if x == y or _has(graph, x, y):
            continue
        _toggle(graph, u, v)
        _toggle(graph, x, y)
        if not (_in_square(graph, u, v) or _in_square(graph, x, y)):
            new_score, back = _score(graph, data, memory), _ease(graph, x, y) if turning else 1.0
            if uniform(seed) * there < back * math.exp(heat * (new_score - score)):
                score = new_score
                continue
        _toggle(graph, u, v)
        _toggle(graph, x, y)
    return score


@inner
def jump(
    graph: Sets,
    edges: int,
    score: float,
    data: Statistics,
    memory: Memory,
    log_priors: Floats,
    jumps: Jumps,
    tries: int,
    seed: Any,
) -> tuple[int, float]:
    """If the graph is near one pattern of a jump, redraw those pairs from the other pattern.

    The result must be near that one, so that the same jump can lead back.
    """
    (starts, pairs, chances), changed = jumps, memory.changed
    for _ in range(tries):
        which = int(uniform(seed) * (len(starts) - 1))
        start, stop, unlike = starts[which], starts[which + 1], 0
        for k in range(start, stop):
            unlike += _has(graph, pairs[k, 0], pairs[k, 1]) == pairs[k, 2]
        allowed = STRAY * (stop - start)
        if allowed < unlike < stop - start - allowed:
            continue
        here = int(unlike > allowed)
        odds, stray, count, new_edges = 1.0, 0, 0, edges
        for k in range(start, stop):
            old, new = _has(graph, pairs[k, 0], pairs[k, 1]), uniform(seed) < chances[k, 1 - here]
            back, there = chances[k, here], chances[k, 1 - here]
            odds *= (back if old else 1 - back) / (there if new else 1 - there)
            stray += new == (pairs[k, 2] == here)
            changed[count] = k
            count, new_edges = count + (new != old), new_edges + new - old
        if stray > allowed:
            continue
        for k in changed[:count]:
            _toggle(graph, pairs[k, 0], pairs[k, 1])
        for k in changed[:count]:  # most failures show here, at a fraction of the cost
            if _in_square(graph, pairs[k, 0], pairs[k, 1]):
                break
        else:
            new_score = _score(graph, data, memory)
            log = new_score - score + log_priors[new_edges] - log_priors[edges]
            if uniform(seed) < odds * math.exp(log):
                edges, score = new_edges, new_score
                continue
        for k in changed[:count]:
            _toggle(graph, pairs[k, 0], pairs[k, 1])
    return edges, score
