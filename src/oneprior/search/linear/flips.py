"""A chain in continuous time that flips one term at a time, knowing what every flip would do.

The sheets are kept rotated so that the k columns of the model span the first k rows. Below those
rows lies what is left of each other column. Within them each column of the model has a dual: the
vector whose product is 1 with that column and 0 with the model's others. Adding a term projects
the response on its remainders, and dropping one projects it on its duals, so both are scored
alike. Only reflections are applied, so nearly collinear columns keep their digits.

Numba's cache watches only this file, so all that it compiles belongs here.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.numerics.jit import jit
from oneprior.search.base import Flags
from oneprior.search.linear.kernel import ONE_BITS, ZERO, Table

TEMPER = 0.05  # the rate of even the least promising flip, beside 1 for dropping a term
FAR = 300.0  # log odds beyond which a probability is summed as a logarithm
LANES = 16  # rows are padded to a multiple of this, so that no loop along them has a remainder


class Block(NamedTuple):
    """The terms in play. Term 0 is what every model has."""

    sheets: Floats  # [sheet, row, column], padded, with the response after the last term
    edges: Ints  # each term's first column, and then the response's
    floors: Floats  # the squared length at which what is left of a column is only rounding
    pairs: Ints  # [pair, 2]: a term and one of its margins
    bonuses: Floats  # added to each term's log odds
    log_priors: Floats  # by the number of terms, term 0 aside
    largest: int


class Clock(NamedTuple):
    duration: float
    pace: float  # the flips to expect in a unit of time
    often: float  # the share of visits to note


class Record(NamedTuple):
    """What a stretch of the chain saw."""

    sums: Floats  # [term, 2]: the time weighted by its probability of being in, and out
    faint: Floats  # the logs of the parts of those sums that would underflow
    path: Flags  # [visit, term], for the visits that were noted
    scores: Floats  # their log evidence
    weights: Floats
    noted: Ints  # how many they were, including any that found no room
    flips: Floats  # how many were made
    drifts: Floats  # each term's rate of entering less that of leaving, summed over the time
    gains: Floats  # the log posterior ratio of flipping each term, at the end
    reach: Floats  # the most columns and the least RSS that were looked up


class Room(NamedTuple):
    """Scratch arrays."""

    columns: Floats
    duals: Floats
    squares: Floats  # [sheet, column]: of the remainder or the dual
    crosses: Floats  # its product with the response
    vectors: Floats
    rates: Floats
    ratios: Floats  # the exponentials of the gains
    barred: Flags


def hop(block: Block, inside: Flags, table: Table, clock: Clock, moments: int, seed: int) -> Record:
    """Run the chain for a time from the model that `inside` flags, which is updated."""
    terms, (sheets, rows, width) = len(inside), block.sheets.shape
    record = Record(
        sums=np.zeros((terms, 2)),
        faint=np.full((terms, 2), -np.inf),
        path=np.empty((moments, terms), dtype=bool),
        scores=np.empty(moments),
        weights=np.empty(moments),
        noted=np.zeros(1, dtype=np.int64),
        flips=np.zeros(1),
        drifts=np.zeros(terms),
        gains=np.empty(terms),
        reach=np.array([0.0, 1.0]),
    )
    room = Room(
        block.sheets.copy(),
        np.zeros((sheets, rows, width)),
        np.empty((sheets, width)),
        np.empty((sheets, width)),
        np.empty((int(np.diff(block.edges[1:]).max(initial=1)) + 1, max(rows, width))),
        np.empty(terms),
        np.empty(terms),
        np.empty(terms, dtype=bool),
    )
    _hop(block, inside, table, *clock, np.uint64(seed), room, record)
    return record


@jit
def _hop(
    block: Block,
    inside: Flags,
    table: Table,
    duration: float,
    pace: float,
    often: float,
    seed: Any,
    room: Room,
    record: Record,
) -> None:
    size, count, volume = ZERO, ZERO - 1, 0.0
    for term in range(len(inside)):
        if inside[term]:
            volume += _flip(room, block.edges[term], block.edges[term + 1], size, ZERO + 1)
            size, count = size + block.edges[term + 1] - block.edges[term], count + 1
    now = 0.0
    while True:
        record.flips[0] += 1
        _measure(room, size, block.edges[-1])
        score = _gains(block, inside, table, room, record, size, count)
        total, scale = _rates(inside, record.gains, room)
        # The mean stay, cut off at the end, stands in for the stay that is drawn.
        stay = min(scale / total, 1e100)
        flipping = -math.expm1((now - duration) / stay)
        for term in range(len(inside) if total else 0):
            record.drifts[term] += (1 - 2 * inside[term]) * room.rates[term] * (flipping / total)
        if scale == 1:  # otherwise the stay is too short to count
            _tally(inside, room, record, stay * flipping)
            # Half the visits that are noted go by time, and half by flips, to see rare models too.
            # Large models are dear to work on, and alike for long, so fewer of them are noted.
            chance = min(1.0, often * (1 + stay * flipping * pace) / min(2 + (size / 24) ** 3, 24))
            seed, uniform = _draw(seed)
            if uniform <= chance:
                _note(inside, record, score + volume, stay * flipping / chance)
        seed, uniform = _draw(seed)
        now -= stay * math.log(uniform)
        if total == 0 or not now < duration:
            return
        seed, uniform = _draw(seed)
        term, passed = 0, 0.0
        while passed < uniform * total:
            term += 1
            passed += room.rates[term]
        sign = -1 if inside[term] else 1
        volume += _flip(room, block.edges[term], block.edges[term + 1], size, sign)
        size, count = size + sign * (block.edges[term + 1] - block.edges[term]), count + sign
        inside[term] = not inside[term]


@jit
def _draw(seed: Any) -> tuple[Any, float]:
    """SplitMix64: the next state, and a uniform number in (0, 1]."""
    bits = seed = seed + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return seed, (((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) + 1.0) * 2.0**-53


@jit
def _flip(room: Room, first: int, end: int, size: int, sign: int) -> float:
    """Add or drop these columns. Returns the change in log √(det second / det first)."""
    change, mirror, sums = 0.0, room.vectors[0], room.vectors[1]
    for sheet in range(len(room.columns)):
        columns, duals = room.columns[sheet], room.duals[sheet]
        for column in range(first, end):
            k = size + sign * (column - first)
            if sign > 0:
                length = _mirror(columns, column, k, len(columns), k, mirror)
                _reflect(columns, k, len(columns), mirror, sums)
                for row in range(k):
                    mirror[row] = -columns[row, column] / length
                _combine(duals, ZERO, k, mirror, duals[k])
                duals[k, column] = 1 / length
            else:
                length = _mirror(duals, column, ZERO, k, k - 1, mirror)
                _reflect(columns, ZERO, k, mirror, sums)
                _reflect(duals, ZERO, k, mirror, sums)
                for row in range(k):
                    duals[row, column] = 0.0
            if len(room.columns) == 2:
                change += (2 * sheet - 1) * math.log(abs(length))
    return change


@jit
def _mirror(matrix: Floats, column: int, start: int, stop: int, onto: int, mirror: Floats) -> float:
    """Find the reflection that takes part of a column onto one row, and its value there."""
    square = 0.0
    for row in range(start, stop):
        square += matrix[row, column] ** 2
    length = -math.copysign(math.sqrt(square), matrix[onto, column])
    scale = 1 / math.sqrt(square - length * matrix[onto, column])
    for row in range(start, stop):
        mirror[row] = scale * matrix[row, column]
    mirror[onto] -= scale * length
    return length


@jit
def _reflect(matrix: Floats, start: int, stop: int, mirror: Floats, sums: Floats) -> None:
    _combine(matrix, start, stop, mirror, sums)
    for row in range(start, stop):
        weight, values = mirror[row], matrix[row]
        for column in range(len(values)):
            values[column] -= weight * sums[column]


@jit
def _combine(matrix: Floats, start: int, stop: int, weights: Floats, sums: Floats) -> None:
    for column in range(matrix.shape[1]):
        sums[column] = 0.0
    for row in range(start, stop):
        weight, values = weights[row], matrix[row]
        for column in range(len(values)):
            sums[column] += weight * values[column]


@jit
def _measure(room: Room, size: int, response: int) -> None:
    for sheet in range(len(room.columns)):
        squares, crosses = room.squares[sheet], room.crosses[sheet]
        for column in range(len(squares)):
            squares[column] = crosses[column] = 0.0
        for row in range(room.columns.shape[1]):
            values = room.duals[sheet, row] if row < size else room.columns[sheet, row]
            weight = room.columns[sheet, row, response]
            for column in range(len(values)):
                value = values[column]
                squares[column] += value * value
                crosses[column] += value * weight


@jit
def _gains(
    block: Block, inside: Flags, table: Table, room: Room, record: Record, size: int, count: int
) -> float:
    """Fill in the gains, and return the score of the model as it is."""
    gains, response, sheets = record.gains, block.edges[-1], len(room.columns)
    for term in range(len(inside)):
        grown = size + block.edges[term + 1] - block.edges[term]
        room.barred[term] = term == 0 or (not inside[term] and grown > block.largest)
        gains[term] = 0.0
    for pair in range(len(block.pairs)):
        term, margin = block.pairs[pair, 0], block.pairs[pair, 1]
        room.barred[term] |= not inside[margin]
        room.barred[margin] |= inside[term]
    score, most, least = 0.0, size, record.reach[1]
    for sheet in range(sheets):
        squares, crosses = room.squares[sheet], room.crosses[sheet]
        residual = max(squares[response], block.floors[response])
        floor = max(1e-15 * residual, block.floors[response])
        score += _look_up(table, sheet, size, residual)
        least = min(least, residual)
        for term in range(len(inside)):
            if room.barred[term]:
                continue
            first, end, sign = block.edges[term], block.edges[term + 1], 1 - 2 * inside[term]
            if end == first + 1:
                clear = squares[first] > block.floors[first]
                explained = crosses[first] ** 2 / squares[first]
                volume = math.log(squares[first]) if sheets == 2 else 0.0
            else:
                clear, explained, volume = _project(block, room, sheet, first, end, size, sign)
            if not clear and sign > 0:
                room.barred[term] = True
                continue
            after, grown = max(residual - sign * explained, floor), size + sign * (end - first)
            most, least = max(most, grown), min(least, after)
            gains[term] += (
                _look_up(table, sheet, grown, after) + (sheets - 1) * (sheet - 0.5) * volume
            )
    for term in range(len(inside)):
        if room.barred[term]:
            gains[term] = -math.inf
        else:
            sign = 1 - 2 * inside[term]
            odds = block.log_priors[count + sign] - block.log_priors[count]
            gains[term] += odds + sign * block.bonuses[term] - score
    record.reach[0], record.reach[1] = max(record.reach[0], most), least
    return score


@jit
def _project(
    block: Block, room: Room, sheet: int, first: int, end: int, size: int, sign: int
) -> tuple[bool, float, float]:
    """Gram–Schmidt on a wide term: whether it has full rank, its share of the RSS, its log det."""
    columns, vectors = room.columns[sheet], room.vectors
    source = columns if sign > 0 else room.duals[sheet]
    start, stop = (size, len(columns)) if sign > 0 else (ZERO, size)
    width, explained, volume = end - first, 0.0, 0.0
    for row in range(start, stop):
        vectors[width, row] = columns[row, block.edges[-1]]
        for j in range(width):
            vectors[j, row] = source[row, first + j]
    for j in range(width):
        square = 0.0
        for row in range(start, stop):
            square += vectors[j, row] ** 2
        if sign > 0 and square <= block.floors[first + j]:
            return False, 0.0, 0.0
        for later in range(j + 1, width + 1):
            cross = 0.0
            for row in range(start, stop):
                cross += vectors[j, row] * vectors[later, row]
            for row in range(start, stop):
                vectors[later, row] -= cross / square * vectors[j, row]
        explained, volume = explained + cross**2 / square, volume + math.log(square)
    return True, explained, volume


@jit
def _look_up(table: Table, sheet: int, size: int, residual: float) -> float:
    v = min(max(1 + table.stretch * (1 - residual) / residual, 1.0), table.limit)
    bits = np.float64(v).view(np.int64) - ONE_BITS
    x = np.int64(bits << (52 - table.shift) & (2**52 - 1) | ONE_BITS).view(np.float64) - 1.5
    c = table.coefficients[sheet, np.uint64(table.starts[np.uint64(size)] + (bits >> table.shift))]
    x2 = x * x
    high = (c[0] * x + c[1]) * x2 + (c[2] * x + c[3])
    return high * (x2 * x2) + ((c[4] * x + c[5]) * x2 + (c[6] * x + c[7]))


@jit
def _rates(inside: Flags, gains: Floats, room: Room) -> tuple[float, float]:
    """Fill in the rates of the flips. Returns their total, and the scale that keeps them finite.

    A term with conditional odds t enters at the rate t + TEMPER (1 + t), and leaves at that rate
    over t. So a term that matters is often let go for a moment, in which a rival can take its
    place.
    """
    top = FAR
    for term in range(len(inside)):
        top = max(top, gains[term])
    shift = top - FAR
    scale, total = math.exp(-min(shift, 2 * FAR)) if shift else 1.0, 0.0
    for term in range(len(inside)):
        ratio = room.ratios[term] = math.exp(max(gains[term] - shift, -2 * FAR))
        rate = (scale if inside[term] else ratio) + TEMPER * (scale + ratio)
        room.rates[term] = rate if gains[term] > -math.inf else 0.0
        total += room.rates[term]
    return total, scale


@jit
def _tally(inside: Flags, room: Room, record: Record, time: float) -> None:
    """Credit the time to each term's two sides, by their probabilities given the other terms."""
    for term in range(len(inside)):
        gain, here, there = record.gains[term], 1 - inside[term], 0 + inside[term]
        if gain > -FAR:
            staying = time / (1 + room.ratios[term])
            record.sums[term, here] += staying
            record.sums[term, there] += staying * room.ratios[term]
        else:
            record.sums[term, here] += time
            if gain > -math.inf:
                record.faint[term, there] = np.logaddexp(
                    record.faint[term, there], gain + math.log(time)
                )


@jit
def _note(inside: Flags, record: Record, score: float, weight: float) -> None:
    row = record.noted[0]
    record.noted[0] += 1
    if row < len(record.scores):
        record.scores[row], record.weights[row] = score, weight
        for term in range(len(inside)):
            record.path[row, term] = inside[term]
