"""oneprior proportion FILE COLUMN, and two-proportions and two-rates"""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli import everyday, inputs
from oneprior.errors import OnePriorError, listing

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
    from oneprior.cli import tallies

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
        statistics, facts = tallies.totals(frame, options)
    else:
        statistics, facts = tallies.outcomes(frame, options)
    names, priors = ("p0", "scale", "prior", "rule", "rng"), ["Normal", "Beta", "Gamma"]
    settings = everyday.keywords(options, *names, priors=priors)
    return getattr(op, options.analysis)(*statistics, **settings).noting(facts)
