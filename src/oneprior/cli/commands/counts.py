"""oneprior proportion FILE COLUMN, and two-proportions and two-rates"""

import argparse
from typing import TYPE_CHECKING, Any

import oneprior as op
from oneprior.cli import everyday, inputs
from oneprior.errors import OnePriorError, listing, unknown

if TYPE_CHECKING:
    import pandas as pd

# Outcomes that say for themselves which is the success: the second.
OBVIOUS = [("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("failure", "success")]
STATISTICS = {
    "proportion": "K N",
    "two_proportions": "K1 N1 K2 N2",
    "two_rates": "K1 EXPOSURE1 K2 EXPOSURE2",
}


def add_to(commands: Any) -> None:
    about = "whether the chance of a success has a given value"
    one = _command(commands, "proportion", about, "cars.csv am --p0 0.5", "theta")
    one.add_argument("--p0", type=float, help="the chance under the null (default: 0.5)")
    one.add_argument("--scale", type=float, help="of the prior on its log odds (default: 0.5)")
    about = "whether two groups have the same chance of a success: an A/B test"
    example = "visits.csv bought --by page"
    two = _command(commands, "two_proportions", about, example, "the log odds ratio")
    about = "whether two groups have the same Poisson rate"
    example = "faults.csv faults --by site --exposure hours"
    rates = _command(commands, "two_rates", about, example, "the log rate ratio")
    about = "each row's time at risk, area or the like (default: 1)"
    rates.add_argument("--exposure", dest="size", metavar="COLUMN", help=about)
    for parser in (one, two):
        add = parser.add_argument
        add("--success", metavar="LEVEL", help="the outcome to count (default: 1, true or yes)")
        add("--count", metavar="COLUMN", help="how many observations each row stands for")
        add("--trials", dest="size", metavar="COLUMN", help="if COLUMN counts successes: of these")
    for parser, conjugate in ((two, "Beta(1, 1)"), (rates, "Gamma(2, 0.1)")):
        everyday.add_groups(parser)
        add = parser.add_argument
        add("--scale", type=float, help="the sd of the log ratio's normal prior (default: 1)")
        add("--prior", help=f'such as "Normal(0.2, 0.1)"; or for each group, "{conjugate}"')
        add("--rule", help="with a prior for each group: jeffreys (default), kl or condition")
        inputs.add_seed(parser)


def _command(commands: Any, analysis: str, about: str, example: str, effect: str) -> Any:
    parser = everyday.command(commands, analysis.replace("_", "-"), run, about, example)
    about = f"the outcomes; or the columns {STATISTICS[analysis]}, for a test of each row"
    parser.add_argument("columns", nargs="+", metavar="COLUMN", help=about)
    everyday.add_hypotheses(parser, effect)
    parser.set_defaults(analysis=analysis, by=None, groups=None, success=None, count=None)
    return parser


def run(options: argparse.Namespace) -> Any:
    frame, wanted = inputs.read(options), STATISTICS[options.analysis]
    chosen = options.by, options.groups, options.size, options.success, options.count
    if len(options.columns) == len(wanted.split()) and not any(chosen):
        table = everyday.complete(frame, options.columns)
        statistics = [v.iloc[0] if len(table) == 1 else v for _, v in table.items()]
        facts = [("Data", f"{len(table):,} rows of {', '.join(options.columns)}")]
    elif len(options.columns) > 1:
        raise OnePriorError(
            f"Name one column of outcomes, not {listing(options.columns)}; or name {wanted} and "
            "no other column, for a test of each row."
        )
    elif options.by is None and options.analysis != "proportion":
        raise OnePriorError("Say which column holds the two groups: --by COLUMN.")
    elif options.size or options.analysis == "two_rates":
        statistics, facts = _totals(frame, options)
    else:
        statistics, facts = _outcomes(frame, options)
    names, priors = ("p0", "scale", "prior", "rule", "rng"), ["Normal", "Beta", "Gamma"]
    settings = everyday.keywords(options, *names, priors=priors)
    return getattr(op, options.analysis)(*statistics, **settings).noting(facts)


def _outcomes(frame: "pd.DataFrame", options: argparse.Namespace) -> tuple[list[Any], list[Any]]:
    """Each group's successes and trials, from rows that each have an outcome."""
    from oneprior.analyses.everyday.columns import tally

    name, facts = options.columns[0], []
    names = [name] if options.by is None else [options.by, name]
    table, levels, words = tally(frame, names, options.count)
    if options.by is not None:
        chosen, groups = everyday.two_levels(levels[0], options)
        table, facts = table[[*map(levels[0].index, chosen)]], [("Groups", groups)]
    success = _success(name, levels[-1], options.success)
    hits = [level == success for level in levels[-1]]
    others = listing(level for level in levels[-1] if level != success)
    words += f"; a success is {name} = {success}" + f", and not {others}" * bool(others)
    rows = table.reshape(-1, len(hits))
    return [x for row in rows for x in (row[hits].sum(), row.sum())], [("Data", words), *facts]


def _success(name: str, levels: list[str], stated: str | None) -> str:
    """The level to count, which an obvious pair lets be absent."""
    from oneprior.data.cells import clean

    if stated is not None and clean(stated) in levels:
        return clean(stated)
    folded = {level.casefold(): level for level in levels}
    for pair in OBVIOUS:
        if len(folded) == len(levels) and set(folded) <= set(pair):
            if stated is None:
                return folded.get(pair[1], pair[1])
            # A column of true and false is read as 1 and 0.
            for words in (pair, *OBVIOUS[1:2] * (pair == OBVIOUS[0])):
                if stated.casefold() in words:
                    level = pair[words.index(stated.casefold())]
                    return folded.get(level, level)
    if stated is not None:
        raise unknown(f"level of {name!r} called", stated, levels)
    raise OnePriorError(
        f"{name!r} holds {listing(levels)}. Say which is a success with --success LEVEL or, if "
        "these are numbers of successes, name the numbers of trials with --trials COLUMN."
    )


def _totals(frame: "pd.DataFrame", options: argparse.Namespace) -> tuple[list[Any], list[Any]]:
    """Each group's sums, from rows that each have a count and its trials or exposure."""
    import numpy as np

    from oneprior.analyses.everyday.columns import column, counts, measurements
    from oneprior.data.cells import place

    if options.success or options.count:
        raise OnePriorError("With --trials, the column counts successes: drop --success, --count.")
    name = options.columns[0]
    events = counts(frame, name)
    if options.analysis == "two_rates":
        sizes = measurements(frame, options.size).to_numpy() if options.size else 0 * events + 1
        wrong = (sizes < 0) | np.isinf(sizes) | ((sizes == 0) & (events > 0))
        rule = "An exposure must be finite, and positive where there are events."
    else:
        sizes = counts(frame, options.size)
        wrong, rule = events > sizes, "There cannot be more successes than trials."
    if wrong.any():
        at = int(wrong.argmax())
        where = place(column(frame, options.size), at)
        raise OnePriorError(
            f"The value in {where} is {sizes[at]:g}, but {name} is {events[at]:g}. {rule}"
        )
    used = ~np.isnan(events + sizes)
    words = f"{used.sum():,} rows of {name}" + f" in {options.size}" * bool(options.size)
    facts = [("Data", words + f" ({(~used).sum():,} left out as missing)" * (not used.all()))]
    members = {name: used}
    if options.by is not None:
        members, groups = everyday.two_groups(frame, options)
        facts.append(("Groups", groups))
    return [x[rows & used].sum() for rows in members.values() for x in (events, sizes)], facts
