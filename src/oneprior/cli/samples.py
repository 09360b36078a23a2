"""A file's rows as the one or two samples of a t test."""

import argparse
from typing import Any

import pandas as pd

from oneprior.analyses.everyday.columns import column, factor
from oneprior.cli import everyday
from oneprior.errors import OnePriorError


def samples_in(frame: pd.DataFrame, options: argparse.Namespace) -> tuple[list[Any], Any, Any]:
    """The one or two samples, the order in which their rows came, and what to say of them."""
    names = options.columns
    if len(names) == 1 and "~" in names[0] and names[0] not in frame and not options.by:
        response, group = (part.strip(" `") for part in names[0].split("~", 1))
        names, options.by = [response], None if group == "1" else group
    each = getattr(options, "each", False) or names == ["."]
    names = everyday.expanded(frame, names, options.by, options.subject)
    if options.by is None:
        if options.subject or options.groups:
            raise OnePriorError("--subject and --groups go with --by, which names the groups.")
        if each:
            return [everyday.measured(frame, names)], None, []
        if len(names) > 2:
            raise OnePriorError(
                f"A t test takes one column or two, not {len(names)}. For a test of each, add "
                "--each or --by."
            )
        return [everyday.measured(frame, [name]) for name in names], None, []
    groups, words = everyday.two_groups(frame, options)
    values, members = everyday.measured(frame, names), list(groups.values())
    if options.subject is not None:
        samples, order = _pairs(frame, values, members, options.subject), None
    elif options.paired:
        raise OnePriorError("To pair the groups' rows, name what they share: --subject COLUMN.")
    else:
        samples, order = [values[rows] for rows in members], members[1][members[0] | members[1]]
    if values.ndim == 1:  # so that a message can name the group
        titles = (f"{values.name} where {options.by} = {level}" for level in groups)
        samples = [part.rename(title) for part, title in zip(samples, titles, strict=True)]
    return samples, order, [("Groups", words)]


def _pairs(frame: pd.DataFrame, values: Any, members: list[Any], subject: str) -> list[Any]:
    """Each group's values by subject, in the order in which the subjects first appear."""

    subjects = factor(frame, f"C({column(frame, subject).name})")
    known = subjects.notna()
    groups = [values[rows & known].set_axis(list(subjects[rows & known])) for rows in members]
    for group in groups:
        if len(twice := group.index[group.index.duplicated()]):
            raise OnePriorError(
                f"{subject} {twice[0]!r} has several rows in one group, and a pair has one in "
                "each. Average them, or use anova with --subject."
            )
    order = list(dict.fromkeys(subjects[(members[0] | members[1]) & known]))
    return [group.reindex(order) for group in groups]
