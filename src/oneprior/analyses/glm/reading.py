"""From a formula and a frame to counts, their trials and their offset."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from oneprior.data.design import Design
from oneprior.data.formula import Formula
from oneprior.errors import OnePriorError, listing
from oneprior.families.glm.counts import check_counts, check_trials
from oneprior.families.glm.likelihoods import Likelihood, likelihood_named
from oneprior.numerics import Floats

FAILURES = {"no", "n", "false", "f", "0", "neg", "negative", "absent", "fail", "failure", "control"}


class Counts(NamedTuple):
    """The design, each row's likelihood and count, and the label that counts as a success.

    `constants` holds trials or an offset that were given as one number for all rows.
    """

    design: Design
    likelihood: Likelihood
    y: Floats
    success: str | None
    constants: dict[str, float]

    def likelihood_in(self, frame: pd.DataFrame) -> Likelihood:
        """That of new rows, with NaN where a value is missing. Unstated trials are 1."""
        given = self.stated_in(frame)
        trials = given.get("trials", np.ones(len(frame)))
        check_trials(np.nan_to_num(trials), frame.index)
        return type(self.likelihood)(trials, given.get("offset"))

    def stated_in(self, frame: pd.DataFrame) -> dict[str, Floats]:
        """The trials and the offset of new rows, where they have any."""
        formula, given = self.design.formula, {}
        for role, terms in formula.beside.items():
            names = {formula.label(alias) for alias in formula.aliases_in(terms)}
            if role in self.constants and names.isdisjoint(frame.columns):
                given[role] = np.full(len(frame), self.constants[role])
            elif terms and (role == "offset" or not names.isdisjoint(frame.columns)):
                given[role] = self.design.beside_in(frame, role)
        return given


def read_counts(
    formula: str,
    frame: pd.DataFrame,
    family: str,
    link: str | None = None,
    trials: Any = None,
    offset: Any = None,
) -> Counts:
    """`trials` and `offset` are a column, an expression, a number, or a value for each row."""
    kind = likelihood_named(family, link)
    if trials is not None and family != "binomial":
        raise OnePriorError('Poisson counts have no trials. Give an exposure as offset="log(t)".')
    constants = {}
    for role, given in (("trials", trials), ("offset", offset)):
        if given is not None and isinstance(formula, str):
            frame, written = _as_column(frame, role, given)
            formula += f" + {role}({written})"
            if isinstance(given, Real):
                constants[role] = float(given)
    roles = ["offset", "trials"] if family == "binomial" else ["offset"]
    design = Design(Formula(formula, frame.columns, roles), frame)
    name = design.formula.label(design.formula.response)
    y, totals, success = _response(design, name, family)
    check_trials(totals, design.rows)
    shift = np.asarray(design.beside["offset"]) if "offset" in design.beside else None
    likelihood = kind(np.rint(totals), shift)
    check_counts(y, likelihood, f"The response {name!r}", design.rows)
    return Counts(design, likelihood, np.rint(y), success, constants)


def _as_column(frame: pd.DataFrame, role: str, given: Any) -> tuple[pd.DataFrame, str]:
    """The frame with what was given in it, and that as a formula would have it."""
    if isinstance(given, str):
        return frame, f"`{given}`" if given in frame.columns else given
    try:
        values = np.broadcast_to(np.asarray(given, dtype=float), len(frame))
    except (TypeError, ValueError):
        raise OnePriorError(
            f"{role} must name a column, or hold a number for each of the {len(frame)} rows."
        ) from None
    if isinstance(given, pd.Series) and given.name in frame and given.equals(frame[given.name]):
        return frame, f"`{given.name}`"
    if role in frame.columns and not np.array_equal(frame[role], values):
        raise OnePriorError(f"The data have another column called {role!r}. Rename it.")
    return frame.assign(**{role: values}), role


def _response(design: Design, name: str, family: str) -> tuple[Floats, Floats, str | None]:
    """The counts, their trials, and the label of a success."""
    response, stated = design.response, design.formula.beside.get("trials", [])
    trials = np.asarray(design.beside.get("trials", np.ones(design.n)))
    if family != "binomial":
        return design.y, trials, None
    labelled = isinstance(response, pd.Categorical)
    if len(stated) + (labelled or response.shape[1] > 1) > 1:
        raise OnePriorError(f"The trials of {name!r} are given twice. Give them in one way.")
    if not isinstance(response, np.ndarray):
        success = _success(name, list(response.categories))
        return np.asarray(response == success, dtype=float), trials, str(success)
    if name.startswith("cbind(") and response.shape[1] == 2:
        return response[:, 0], response.sum(axis=1), None
    return design.y, trials, None


def _success(name: str, labels: Sequence[Any]) -> Any:
    """The second of two labels, unless that plainly stands for failure."""
    if len(labels) != 2:
        raise OnePriorError(
            f"A binomial response has two labels, but {name!r} has {len(labels)}: "
            f"{listing(labels)}. Name the success, as in I({name} == {str(labels[-1])!r})."
        )
    fails = [str(label).casefold() in FAILURES for label in labels]
    return labels[0] if fails == [False, True] else labels[1]
