"""oneprior ttest FILE COLUMN, and sequential and meta-ttest"""

import argparse
from typing import TYPE_CHECKING, Any

import oneprior as op
from oneprior.cli import everyday, inputs
from oneprior.errors import OnePriorError

if TYPE_CHECKING:
    import pandas as pd


def add_to(commands: Any) -> None:
    about = "whether a mean, or a difference of means, is zero"
    test = everyday.command(commands, "ttest", run, about, "teeth.csv len --by supp")
    about = "a t test's Bayes factor after each row"
    steps = everyday.command(commands, "sequential", run_steps, about, "teeth.csv len --by supp")
    for parser in (test, steps):
        add = parser.add_argument
        about = 'one sample or two; with --by, the measurement; or as in "len ~ supp"'
        add("columns", nargs="+", metavar="COLUMN", help=about)
        everyday.add_groups(parser)
        add("--paired", action="store_true", help="the two columns' rows are pairs")
        add("--subject", metavar="COLUMN", help="with --by: pair the rows that share this")
        add("--unequal-variances", action="store_true", help="give each group its own variance")
        add("--mu", type=float, help="the null value of the mean or difference (default: 0)")
    about = 'a test for each column, as with --by; "." stands for all that are numeric'
    test.add_argument("--each", action="store_true", help=about)

    about = "the effect that several studies share, from a row for each"
    meta = everyday.command(commands, "meta-ttest", run_meta, about, "studies.csv --t t --n1 n")
    add = meta.add_argument
    add("--t", default="t", metavar="COLUMN", help="the t statistics (default: t)")
    add("--n1", metavar="COLUMN", help="the sizes, or the first groups' (default: n1 or n)")
    add("--n2", metavar="COLUMN", help="the second groups' sizes (default: n2, if there is one)")
    add("--each", action="store_true", help="test each row on its own instead")
    for parser in (test, steps, meta):
        everyday.add_hypotheses(parser, "the standardised effect")
        everyday.add_effect_prior(parser)


def run(options: argparse.Namespace) -> Any:
    samples, _, facts = _samples(inputs.read(options), options)
    return op.ttest(*samples, **_keywords(options)).noting(facts)


def run_steps(options: argparse.Namespace) -> Any:
    samples, order, facts = _samples(inputs.read(options), options)
    return op.sequential(*samples, order=order, **_keywords(options)).noting(facts)


def run_meta(options: argparse.Namespace) -> Any:
    frame = inputs.read(options)
    names = [options.t, options.n1 or ("n1" if "n1" in frame else "n")]
    names += [options.n2 or "n2"] if options.n2 or "n2" in frame else []
    table = everyday.complete(frame, names)
    analysis: Any = op.ttest_from_stats if options.each else op.meta_ttest
    columns = (values for _, values in table.items())
    result = analysis(*columns, **everyday.keywords(options, "scale", "prior"))
    return result.noting([("Data", f"{len(table):,} rows of {', '.join(names)}")])


def _keywords(options: argparse.Namespace) -> Any:
    design = {
        "paired": options.paired or options.subject is not None,
        "equal_var": not options.unequal_variances,
    }
    return design | everyday.keywords(options, "scale", "prior", "mu")


def _samples(frame: "pd.DataFrame", options: argparse.Namespace) -> tuple[list[Any], Any, Any]:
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


def _pairs(frame: "pd.DataFrame", values: Any, members: list[Any], subject: str) -> list[Any]:
    """Each group's values by subject, in the order in which the subjects first appear."""
    from oneprior.analyses.everyday.columns import column, factor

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
