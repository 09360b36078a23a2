"""A selection in words and tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oneprior.analyses.regression.wording import counted, digits_for, model_name
from oneprior.analyses.select.problem import Problem
from oneprior.analyses.select.reference import Reference
from oneprior.analyses.select.validation import Validation
from oneprior.errors import listing
from oneprior.summary import Table


def facts(
    problem: Problem, reference: Reference, validation: Validation, searched: bool
) -> list[tuple[str, str]]:
    design, counts, terms = problem.design, problem.counts, problem.projector.terms
    data = f"{design.n:,} rows, {counted(len(design.terms), 'term')}; "
    data += f"{counts.likelihood.title} regression" if counts else "linear regression"
    if counts and counts.success is not None:
        data += f", in which {counts.success!r} is a success"
    if design.left_out:
        data += f"; {counted(design.left_out, 'row')} left out, with missing values in "
        data += listing(design.missing)
    search = "forward, adding the term that comes nearest to the reference's fitted means"
    if len(terms.kept):
        search += f"; every size keeps {model_name([terms.names[term] for term in terms.kept])}"
    if any(map(design.formula.margins, design.terms)):
        search += "; interactions only with their margins"
    repeated = (
        "each fold repeats the search"
        if searched
        else "the search is not repeated, which flatters the smaller models"
    )
    return [
        ("Data", data),
        ("Reference", reference.description),
        ("Rule", "KL projection: each draw moves to the submodel's nearest law for these rows"),
        ("Search", search),
        ("Validation", f"{_folds(validation, design.n)}; {repeated}"),
    ]


def warnings(reference: Reference, validation: Validation, short: int | None) -> list[str]:
    """`short` is the size at which the search stopped, if no size would do."""
    found = []
    if not reference.reliable:
        found.append("The fit of the reference did not pass its own checks.")
    if validation.doubtful:
        found.append(
            f"Pareto k is above {validation.limit:.2f} in {counted(validation.doubtful, 'row')}, "
            "where importance sampling flatters every model. Give more draws, or refit= so that "
            "those rows can be held out."
        )
    if short is not None:
        found.append(f"No size up to {short} predicts like the reference. Raise max_size.")
    return found


def criterion(within: float) -> str:
    return (
        f"the smallest size whose elpd is within {within:g}, or one standard error if that is "
        "more, of the reference and of the best size when each term costs 1"
    )


def suggestion(terms: Sequence[str], within: float, found: bool) -> str:
    why = criterion(within) if found else "the largest size searched"
    return f"{model_name(terms)} (size {len(terms)}: {why})"


def path_table(table: pd.DataFrame, suggested: int, reference: float) -> Table:
    shown = ["term", "kl", "elpd", "difference", "error", "frequency"]
    rows = [
        [
            f"{'> ' if size == suggested else ''}{size}",
            term or ("(kept terms)" if size else "(intercept)"),
            *(f"{value:z.2f}" for value in numbers),
            "" if np.isnan(frequency) else f"{frequency:.0%}",
        ]
        for size, term, *numbers, frequency in table[shown].itertuples()
    ]
    caption = f"The path, with differences from the reference's elpd of {reference:.2f}"
    header = ["size", "adds", "KL lost", "elpd", "difference", "error", "in folds"]
    return Table(caption, header, rows, names=1)


def coefficient_table(terms: Sequence[str], estimates: pd.DataFrame, level: float) -> Table:
    rows = []
    for name, mean, sd, lower, upper, _ in estimates.itertuples():
        digits = digits_for(mean, sd)
        mean, lower, upper = (f"{value:.{digits}g}" for value in (mean, lower, upper))
        rows.append([name, mean, f"{sd:.3g}", lower, upper])
    caption = f"The posterior projected on {model_name(terms)}, with {100 * level:g}% intervals"
    return Table(caption, ["column", "mean", "sd", "lower", "upper"], rows)


def _folds(validation: Validation, n: int) -> str:
    if not validation.groups:
        return f"{validation.refits}-fold, refitting the reference"
    text = "leave-one-out" if validation.groups == n else f"{validation.groups:,}-fold"
    text += f" by Pareto-smoothed importance sampling (largest k {validation.pareto_k.max():.2f})"
    if validation.refitted:
        text += (
            f", and {counted(validation.refits, 'refit')} for the "
            f"{counted(validation.refitted, 'row')} with k above {validation.limit:.2f}"
        )
    return text
