"""What no regression can work with."""

from collections.abc import Iterable

from oneprior.data.design import Design, constant
from oneprior.errors import OnePriorError, listing
from oneprior.families.linear.family import INTERCEPT, Linear


def refuse_columns(design: Design, constants: Iterable[bool]) -> None:
    """`constants` flags the columns that do not vary."""
    is_constant = dict(zip(design.columns, constants, strict=True))
    for term, columns in design.terms.items():
        if all(is_constant[name] for name in columns) and not design.formula.margins(term):
            raise constant(term)
    if INTERCEPT in design.columns:
        raise OnePriorError(f"The name {INTERCEPT!r} is taken by the intercept. Rename the column.")


def refuse_kept(kept: Linear, room: int) -> None:
    """Under a g-prior, a model must have full rank and at most `room` columns."""
    if len(kept.columns) > room:
        raise OnePriorError(
            f"The kept terms have {len(kept.columns)} columns, and {kept.n} rows leave room for "
            f"at most {room}. Keep fewer."
        )
    if dependent := kept.dependent:
        raise OnePriorError(
            f"The kept terms are collinear: the others determine {listing(dependent)}. Keep fewer."
        )
