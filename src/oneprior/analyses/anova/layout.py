"""The terms of an analysis of variance, and what its data can and cannot tell apart."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd

from oneprior.data.cells import clean
from oneprior.data.design import constant
from oneprior.data.mixed import MixedFormula, Numeric, Variables
from oneprior.errors import OnePriorError, listing
from oneprior.families.factorial.blocks import leave_no_residual, refuse_wide
from oneprior.families.factorial.terms import (
    Covariate,
    Factor,
    Term,
    Variable,
)
from oneprior.families.linear.scatter import Scatter
from oneprior.numerics.groups import combinations, constant_within

FEW = 6  # distinct values, with which a numeric column may have been meant as a factor


class Layout:
    """`fixed` terms are compared, `random` ones were named, and `subjects` came with subject=."""

    def __init__(self, formula: MixedFormula, frame: pd.DataFrame) -> None:
        design = Variables(formula, frame)
        self.formula, self.y, self.n = formula, design.y, design.n
        self.left_out, self.missing = design.left_out, design.missing
        self.notes: list[str] = []
        if Scatter.of([self.y]).constant[0]:
            name = formula.label(formula.response)
            raise OnePriorError(f"The response {name!r} is constant: there is nothing to explain.")
        self.variables = {name: _variable(name, v) for name, v in design.variables.items()}
        terms = [
            Term(label, self._named(variables), self._named(groups))
            for label, (variables, groups) in formula.products.items()
        ]
        self.fixed = [term for term in terms if not term.groups]
        self.random = [t for t in terms if t.groups and t.name != formula.subject]
        self.subjects = [term for term in terms if term.groups and term not in self.random]
        self._refuse_inestimable()
        self._refuse_unreplicated()
        self.within: list[str] = []
        if self.subjects:
            self._add_slopes(self.subjects[0].groups[0])
        self._add_notes()

    @property
    def terms(self) -> list[Term]:
        return [*self.fixed, *self.random, *self.subjects]

    @property
    def predictors(self) -> list[Variable]:
        return list(dict.fromkeys(variable for term in self.fixed for variable in term.variables))

    def _named(self, names: list[str]) -> tuple[Any, ...]:
        return tuple(self.variables[name] for name in names)

    def _add_slopes(self, subject: Factor) -> None:
        """Each subject gets its own effects of every term that varies within subjects.

        Those that would leave no residual are part of the error: covariates' first, and then those
        of the highest order.
        """
        within = [v for v in self.predictors if not constant_within(v.values, subject.codes)]
        stated = {frozenset(t.variables): t for t in self.random if t.groups == (subject,)}
        slopes = [
            Term(":".join(v.name for v in (subject, *term.variables)), term.variables, (subject,))
            for term in self.fixed
            if set(term.variables) <= set(within) and frozenset(term.variables) not in stated
        ]

        def rank(term: Term) -> tuple[bool, int]:
            return term.is_slope, len(term.variables)

        kept = slopes
        while kept and leave_no_residual([*self.subjects, *stated.values(), *kept]):
            kept = [term for term in kept if rank(term) < max(map(rank, kept))]
        if dropped := [term.name for term in slopes if term not in kept]:
            self.notes.append(
                f"No subject has rows enough to tell {listing(dropped)} from the error, which "
                "therefore stands for that variation."
            )
        self.subjects += kept
        self.within = [variable.name for variable in within]

    def _refuse_inestimable(self) -> None:
        for term in self.fixed:
            if len(term.factors) > 1 and (cell := _empty_cell(term.factors)):
                raise OnePriorError(
                    f"No row has {cell}, and that empty cell makes the term {term.name!r} "
                    "inestimable. Leave the term out of the formula, or drop or merge a level."
                )
        owners = [term for term in self.fixed for _ in range(term.width)]
        if len(owners) > self.n - 2:
            raise OnePriorError(
                f"There are too few observations: the terms have {len(owners):,} degrees of "
                f"freedom, and {self.n:,} rows leave none for the error. Leave out "
                f"{self.fixed[-1].name!r}, or add rows."
            )
        refuse_wide(len(owners), self.fixed)
        scatter = Scatter.of([column for term in self.fixed for column in term.values.T])
        if dependent := set(range(len(owners))) - set(scatter.basis(range(len(owners)))):
            raise OnePriorError(
                f"The term {owners[min(dependent)].name!r} is inestimable, because the terms "
                "before it determine part of it: a factor is nested in another, cells are empty, "
                "or covariates are collinear. Leave it out, or name it in random= if it is nested."
            )

    def _refuse_unreplicated(self) -> None:
        for term in (*self.subjects, *self.random):
            if term.cells.max() + 1 == self.n:
                raise OnePriorError(
                    f"Each level of {term.name!r} has one row, so its effects cannot be told from "
                    "the error. Leave it out; repeated measures need a row for each measurement."
                )

    def _add_notes(self) -> None:
        if self.left_out:
            self.notes.append(
                f"Every model leaves out {self.left_out:,} of the rows, for missing values in "
                f"{listing(self.missing)}."
            )
        for v in self.predictors:
            if isinstance(v, Covariate) and (k := len(np.unique(v.values))) <= FEW <= self.n / 2:
                self.notes.append(
                    f"{v.name!r} is a covariate with one slope, though it has only {k} values. "
                    f"Write C({v.name}) to make it a factor."
                )
        factors = [v for v in self.predictors if isinstance(v, Factor)]
        groups = combinations([factor.codes for factor in factors], self.n)
        sample = np.empty(groups.max() + 1)
        sample[groups] = self.y
        level = np.bincount(groups, self.y != sample[groups]) == 0
        if factors and (rows := np.flatnonzero((level & (np.bincount(groups) > 2))[groups])).size:
            cell = _cell(factors, [factor.codes[rows[0]] for factor in factors])
            self.notes.append(
                f"The response is constant in the group with {cell}, though every model gives all "
                "groups one variance."
            )


def _variable(name: str, values: pd.Categorical | Numeric) -> Variable:
    if isinstance(values, Numeric):
        if Scatter.of(list(values.matrix.T)).constant.any():
            raise constant(name)
        return Covariate(name, *values)
    if len(values.categories) < 2:
        raise constant(name)
    return Factor(name, [*map(clean, values.categories)], values.codes.astype(np.int64))


def _empty_cell(factors: list[Factor]) -> str | None:
    codes, sizes = [factor.codes for factor in factors], [len(f.levels) for f in factors]
    if combinations(codes, len(codes[0])).max() + 1 == math.prod(sizes):
        return None
    seen = set(zip(*(column.tolist() for column in codes), strict=True))
    return _cell(factors, next(c for c in itertools.product(*map(range, sizes)) if c not in seen))


def _cell(factors: list[Factor], codes: Any) -> str:
    pairs = zip(factors, codes, strict=True)
    return " and ".join(f"{factor.name} = {factor.levels[code]!r}" for factor, code in pairs)
