"""oneprior select FILE FORMULA"""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli import inputs, output, predictors
from oneprior.cli.predictors import PRIORS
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
    add("formula", help=predictors.FORMULA)
    predictors.add_to(parser)
    add("--prior", help=f"of the reference: {', '.join(PRIORS)} (default: {PRIORS[0]})")
    add("--reference", default="auto", help="full, average, or auto (default) to go by the size")
    add("--draws", metavar="FILE", help="your own posterior: a row a draw, or ArviZ's NetCDF file")
    add("--max-size", type=int, metavar="N", help="the most terms on the path")
    add("--method", default="auto", help="of cross-validation: loo, kfold or auto (default)")
    add("--folds", type=int, default=10, metavar="N", help="the most refits (default: 10)")
    add("--no-validate-search", action="store_true", help="search once, which flatters the path")
    add("--size", type=int, metavar="N", help="to project on (default: the suggested size)")
    inputs.add_seed(parser)
    output.add_to(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> str:
    prior = None if options.prior is None else parse_prior(options.prior, PRIORS)
    frame, new = inputs.read(options), predictors.new_rows(options)
    model = predictors.keywords(options, "reference", "draws", "max_size", "method", "folds", "rng")
    validate = not options.no_validate_search
    result = op.select(options.formula, frame, prior=prior, validate_search=validate, **model)
    shown = {"level": options.level, "size": options.size}
    return output.show(result, options, predictors.predicted(result, new, **shown), **shown)
