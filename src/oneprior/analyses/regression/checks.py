"""What no regression can work with."""

from collections.abc import Iterable, Mapping

from oneprior.data.design import Design, constant
from oneprior.errors import OnePriorError, listing, number, unknown
from oneprior.families.linear.family import INTERCEPT, Linear

FAMILIES = ["gaussian", "binomial", "poisson"]


def refuse_family(family: str, extras: Mapping[str, object]) -> None:
    """`extras` are the arguments that only a GLM takes."""
    if not isinstance(family, str) or family not in FAMILIES:
        raise unknown("family", family, FAMILIES)
    if family == "gaussian" and (given := [k for k, value in extras.items() if value is not None]):
        raise OnePriorError(
            f'A linear regression takes no {given[0]}. Add family="binomial" or "poisson".'
        )


def refuse_constant_response(design: Design, is_constant: bool) -> None:
    if is_constant:
        name = design.formula.label(design.formula.response)
        raise OnePriorError(f"The response {name!r} is constant, so there is nothing to explain.")


def interval_level(level: float) -> float:
    return number("The level of an interval", level, above=0, below=1)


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
