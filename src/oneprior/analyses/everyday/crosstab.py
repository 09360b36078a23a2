"""A two-way table from a frame, which holds either the table itself or a row for each case."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from oneprior.analyses.everyday.columns import TALLIES, column, counts, tally
from oneprior.data.cells import clean, is_number, place
from oneprior.data.frames import as_frame
from oneprior.errors import OnePriorError, listing
from oneprior.numerics import Floats

TOTALS = {"total", "totals", "sum", "all", "grand total", "overall"}
NAME_THEM = "name the two factors: ROWS COLUMNS after the file (rows= and columns= in Python)"


class Crosstab(NamedTuple):
    """`labels` name the tables, if there are several."""

    counts: Floats
    levels: Any
    labels: list[str] | None
    facts: list[tuple[str, str]]


def crosstab(data: Any, rows: Any, columns: Any, count: Any, by: Any) -> Crosstab:
    frame = as_frame(data)
    if rows is None and columns is None:
        rows, columns, count = _layout(frame, count, by)
    if columns is None and count is None and by is None:
        return _wide(frame, rows)
    if rows is None or columns is None:
        raise OnePriorError(f"Among {listing(frame.columns)}, {NAME_THEM}.")
    factors = [rows, columns] if by is None else [by, rows, columns]
    if len({*map(clean, factors), count}) <= len(factors):
        raise OnePriorError(f"Each factor and the count need a column of their own: {factors}.")
    table, levels, words = tally(frame, factors, count)
    for name, names in zip(factors[-2:], levels[-2:], strict=True):
        if len(names) > max(table.sum() / 2, 12):
            raise OnePriorError(
                f"Column {name!r} has {len(names)} different values in {table.sum():g} cases, so "
                "it is hardly a factor. Group its values first."
            )
    words = (
        f"{rows} (rows) by {columns} (columns){'' if by is None else f', in each {by}'}; {words}"
    )
    return Crosstab(table, levels[-2:], None if by is None else levels[0], [("Data", words)])


def _layout(frame: pd.DataFrame, count: Any, by: Any) -> tuple[Any, Any, Any]:
    """The columns of the factors and of the count. A wide table has at most a column of labels."""
    taken = {clean(name) for name in (count, by) if name is not None}
    names = [name for name in frame.columns if clean(name) not in taken]
    tallies = [name for name in names if clean(name).casefold() in TALLIES]
    if count is None and len(names) == 3 and len(tallies) == 1:
        count, names = tallies[0], [name for name in names if name != tallies[0]]
    texts = [name for name in names if _is_text(column(frame, name))]
    if len(names) == 2 and (texts or count is not None or by is not None):
        return names[0], names[1], count
    if len(texts) > 1 or count is not None or by is not None:
        raise OnePriorError(f"Among {listing(frame.columns)}, {NAME_THEM}.")
    if not texts and _is_numbered(frame.index):
        _refuse_ambiguous(frame)
    return (texts[0] if texts else None), None, None


def _is_text(values: pd.Series) -> bool:
    """Whether it is mostly words, rather than counts with a slip among them."""
    if values.dtype.kind in "iuf":
        return False
    return 2 * sum(is_number(clean(x)) for x in values.dropna()) < values.count() or (
        isinstance(values.dtype, pd.CategoricalDtype) or clean(values.iloc[-1]).casefold() in TOTALS
    )


def _is_numbered(index: pd.Index) -> bool:
    """Whether it only says where each row was: a file's line, or pandas's default."""
    return index.dtype.kind in "iu" and index.name in (None, "line", "row")


def _refuse_ambiguous(frame: pd.DataFrame) -> None:
    """A frame of numbers may be coded observations, or a table whose first column is labels."""
    first, as_counts = frame.iloc[:, 0], "If every cell is a count, use --counts (.to_numpy())."
    if (len(frame) >= 6 and 2 * frame.nunique().min() <= len(frame)) or len(frame) > 30:
        raise OnePriorError(
            f"These {len(frame)} rows look like coded observations. If so, {NAME_THEM}. {as_counts}"
        )
    rising = first.is_monotonic_increasing and first.is_unique
    if frame.shape[1] > 2 and rising:
        raise OnePriorError(
            f"The column {first.name!r} rises from row to row, so it may hold the rows' labels. If "
            f"so, name it after the file (rows= in Python). {as_counts}"
        )


def _wide(frame: pd.DataFrame, labels: Any) -> Crosstab:
    given = frame.index if labels is None else column(frame, labels)
    body = frame if labels is None else frame.drop(columns=given.name)
    rows = [clean(name) for name in given]
    if labels is None and _is_numbered(frame.index):
        rows = [str(k) for k in range(len(frame))]
    elif len(set(rows)) < len(rows):
        raise OnePriorError(
            f"The label {max(rows, key=rows.count)!r} is on several rows, so this is not a table "
            f"of counts. If each row is an observation, {NAME_THEM}."
        )
    table = np.reshape([counts(body, name) for name in body.columns], body.shape[::-1]).T
    for i, j in np.argwhere(np.isnan(table))[:1]:
        raise OnePriorError(
            f"The count in {place(body.iloc[:, j], i)} is missing. Write 0 for none."
        )
    levels, facts = [rows, [clean(name) for name in body.columns]], []
    for axis, kind in enumerate(("row", "column")):
        lines = table.swapaxes(0, axis)
        for k in [k for k, name in enumerate(levels[axis]) if name.casefold() in TOTALS][-1:]:
            if (2 * lines[k] == lines.sum(0)).all():
                facts += [("Left out", f"the {kind} {levels[axis].pop(k)!r}, which adds the rest")]
                table = np.delete(table, k, axis)
            elif levels[axis][k].casefold() != "all":
                raise OnePriorError(
                    f"The {kind} {levels[axis][k]!r} is not the sum of the others. Correct it, "
                    "remove it, or rename it if it is a level."
                )
    return Crosstab(table, levels, None, facts)
