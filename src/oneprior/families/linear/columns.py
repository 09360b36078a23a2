"""The rows behind a regression, read once for a model and all its submodels."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oneprior.errors import OnePriorError, listing
from oneprior.families.linear.scatter import Scatter
from oneprior.numerics import Floats


class Columns:
    """Named vectors of one length."""

    def __init__(self, vectors: Mapping[str, ArrayLike]) -> None:
        self.vectors = {str(name): _vector(name, values) for name, values in vectors.items()}
        self.n = len(next(iter(self.vectors.values())))
        self._places = {name: place for place, name in enumerate(self.vectors)}
        self._scatter: Scatter | None = None

    def places(self, names: Iterable[str]) -> list[int]:
        return [self._places[name] for name in names]

    def basis(self, names: Iterable[str]) -> list[str]:
        """Those of the columns that the intercept and the earlier ones do not determine."""
        known = list(self.vectors)
        scatter = self._scatter or self._read()
        return [known[place] for place in scatter.basis(self.places(names))]

    def observe(self, data: Any) -> "Response":
        """The response, with the statistics that it has together with these columns."""
        if isinstance(data, Response) and data.columns is self:
            return data
        values = _vector("y", data)
        return Response(values, self, self._read(("y", values)))

    def _read(self, *more: tuple[str, Floats]) -> Scatter:
        vectors = [*self.vectors.items(), *more]
        if self.n < 2:
            raise OnePriorError(f"A regression needs at least 2 rows, not {self.n}.")
        for name, vector in vectors:
            if len(vector) != self.n:
                raise OnePriorError(
                    f"{name!r} has {len(vector)} values, but {vectors[0][0]!r} has {self.n}: "
                    "every column needs one value for each row."
                )
        scatter = Scatter.of([vector for _, vector in vectors])
        if not math.isfinite(scatter.factor.sum()):
            bad = (name for name, vector in vectors if not np.isfinite(vector).all())
            raise OnePriorError(f"There are missing or infinite values in {listing(bad)}.")
        self._scatter = scatter
        return scatter


@dataclass(frozen=True, eq=False)
class Response:
    """The vector y, which NumPy can read as such, and its sufficient statistics."""

    values: Floats
    columns: Columns
    scatter: Scatter

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype, copy=copy)

    def statistics(self, names: Iterable[str]) -> Scatter:
        """The statistics of these columns followed by the response."""
        return self.scatter.select([*self.columns.places(names), -1])


def _vector(name: object, values: Any) -> Floats:
    try:
        vector = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise OnePriorError(f"{name!r} must hold numbers: {error}.") from None
    if vector.ndim != 1:
        raise OnePriorError(f"{name!r} must be a vector, but its shape is {vector.shape}.")
    return vector
