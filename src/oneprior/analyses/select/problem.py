"""A formula, a frame and a family, read once."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.glm.reading import Counts, read_counts
from oneprior.analyses.regression.checks import (
    refuse_columns,
    refuse_constant_response,
    refuse_family,
)
from oneprior.analyses.select.forward import Terms
from oneprior.analyses.select.gaussian import Gaussian
from oneprior.analyses.select.generalised import Generalised
from oneprior.analyses.select.projector import Projector
from oneprior.data.design import Design
from oneprior.data.formula import Formula, composed
from oneprior.errors import OnePriorError, listing
from oneprior.families.linear.family import INTERCEPT
from oneprior.numerics import Floats, Ints
from oneprior.search.plan import Plan


class Problem:
    """`counts` is None for the Gaussian family. `x` has the formula's columns."""

    def __init__(
        self,
        formula: str,
        frame: pd.DataFrame,
        family: str,
        keep: str | Iterable[str] | None,
        **extras: Any,
    ) -> None:
        refuse_family(family, extras)
        self.formula, self.family = formula, family
        self.frame = frame if frame.index.is_unique else frame.reset_index(drop=True)
        self.counts: Counts | None = None
        if family != "gaussian":
            self.counts = read_counts(formula, self.frame, family, **extras)
            self.design, self.y = self.counts.design, self.counts.y
        else:
            self.design = Design(Formula(formula, frame.columns), self.frame)
            self.y = self.design.y

        parsed = self.design.formula
        self.response = parsed.label(parsed.response)
        self.columns = [INTERCEPT, *self.design.columns]
        self.x = np.column_stack(list(self.design.columns.values()))
        margins = {term: parsed.margins(term) for term in parsed.terms}
        refuse_columns(self.design, np.ptp(self.x, axis=0) == 0)
        refuse_constant_response(self.design, not self.counts and not np.ptp(self.y))
        widths = {term: len(columns) for term, columns in self.design.terms.items()}
        kept = Plan(model_prior="uniform", keep=keep).kept(parsed.find, margins)
        terms = Terms(widths, margins, kept)
        self.projector: Projector = (
            Generalised(self.x, self.y, terms, self.counts.likelihood)
            if self.counts
            else Gaussian(self.x, self.y, terms)
        )

    def matrix(self, frame: pd.DataFrame, terms: Iterable[str], columns: Ints) -> Floats:
        """These terms' columns in new rows, which need not have the other terms' variables."""
        parsed = self.design.formula
        needed = set(map(parsed.label, parsed.aliases_in(parsed.terms[term] for term in terms)))
        spare = self.frame.loc[self.design.rows[[0] * len(frame)]].set_axis(frame.index)
        spare, frame = (
            table.loc[:, [(composed(str(name)) in needed) == wanted for name in table.columns]]
            for table, wanted in ((spare, False), (frame, True))
        )
        if lacking := needed - {composed(str(name)) for name in frame.columns}:
            raise OnePriorError(
                f"The new rows lack {listing(sorted(lacking))}. This submodel needs the columns "
                f"{listing(sorted(needed))}."
            )
        matrix = self.design.matrix(pd.concat([frame, spare], axis=1))
        return np.pad(matrix, ((0, 0), (1, 0)), constant_values=1)[:, columns]
