"""oneprior regression FILE FORMULA"""

import argparse
from dataclasses import replace
from typing import Any

import oneprior as op
from oneprior.cli import hypotheses, inputs, output, searching
from oneprior.cli.priors import parse_prior
from oneprior.summary import Table

PRIORS = ["ZellnerSiow", "GPrior", "HyperG", "HyperGN", "NormalInverseGamma", "Normal"]


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "regression",
        help="which predictors matter, and how sure we can be",
        description="Compare every submodel of a regression, from one prior.",
        epilog='example: oneprior regression crime.csv "y ~ ." --keep Ed --intervals',
    )
    inputs.add_to(parser)
    parser.add_argument("formula", help='the full model, such as "y ~ ." or "y ~ a * b + log(x)"')
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--family", default="gaussian", help="gaussian (default), binomial or poisson")
    add("--link", help="of a binomial regression: logit (default) or probit")
    add("--trials", metavar="COLUMN", help="of a binomial response that counts successes")
    add("--offset", metavar="COLUMN", help='added to the linear predictor, as in "log(years)"')
    add(
        "--prior",
        default=PRIORS[0],
        help=f'on the full model: {", ".join(PRIORS)}; values go as in "GPrior(g=100)" '
        "(default: %(default)s)",
    )
    add("--rule", help="derives the submodels' priors: jeffreys (default), kl or condition")
    add("--keep", action="append", default=[], metavar="TERM", help="in every model; repeatable")
    add("--intervals", action="store_true", help="add the coefficients' intervals")
    add("--predict", metavar="FILE", help="predict the response in this file's rows")
    add("--level", type=float, default=0.95, help="of the intervals (default: %(default)s)")
    hypotheses.add_to(parser, "x1 > x2 > 0")
    searching.add_to(parser, model_prior="beta-binomial")
    output.add_to(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> str:
    prior, frame = parse_prior(options.prior, PRIORS), inputs.read(options)
    new = inputs.read(options, options.predict) if options.predict else None
    with searching.arguments(options) as search:
        fit = op.regression(
            options.formula,
            frame,
            family=options.family,
            link=options.link,
            trials=options.trials,
            offset=options.offset,
            prior=prior,
            rule=options.rule,
            keep=options.keep,
            **search,
        )
        level = options.level if options.intervals else None
        predictions = None if new is None else fit.predict(new, options.level)
        if options.json:
            record = fit.to_dict(level=level, models=options.top) | hypotheses.record(fit, options)
            if predictions is not None:
                record["predictions"] = predictions.to_dict("records")
            return output.show(fit, options, record=record)
        summary = hypotheses.extend(fit.summary(level=level, models=options.top), fit, options)
        if predictions is not None:
            summary = replace(summary, tables=[*summary.tables, _table(predictions, options.level)])
        return output.show(fit, options, summary=summary)


def _table(predictions: Any, level: float) -> Table:
    shown = predictions.drop(columns="error")
    rows = [[str(row), *(f"{x:.6g}" for x in values)] for row, *values in shown.itertuples()]
    caption = f"Predictions, with {100 * level:g}% intervals"
    return Table(caption, [predictions.index.name or "row", *shown.columns], rows)
