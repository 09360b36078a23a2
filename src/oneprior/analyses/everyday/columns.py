"""A frame's columns as a test needs them: measurements, groups and counts."""

import re
from typing import Any

import numpy as np
import pandas as pd

from oneprior.data.cells import clean, place
from oneprior.data.variables import numbers, variable
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.numerics import Floats

TALLIES = ("count", "counts", "freq", "frequency", "n")  # what a count column is often called


def column(frame: pd.DataFrame, name: Any) -> pd.Series:
    found = [place for place, title in enumerate(frame.columns) if clean(title) == clean(name)]
    if not found:
        raise unknown("column", name, map(str, frame.columns))
    if len(found) > 1:
        raise OnePriorError(f"{len(found)} columns are called {name!r}. Give each its own name.")
    return frame.iloc[:, found[0]]


def measurements(frame: pd.DataFrame, name: Any) -> pd.Series:
    values = column(frame, name)
    return pd.Series(numbers(values), index=frame.index, name=values.name)


def factor(frame: pd.DataFrame, name: Any) -> pd.Categorical:
    """The levels that occur, as text. "C(name)" waives the checks for mistyped levels."""
    forced = name not in frame.columns and re.fullmatch(r"C\(`?(.*?)`?\)", str(name))
    values = column(frame, forced[1] if forced else name)
    numeric = values.dtype.kind in "iufb"
    levels = pd.Categorical(variable(values, factor=numeric or bool(forced)))
    levels = levels.remove_unused_categories()
    return levels.rename_categories([clean(level) for level in levels.categories])


def counts(frame: pd.DataFrame, name: Any) -> Floats:
    """Whole numbers of 0 or more, with NaN where one is missing."""
    values = column(frame, name)
    found = numbers(values)
    for kind, wrong in (
        ("negative", found < 0),
        ("too large", found >= 2**53),
        ("fractional", found > np.floor(found)),
    ):
        if wrong.any():
            at = int(wrong.argmax())
            raise OnePriorError(
                f"The count {found[at]} in {place(values, at)} is {kind}. Counts are whole "
                "numbers of 0 or more, not proportions or weights."
            )
    return found


def tally(frame: pd.DataFrame, names: list[Any], count: Any) -> tuple[Floats, list[list[str]], str]:
    """The table of these factors, their levels, and the rows used, in words."""
    factors = [factor(frame, name) for name in names]
    weights = np.ones(len(frame)) if count is None else counts(frame, count)
    used = ~np.isnan(weights) & np.all([levels.codes >= 0 for levels in factors], axis=0)
    shape = [len(levels.categories) for levels in factors]
    if not used.any():
        needed = listing(names if count is None else [*names, count])
        raise OnePriorError(f"Too few observations: no row has a value in all of {needed}.")
    if np.prod(shape) > 10**7:
        raise OnePriorError(f"A table of {' by '.join(map(str, shape))} has over 10^7 cells.")
    table = np.zeros(shape)
    np.add.at(table, tuple(levels.codes[used] for levels in factors), weights[used])
    words = f"{used.sum():,} rows" + ("" if count is None else f", weighted by {count!r}")
    if not used.all():
        words += f" ({(~used).sum():,} left out as missing)"
    unused = [title for title in frame.columns if str(title).casefold() in TALLIES]
    if count is None and unused and unused[0] not in names:
        if np.ptp(table) == 0:
            raise OnePriorError(
                f"Every cell has the same number of rows, so the column {unused[0]!r} seems to "
                f"hold the counts. Name it: --count {unused[0]} (count= in Python)."
            )
        words += f"; each counts once, since {unused[0]!r} was not named as the count"
    return table, [list(levels.categories) for levels in factors], words
