"""A prior written as it prints, such as "GPrior(g=100)". It is parsed and never evaluated."""

import ast
import re
from typing import TYPE_CHECKING

import oneprior as op
from oneprior.errors import OnePriorError, unknown

if TYPE_CHECKING:
    from oneprior.priors import Prior


def parse_prior(text: str, names: list[str]) -> "Prior":
    """The prior with one of these names, in any case and with or without hyphens."""
    written, bracket, rest = text.partition("(")
    known = {name.casefold(): name for name in names}
    name = known.get(re.sub(r"[\s/_-]", "", written).casefold())
    if name is None:
        raise unknown("prior", written, names)
    try:
        call = ast.parse(f"prior({rest if bracket else ')'}", mode="eval").body
        if not isinstance(call, ast.Call):
            raise ValueError
        values = [ast.literal_eval(value) for value in call.args]
        named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError):
        raise OnePriorError(
            f'Cannot read the prior {text!r}. Give plain numbers, as in "GPrior(g=100)".'
        ) from None
    try:
        return getattr(op.priors, name)(*values, **named)
    except TypeError as error:
        raise OnePriorError(f"{name}{str(error).partition('()')[2]}.") from None
