"""Text hypotheses as sets of coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oneprior.errors import OnePriorError, listing, unknown
from oneprior.families.constrained.polytope import ZERO, Polytope, outside
from oneprior.numerics import Floats
from oneprior.numerics.triangles import independent
from oneprior.submodels import Constraint, Submodel


class EmptyRegion(OnePriorError):
    """A hypothesis that nothing satisfies."""


@dataclass(frozen=True)
class Complement(Submodel):
    """Where none of some hypotheses holds. One with an equation takes up no room."""

    constraints: Sequence[Constraint]

    @property
    def text(self) -> str:
        return f"none of {listing(constraint.text for constraint in self.constraints)}"

    def as_one(self) -> Constraint:
        """The complement of one region, which any family can take."""
        first, *more = self.constraints
        if more:
            raise OnePriorError(f"Where {self.text} holds, there is only the evidence.")
        text = first.text.strip()
        names = [str(parameter) for parameter in first.parameters]
        return Constraint(text.removeprefix("not") if first.complement else f"not {text}", names)


class Region:
    """Independent `equations` @ (coefficients, 1) = 0, within any of some disjoint `pieces`.

    `names` gives each parameter as a linear function of the coefficients. The pieces' faces have
    no part along the equations.
    """

    pieces: list[Polytope]

    def __init__(self, submodel: Constraint | Complement, names: Mapping[str, Floats]) -> None:
        self.text, size = submodel.text, len(next(iter(names.values())))
        self.equations = np.zeros((0, size + 1))
        if isinstance(submodel, Complement):
            stated = [c for c in submodel.constraints if not c.equalities]
            self.pieces = outside((p.faces for c in stated for p in Region(c, names).pieces), size)
        else:
            equations, faces = _rows(submodel, names)
            self.equations = equations[
                independent(equations[:, :-1].T, np.full(len(equations), ZERO))
            ]
            if self._beside_equations(equations).any():
                raise OnePriorError(f"The equations in {self.text!r} contradict each other.")
            faces = self._beside_equations(faces)
            self.pieces = outside([faces], size) if submodel.complement else [Polytope(faces)]
        if all(piece.empty for piece in self.pieces):
            raise EmptyRegion(f"No values of the parameters satisfy the hypothesis: {self.text}.")
        self.rows = np.vstack([self.equations, *(piece.faces for piece in self.pieces)])

    def _beside_equations(self, rows: Floats) -> Floats:
        along = rows[:, :-1] @ np.linalg.pinv(self.equations[:, :-1])
        rest = rows - along @ self.equations
        rest[np.linalg.norm(rest[:, :-1], axis=1) <= ZERO, :-1] = 0
        sizes = abs(rows[:, -1]) + abs(along) @ abs(self.equations[:, -1])
        rest[abs(rest[:, -1]) <= ZERO * sizes, -1] = 0
        return rest


def _rows(constraint: Constraint, names: Mapping[str, Floats]) -> list[Floats]:
    """The equations and the inequalities over the coefficients, each of length 1."""
    used = [str(parameter) for parameter in constraint.parameters]
    for name in used:
        if name not in names:
            raise unknown("parameter", name, names)
    if (systems := constraint.linear(used)) is None:
        raise OnePriorError(
            f"The hypothesis {constraint.text!r} is not linear. Use sums of multiples of the "
            'parameters: for abs(b) < 1, write "-1 < b < 1".'
        )
    functions, found = np.array([names[name] for name in used]), []
    for matrix, constant in systems:
        rows = matrix @ functions
        rows[abs(rows) <= ZERO * (abs(matrix) @ abs(functions))] = 0  # weights such as 1/3 cancel
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        if not lengths.all():
            raise OnePriorError(
                f"Part of the hypothesis {constraint.text!r} compares things that are equal in "
                "this model, whatever its parameters. Check it, or add the term that they need."
            )
        found.append(np.column_stack([rows, constant]) / lengths)
    return found
