"""The log evidence of a set of variables, as `margins` defines it, with a cache."""

import math
from typing import NamedTuple

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.numerics.registers import get, put
from oneprior.search.graphs.kernel.bits import Set, Sets, digest, first, rest
from oneprior.search.graphs.kernel.tools import inner
from oneprior.search.graphs.margins import Statistics


class Memory(NamedTuple):
    """Sets that were scored lately, by their hash, and room to score another."""

    keys: Sets  # zeros at first, which is right: the empty set scores 0
    values: Floats
    factor: Floats  # [variable, variable]
    labels: Ints  # for each variable or cell
    slots: Ints  # [2, a power of two above twice the cells]
    sums: Floats  # [2, as many]
    changed: Ints  # the pairs that a jump has changed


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
def _margin(data: Statistics, memory: Memory, members: Set) -> float:
    if not members:
        return 0.0
    if len(data.matrices):
        return _normal_margin(data, memory, members)
    return _table_margin(data, memory, members)


@inner(forceinline=True)
def margin(data: Statistics, memory: Memory, members: Set) -> float:
    slot = np.uint64(digest(members) & len(memory.values) - 1)
    if not get(memory.keys, slot) == members:  # noqa: SIM201
        put(memory.keys, slot, members)
        memory.values[slot] = _margin(data, memory, members)
    return memory.values[slot]


@inner(forceinline=True)
def gain(data: Statistics, memory: Memory, given: Set, one: Set, other: Set) -> float:
    """What an edge adds to the score, where `given` separates its ends."""
    total, neither = 0.0, one ^ one
    for corner in range(4):
        members = given | (one if corner & 1 else neither) | (other if corner & 2 else neither)
        total += margin(data, memory, members) * (-1 if 0 < corner < 3 else 1)
    return total
