"""The inner loops of a chain on decomposable graphs. Importing this module loads Numba.

A graph is an array of sets, the neighbours of each variable. Let S be the common neighbours of u
and v. Their edge can go if S is complete, and can come if S separates them. It adds
f(S + u + v) + f(S) − f(S + u) − f(S + v) to the score, where f is the log evidence of a set.

Numba's cache watches only this file: touch it after a change to `bits`.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.search.graphs.bits import below, digest, first, get, only, put, rest
from oneprior.search.graphs.margins import Statistics

Sets = Any  # an array of them
Set = Any
# Without reference counts, passing an array costs nothing; the kernel allocates none.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
inner = partial(numba.njit, no_cpython_wrapper=True, **OPTIONS)


def outer(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(function, nogil=True, cache=True, **OPTIONS)
    except RuntimeError:  # nowhere to write the cache
        return numba.njit(function, nogil=True, **OPTIONS)


class Memory(NamedTuple):
    """Sets that were scored lately, by their hash, and room to score another."""

    keys: Sets  # zeros at first, which is right: the empty set scores 0
    values: Floats
    factor: Floats  # [variable, variable]
    labels: Ints  # for each variable or cell
    slots: Ints  # [2, a power of two above twice the cells]
    sums: Floats  # [2, as many]


class Record(NamedTuple):
    """What a chain notes of the graphs that it draws."""

    masses: Floats  # [u, v, 3]: summed chances of an edge and of none, and the number of terms
    graphs: Sets  # a sample of them, end to end
    scores: Floats
    sizes: Ints  # the number of edges after each sweep


@inner
def _normal_margin(data: Statistics, memory: Memory, members: Set) -> float:
    """Log determinants by elimination: L below the diagonal times D, and Lᵀ and 1/D from it."""
    factor, places, size, total = memory.factor, memory.labels, 0, 0.0
    while members:
        places[size], members, size = first(members), rest(members), size + 1
    for which in range(len(data.matrices)):
        log, product = 0.0, 1.0
        for k in range(size):
            for j in range(k + 1):
                entry = data.matrices[which, places[k], places[j]]
                for i in range(j):
                    entry -= factor[k, i] * factor[i, j]
                factor[k, j] = entry
                factor[j, k] = entry * factor[j, j] if j < k else 1 / entry
            product *= entry
            if not 1e-100 < product < 1e100:
                log, product = log + math.log(product), 1.0
        total += (which - 0.5) * (data.deltas[which] + size - 1) * (log + math.log(product))
    return total + data.by_size[size]


@inner
def _renumber(labels: Ints, slots: Ints) -> int:
    """Number the distinct labels from 0 and count them, through a hash table."""
    found, last = 0, slots.shape[1] - 1
    for slot in range(last + 1):
        slots[0, slot] = -1
    for cell in range(len(labels)):
        slot = labels[cell] * 0x1E3779B97F4A7C15 >> 32 & last
        while slots[0, slot] >= 0 and slots[0, slot] != labels[cell]:
            slot = slot + 1 & last
        if slots[0, slot] < 0:
            slots[0, slot], slots[1, slot], found = labels[cell], found, found + 1
        labels[cell] = slots[1, slot]
    return found


@inner
def _table_margin(data: Statistics, memory: Memory, members: Set) -> float:
    labels, sums, span, log_alpha = memory.labels, memory.sums, 1, data.log_weight
    for cell in range(len(labels)):
        labels[cell] = 0
    while members:
        variable, members = first(members), rest(members)
        codes, levels = data.codes[variable], data.levels[variable]
        if span > 2**32:
            span = _renumber(labels, memory.slots)
        for cell in range(len(labels)):
            labels[cell] = labels[cell] * levels + codes[cell]
        span, log_alpha = span * levels, log_alpha - math.log(levels)
    if span > sums.shape[1]:
        span = _renumber(labels, memory.slots)
    for label in range(span):
        sums[0, label] = sums[1, label] = 0
    for cell in range(len(labels)):
        sums[0, np.uint64(labels[cell])] += data.counts[cell]
    for cell in range(len(data.alpha)):
        sums[1, labels[cell]] += data.alpha[cell]
    total, alpha = data.by_size[0], math.exp(log_alpha)
    start = log_alpha - math.lgamma(alpha + 1)
    for label in range(span):
        if sums[0, label] > 0:
            if len(data.alpha):
                alpha = sums[1, label]
                start = -math.lgamma(alpha)
            total += start + math.lgamma(alpha + sums[0, label])
    return total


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
def _uniform(seed: Any) -> float:
    """SplitMix64."""
    seed[0] = bits = seed[0] + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53


@inner
def _margin(data: Statistics, memory: Memory, members: Set) -> float:
    if not members:
        return 0.0
    if len(data.matrices):
        return _normal_margin(data, memory, members)
    return _table_margin(data, memory, members)


@inner
def _sweep(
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
    keys, values, change = memory.keys, memory.values, 0.0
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
            gain = 0.0
            for corner in range(4 if heat else 0):
                members = shared | (me if corner & 1 else nobody) | (you if corner & 2 else nobody)
                slot = np.uint64(digest(members) & len(values) - 1)
                if not get(keys, slot) == members:  # noqa: SIM201
                    put(keys, slot, members)
                    values[slot] = _margin(data, memory, members)
                gain += -values[slot] if 0 < corner < 3 else values[slot]
            without = edges - joined
            against = math.exp(log_priors[without] - log_priors[without + 1] - heat * gain)
            if not moving:
                masses[u, v, 0] += 1 / (1 + against)
                masses[u, v, 1] += 1 / (1 + 1 / against)
                masses[u, v, 2] += 1
            elif (_uniform(seed) * (1 + against) < 1) != joined:
                put(graph, u, mine ^ you)
                put(graph, v, get(graph, v) ^ me)
                edges, change = without + (not joined), change + (-gain if joined else gain)
                if not shared:
                    linked = _reach(graph, me, everyone, nobody)
                waiting = (_around(graph, mine ^ you) | ~linked) & everyone & ~below(me, v)
    return edges, change


@outer
def walk(
    graph: Sets,
    edges: int,
    score: float,
    data: Statistics,
    memory: Memory,
    heats: Floats,
    log_priors: Floats,
    log_boosts: Floats,
    rate: float,
    seed: Any,
    record: Record,
) -> tuple[int, float, int, int]:
    """Sweep once at each heat, under the boosted prior: `log_priors` has a row for it, then one
    for the plain prior. Drawing a graph with chance rate / boost undoes the boost.

    Gives the edges and the score at the end, and how many graphs were drawn and how many stored.
    """
    drawn, stored, p = 0, 0, len(graph)
    for step in range(len(heats)):
        chance = rate * math.exp(-log_boosts[edges])
        for turn in range(1 if _uniform(seed) < chance else 0, -1, -1):
            if turn:
                drawn += 1
                # A reservoir: every graph drawn is equally likely to stay.
                place = stored if stored < len(record.scores) else int(_uniform(seed) * drawn)
                if place < len(record.scores):
                    stored, record.scores[place] = max(stored, place + 1), score
                    for variable in range(p):
                        put(record.graphs, place * p + variable, get(graph, variable))
            edges, change = _sweep(
                graph,
                edges,
                data,
                memory,
                heats[step],
                log_priors[turn],
                seed,
                record.masses,
                turn == 0,
            )
            score += change
        record.sizes[step] = edges
    return edges, score, drawn, stored
