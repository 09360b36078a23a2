"""A frame's column as numbers or as a factor, and never the one in mistake for the other."""

import re
import unicodedata
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from oneprior.data.cells import MISSING_NUMBER, clean, is_number, place
from oneprior.errors import OnePriorError, listing
from oneprior.numerics import Floats

FEW = 12  # distinct values; more are seldom the levels of a factor
NUMERIC_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
MEASURE = re.compile(r"\W{0,2}\d[\d.,/: -]*\D{0,8}")  # such as "12 kg", "(3.5)" or a date

Values: TypeAlias = Floats | pd.Categorical


def variable(column: pd.Series, *, factor: bool) -> Values:
    """The column as what it holds, or as a factor if the formula says that it is one."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    if _holds_numbers(column):
        values = numbers(column)
        return _factor(values) if factor else values
    kind = pd.api.types.infer_dtype(column)
    if not factor and kind not in ("string", "mixed", "mixed-integer"):
        raise OnePriorError(
            f"Column {column.name!r} holds {kind} values. Convert them to numbers, write "
            f"C({_written(column)}) to make them a factor, or leave the column out."
        )
    levels = _text(column)
    if not factor:
        _refuse_numbers(column, levels)
        _refuse_labels(column, levels)
        _refuse_respellings(column, levels)
    return levels


def numbers(column: pd.Series) -> Floats:
    """A column that must be numeric, with NaN where it is missing."""
    if not _holds_numbers(column):
        texts = [clean(cell) for cell in column]
        odd = (i for i, t in enumerate(texts) if not is_number(t) and not pd.isna(column.iloc[i]))
        position = next(odd, 0)
        raise OnePriorError(
            f"Numbers are needed, but {place(column, position)} holds the text {texts[position]!r}."
        )
    if column.dtype == np.float64:
        return column.to_numpy()
    return column.to_numpy(dtype=float, na_value=np.nan)


def as_levels(column: pd.Series, levels: pd.Index) -> pd.Categorical:
    """New values of a factor, which must be among the levels that were fitted."""
    known, given = [clean(level) for level in levels], _text(column)
    for level in given.categories:
        if level not in known:
            raise OnePriorError(
                f"The level {level!r} in {place(column, int(np.argmax(given == level)))} was not "
                f"in the fitted data, whose levels are {listing(known)}."
            )
    codes = np.array([*map(known.index, given.categories), -1])
    return pd.Categorical.from_codes(codes[given.codes], levels)


def _holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "iufb" or pd.api.types.infer_dtype(column) in NUMERIC_KINDS


def _factor(values: Floats) -> pd.Categorical:
    levels = pd.Categorical(values)
    names = [int(x) if x.is_integer() else x for x in levels.categories.tolist()]
    return levels.rename_categories(pd.Index(names, dtype=object))


def _text(column: pd.Series) -> pd.Categorical:
    try:
        codes, cells = pd.factorize(column)
    except TypeError:
        raise OnePriorError(f"Column {column.name!r} has several values in a cell.") from None
    texts: list[Any] = [clean(cell) or None for cell in cells]
    return pd.Categorical([*texts, None])[codes]


def _refuse_numbers(column: pd.Series, levels: pd.Categorical) -> None:
    """Text that is mostly numbers is more likely a numeric column gone wrong than a factor."""
    names, counts = levels.categories, levels.value_counts().to_numpy()
    numeric = np.array([is_number(name) for name in names], dtype=bool)
    remedy = f"If the column is a factor, write C({_written(column)})."
    if numeric.all():
        plain = all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names)
        if not plain or len(names) > min(FEW, counts.sum() / 2):
            raise OnePriorError(
                f"Column {column.name!r} holds numbers as text, such as {listing(names[:3])}. "
                f"Write them all in one way, or convert them to numbers. {remedy}"
            )
    elif 2 * numeric.sum() > len(names) or 2 * counts[numeric].sum() >= counts.sum():
        words = [name for name in names[~numeric] if name.casefold() not in MISSING_NUMBER]
        position = int(np.argmax(levels.isin(words or names[~numeric])))
        raise OnePriorError(
            f"The text {levels[position]!r} in {place(column, position)} is not a number, though "
            f"most of the column is. Correct it, or empty the cell if it is missing. {remedy}"
        )


def _refuse_labels(column: pd.Series, levels: pd.Categorical) -> None:
    names, present = levels.categories, int(levels.notna().sum())
    measures = sum(bool(MEASURE.fullmatch(name)) for name in names)
    if measures > max(FEW, len(names) / 2):
        guess = "measurements or dates written as text. Make them plain numbers"
    elif len(names) == present > 2 or len(names) > max(FEW, present / 2):
        guess = f"labels for the rows. Leave the column out, as in y ~ . - {_written(column)}"
    else:
        return
    raise OnePriorError(
        f"Column {column.name!r} has {len(names)} different texts in {present} rows, such as "
        f"{listing(names[:3])}, so they look like {guess}, or write C({_written(column)}) if it "
        "is a factor."
    )


def _refuse_respellings(column: pd.Series, levels: pd.Categorical) -> None:
    """Levels like "Male" and "male." are one level typed twice; "AA" and "Aa" may not be."""
    seen: dict[str, str] = {}
    for name, count in levels.value_counts().sort_values(ascending=False).items():
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if seen.setdefault(key, name) != name and (len(key) > 2 or count <= 2):
            raise OnePriorError(
                f"The level {name!r} in {place(column, int(np.argmax(levels == name)))} looks "
                f"like another spelling of {seen[key]!r}. Correct it, or write "
                f"C({_written(column)}) if they really differ."
            )


def _written(column: pd.Series) -> str:
    """The column's name as a formula would have it."""
    name = str(column.name)
    return name if name.isidentifier() else f"`{name}`"
