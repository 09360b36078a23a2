"""A regression's result in words and tables."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from oneprior.data.design import Design
from oneprior.errors import listing
from oneprior.estimate import exp_text
from oneprior.families.linear.family import INTERCEPT, Linear
from oneprior.rules import Rule
from oneprior.search.base import Search, chosen
from oneprior.search.model_priors import ModelPrior
from oneprior.search.space import Space
from oneprior.summary import Table, probability_text

MOST_TERMS, LEADING = 100, 30  # of more terms than the first, the second are printed


class Searched(Search, Protocol):
    """A search over the subsets of a regression's terms."""

    space: Space
    model_prior: ModelPrior

    @property
    def collinear(self) -> int:
        """The subsets found to lack nothing but full rank."""


def model_name(terms: Sequence[str]) -> str:
    return " + ".join(terms) or "intercept only"


def facts(design: Design, prior: str, rule: Rule, search: Searched) -> list[tuple[str, str]]:
    kept = f"; each keeps {model_name(search.space.kept)}" if search.space.kept else ""
    margins = "; interactions only with their margins" if any(search.space.below) else ""
    return [
        ("Data", f"{design.n:,} rows, {counted(len(design.terms), 'term')}"),
        ("Prior", prior),
        ("Rule", f"{rule}: {rule.meaning}"),
        ("Model prior", str(search.model_prior)),
        ("Search", f"{search.describe()}{kept}{margins}"),
    ]


def notes(design: Design, columns: Linear, search: Searched) -> list[str]:
    space, found = search.space, []
    if design.left_out:
        found.append(
            f"Every model leaves out {counted(design.left_out, 'row')} with missing values in "
            f"{listing(design.missing)}."
        )
    crowded = design.n - 2 == space.largest < sum(space.widths)
    if crowded:
        found.append(
            f"Subsets of more than {counted(space.largest, 'column')} leave no residual degree of "
            "freedom and get no weight."
        )
    found += search.notes
    if search.collinear or (space.largest < sum(space.widths) and not crowded):
        which = "" if crowded else f" (earlier ones determine {listing(columns.dependent)})"
        found.append(f"Some columns are collinear{which}. Subsets of deficient rank get no weight.")
    never = chosen(search.terms, search.masses[:, 0] == -np.inf)
    if never and search.method == "sample":
        found.append(f"The chains met no model to which {listing(never)} could be added.")
    elif never:
        found.append(
            f"No model can hold {listing(never)}: there are too few rows, or an empty cell or a "
            "kept term makes the columns collinear."
        )
    return found


def terms_table(
    design: Design,
    terms: pd.DataFrame,
    coefficients: pd.DataFrame,
    level: float | None,
    trusted: Callable[[str], bool],
) -> Table:
    """A row for each term, and under a term of several columns a row for each."""
    heavy = "median" in coefficients and not np.isfinite(coefficients["sd"]).all()
    shown = ["mean", "sd", *["median"] * heavy, *([] if level is None else ["lower", "upper"])]

    def estimates(column: str) -> list[str]:
        mean, sd = coefficients.loc[column, ["mean", "sd"]]
        digits = digits_for(mean, sd)
        cells = (f"{coefficients.loc[column, c]:.{4 if c == 'sd' else digits}g}" for c in shown)
        return ["none" if cell == "nan" else cell for cell in cells]

    rows, rough = [[INTERCEPT, "", "", *estimates(INTERCEPT)]], False
    listed = terms.index if len(terms) <= MOST_TERMS else terms.nlargest(LEADING, "posterior").index
    for term in listed:
        columns = design.terms[term]
        probability, log_factor = terms.loc[term, ["posterior", "log_bayes_factor"]]
        odds = [probability_text(probability), "" if np.isnan(log_factor) else exp_text(log_factor)]
        if odds[1] and not trusted(term):
            odds[1], rough = f"~{odds[1]}", True
        if columns == [term]:
            rows.append([term, *odds, *estimates(term)])
        else:
            rows.append([term, *odds, *[""] * len(shown)])
            rows.extend([f"  {name}", "", "", *estimates(name)] for name in columns)
    intervals = "" if level is None else f", with {100 * level:g}% intervals"
    which = "Terms" if len(listed) == len(terms) else f"The {len(listed)} most probable terms"
    caption = f"{which}, and their coefficients averaged over the models{intervals}"
    caption += " (~ marks a Bayes factor that is not reliable)" * rough
    return Table(caption, ["term", "inclusion", "inclusion BF", *shown], rows)


def digits_for(mean: float, sd: float) -> int:
    """Enough to show a precise coefficient's uncertainty."""
    return min(12, 2 + int(math.log10(abs(mean) / sd))) if 0 < sd < abs(mean) / 100 else 4


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
