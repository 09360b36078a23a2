"""Moves of one edge.

Let S be the common neighbours of two variables. Their edge can go if S is complete, and can come
if S separates them.
"""

import math
from typing import Any

from oneprior.numerics import Floats
from oneprior.numerics.registers import get, put
from oneprior.search.graphs.kernel.bits import Set, Sets, below, first, only, rest
from oneprior.search.graphs.kernel.scores import Memory, gain
from oneprior.search.graphs.kernel.tools import inner, uniform
from oneprior.search.graphs.margins import Statistics


@inner
def _reach(graph: Sets, start: Set, within: Set, goal: Set) -> Set:
    """What paths through these variables lead to, or enough of it to meet the goal."""
    found = waiting = start
    while waiting and not found & goal:
        new = get(graph, first(waiting)) & within & ~found
        found, waiting = found | new, rest(waiting) | new
    return found


@inner
def _around(graph: Sets, members: Set) -> Set:
    found = members
    while members:
        found, members = found | get(graph, first(members)), rest(members)
    return found


@inner
def sweep(
    graph: Sets,
    edges: int,
    data: Statistics,
    memory: Memory,
    heat: float,
    log_priors: Floats,
    seed: Any,
    masses: Floats,
    moving: bool,
) -> tuple[int, float]:
    """Redraw each edge that can change, given the others; or only add its chances to `masses`.

    Gives the new number of edges and the change in the score. Without heat, data are ignored.
    """
    change = 0.0
    everyone = below(get(graph, 0), len(graph) - 1)
    nobody = linked = everyone ^ everyone
    for u in range(len(graph) - 1):
        me = only(everyone, u)
        if not linked & me:
            linked = _reach(graph, me, everyone, nobody)
        # An edge that closes a cycle must close a triangle.
        waiting = (_around(graph, get(graph, u)) | ~linked) & everyone & ~below(me, u)
        while waiting:
            v, waiting = first(waiting), rest(waiting)
            you, mine = only(me, v), get(graph, u)
            shared = left = mine & get(graph, v)
            common, joined = everyone, bool(mine & you)
            while left:
                common &= get(graph, first(left)) | (left ^ rest(left))
                left = rest(left)
            if joined:
                if shared & ~common:
                    masses[u, v, 0] += not moving
                    masses[u, v, 2] += not moving
                    continue
            # A shortest path that avoids S runs among the common neighbours of S.
            elif shared and _reach(graph, me, common & ~shared, you) & you:
                continue
            worth = gain(data, memory, shared, me, you) if heat else 0.0
            without = edges - joined
            against = math.exp(log_priors[without] - log_priors[without + 1] - heat * worth)
            if not moving:
                masses[u, v, 0] += 1 / (1 + against)
                masses[u, v, 1] += 1 / (1 + 1 / against)
                masses[u, v, 2] += 1
            elif (uniform(seed) * (1 + against) < 1) != joined:
                put(graph, u, mine ^ you)
                put(graph, v, get(graph, v) ^ me)
                edges, change = without + (not joined), change + (-worth if joined else worth)
                if not shared:
                    linked = _reach(graph, me, everyone, nobody)
                waiting = (_around(graph, mine ^ you) | ~linked) & everyone & ~below(me, v)
    return edges, change
