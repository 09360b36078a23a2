"""oneprior contingency FILE [ROWS [COLUMNS]]"""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli import everyday, inputs


def add_to(commands: Any) -> None:
    about = "whether two factors are independent"
    example = "admissions.csv Gender Admit --count count --by Dept"
    parser = everyday.command(commands, "contingency", run, about, example)
    add = parser.add_argument
    add("rows", nargs="?", metavar="ROWS", help="a factor; alone, the labels of a table of counts")
    add("columns", nargs="?", metavar="COLUMNS", help="the other factor")
    add("--count", metavar="COLUMN", help="how many observations each row stands for")
    add("--by", metavar="COLUMN", help="test within each of its levels")
    add("--counts", action="store_true", help="the file is a table with a count in every column")
    plans = "joint (default), rows, columns, poisson (none) or hypergeometric (both)"
    add("--sampling", metavar="PLAN", help=f"which totals were fixed: {plans}")
    add("--rule", help="jeffreys (default), hyper-markov, kl, or gunel-dickey as in R")
    add("--prior", type=float, metavar="ALPHA", help="of each cell's Dirichlet law (default: 1)")
    add("--tolerance", type=float, help="the error to aim for, where there is no closed form")
    inputs.add_seed(parser)


def run(options: argparse.Namespace) -> Any:
    frame = inputs.read(options)
    if options.counts:
        frame.index = frame.index.rename("line of the file")
    names = ("rows", "columns", "count", "by", "sampling", "rule", "prior", "tolerance", "rng")
    return op.contingency(frame, **everyday.keywords(options, *names))
