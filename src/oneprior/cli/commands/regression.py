"""oneprior regression FILE FORMULA"""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli import hypotheses, inputs, output, predictors, searching
from oneprior.cli.predictors import PRIORS
from oneprior.cli.priors import parse_prior


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "regression",
        help="which predictors matter, and how sure we can be",
        description="Compare every submodel of a regression, from one prior.",
        epilog='example: oneprior regression crime.csv "y ~ ." --keep Ed --intervals',
    )
    inputs.add_to(parser)
    parser.add_argument("formula", help=predictors.FORMULA)
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    predictors.add_to(parser)
    add(
        "--prior",
        default=PRIORS[0],
        help=f'on the full model: {", ".join(PRIORS)}; values go as in "GPrior(g=100)" '
        "(default: %(default)s)",
    )
    add("--rule", help="derives the submodels' priors: jeffreys (default), kl or condition")
    add("--intervals", action="store_true", help="add the coefficients' intervals")
    hypotheses.add_to(parser, "x1 > x2 > 0")
    searching.add_to(parser, model_prior="beta-binomial")
    output.add_to(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> str:
    prior, frame = parse_prior(options.prior, PRIORS), inputs.read(options)
    new, model = predictors.new_rows(options), predictors.keywords(options, "rule")
    with searching.arguments(options) as search:
        fit = op.regression(options.formula, frame, prior=prior, **model, **search)
        extras = hypotheses.tested(fit, options), predictors.predicted(fit, new, options.level)
        level = options.level if options.intervals else None
        return output.show(fit, options, *extras, level=level, models=options.top)
