"""Reading a table from a file, whatever program saved it."""

import codecs
import io
import os
import sys
from pathlib import Path

import pandas as pd

from oneprior.data import layout
from oneprior.data.cells import clean, decimal_marks, is_number
from oneprior.data.delimited import read_delimited
from oneprior.errors import OnePriorError, listing, unknown

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
LABELLED = {".sav": "read_sav", ".zsav": "read_sav", ".dta": "read_dta"}


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, SPSS or Stata file; "-" is text on standard input.

    Titles, blank rows and padding are passed over, and the index gives each row's place in the
    file. The options are needed only where an error asks for one.
    """
    _check(encoding, delimiter, decimal)
    file = Path(path).expanduser()
    suffix, name = file.suffix.lower(), "standard input" if path == "-" else str(path)
    try:
        raw = sys.stdin.buffer.read() if path == "-" else file.read_bytes()
        if not raw or raw.isspace():
            raise OnePriorError("It is empty.")
        if suffix in WORKBOOKS:
            return _read_workbook(raw, sheet, decimal)
        if suffix in {".parquet", ".pq"}:
            return pd.read_parquet(io.BytesIO(raw))
        if suffix in LABELLED:
            return _read_labelled(file, LABELLED[suffix], encoding)
        return read_delimited(raw, encoding=encoding, delimiter=delimiter, decimal=decimal)
    except Exception as error:  # each format's library has exceptions of its own
        reason = getattr(error, "strerror", None) or str(error).strip()
        raise OnePriorError(f"Cannot read {name}: {reason}") from error


def _check(encoding: str | None, delimiter: str | None, decimal: str | None) -> None:
    if decimal not in (None, ".", ","):
        raise OnePriorError(f'The decimal mark must be "." or ",", not {decimal!r}.')
    if delimiter is not None and len(delimiter) != 1:
        raise OnePriorError(f"The delimiter must be one character, not {delimiter!r}.")
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise OnePriorError(f"There is no encoding {encoding!r}. Try one like cp1250.") from None


def _read_workbook(raw: bytes, sheet: str | None, decimal: str | None) -> pd.DataFrame:
    with pd.ExcelFile(io.BytesIO(raw), engine="calamine") as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        names = book.sheet_names if sheet is None else [sheet]
        grids = pd.read_excel(book, names, header=None, dtype=object, na_filter=False)
    heads = {name: _head(grid) for name, grid in grids.items()}
    tables = [name for name in names if sum(any(map(is_number, row)) for row in heads[name]) > 2]
    if len(tables) > 1:
        raise OnePriorError(
            f"The sheets {listing(tables)} all hold tables. Name one with --sheet "
            "(sheet= in op.read)."
        )
    name = [*tables, *names][0]
    start = layout.find_header(heads[name])
    body = grids[name].iloc[start + 1 :]
    body.index = pd.RangeIndex(start + 2, start + 2 + len(body), name="row")
    # Only numbers that were typed as text have a decimal mark of their own.
    marks = decimal_marks(c for c in body.head(layout.HEAD).to_numpy().flat if isinstance(c, str))
    body = body.mask(body.eq("")).infer_objects()
    return layout.table(
        heads[name][start], body, decimal or (marks.pop() if len(marks) == 1 else None)
    )


def _head(grid: pd.DataFrame) -> list[list[str]]:
    """A sheet's first rows, as text."""
    rows = grid.head(layout.HEAD).to_numpy()
    return [["" if pd.isna(cell) else clean(cell) for cell in row] for row in rows]


def _read_labelled(file: Path, reader: str, encoding: str | None) -> pd.DataFrame:
    """SPSS or Stata. A variable whose values all have labels is a factor with those levels."""
    import pyreadstat

    frame, about = getattr(pyreadstat, reader)(str(file), encoding=encoding)
    for name, labels in about.variable_value_labels.items():
        present = sorted(frame[name].dropna().unique())
        if all(value in labels for value in present):
            levels = list(dict.fromkeys(labels[value] for value in present))
            frame[name] = pd.Categorical(frame[name].map(labels), categories=levels)
    frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    return frame
