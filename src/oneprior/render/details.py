"""The tables that a report adds to a result's summary."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from oneprior.analyses.compare_rules import RuleComparison
from oneprior.analyses.terms import TermComparison
from oneprior.comparison import SHOWN, Comparison
from oneprior.errors import OnePriorError
from oneprior.estimate import exp_text
from oneprior.render.style import MOST_ROWS
from oneprior.summary import Table, probability_text

LONGEST = 400  # characters in a cell, which the prior of a large graph would far exceed


def details(result: Any) -> Iterator[Table]:
    """The models' priors, and how accurate their evidence is."""
    if not isinstance(result, Comparison) or getattr(result, "shape", None):
        return
    if isinstance(result, RuleComparison):  # whose summary has all of this
        return
    entries = result._ranking(SHOWN if isinstance(result, TermComparison) else None)
    rows, above = [], None
    for entry in entries:
        with suppress(OnePriorError):  # not every test has a Model behind each hypothesis
            model = result.model(entry.model)
            how = model.rule or ("restriction" if model.origin else "stated")
            words = model.prior.describe()
            shown = "as above, for this model's own terms" if words == above else _short(words)
            rows.append([_short(entry.model), str(how), shown])
            above = words if isinstance(result, TermComparison) else None
    if rows:
        yield Table("Each model's prior", ["model", "source", "prior"], rows)
    header = ["model", "log evidence", "error", "prior", "posterior", "method", "reliable"]
    rows = [
        [
            _short(entry.model),
            f"{entry.evidence.log:z.4f}",
            f"{entry.evidence.error:.1g}",
            *(_chance(log) for log in (entry.log_prior, entry.log_posterior)),
            entry.evidence.method,
            "yes" if entry.evidence.reliable else "NO",
        ]
        for entry in entries
    ]
    baseline = entries[0].evidence.baseline
    caption = f"Evidence{f', relative to {baseline}' if baseline else ''}, with numerical errors"
    yield Table(caption, header, rows)
    if isinstance(result, TermComparison) and result.inclusion_error.max() >= 5e-5:
        terms = result.terms.join(result.inclusion_error).nlargest(MOST_ROWS, "posterior")
        shown_columns = terms[["prior", "posterior", "error"]].itertuples()
        rows = [[term, *map(probability_text, values)] for term, *values in shown_columns]
        yield Table(
            "Inclusion, with standard errors", ["term", "prior", "posterior", "error"], rows
        )


def _short(text: str) -> str:
    return text if len(text) <= LONGEST else f"{text[:LONGEST]}…"


def _chance(log: float) -> str:
    if math.isnan(log):
        return "unknown"
    return probability_text(math.exp(log)) if log > -9 else exp_text(log)
