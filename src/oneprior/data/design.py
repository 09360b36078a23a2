"""The full model's columns, built once and grouped by term."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning
from numpy.typing import NDArray

from oneprior.data import variables
from oneprior.data.cells import place
from oneprior.data.formula import FUNCTIONS, Formula, composed
from oneprior.data.variables import Values
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.numerics import Floats

Mask = NDArray[np.bool_]


class Design:
    """A formula applied to the rows of a frame that have every value it needs.

    `response` is a factor or a matrix, and `y` is the same if it is one column of numbers.
    `beside` has the sum of the formula's offsets, and its trials, where it has them.
    """

    def __init__(self, formula: Formula, frame: pd.DataFrame) -> None:
        self.formula = formula
        declared = formula.declared_factors()
        aside = [term for terms in formula.beside.values() for term in terms]
        series = self._series(frame, [formula.response, *formula.terms.values(), *aside])
        values = {a: variables.variable(s, factor=a in declared) for a, s in series.items()}
        values, complete, self.missing = self._complete(series, values)
        self.n, self.left_out = int(complete.sum()), int((~complete).sum())
        if self.n < 3:
            gaps = f"; values are missing in {listing(self.missing)}" if self.missing else ""
            raise OnePriorError(f"The model needs 3 complete rows but has {self.n}{gaps}.")
        self._levels = {}
        for alias, column in values.items():
            if isinstance(column, pd.Categorical):
                values[alias] = column = column.remove_unused_categories()
                self._levels[alias] = column.categories
                if len(column.categories) < 2:
                    raise constant(formula.label(alias))

        # A numeric column that stands alone needs no encoding, and so no copy.
        uses = Counter(str(f) for term in formula.terms.values() for f in term.factors)
        self._plain = {str(t) for t in formula.terms.values() if uses[str(t)] == 1} & {
            alias for alias in values if alias not in self._levels
        }
        encoded = [term for term in formula.terms.values() if str(term) not in self._plain]
        self._spec: Any = (
            formulaic.ModelSpec(formulaic.Formula(["1", *encoded])) if encoded else None
        )
        self.rows = rows = frame.index[complete] if self.left_out else frame.index
        self.response = self._value(formula.response, values, rows)
        self.beside = {
            role: sum(self._numbers(term, self._value(term, values, rows)) for term in terms)
            for role, terms in formula.beside.items()
            if terms
        }
        self.terms, self.columns = self._encode(values, rows)
        self._refuse_shared_margins()

    @property
    def y(self) -> Floats:
        return self._numbers(self.formula.response, self.response)

    def beside_in(self, frame: pd.DataFrame, role: str) -> Floats:
        """The offset or the trials of new rows, with NaN where a value is missing."""
        terms = self.formula.beside[role]
        series = self._series(frame, terms)
        total = np.zeros(len(frame))
        values: dict[str, Values] = {a: variables.numbers(s) for a, s in series.items()}
        values, complete, _ = self._complete(series, values)
        total[~complete] = np.nan
        for term in terms if complete.any() else ():
            total[complete] += self._numbers(term, self._value(term, values, frame.index[complete]))
        return total

    def matrix(self, frame: pd.DataFrame) -> Floats:
        """The columns for new rows. A row with a missing value is all NaN."""
        series = self._series(frame, self.formula.terms.values())
        values: dict[str, Values] = {
            alias: variables.as_levels(column, self._levels[alias])
            if alias in self._levels
            else variables.numbers(column)
            for alias, column in series.items()
        }
        values, complete, _ = self._complete(series, values)
        matrix = np.full((len(frame), len(self.columns)), np.nan)
        if complete.any():
            _, columns = self._encode(values, frame.index[complete])
            matrix[complete] = np.column_stack(list(columns.values()))
        return matrix

    def _series(self, frame: pd.DataFrame, terms: Iterable[Any]) -> dict[str, pd.Series]:
        """The frame's columns that these terms use, by alias."""
        places = {composed(str(name)): name for name in frame.columns}
        series = {}
        for alias in self.formula.aliases_in(terms):
            if (name := self.formula.label(alias)) not in places:
                raise unknown("column", name, places)
            series[alias] = frame[places[name]]
            if series[alias].ndim > 1:
                raise OnePriorError(f"More than one column is called {name!r}. Rename one.")
        return series

    def _complete(
        self, series: dict[str, pd.Series], values: dict[str, Values]
    ) -> tuple[dict[str, Values], Mask, list[str]]:
        """The values in the complete rows, which rows those are, and the columns with gaps."""
        complete, gappy = np.ones(len(next(iter(series.values()))), dtype=bool), []
        for alias, column in values.items():
            if isinstance(column, np.ndarray):
                if _all_finite(column):
                    continue
                if (infinite := np.isinf(column)).any():
                    where = place(series[alias], int(infinite.argmax()))
                    raise OnePriorError(f"The value in {where} is infinite. Correct or empty it.")
            if (missing := pd.isna(column)).any():
                complete &= ~missing
                gappy.append(self.formula.label(alias))
        return {a: v[complete] for a, v in values.items()} if gappy else values, complete, gappy

    def _value(self, term: Any, values: dict[str, Values], rows: pd.Index) -> Values:
        """A term that is not a predictor, as a factor or a matrix."""
        if (column := values.get(str(term))) is not None:
            return column[:, None] if isinstance(column, np.ndarray) else column
        if not self.formula.aliases_in([term]):
            raise OnePriorError(f"{self.formula.label(term)!r} must name a column.")
        return self._evaluate(formulaic.ModelSpec(formulaic.Formula([term])), values, rows)[0]

    def _numbers(self, term: Any, value: Values) -> Floats:
        if not isinstance(value, np.ndarray) or value.shape[1] != 1:
            name = "The response " if term == self.formula.response else ""
            raise OnePriorError(
                f"{name}{self.formula.label(term)!r} must be one column of numbers."
            )
        return value[:, 0]

    def _encode(
        self, values: dict[str, Values], rows: pd.Index
    ) -> tuple[dict[str, list[str]], dict[str, Floats]]:
        """The names of each term's columns, and the columns."""
        if self._spec:
            matrix, self._spec = self._evaluate(self._spec, values, rows)
        terms: dict[str, list[str]] = {}
        columns: dict[str, Floats] = {}
        for label, term in self.formula.terms.items():
            if str(term) in self._plain:
                own = {label: values[str(term)]}
            else:
                names, indices = self._spec.column_names, self._spec.term_indices[term]
                own = {self.formula.label(names[k]): matrix[:, k] for k in indices}
            if not own:
                raise constant(label)
            if repeated := own.keys() & columns.keys():
                raise OnePriorError(f"Two columns are called {listing(repeated)}. Rename one.")
            terms[label] = list(own)
            columns.update(own)
        return terms, columns

    def _evaluate(self, spec: Any, values: dict[str, Values], rows: pd.Index) -> tuple[Floats, Any]:
        """Formulaic's matrix, and the spec with what it learnt, such as a spline's knots."""
        data = pd.DataFrame(
            {a: values[a] for a in self.formula.aliases_in(spec.formula)}, copy=False
        )
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("error", DataMismatchWarning)
                result = spec.get_model_matrix(
                    data, context=FUNCTIONS, output="numpy", na_action="ignore"
                )
                matrix = np.asfortranarray(result, dtype=float)
        except Exception as error:  # a transform is the user's own code, and may raise anything
            reason = self.formula.label(error).partition(" They are being")[0]
            raise OnePriorError(f"Cannot compute the formula's columns: {reason}") from error
        for name, column in zip(result.model_spec.column_names, matrix.T, strict=True):
            if not _all_finite(column):
                row = rows[int(np.isfinite(column).argmin())]
                raise OnePriorError(
                    f"{self.formula.label(name)} is not a finite number in {rows.name or 'row'} "
                    f"{row}. Check the values there, such as a zero under a logarithm."
                )
        return matrix, result.model_spec

    def _refuse_shared_margins(self) -> None:
        """A margin that the formula lacks is coded within the first term that has it."""
        factors = {str(factor) for factor in self._spec.factor_contrasts} if self._spec else set()
        for margin, terms in self.formula.missing_margins(factors).items():
            if len(terms) > 1:
                raise OnePriorError(
                    f"The terms {listing(terms)} share the margin {margin!r}. Add it to the "
                    "formula, or the result would depend on their order."
                )


def constant(name: str) -> OnePriorError:
    return OnePriorError(
        f"{name!r} is constant: it has the same value in every row used, so it can explain "
        "nothing. Leave it out of the formula."
    )


def _all_finite(column: Floats) -> bool:
    with np.errstate(all="ignore"):
        return math.isfinite(column @ column) or bool(np.isfinite(column).all())
