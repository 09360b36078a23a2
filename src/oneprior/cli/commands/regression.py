"""oneprior regression FILE FORMULA"""

import argparse
from dataclasses import replace
from typing import Any

import oneprior as op
from oneprior.cli import inputs
from oneprior.cli.priors import parse_prior
from oneprior.summary import Table

PRIORS = ["ZellnerSiow", "GPrior", "HyperG", "HyperGN", "NormalInverseGamma"]


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "regression",
        help="which predictors matter, and how sure we can be",
        description="Compare every submodel of a linear regression, from one prior.",
        epilog='example: oneprior regression crime.csv "y ~ ." --keep Ed --intervals',
    )
    inputs.add_to(parser)
    parser.add_argument("formula", help='the full model, such as "y ~ ." or "y ~ a * b + log(x)"')
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--prior",
        default=PRIORS[0],
        help=f'on the full model: {", ".join(PRIORS)}; values go as in "GPrior(g=100)" '
        "(default: %(default)s)",
    )
    add("--rule", help="derives the submodels' priors: jeffreys (default), kl or condition")
    add(
        "--model-prior",
        type=_name_or_number,
        default="beta-binomial",
        metavar="PRIOR",
        help="beta-binomial (default), uniform, or each term's inclusion probability",
    )
    add("--keep", action="append", default=[], metavar="TERM", help="in every model; repeatable")
    add("--method", default="auto", help="auto (default) or enumerate; both weigh every model")
    add("--top", type=int, default=10, metavar="N", help="models to list (default: %(default)s)")
    add("--intervals", action="store_true", help="add the coefficients' intervals")
    add("--predict", metavar="FILE", help="predict the response in this file's rows")
    add("--level", type=float, default=0.95, help="of the intervals (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="for the intervals (default: %(default)s)")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)")
    add("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> str:
    from oneprior.comparison import json_text

    prior, frame = parse_prior(options.prior, PRIORS), inputs.read(options)
    new = inputs.read(options, options.predict) if options.predict else None
    fit = op.regression(
        options.formula,
        frame,
        prior=prior,
        rule=options.rule,
        model_prior=options.model_prior,
        keep=options.keep,
        method=options.method,
        top=options.top,
        n_jobs=options.jobs,
        rng=options.seed,
    )
    shown = {"level": options.level if options.intervals else None, "models": options.top}
    predictions = None if new is None else fit.predict(new, options.level)
    if options.json:
        extra = {} if predictions is None else {"predictions": predictions.to_dict("records")}
        return json_text(fit.to_dict(**shown) | extra)
    summary = fit.summary(**shown)
    if predictions is not None:
        summary = replace(summary, tables=[*summary.tables, _table(predictions, options.level)])
    return summary.text()


def _table(predictions: Any, level: float) -> Table:
    shown = predictions.drop(columns="error")
    rows = [[str(row), *(f"{x:.6g}" for x in values)] for row, *values in shown.itertuples()]
    caption = f"Predictions, with {100 * level:g}% intervals"
    return Table(caption, [predictions.index.name or "row", *shown.columns], rows)


def _name_or_number(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text
