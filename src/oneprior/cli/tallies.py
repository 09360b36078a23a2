"""A file's rows as each group's count, and its trials or exposure."""

import argparse
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.everyday.columns import column, counts, measurements, tally
from oneprior.cli import everyday
from oneprior.data.cells import clean, place
from oneprior.errors import OnePriorError, listing, unknown

# Outcomes that say for themselves which is the success: the second.
OBVIOUS = [("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("failure", "success")]


def outcomes(frame: pd.DataFrame, options: argparse.Namespace) -> tuple[list[Any], list[Any]]:
    """Each group's successes and trials, from rows that each have an outcome."""

    name, facts = options.columns[0], []
    names = [name] if options.by is None else [options.by, name]
    table, levels, words = tally(frame, names, options.count)
    if options.by is not None:
        chosen, groups = everyday.two_levels(levels[0], options)
        table, facts = table[[*map(levels[0].index, chosen)]], [("Groups", groups)]
    success = _success(name, levels[-1], options.success)
    hits = [level == success for level in levels[-1]]
    others = listing(level for level in levels[-1] if level != success)
    words += f"; a success is {name} = {success}" + f", and not {others}" * bool(others)
    rows = table.reshape(-1, len(hits))
    return [x for row in rows for x in (row[hits].sum(), row.sum())], [("Data", words), *facts]


def _success(name: str, levels: list[str], stated: str | None) -> str:
    """The level to count, which an obvious pair lets be absent."""

    if stated is not None and clean(stated) in levels:
        return clean(stated)
    folded = {level.casefold(): level for level in levels}
    for pair in OBVIOUS:
        if len(folded) == len(levels) and set(folded) <= set(pair):
            if stated is None:
                return folded.get(pair[1], pair[1])
            # A column of true and false is read as 1 and 0.
            for words in (pair, *OBVIOUS[1:2] * (pair == OBVIOUS[0])):
                if stated.casefold() in words:
                    level = pair[words.index(stated.casefold())]
                    return folded.get(level, level)
    if stated is not None:
        raise unknown(f"level of {name!r} called", stated, levels)
    raise OnePriorError(
        f"{name!r} holds {listing(levels)}. Say which is a success with --success LEVEL or, if "
        "these are numbers of successes, name the numbers of trials with --trials COLUMN."
    )


def totals(frame: pd.DataFrame, options: argparse.Namespace) -> tuple[list[Any], list[Any]]:
    """Each group's sums, from rows that each have a count and its trials or exposure."""

    if options.success or options.count:
        raise OnePriorError("With --trials, the column counts successes: drop --success, --count.")
    name = options.columns[0]
    events = counts(frame, name)
    if options.analysis == "two_rates":
        sizes = measurements(frame, options.size).to_numpy() if options.size else 0 * events + 1
        wrong = (sizes < 0) | np.isinf(sizes) | ((sizes == 0) & (events > 0))
        rule = "An exposure must be finite, and positive where there are events."
    else:
        sizes = counts(frame, options.size)
        wrong, rule = events > sizes, "There cannot be more successes than trials."
    if wrong.any():
        at = int(wrong.argmax())
        where = place(column(frame, options.size), at)
        raise OnePriorError(
            f"The value in {where} is {sizes[at]:g}, but {name} is {events[at]:g}. {rule}"
        )
    used = ~np.isnan(events + sizes)
    words = f"{used.sum():,} rows of {name}" + f" in {options.size}" * bool(options.size)
    facts = [("Data", words + f" ({(~used).sum():,} left out as missing)" * (not used.all()))]
    members = {name: used}
    if options.by is not None:
        members, groups = everyday.two_groups(frame, options)
        facts.append(("Groups", groups))
    return [x[rows & used].sum() for rows in members.values() for x in (events, sizes)], facts
