"""The inner loops of the walk, written once for NumPy and for Numba (see `lanes`).

A node of the tree has decided the first terms, and holds a triangle for the columns that remain,
as D and U in UᵀDU: the diagonal stores D, since that of U is 1. Including the next term just
drops its rows. Excluding it absorbs them into the rows below. Nodes sit side by side in lanes,
and each level doubles them in place: lane l includes the term, and lane l + count excludes it.

Numba's cache watches only this file, so all that it compiles belongs here.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.search.linear.lanes import (
    as_bits,
    as_float,
    as_index,
    highest,
    ones_in,
    pick,
    polynomial,
    shifted,
    span,
    total,
)

DEAD = -1e15  # the log weight of a subset that is not admissible
TINY = 1e-100  # stands for zero on a diagonal, so that nothing divides by zero
ZERO: Any = np.int64(0)  # for a literal 0, Numba would compile a callee again
LOG_2 = math.log(2)
ROUNDER = 1.5 * 2**52  # adding this leaves the nearest integer in the low bits
ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))
ONE_BITS = 1023 << 52
EXP2_SERIES = tuple(LOG_2**k / math.factorial(k) for k in range(11, -1, -1))


class Tree(NamedTuple):
    """The terms, in the order in which they are decided. Sets of them are bit masks."""

    edges: Ints  # each term's first column, and then the response's
    needs: Ints  # the earlier terms that a term cannot enter without
    needed_by: Ints  # the terms that it cannot be left out of
    floors: Floats  # a column's D at or below which it is collinear, or 0 if it never is
    largest: int  # the most columns in a subset


class Nodes(NamedTuple):
    """Nodes in lanes, along the last axis, and room to work on them."""

    factors: Floats  # [sheet, row, column, lane]
    masks: Ints
    sizes: Ints
    offsets: Floats  # what the log weight has gathered on the way down
    work: Floats
    cells: Ints


class Table(NamedTuple):
    """Functions of size and signal, as polynomials on cells of v = 1 + stretch · signal."""

    coefficients: Floats  # [function, cell, power from the highest]
    starts: Ints  # each size's first cell
    stretch: float
    shift: int  # dropping this many bits from v leaves its cell
    limit: float  # the largest v


def grow(parents: Nodes, index: Ints, nodes: Nodes, tree: Tree, level: int, stop: int) -> None:
    """Copy the indexed parents into `nodes`, and decide the terms from `level` up to `stop`."""
    count, order = len(index), nodes.factors.shape[1]
    corner = parents.factors.shape[1] - order
    for sheet in range(len(nodes.factors)):
        for i in range(order):
            source, target = parents.factors[sheet, corner + i], nodes.factors[sheet, i]
            for k in span(i, order):
                for lane in span(0, count):
                    target[k, lane] = source[shifted(k, corner), index[lane]]
    for lane in span(0, count):
        nodes.masks[lane] = parents.masks[index[lane]]
        nodes.sizes[lane] = parents.sizes[index[lane]]
        nodes.offsets[lane] = parents.offsets[index[lane]]
    for term in range(level, stop):
        _branch(nodes, count << (term - level), tree, term)


def _branch(nodes: Nodes, count: int, tree: Tree, term: int) -> None:
    order = nodes.factors.shape[1]
    base = tree.edges[-1] + 1 - order
    first, end = tree.edges[term] - base, tree.edges[term + 1] - base
    masks, sizes, offsets, work = nodes.masks, nodes.sizes, nodes.offsets, nodes.work

    for lane in span(0, count):
        twin, mask, size = shifted(lane, count), masks[lane], sizes[lane]
        masks[twin], sizes[twin], offsets[twin] = mask, size, offsets[lane]
        masks[lane], sizes[lane] = mask | 1 << term, size + (end - first)

    needs, needed_by, largest = tree.needs[term], tree.needed_by[term], tree.largest
    if needs or needed_by or base + end > largest:
        for lane in span(0, count):
            twin = shifted(lane, count)
            allowed = (masks[twin] & needs == needs) & (sizes[lane] <= largest)
            offsets[lane] = pick(allowed, offsets[lane], DEAD)
            offsets[twin] = pick(masks[twin] & needed_by == 0, offsets[twin], DEAD)
    for j in range(first, end):
        pivots, floor = nodes.factors[0, j, j], tree.floors[base + j]
        if floor:
            for lane in span(0, count):
                offsets[lane] = pick(pivots[lane] > floor, offsets[lane], DEAD)
        if len(nodes.factors) == 2:
            for lane in span(0, count):
                offsets[lane] += np.log(nodes.factors[1, j, j, lane] / pivots[lane]) / 2

    for sheet in range(len(nodes.factors)):
        factor = nodes.factors[sheet]
        for i in range(first, order):
            for k in span(max(i, end), order):
                for lane in span(0, count):
                    factor[i, k, shifted(lane, count)] = factor[i, k, lane]
        for j in range(first, end):
            for lane in span(0, count):
                work[0, lane] = factor[j, j, lane]
            _absorb(factor, j, end, order, count, count, work)


def _absorb(
    factor: Floats, j: int, first: int, end: int, count: int, to: int, work: Floats
) -> None:
    """Add row j of the twin lanes, weighted by work[0], to the triangles `to` lanes along.

    These are Givens rotations without square roots. They only ever add to D, so a residual sum
    of squares keeps its digits however small it is.
    """
    x, weight, old_share, new_share, last = factor[j], work[0], work[1], work[2], end - 1
    if first == last:
        for lane in span(0, count):
            factor[last, last, shifted(lane, to)] += (
                weight[lane] * x[last, shifted(lane, count)] ** 2
            )
        return
    for i in range(first, last - 1):
        u = factor[i]
        for lane in span(0, count):
            here, twin = shifted(lane, to), shifted(lane, count)
            grown, old, new = _rotation(u[i, here], weight[lane], x[i, twin])
            u[i, here], old_share[lane], new_share[lane] = grown, old, new
            weight[lane] *= old
        for k in span(i + 1, end):
            for lane in span(0, count):
                here, twin = shifted(lane, to), shifted(lane, count)
                left = x[k, twin] - x[i, twin] * u[k, here]
                u[k, here] = old_share[lane] * u[k, here] + new_share[lane] * x[k, twin]
                x[k, twin] = left
    # Most rows are short, so it pays that their last two columns take one pass and store less.
    i, u = last - 1, factor[last - 1]
    for lane in span(0, count):
        here, twin = shifted(lane, to), shifted(lane, count)
        grown, old, new = _rotation(u[i, here], weight[lane], x[i, twin])
        left = x[last, twin] - x[i, twin] * u[last, here]
        u[i, here], u[last, here] = grown, old * u[last, here] + new * x[last, twin]
        factor[last, last, here] += weight[lane] * old * left * left


def _rotation(d: Any, weight: Any, entry: Any) -> tuple[Any, Any, Any]:
    """D once it has taken in a weighted entry, and the shares of the old row and the new in U."""
    grown = d + weight * entry * entry
    inverse = 1 / grown
    return grown, d * inverse, weight * entry * inverse


def _locate(nodes: Nodes, count: int, sheet: int, table: Table) -> None:
    """Find each leaf's cell in the table, and its place there between -1/2 and 1/2."""
    residuals, places, cells = nodes.factors[sheet, -1, -1], nodes.work[0], nodes.cells
    stretch, shift, limit = table.stretch, table.shift, table.limit
    for lane in span(0, count):
        v = 1 + stretch * (1 - residuals[lane]) / residuals[lane]
        bits = as_bits(pick(v > 1, pick(v < limit, v, limit), 1.0)) - ONE_BITS
        cells[lane] = bits >> shift
        places[lane] = as_float((bits << (52 - shift)) & (2**52 - 1) | ONE_BITS) - 1.5


def _look_up(nodes: Nodes, count: int, table: Table, function: int, sums: Floats) -> None:
    """Add one of the table's functions, at the places last located, to `sums`."""
    coefficients, places = table.coefficients[function], nodes.work[0]
    for lane in span(0, count):
        cell = as_index(table.starts[as_index(nodes.sizes[lane])] + nodes.cells[lane])
        sums[lane] += polynomial(coefficients, cell, places[lane])


def _weigh(nodes: Nodes, count: int, scores: Table, log_priors: Floats) -> None:
    """Turn the leaves' offsets into their log weights: prior times evidence."""
    for lane in span(0, count):
        nodes.offsets[lane] += log_priors[as_index(ones_in(nodes.masks[lane]))]
    for sheet in range(len(nodes.factors)):
        _locate(nodes, count, sheet, scores)
        _look_up(nodes, count, scores, sheet, nodes.offsets)


def _split(logs: Floats, count: int, less: float, fractions: Floats, powers: Ints) -> None:
    """Write exp(logs − less) as fraction · 2^power, which can neither overflow nor underflow."""
    for lane in span(0, count):
        x = (logs[lane] - less) * (1 / LOG_2)
        rounded = x + ROUNDER
        rest = x - (rounded - ROUNDER)
        value = EXP2_SERIES[0]
        for k in range(1, len(EXP2_SERIES)):
            value = value * rest + EXP2_SERIES[k]
        fractions[lane] = value
        powers[lane] = as_bits(rounded) - ROUNDER_BITS


def _two_to(power: Any) -> Any:
    """2^power for a power that is not positive, stopping at about TINY."""
    return as_float((pick(power > -332, power, -332) << 52) + ONE_BITS)


def tally(nodes: Nodes, count: int, level: int, stop: int, masses: Floats) -> None:
    """Sum the log weights in `offsets` back up from `stop` to the `count` lanes of `level`.

    On the way, masses[term] gathers the log weight with the term and that without it.
    """
    fractions, powers = nodes.work[0], nodes.cells
    _split(nodes.offsets, count << (stop - level), 0.0, fractions, powers)
    for term in range(stop - 1, level - 1, -1):
        half = count << (term - level)
        for side in range(2):
            top, mass = powers[side * half], 0.0
            for lane in span(side * half, side * half + half):
                top = highest(top, powers[lane])
            for lane in span(side * half, side * half + half):
                mass = total(mass, fractions[lane] * _two_to(powers[lane] - top))
            masses[term, side] = np.logaddexp(masses[term, side], np.log(mass) + top * LOG_2)
        for lane in span(0, half):
            twin = shifted(lane, half)
            own, other = powers[lane], powers[twin]
            top = pick(own > other, own, other)
            scaled = fractions[twin] * _two_to(other - top)
            fractions[lane] = fractions[lane] * _two_to(own - top) + scaled
            powers[lane] = top
    for lane in span(0, count):
        nodes.offsets[lane] = np.log(fractions[lane]) + powers[lane] * LOG_2


def weigh_leaves(
    parents: Nodes,
    index: Ints,
    nodes: Nodes,
    tree: Tree,
    level: int,
    group: int,
    scores: Table,
    log_priors: Floats,
    masses: Floats,
    leaves: Floats,
    sums: Floats,
) -> int:
    """Write the log weight of every leaf below the parents, and each parent's sum of them.

    The parents go a group at a time, so that their leaves stay in cache. Returns the number of
    admissible leaves.
    """
    stop, alive = len(tree.needs), 0
    for start in range(0, len(index), group):
        count = min(group, len(index) - start)
        grow(parents, index[start : start + count], nodes, tree, level, stop)
        _weigh(nodes, count << (stop - level), scores, log_priors)
        for lane in span(0, count << (stop - level)):
            leaves[shifted(lane, start << (stop - level))] = nodes.offsets[lane]
            alive = total(alive, pick(nodes.offsets[lane] > DEAD / 2, 1, 0))
        tally(nodes, count, level, stop, masses)
        for lane in span(0, count):
            sums[shifted(lane, start)] = nodes.offsets[lane]
    return alive


def fold(nodes: Nodes, count: int, tree: Tree, level: int, stop: int, moments: Floats) -> None:
    """Merge the lanes' posteriors back up from `stop` to the `count` lanes of `level`.

    moments[0] holds the weighted sums of s σ² and σ². The rest is a triangle for the weighted
    second moments of (1, −s, the last coefficient, ..., the first one decided so far), so its
    first row is the weight and the mean, and the rows below are the scatter about that.
    """
    factor, sums, triangle, work = nodes.factors[0], moments[0], moments[1:], nodes.work
    order = len(factor)
    base = tree.edges[-1] + 1 - order
    for term in range(stop - 1, level - 1, -1):
        half = count << (term - level)
        known, end = (
            order - (tree.edges[term + 1] - base) + 1,
            order - (tree.edges[term] - base) + 1,
        )
        for q in range(known, end):
            _back_substitute(factor, order - q, tree.floors[base + order - q], half, moments, work)
        for j in range(known):
            for lane in span(0, half):
                twin = shifted(lane, half)
                work[0, lane] = triangle[j, j, twin]
                triangle[j, j, twin] = 1.0
            for q in span(known, end):
                for lane in span(half, 2 * half):
                    triangle[j, q, lane] = 0.0
            _absorb(triangle, j, j, end, half, ZERO, work)
        for k in span(0, 2):
            for lane in span(0, half):
                sums[k, lane] += sums[k, shifted(lane, half)]


def _back_substitute(
    factor: Floats, j: int, floor: float, count: int, moments: Floats, work: Floats
) -> None:
    """Give column j's coefficient its place in the posteriors that include it.

    It is minus row j of U times the later variables, plus noise of variance s σ² / D.
    """
    order, triangle, slope = len(factor), moments[1:], work[0]
    q = order - j
    # A collinear column has next to no weight, but must be kept out: its row is boundless.
    for lane in span(0, count):
        triangle[0, q, lane], pivot = 0.0, factor[j, j, lane]
        triangle[q, q, lane] = pick(pivot > floor, moments[0, 0, lane] / pivot, 0.0) + TINY
    for later in range(1, q):
        for lane in span(0, count):
            slope[lane] = pick(factor[j, j, lane] > floor, -factor[j, order - later, lane], 0.0)
            triangle[later, q, lane] = slope[lane]
        for i in span(0, later):
            for lane in span(0, count):
                triangle[i, q, lane] += triangle[i, later, lane] * slope[lane]


def average_leaves(
    parents: Nodes,
    index: Ints,
    nodes: Nodes,
    tree: Tree,
    level: int,
    group: int,
    scores: Table,
    log_priors: Floats,
    log_total: float,
    constant: float,
    shrinkage: Table,
    inverse_degrees: Floats,
    moments: Floats,
    averages: Floats,
) -> None:
    """Write the posterior of each parent, as `fold` holds it, into `averages`.

    1 − s is `constant` if the table of its first two moments is empty.
    """
    stop, order = len(tree.needs), nodes.factors.shape[1]
    weights, means, variances = moments[1, 0], moments[1, 1], moments[2, 1]
    residuals, scales = nodes.factors[0, -1, -1], nodes.work[0]
    for start in range(0, len(index), group):
        count = min(group, len(index) - start)
        leaves = count << (stop - level)
        grow(parents, index[start : start + count], nodes, tree, level, stop)
        _weigh(nodes, leaves, scores, log_priors)
        _split(nodes.offsets, leaves, log_total + 2 * LOG_2, weights, nodes.cells)
        for lane in span(0, leaves):
            weights[lane] *= 4 * _two_to(nodes.cells[lane])
            means[lane], variances[lane] = constant, constant * constant
        if len(shrinkage.coefficients):
            _locate(nodes, leaves, ZERO, shrinkage)
            for function, sums in enumerate((means, variances)):
                _look_up(nodes, leaves, shrinkage, function, sums)
        for lane in span(0, leaves):
            scales[lane] = weights[lane] * inverse_degrees[as_index(nodes.sizes[lane])]
        for lane in span(0, leaves):
            # Given t = 1 − s, the mean of σ² is (RSS + t (1 − RSS)) / (degrees − 2).
            t, t_squared, rss = means[lane], variances[lane], residuals[lane]
            moments[0, 0, lane] = scales[lane] * ((1 - t) * rss + (t - t_squared) * (1 - rss))
            moments[0, 1, lane] = scales[lane] * (rss + t * (1 - rss))
            variances[lane] = pick(t_squared > t * t, t_squared - t * t, 0.0) * weights[lane] + TINY
            means[lane] = t - 1
        fold(nodes, count, tree, level, stop, moments)
        for i in range(order + 2):
            for k in span(max(i - 1, 0), order + 1 if i else 2):
                for lane in span(0, count):
                    averages[i, k, shifted(lane, start)] = moments[i, k, lane]
