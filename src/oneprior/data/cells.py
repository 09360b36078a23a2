"""What the text in a cell means: a number, a word, or nothing."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from oneprior.errors import OnePriorError

# Among words only these exact spellings are missing, as "Na" and "null" can be levels.
MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "#N/A", "<NA>"}
MISSING_NUMBER = {text.casefold() for text in MISSING} | {"."}
TRUTH = {"true": 1.0, "false": 0.0}
SYMBOLS = "%$€£¥"


def _pattern(point: str, groups: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{groups} '’][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+)"
    return re.compile(rf"[+-]?(?:{digits}(?:e[+-]?[0-9]+)?|inf(?:inity)?)", re.IGNORECASE)


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}  # by decimal mark


def clean(cell: object) -> str:
    """A cell as text, without padding, and with one spelling for each accent and whole number."""
    if isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 1e15:
        return str(int(cell))
    return unicodedata.normalize("NFC", " ".join(str(cell).replace("\0", "").split()))


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(_bare(text)) for pattern in NUMBER.values())


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some of these cells need in order to be numbers: 1,5 does; 1,500 does not."""
    marks: set[str] = set()
    for text in map(_bare, islice(texts, 20_000)):  # plenty, and a wide table has millions
        fitting = [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(text)]
        if len(fitting) == 1:
            marks.update(fitting)
    return marks


def place(column: pd.Series, position: int) -> str:
    """A cell's place, as its owner would look for it."""
    return f"column {column.name!r}, {column.index.name or 'row'} {column.index[position]}"


def typed(column: pd.Series, decimal: str | None) -> pd.Series:
    """A column of a file as numbers if every cell is one or is missing, and as text if not.

    `decimal` is the mark that the rest of the file uses, if that is known.
    """
    codes, cells = pd.factorize(column)
    texts = [clean(cell) for cell in cells]
    present = [text for text in texts if text.casefold() not in MISSING_NUMBER]
    meaning: dict[str, object]
    if all(text.casefold() in TRUTH for text in present):
        meaning, dtype = {text: TRUTH[text.casefold()] for text in present}, "float64"
    elif mark := _mark(column, present, decimal):
        meaning, dtype = {text: _value(text, mark) for text in present}, "float64"
    else:
        meaning, dtype = {text: text for text in texts if text not in MISSING}, "object"
        if {"EU", "AS", "SA", "AF", "US", "ZA"} & set(meaning):
            meaning["NA"] = "NA"  # North America, or Namibia
    values = np.array([*(meaning.get(text, np.nan) for text in texts), np.nan], dtype=dtype)
    return pd.Series(values[codes], index=column.index, name=column.name, dtype=dtype)


def _mark(column: pd.Series, texts: list[str], decimal: str | None) -> str | None:
    """The decimal mark under which all the texts are numbers in one unit, if there is one."""
    bare = [_bare(text) for text in texts]
    fitting = [mark for mark, pattern in NUMBER.items() if all(map(pattern.fullmatch, bare))]
    if not fitting or len({"".join(c for c in text if c in SYMBOLS) for text in texts}) > 1:
        return None
    if len(fitting) == 1:
        return fitting[0]
    doubtful = next((text for text in texts if "," in text), None)
    if doubtful and not decimal:
        position = next(i for i, cell in enumerate(column) if clean(cell) == doubtful)
        raise OnePriorError(
            f"In {place(column, position)}, the comma in {doubtful!r} could mark decimals or "
            "thousands. Name the decimal mark: --decimal , or --decimal . (decimal= in op.read)."
        )
    return decimal or "."


def _bare(text: str) -> str:
    """A number in plain characters, without a per cent or currency sign."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    sign = text[:1] if text[:1] in "+-" else ""
    return sign + text[len(sign) :].strip(SYMBOLS + " ")


def _value(text: str, mark: str) -> float:
    grouping = "[, '’]" if mark == "." else "[. '’]"
    return float(re.sub(grouping, "", _bare(text)).replace(",", "."))
