"""Finding the table among the titles, blanks and totals of a sheet or a text file."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from oneprior.data.cells import clean, is_number, typed
from oneprior.errors import OnePriorError

HEAD = 100  # rows in which to look for the header
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is as wide as the table beneath it."""
    filled = {i: {k for k, cell in enumerate(row) if cell} for i, row in enumerate(rows)}
    filled = {i: cells for i, cells in filled.items() if cells and not _is_remark(rows[i])}
    if not filled:
        raise OnePriorError("There is no table: every row is empty.")
    lower = list(filled.values())[len(filled) // 2 :]
    uses = Counter(k for cells in lower for k in cells)
    body = {k for k, count in uses.items() if 2 * count > len(lower)}
    # The corner above the rows' labels is often empty.
    needed = body - {min(body)} if len(body) > 2 else body

    def wordy(i: int) -> bool:
        return not any(map(is_number, rows[i]))

    above = None
    for i, cells in filled.items():
        if needed <= cells:
            # If this is already data, the header is the row above and lacks a name.
            if above is not None and not wordy(i) and wordy(above):
                return above if 2 * len(filled[above]) >= len(body) else i
            return i
        above = i
    return min(filled)


def _is_remark(row: Sequence[str]) -> bool:
    """Whether a row is like "Exported by:, Ann" or "# version 2, final"."""
    return sum(map(bool, row)) <= 2 and (row[0].endswith(":") or row[0].startswith("# "))


def table(header: Sequence[str], body: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """The body under its names, typed, without blank rows. Its columns are numbered from 0."""
    if all(is_number(name) for name in header if name) and not _counts_up(header):
        raise OnePriorError(
            f"The first row of the table holds numbers ({', '.join(header[:3])}, ...) where the "
            "columns' names should be. Add a header row."
        )
    names = dict(enumerate(header))
    columns = {}
    for k, column in body.items():
        column = column.rename(names.get(k, ""))
        columns[k] = column if column.dtype.kind in "iuf" else typed(column, decimal)
    frame = pd.DataFrame(columns, copy=False).dropna(how="all")
    if frame.empty:
        raise OnePriorError("The table has a header but no rows of data.")
    _refuse_totals(frame)

    used = [k for k in frame if names.get(k) or frame[k].notna().any()]
    for k in used[1:]:  # an unnamed first column labels the rows, as R and pandas write it
        if not names.get(k) and frame[k].notna().mean() > 0.5:
            raise OnePriorError(f"Column {k + 1} has values but no name in the header. Name it.")
    named = [k for k in used if names.get(k)]
    return frame[named].set_axis([names[k] for k in named], axis=1)


def _counts_up(header: Sequence[str]) -> bool:
    """Whether numbers in a header are names, like 0, 1, 2 or a run of years."""
    names = [name for name in header if name]
    return (
        len(names) > 2 and all(map(str.isdecimal, names)) and {*np.diff([*map(int, names)])} == {1}
    )


def _refuse_totals(frame: pd.DataFrame) -> None:
    labelled = any(
        TOTAL.fullmatch(clean(cell)) and (frame[k] == cell).sum() == 1
        for k, cell in frame.iloc[-1].items()
    )
    numbers = frame.select_dtypes("number").to_numpy(dtype=float)
    above, stated = np.nan_to_num(numbers[:-1], posinf=0, neginf=0), numbers[-1]
    with np.errstate(over="ignore", invalid="ignore"):
        adds_up = np.isclose(above.sum(axis=0), stated, rtol=1e-6, atol=0)
    adds_up &= np.count_nonzero(above, axis=0) > 3
    if labelled or adds_up.sum() >= max(2, np.count_nonzero(~np.isnan(stated)) - 1):
        raise OnePriorError(
            f"The last row ({frame.index.name} {frame.index[-1]}) holds totals, not an "
            "observation. Delete it."
        )
