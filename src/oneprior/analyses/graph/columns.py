"""Which of a frame's columns are variables, and of what kind."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.everyday.columns import TALLIES, column, counts
from oneprior.analyses.graph.variables import Categorical, Numeric, Variables, leave_out
from oneprior.data.cells import clean
from oneprior.data.variables import FEW, variable
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.priors import Dirichlet, InverseWishart

KINDS = ["auto", "numeric", "categorical"]


def variables_of(
    frame: pd.DataFrame, *, columns: Any, exclude: Any, count: Any, kind: str, prior: Any
) -> Variables:
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    weights = None if count is None else pd.Series(counts(frame, count), name=count)
    left_out = [column(frame, name).name for name in [*_listed(exclude), *_listed(count)]]
    wanted = frame.columns if columns is None else _listed(columns)
    names = [n for n in dict.fromkeys(column(frame, n).name for n in wanted) if n not in left_out]
    if len(names) < 2:
        raise OnePriorError(f"A graph needs at least two variables, not {len(names)}.")
    frame = frame[names]
    for name in frame.columns[frame.isna().all()] if len(frame) else ():
        raise OnePriorError(f"The column {name!r} is empty. {leave_out(name)}.")
    if kind == "auto":
        stated = count is not None or isinstance(prior, Dirichlet)
        kind = "numeric" if isinstance(prior, InverseWishart) else _kind(frame, stated)
    if kind == "categorical":
        return Categorical(frame, weights, prior)
    if count is not None:
        raise OnePriorError(f"Only categorical data take a count. Repeat the rows {count!r} times.")
    return Numeric(frame, prior)


def _kind(frame: pd.DataFrame, categorical: bool) -> str:
    """Numbers are categories if all have two values, or are a few codes beside other categories."""
    texts, binary, codes, measures = (list[Any]() for _ in range(4))
    for name in frame:
        values = _values(frame[name])
        if isinstance(values, pd.Categorical):
            texts.append(name)
            continue
        distinct = np.unique(values[~np.isnan(values)])
        whole = len(distinct) <= FEW and (distinct == np.round(distinct)).all()
        (binary if len(distinct) <= 2 else codes if whole else measures).append(name)
    tallies = [name for name in codes + measures if clean(name).casefold() in TALLIES]
    suspect = tallies and not categorical and set(measures) <= {tallies[0]}
    if suspect and not frame.drop(columns=tallies[0]).duplicated().any():
        raise OnePriorError(
            f"The column {tallies[0]!r} seems to count the observations in each cell. Name it: "
            f"--count {tallies[0]} (count= in Python). If it is a variable, state the kind."
        )
    if not (categorical or texts):
        return "numeric" if codes or measures or len(frame) <= 2 else "categorical"
    if measures:
        others = f"{listing(texts)} hold categories" if texts else "these data are categorical"
        raise OnePriorError(
            f"A graph's variables are all numeric or all categorical, but {listing(measures)} hold "
            f"measurements and {others}. {leave_out(min(texts or measures, measures, key=len)[0])}"
            ", or cut the measurements into classes."
        )
    return "categorical"


def _values(values: pd.Series) -> Any:
    """A refusal's remedy is reworded, since a graph has no formula."""
    try:
        return variable(values, factor=False)
    except OnePriorError as error:
        cause = re.split(r"\. Leave the column|,? (?:or )?write C\(|\. If the column", str(error))[
            0
        ]
        raise OnePriorError(
            f"{cause}. Or use --exclude {values.name}, or --kind categorical to take every column "
            "as it is written (exclude= and kind= in Python)."
        ) from None


def _listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
