"""A formula with random terms, and its variables before any of them is coded as columns."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import formulaic
import pandas as pd

from oneprior.data.design import Design
from oneprior.data.formula import ALIAS, Formula, composed
from oneprior.data.variables import Values, variable
from oneprior.errors import OnePriorError, unknown
from oneprior.numerics import Floats

COLUMN = re.compile(rf"(?:(?:C|factor)\()?({ALIAS.pattern})(?:\)|,.*\))?")


class Product(NamedTuple):
    """A term's variables. A random term has effects of its own in each cell of its `groups`."""

    variables: list[str]
    groups: list[str]


class MixedFormula(Formula):
    """`products` has the fixed terms and then the random ones. C(x) and x are one variable.

    A variable that no fixed term has is a grouping factor. So are all the variables of a random
    term that has no such one. A term of the formula is random if it is named in `random`, or has
    the subject or a factor that is named there alone.
    """

    def __init__(
        self, text: str, names: Iterable[object], random: Iterable[str], subject: str | None
    ) -> None:
        super().__init__(text, names)
        named = [term for written in random for term in self._read(written)]
        self.subject = None if subject is None else composed(str(subject))
        if self.subject is not None:
            if self.subject not in self.names:
                raise unknown("column", subject, self.names)
            named += self._read(self.subject)
        asked = {frozenset(self.variables(term)): term for term in named}
        alone = {name for key in asked if len(key) == 1 for name in key}
        fixed, seen = {}, set()
        for label, term in self.terms.items():
            key = frozenset(self.variables(term))
            if key in seen or len(key) < len(term.factors):
                raise OnePriorError(
                    f"The formula has {':'.join(sorted(key))!r} more than once, as numbers and as "
                    "a factor. Write it in one way."
                )
            seen.add(key)
            if key in asked or key & alone:
                asked.setdefault(key, term)
            else:
                fixed[label] = term
        if not fixed:
            raise OnePriorError(
                f"Every term of {text!r} is random, so there are no models to compare. Add a "
                "fixed term to the formula."
            )
        self.terms = fixed | {":".join(self.variables(term)): term for term in asked.values()}
        self.products = {label: Product(self.variables(term), []) for label, term in fixed.items()}
        self._fixed = {name for product in self.products.values() for name in product.variables}
        for label in list(self.terms)[len(fixed) :]:
            parts = self.variables(self.terms[label])
            groups = [name for name in parts if name not in self._fixed] or parts
            self.products[label] = Product([name for name in parts if name not in groups], groups)
        self._keys = {frozenset(self.variables(t)): label for label, t in self.terms.items()}
        self._refuse_mixed_roles()
        self._refuse_repeats([self.response, *self.terms.values()])

    def variable(self, factor: Any) -> str:
        column = COLUMN.fullmatch(factor.expr)
        return self.label(column[1] if column else factor.expr)

    def variables(self, term: Any) -> list[str]:
        return [self.variable(factor) for factor in term.factors]

    def declared_factors(self) -> set[str]:
        declared = {m[1] for f in self._factors() if (m := COLUMN.fullmatch(f)) and m[0] != m[1]}
        groups = {name for product in self.products.values() for name in product.groups}
        grouping = {self._aliases[name] for name in groups if name in self._aliases}
        computed = self.aliases_in(f for f in self._factors() if not COLUMN.fullmatch(f))
        return (declared | grouping) - set(computed)

    def margins(self, label: str) -> list[str]:
        """The fixed terms that a fixed term is an interaction of."""
        own, groups = self.products[label]
        return [
            name
            for name, other in self.products.items()
            if not groups and not other.groups and set(other.variables) < set(own)
        ]

    def key(self, written: str) -> frozenset[str]:
        """The variables of one term, however it is written; none if it cannot be read."""
        try:
            terms = self._read(written)
        except OnePriorError:
            return frozenset()
        return frozenset(self.variables(terms[0]) if len(terms) == 1 else ())

    def find(self, written: str) -> str:
        label = written if written in self.terms else self._keys.get(self.key(written))
        if label is None:
            raise unknown("term", written, self.terms)
        return label

    def _read(self, written: str) -> list[Any]:
        text = f"`{written}`" if composed(written) in self.names else written
        parsed = self._parse(text)
        if not isinstance(parsed, formulaic.SimpleFormula):
            raise OnePriorError(
                f'A random term looks like "block", "block:N" or "block/plot", not {written!r}.'
            )
        return [term for term in parsed if term != "1"]

    def _factors(self) -> set[str]:
        return {factor.expr for term in self.terms.values() for factor in term.factors}

    def _refuse_mixed_roles(self) -> None:
        for label, (variables, groups) in self.products.items():
            if self.label(self.response) in (*variables, *groups):
                raise OnePriorError(f"The term {label!r} has the response in it. Leave it out.")
            if not groups and len(self.margins(label)) != 2 ** len(set(variables)) - 2:
                raise OnePriorError(
                    f"The term {label!r} needs each of its margins in the formula: write "
                    f"{' * '.join(variables)}. For a nested factor, use random=."
                )


class Numeric(NamedTuple):
    """The columns of a numeric variable, of which a transform may make several."""

    names: list[str]
    matrix: Floats


class Variables(Design):
    """Each variable of a formula in the complete rows. A factor is never spread into columns."""

    formula: MixedFormula
    variables: dict[str, pd.Categorical | Numeric]

    def _encode(
        self, values: dict[str, Values], rows: pd.Index
    ) -> tuple[dict[str, list[str]], dict[str, Floats]]:
        formula, self._spec, self.variables = self.formula, None, {}
        groups = {name for product in formula.products.values() for name in product.groups}
        for factor in (factor for term in formula.terms.values() for factor in term.factors):
            if (name := formula.variable(factor)) not in self.variables:
                self.variables[name] = self._variable(factor, values, rows, name in groups)
        return {}, {}

    def _variable(
        self, factor: Any, values: dict[str, Values], rows: pd.Index, grouping: bool
    ) -> pd.Categorical | Numeric:
        name = self.formula.variable(factor)
        if column := COLUMN.fullmatch(factor.expr):
            held = values[column[1]]
            if isinstance(held, pd.Categorical):
                return held
            if grouping or column[0] != column[1]:
                return variable(pd.Series(held, name=name), factor=True)
            return Numeric([name], held[:, None])
        alone = formulaic.Formula([formulaic.parser.types.Term([factor])])
        matrix, spec = self._evaluate(formulaic.ModelSpec(alone), values, rows)
        if levels := spec.encoder_state[factor.expr][1].get("categories"):
            return pd.Categorical.from_codes(matrix.argmax(axis=1), levels)
        if grouping:
            raise OnePriorError(f"{name!r} is numeric, so it cannot group the rows. Use C(...).")
        return Numeric([self.formula.label(column) for column in spec.column_names], matrix)
