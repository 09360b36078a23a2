"""Formulas, parsed so that no column's name is ever read as code.

Each name is swapped for a neutral alias before formulaic sees the text, and swapped back in labels.
"""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from itertools import combinations
from typing import Any

import formulaic
import numpy as np
from formulaic.errors import FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.transforms import TRANSFORMS

from oneprior.errors import OnePriorError, unknown

FUNCTIONS = {
    "sqrt": np.sqrt,
    "abs": np.abs,
    "log1p": np.log1p,
    "factor": TRANSFORMS["C"],
    "cbind": lambda *columns: np.column_stack(columns),
    "offset": TRANSFORMS["I"],
    "trials": TRANSFORMS["I"],
}
ROLE = re.compile(r"\b(offset|trials)\(")
ALIAS = re.compile(r"__column(\d+)__")
DECLARED_FACTOR = re.compile(rf"\b(?:C|factor)\(({ALIAS.pattern})[,)]")
QUOTED = r"""`(?P<ticked>[^`]*)`|\bQ\((?P<q>["'])(?P<quoted>.*?)(?P=q)\)"""
STRING = r"""(?P<string>"[^"]*"|'[^']*')"""


class Formula:
    """A response, and terms keyed by their labels in the order of their degree.

    offset(...) and trials(...) are not terms. Those of the two that `roles` allows are in
    `beside`, and the dot leaves out their columns.
    """

    def __init__(self, text: str, names: Iterable[object], roles: Iterable[str] = ()) -> None:
        if not isinstance(text, str) or "~" not in text:
            raise OnePriorError(f'A formula looks like "y ~ x1 + x2" or "y ~ .", not {text!r}.')
        self.text, self.names = text, [composed(str(name)) for name in names]
        self._aliases = {name: f"__column{i}__" for i, name in enumerate(self.names)}
        left, right = self._sides()
        self.beside: dict[str, list[Any]] = {role: [] for role in roles}
        if aside := [term for term in right if ROLE.search(str(term))]:
            self._set_aside(aside)
            right = [term for term in self._sides(self.aliases_in(aside))[1] if term not in aside]
        if len(left) != 1 or not self.aliases_in(left):
            raise OnePriorError(f"The formula {text!r} must have one response, left of the ~.")
        if "1" not in right:
            raise OnePriorError("Every model has an intercept: remove the '- 1' or '0 +'.")
        self.response = left[0]
        right.remove("1")
        if not right:
            raise OnePriorError(f"The formula {text!r} has no predictors to compare.")
        if self.response in right:
            raise OnePriorError(f"{self.label(self.response)!r} is on both sides of the formula.")
        self.terms = {self.label(term): term for term in right}
        self._labels = {_factors(term): label for label, term in self.terms.items()}
        self._refuse_repeats([self.response, *right])

    def label(self, aliased: object) -> str:
        """A term, a column of the matrix or a message, with the names back in it."""
        return ALIAS.sub(lambda match: self.names[int(match[1])], str(aliased))

    def aliases_in(self, terms: Iterable[Any]) -> list[str]:
        return list(dict.fromkeys(m[0] for term in terms for m in ALIAS.finditer(str(term))))

    def declared_factors(self) -> set[str]:
        """The aliases that appear only as C(alias)."""
        text = " ".join(map(str, [self.response, *self.terms.values()]))
        declared = {match[1] for match in DECLARED_FACTOR.finditer(text)}
        return declared - set(self.aliases_in([DECLARED_FACTOR.sub("", text)]))

    def margins(self, label: str) -> list[str]:
        """The terms of the formula that this one is an interaction of."""
        factors = _factors(self.terms[label])
        parts = (frozenset(c) for k in range(1, len(factors)) for c in combinations(factors, k))
        return [self._labels[part] for part in parts if part in self._labels]

    def missing_margins(self, categorical: set[str]) -> dict[str, list[str]]:
        """The margins over these factors that the formula lacks, and the terms that have each."""
        missing: dict[str, list[str]] = {}
        for factors, label in self._labels.items():
            over = factors & categorical
            for dropped in (c for k in range(len(over)) for c in combinations(over, k + 1)):
                if (rest := factors.difference(dropped)) and rest not in self._labels:
                    missing.setdefault(self.label(":".join(sorted(rest))), []).append(label)
        return missing

    def find(self, written: str) -> str:
        """The label of a term, however it is spaced, quoted or ordered."""
        if written in self.terms:
            return written
        try:
            terms = [term for term in self._parse(written) if term != "1"]
        except OnePriorError:
            terms = []
        if len(terms) != 1 or _factors(terms[0]) not in self._labels:
            raise unknown("term", written, self.terms)
        return self._labels[_factors(terms[0])]

    def _sides(self, hidden: Container[str] = ()) -> list[list[Any]]:
        parsed = self._parse(self.text, hidden)
        sides: list[Any] = [getattr(parsed, side, None) for side in ("lhs", "rhs")]
        if not all(isinstance(side, formulaic.SimpleFormula) for side in sides):
            raise OnePriorError(f"The formula {self.text!r} must be one response ~ a sum of terms.")
        return [list(side) for side in sides]

    def _set_aside(self, terms: list[Any]) -> None:
        for term in terms:
            role = ROLE.match(str(term))
            if not role or len(term.factors) > 1:
                raise OnePriorError(
                    f"In {self.label(term)!r}, an offset or trials must stand alone."
                )
            if role[1] not in self.beside:
                raise OnePriorError(f"This model takes no {role[1]}: remove {self.label(term)!r}.")
            self.beside[role[1]].append(term)

    def _parse(self, text: str, hidden: Container[str] = ()) -> Any:
        aliased = self._alias(composed(text))
        try:
            self._refuse_unknown(aliased)
            dot = [alias for alias in self._aliases.values() if alias not in hidden]
            context = {"__formulaic_variables_available__": dot}
            return formulaic.Formula(aliased, _context=context)
        except (FormulaicError, SyntaxError, NotImplementedError) as error:
            reason = self.label(getattr(error, "msg", error)).split("\n")[0]
            raise OnePriorError(f"Cannot read the formula {text!r}: {reason}") from None

    def _alias(self, text: str) -> str:
        # A name needs no backticks unless it could be taken for part of the formula.
        bare = (n for n in self.names if n in text and re.fullmatch(r"[^\W\d][^~+*/:^|,=-]*", n))
        names = "|".join(map(re.escape, sorted(bare, key=len, reverse=True))) or "(?!)"
        unquoted = rf"(?<![\w.])(?P<bare>{names})(?![\w.(]|\s*=[^=])"

        def swap(match: re.Match[str]) -> str:
            if match["string"] or match[0] == "^":
                return match["string"] or "**"  # in Python, x^2 would be exclusive or
            name = match["bare"] or match["ticked"] or match["quoted"] or ""
            if name not in self._aliases:
                raise unknown("column", name, self.names)
            return self._aliases[name]

        return re.sub(rf"{QUOTED}|{unquoted}|{STRING}|\^", swap, text)

    def _refuse_unknown(self, aliased: str) -> None:
        """Checked on the text, or a misspelling in "y ~ . - x" would pass without a word."""
        aliases = set(self._aliases.values())
        known = {*aliases, *TRANSFORMS, *FUNCTIONS}
        for token in tokenize(aliased):
            if token.kind.value == "name" and token.token not in aliases and token.token != ".":
                raise unknown("column", self.label(token.token), self.names)
            if token.kind.value == "python":
                nodes = list(ast.walk(ast.parse(token.token.strip(), mode="eval")))
                called = {node.func for node in nodes if isinstance(node, ast.Call)}
                for node in nodes:
                    if isinstance(node, ast.Name) and node.id not in known:
                        if node in called:
                            raise unknown("function", node.id, [*FUNCTIONS, *TRANSFORMS])
                        raise unknown("column", node.id, self.names)

    def _refuse_repeats(self, terms: list[Any]) -> None:
        in_data, in_formula = Counter(self.names), Counter(map(self.label, terms))
        used = map(self.label, self.aliases_in(terms))
        repeats = [name for name in used if in_data[name] > 1]
        repeats += [label for label, count in in_formula.items() if count > 1]
        if repeats:
            raise OnePriorError(
                f"More than one column or term is called {repeats[0]!r}. Rename one."
            )


def _factors(term: Any) -> frozenset[str]:
    return frozenset(factor.expr for factor in term.factors)


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
