"""oneprior correlation FILE X Y"""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli import everyday, inputs


def add_to(commands: Any) -> None:
    about = "whether two columns are correlated"
    parser = everyday.command(commands, "correlation", run, about, "cars.csv mpg hp --given wt")
    add = parser.add_argument
    add("x", metavar="X", help="a column")
    add("y", nargs="+", metavar="Y", help='another; or several, or "." for all, with a test each')
    add("--given", nargs="+", action="extend", metavar="COLUMN", help="to hold fixed")
    add("--scale", type=float, help="of the prior; 1 is uniform (default: 1/3)")
    everyday.add_hypotheses(parser, "the correlation")


def run(options: argparse.Namespace) -> Any:
    frame, fixed = inputs.read(options), options.given or []
    others = everyday.expanded(frame, options.y, options.x, *fixed)
    result = op.correlation(
        everyday.measured(frame, [options.x]),
        everyday.measured(frame, others),
        given=everyday.measured(frame, fixed) if fixed else None,
        **everyday.keywords(options, "scale"),
    )
    return result.noting([("Given", ", ".join(fixed))] if fixed else [])
