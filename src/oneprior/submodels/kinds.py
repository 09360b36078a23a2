"""The submodels that are not written as text."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from oneprior.errors import OnePriorError, listing


class Submodel:
    """A restriction of a family. The family says what it means for its parameters."""


@dataclass(frozen=True, init=False)
class Keep(Submodel):
    """The regression on these terms alone: every other coefficient is zero.

    >>> Keep(["Ed", "Ineq"])
    Keep(terms=('Ed', 'Ineq'))
    """

    terms: tuple[str, ...]

    def __init__(self, terms: str | Iterable[str]) -> None:
        object.__setattr__(self, "terms", _group(terms))
        if not all(isinstance(term, str) for term in self.terms):
            raise OnePriorError(f"Give terms as a list of their names, not {terms!r}.")


@dataclass(frozen=True, init=False)
class Independent(Submodel):
    """Groups of variables are independent of each other, given some others.

    A variable is an axis of a table or a column of Gaussian data. With no groups, every
    variable is independent of the rest.

    >>> Independent(0, [1, 2], given=3)
    Independent(groups=((0,), (1, 2)), given=(3,))
    """

    groups: tuple[tuple[Any, ...], ...]
    given: tuple[Any, ...]

    def __init__(self, *groups: Any, given: Any = ()) -> None:
        object.__setattr__(self, "groups", tuple(map(_group, groups)))
        object.__setattr__(self, "given", _group(given))
        named = [*self.given, *(variable for group in self.groups for variable in group)]
        if len(groups) == 1 or not all(self.groups) or len(set(named)) < len(named):
            raise OnePriorError(
                f"Independence needs two or more groups, with no variable named twice: {self!r}."
            )


@dataclass(frozen=True, init=False)
class Graph(Submodel):
    """Two variables with no edge between them are independent given all the others.

    >>> Graph([(0, 1), (1, 2)])
    Graph(edges=((0, 1), (1, 2)))
    """

    edges: tuple[tuple[Any, ...], ...]

    def __init__(self, edges: Iterable[Iterable[Hashable]]) -> None:
        object.__setattr__(self, "edges", tuple(map(_group, _group(edges))))
        for edge in self.edges:
            if len(edge) != 2 or edge[0] == edge[1]:
                raise OnePriorError(f"An edge joins two different variables, unlike {edge!r}.")


@dataclass(frozen=True)
class Equal(Submodel):
    """Every group has the same value of a parameter, which needs naming if there are several."""

    parameter: str | None = None

    def constraint(self, shapes: Mapping[str, tuple[int, ...]]) -> "Submodel":
        """The same as text, for parameters of these shapes."""
        from oneprior.submodels.constraint import Constraint

        vectors = [name for name, shape in shapes.items() if len(shape) == 1 and shape[0] > 1]
        if self.parameter not in ([None, *vectors] if len(vectors) == 1 else vectors):
            raise OnePriorError(
                f"{self!r} needs one parameter that has a value for each group. Here those are: "
                f"{listing(vectors) or 'none'}. A prior with vectors in it gives one to each group."
            )
        name = self.parameter or vectors[0]
        return Constraint(" = ".join(f"`{name}`[{k}]" for k in range(shapes[name][0])))


@dataclass(frozen=True, init=False)
class Embedding(Submodel):
    """The image of a smaller parameter space.

    `function` takes the free parameters by name and gives the family's parameters, as a dict or,
    if there is just one, as its value. Each free parameter comes with its range.

    >>> curve = Embedding(lambda p: [p**2, 2 * p * (1 - p), (1 - p) ** 2], p=(0, 1))
    """

    function: Callable[..., Any]
    free: Mapping[str, Any]

    def __init__(self, function: Callable[..., Any], /, **free: Any) -> None:
        if not callable(function) or not free:
            raise OnePriorError(
                "An embedding needs a function and the range of each of its arguments, as in "
                "Embedding(lambda p: ..., p=(0, 1))."
            )
        object.__setattr__(self, "function", function)
        object.__setattr__(self, "free", free)


def _group(items: Any) -> tuple[Any, ...]:
    return (items,) if isinstance(items, str) or not isinstance(items, Iterable) else tuple(items)
