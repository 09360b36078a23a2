"""oneprior graph FILE"""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli import inputs, output, searching


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "graph",
        help="which variables are independent, given the rest",
        description="Compare the decomposable graphs on a file's columns, from one prior.",
        epilog="example: oneprior graph admissions.csv --count count",
    )
    inputs.add_to(parser)
    add = parser.add_argument
    names: dict[str, Any] = {"action": "extend", "nargs": "+", "metavar": "COLUMN"}
    add("--count", metavar="COLUMN", help="how often each row of categories was observed")
    add("--columns", **names, help="the variables (default: every column)")
    add("--exclude", **names, help="columns to leave out")
    add("--kind", default="auto", help="numeric, categorical, or auto (default)")
    add(
        "--prior",
        type=float,
        metavar="WEIGHT",
        help="the inverse Wishart's delta (default: 3), or the Dirichlet's total (default: 1)",
    )
    add("--rescore", metavar="RULE", help="compare the best graphs again, under kl or jeffreys")
    searching.add_to(parser, model_prior="uniform")
    output.add_to(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> str:
    frame = inputs.read(options)
    chosen = {name: getattr(options, name) for name in ("columns", "exclude", "kind", "prior")}
    with searching.arguments(options) as search:
        fit = op.graph(frame, options.count, **chosen, **search)
    return output.show(fit, options, _rescored(fit, options), models=options.top)


def _rescored(fit: Any, options: argparse.Namespace) -> output.Extra | None:
    if not options.rescore:
        return None
    again = fit.rescore(options.rescore, models=options.top, rng=options.rng)
    record = {"rule": options.rescore, **again.to_dict()}
    return output.Extra("rescored", record, again.summary().tables)
