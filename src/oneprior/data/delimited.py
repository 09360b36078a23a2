"""Tables in text: CSV, TSV and their kin."""

import csv
import io
import re
from itertools import islice

import charset_normalizer
import pandas as pd

from oneprior.data import layout
from oneprior.data.cells import clean, decimal_marks
from oneprior.errors import OnePriorError

# A table of numbers has too few letters to tell one Windows code page from another.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DELIMITERS = "\t;|,"  # the comma last, since it also marks decimals


def read_delimited(
    raw: bytes, *, encoding: str | None, delimiter: str | None, decimal: str | None
) -> pd.DataFrame:
    """The table in a text file, indexed by line number."""
    candidates = [encoding] if encoding else ENCODINGS
    matches = charset_normalizer.from_bytes(raw, cp_isolation=candidates, threshold=10)
    match = min(matches, key=lambda m: m.encoding != "utf_8", default=None)  # never valid by chance
    if match is None:
        raise OnePriorError(
            f"This is not text in {', '.join(candidates)}. Name its encoding with --encoding "
            "(encoding= in op.read), or give a workbook or other format its usual extension."
        )
    text = str(match).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    head = re.match(rf"(?:[^\n]*\n?){{0,{2 * layout.HEAD}}}", text)
    assert head is not None
    lines = head[0].split("\n")
    delimiter = delimiter or _sniff(lines)

    reader = csv.reader(io.StringIO(head[0]), delimiter=delimiter, skipinitialspace=True)
    rows = [([*map(clean, row)], reader.line_num) for row in islice(reader, layout.HEAD)]
    start = layout.find_header([row for row, _ in rows])
    header, line = rows[start]
    marks = decimal_marks(cell for row, _ in rows[start + 1 :] for cell in row)
    decimal = decimal or (marks.pop() if len(marks) == 1 else None)

    source = io.StringIO(text)
    body = pd.read_csv(
        source,
        sep=delimiter,
        header=None,
        names=range(max(len(row) for row, _ in rows[start:])),
        skiprows=start + 1,
        skipinitialspace=True,
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=[""],
        decimal=decimal if decimal and decimal != delimiter else ".",
        low_memory=False,
    )
    body.index = pd.RangeIndex(line + 1, line + 1 + len(body), name="line")
    _refuse_overflow(header, body)
    return layout.table(header, body, decimal)


def _sniff(lines: list[str]) -> str:
    """The delimiter of the middle lines, which are clear of titles and footnotes."""
    filled = [line for line in lines if line.strip(DELIMITERS + " ")]
    middle = filled[len(filled) // 2 : max(len(filled) * 3 // 4, len(filled) // 2 + 2)]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    try:
        return sniffer.sniff("\n".join(middle), DELIMITERS).delimiter
    except csv.Error:  # a single column has none
        return ","


def _refuse_overflow(header: list[str], body: pd.DataFrame) -> None:
    """A cell beyond the header's end means that the cells before it may have slid."""
    beyond = body.iloc[:, len(header) :].notna().any(axis=1)
    if beyond.any():
        raise OnePriorError(
            f"Line {beyond.idxmax()} has more cells than the header has names ({len(header)}). "
            "Look for a decimal comma or a delimiter inside a cell, or a column with no name."
        )
