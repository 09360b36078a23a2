"""oneprior select FILE FORMULA"""

import argparse
from dataclasses import replace
from typing import Any

import oneprior as op
from oneprior.cli import inputs, output
from oneprior.cli.commands.regression import PRIORS, _table
from oneprior.cli.priors import parse_prior


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "select",
        help="the smallest model that predicts like the full one",
        description="Project a regression's posterior on submodels, and cross-validate the search.",
        epilog='example: oneprior select crime.csv "y ~ ." --predict new.csv',
    )
    inputs.add_to(parser)
    add = parser.add_argument
    add("formula", help='the full model, such as "y ~ ." or "y ~ a * b + log(x)"')
    add("--family", default="gaussian", help="gaussian (default), binomial or poisson")
    add("--link", help="of a binomial regression: logit (default) or probit")
    add("--trials", metavar="COLUMN", help="of a binomial response that counts successes")
    add("--offset", metavar="COLUMN", help='added to the linear predictor, as in "log(years)"')
    add("--prior", help=f"of the reference: {', '.join(PRIORS)} (default: {PRIORS[0]})")
    add("--reference", default="auto", help="full, average, or auto (default) to go by the size")
    add("--draws", metavar="FILE", help="your own posterior: a row a draw, or ArviZ's NetCDF file")
    add("--keep", action="append", default=[], metavar="TERM", help="in every model; repeatable")
    add("--max-size", type=int, metavar="N", help="the most terms on the path")
    add("--method", default="auto", help="of cross-validation: loo, kfold or auto (default)")
    add("--folds", type=int, default=10, metavar="N", help="the most refits (default: 10)")
    add("--no-validate-search", action="store_true", help="search once, which flatters the path")
    add("--size", type=int, metavar="N", help="to project on (default: the suggested size)")
    add("--predict", metavar="FILE", help="predict the response in this file's rows")
    add("--level", type=float, default=0.95, help="of the intervals (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="for all draws (default: %(default)s)")
    output.add_to(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> str:
    prior = None if options.prior is None else parse_prior(options.prior, PRIORS)
    frame = inputs.read(options)
    new = inputs.read(options, options.predict) if options.predict else None
    names = ["family", "link", "trials", "offset", "reference", "draws", "keep", "max_size"]
    result = op.select(
        options.formula,
        frame,
        prior=prior,
        validate_search=not options.no_validate_search,
        rng=options.seed,
        **{name: getattr(options, name) for name in [*names, "method", "folds"]},
    )
    shown = {"level": options.level, "size": options.size}
    predictions = None if new is None else result.predict(new, **shown)
    if options.json:
        record = result.to_dict(**shown)
        if predictions is not None:
            record["predictions"] = predictions.to_dict("records")
        return output.show(result, options, record=record)
    summary = result.summary(**shown)
    if predictions is not None:
        summary = replace(summary, tables=[*summary.tables, _table(predictions, options.level)])
    return output.show(result, options, summary=summary)
