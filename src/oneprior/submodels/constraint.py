"""Hypotheses written as text."""

import ast
import itertools
import keyword
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from oneprior.errors import OnePriorError, unknown
from oneprior.numerics import Floats
from oneprior.submodels import expression
from oneprior.submodels.expression import Expression, Operation, Parameter
from oneprior.submodels.kinds import Submodel

SPELLINGS = {"≤": "<", "≥": ">", "−": "-", "^": "**", "&&": " and ", "&": " and ", ";": " and "}


class System(NamedTuple):
    """Linear expressions: matrix @ parameters + constant."""

    matrix: Floats
    constant: Floats


class Constraint(Submodel):
    """Equations and inequalities among parameters. The text is parsed and never evaluated.

    Relations chain, as in "a = b > c", and are joined by "and" or a comma; "(a, b) > c" says it
    of both. "not" before inequalities gives their complement. Either side may use + - * / ^,
    abs, exp, log, sqrt, logit and expit, and an element such as theta[0]. A name that is not a
    plain word goes in backticks, unless it is among `names`.

    `equalities` are expressions that must be zero, and `inequalities` must be positive.

    >>> Constraint("0.4 < theta < 3/5").interval()
    (0.4, 0.6)
    >>> Constraint("a = b > 2 * c").linear(["a", "b", "c"])[1].matrix
    array([[ 0.,  1., -2.]])
    """

    def __init__(self, text: str, names: Iterable[str] = ()) -> None:
        if not isinstance(text, str):
            raise OnePriorError(f'A hypothesis is text such as "theta > 1/2", not {text!r}.')
        self.text = text
        self.equalities: list[Expression] = []
        self.inequalities: list[Expression] = []
        self._aliases: dict[str, str] = {}
        source, negations = re.subn(r"^not\b", "", self._source(names))
        self.complement = bool(negations)
        try:
            self._read(ast.parse(source.strip(), mode="eval").body)
        except (SyntaxError, RecursionError, OverflowError):
            raise self._error('write relations such as "a = 0" or "0 < a < b"') from None
        if self.complement and self.equalities:
            raise self._error("the complement of an equation is the full model; use that")

    def __repr__(self) -> str:
        return f"Constraint({self.text!r})"

    @property
    def parameters(self) -> list[Parameter]:
        """The parameters that it mentions, in order."""
        sides = (*self.equalities, *self.inequalities)
        return list(dict.fromkeys(p for side in sides for p in expression.parameters(side)))

    def residuals(self, values: Mapping[str, Any], xp: Any = np) -> Any:
        """One vector that is zero where the equations hold."""
        return _stack(self.equalities, values, xp)

    def sides(self, values: Mapping[str, Any], xp: Any = np) -> tuple[Any, Any]:
        """The left and the right of the equations, as two vectors."""
        pairs = [
            xp.broadcast_arrays(
                *(xp.asarray(expression.evaluate(side, values, xp)) for side in e.arguments)
            )
            for e in self.equalities
            if isinstance(e, Operation)
        ]
        left, right = (xp.concatenate([xp.ravel(pair[k]) for pair in pairs]) for k in (0, 1))
        return left, right

    def margins(self, values: Mapping[str, Any], xp: Any = np) -> Any:
        """One vector that is positive where the inequalities hold, before any "not"."""
        return _stack(self.inequalities, values, xp)

    def linear(self, names: Sequence[str]) -> tuple[System, System] | None:
        """The equalities and inequalities over these scalars, or None if one is not linear."""
        for parameter in self.parameters:
            if str(parameter) not in names:
                raise unknown("parameter", str(parameter), names)
        systems = []
        for sides in (self.equalities, self.inequalities):
            rows = np.zeros((len(sides), len(names) + 1))
            for row, side in zip(rows, sides, strict=True):
                if (coefficients := expression.affine(side)) is None:
                    return None
                for key, coefficient in coefficients.items():
                    row[-1 if key is None else names.index(str(key))] = coefficient
            systems.append(System(rows[:, :-1], rows[:, -1]))
        return systems[0], systems[1]

    def interval(self) -> tuple[float, float] | None:
        """The bounds on one parameter, before any "not", or None if it says something else.

        An equation gives equal bounds.
        """
        names = [str(parameter) for parameter in self.parameters]
        if len(names) != 1 or (systems := self.linear(names)) is None:
            return None
        if not all(system.matrix.all() for system in systems):
            return None
        points, ends = (0.0 - system.constant / system.matrix[:, 0] for system in systems)
        rising = systems[1].matrix[:, 0] > 0
        low = float(max([-math.inf, *ends[rising], *points]))
        high = float(min([math.inf, *ends[~rising], *points]))
        if low > high or (low == high and not len(points)):
            raise OnePriorError(f"No value of {names[0]} satisfies {self.text!r}.")
        return low, high

    def _source(self, names: Iterable[str]) -> str:
        """The text in Python's syntax, with an alias for each name that is not a plain word."""
        odd = [n for n in names if n and n in self.text and not (n.isidentifier() or _is_number(n))]
        words = [word for word in keyword.kwlist if word not in ("and", "not", "or")]
        listed = "|".join(map(re.escape, sorted([*odd, *words], key=len, reverse=True)))
        dotted = r"[^\W\d]\w*(?:\.\w+)+"
        accented = r"[^\W\d]\w*[^\W\x00-\x7f]\w*|[^\W\d\x00-\x7f]\w*"  # Python would fold these

        def alias(match: re.Match[str]) -> str:
            name = f"_name{len(self._aliases)}_"
            self._aliases[name] = match[1] or match[2]
            return name

        pattern = rf"`([^`]+)`|(?<![\w.])({listed}|{dotted}|{accented})(?![\w.])"
        source = re.sub(pattern, alias, self.text)
        for mark, spelling in SPELLINGS.items():
            source = source.replace(mark, spelling)
        return re.sub(r"(?<![<>=!])=(?!=)", "==", " ".join(source.split()))

    def _read(self, node: ast.expr) -> None:
        match node:
            case ast.BoolOp(ast.And(), parts) | ast.Tuple([_, *_] as parts):
                for part in parts:
                    self._read(part)
            case ast.Compare(left, relations, rights):
                sides = [
                    [*map(self._expression, side.elts if isinstance(side, ast.Tuple) else [side])]
                    for side in (left, *rights)
                ]
                for relation, pair in zip(relations, itertools.pairwise(sides), strict=True):
                    for first, second in itertools.product(*pair):
                        self._relate(first, relation, second)
            case ast.BoolOp():
                raise self._error('it has no "or"; put "not" before the region to leave out')
            case _:
                raise self._error("each part needs one of =, < and >")

    def _relate(self, first: Expression, relation: ast.cmpop, second: Expression) -> None:
        if isinstance(first, float) and isinstance(second, float):
            raise self._error("it compares two numbers; a name that is a number goes in backticks")
        match relation:
            case ast.Eq():
                self.equalities.append(Operation(ast.Sub, (first, second)))
            case ast.Gt() | ast.GtE():
                self.inequalities.append(Operation(ast.Sub, (first, second)))
            case ast.Lt() | ast.LtE():
                self.inequalities.append(Operation(ast.Sub, (second, first)))
            case _:
                raise self._error("only =, < and > restrict a model")

    def _expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(int(value) | float(value)) if math.isfinite(value):
                return float(value)
            case ast.Name(name):
                return Parameter(self._aliases.get(name, name))
            case ast.Subscript(ast.Name(name), index):
                parts = index.elts if isinstance(index, ast.Tuple) else [index]
                places = [p for p in map(self._expression, parts) if isinstance(p, float)]
                if len(places) < len(parts) or not all(p.is_integer() for p in places):
                    raise self._error("an index must be a whole number")
                return Parameter(self._aliases.get(name, name), tuple(map(int, places)))
            case ast.BinOp(left, op, right) if type(op) in expression.OPERATORS:
                return self._call(type(op), left, right)
            case ast.UnaryOp(op, operand) if type(op) in expression.OPERATORS:
                return self._call(type(op), operand)
            case ast.Call(ast.Name(name), [argument], []):
                if name not in expression.FUNCTIONS:
                    raise unknown("function", name, expression.FUNCTIONS)
                return self._call(name, argument)
        raise self._error("it may hold only parameters, numbers and arithmetic")

    def _call(self, function: type | str, *nodes: ast.expr) -> Expression:
        """The call, or its value if it mentions no parameter."""
        arguments = tuple(map(self._expression, nodes))
        if not all(isinstance(argument, float) for argument in arguments):
            return Operation(function, arguments)
        with np.errstate(all="ignore"):
            value = float(expression.evaluate(Operation(function, tuple(np.array(arguments))), {}))
        if not math.isfinite(value):
            raise self._error("a number in it is infinite or undefined")
        return value

    def _error(self, reason: str) -> OnePriorError:
        return OnePriorError(f"Cannot read the hypothesis {self.text!r}: {reason}.")


def _stack(sides: Sequence[Expression], values: Mapping[str, Any], xp: Any) -> Any:
    parts = [xp.ravel(expression.evaluate(side, values, xp)) for side in sides]
    return xp.concatenate([xp.zeros(0), *parts])


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", text) is not None
