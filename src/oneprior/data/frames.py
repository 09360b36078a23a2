"""Any table that the caller has, as a pandas frame."""

import os
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import pandas as pd

from oneprior.errors import OnePriorError


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas or polars frame, an Arrow table, a dict of columns, or the path of a file."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):  # one row, as frame.iloc[0] gives it
        return data.to_frame().T.infer_objects()
    if isinstance(data, str | os.PathLike):
        from oneprior.data.files import read

        return read(data)
    if isinstance(data, Mapping):
        one_row = all(map(pd.api.types.is_scalar, data.values()))
        try:
            return pd.DataFrame([data] if one_row else dict(data), copy=False)
        except ValueError as error:
            raise OnePriorError(f"These columns do not make a table: {error}.") from None
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise OnePriorError(
            "The data must be a data frame, a dict of columns or the path of a file, "
            f"not {type(data).__name__}."
        )
    columns = {
        column.name: column.to_numpy() if column.dtype.is_float() else column.to_pandas()
        for column in frame.iter_columns()
    }
    return pd.DataFrame(columns, copy=False)
