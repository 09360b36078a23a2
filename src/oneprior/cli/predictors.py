"""What the commands that fit a regression share: its model, and predictions for new rows."""

import argparse
from typing import Any

from oneprior.cli import inputs
from oneprior.cli.output import Extra
from oneprior.summary import Table

PRIORS = ["ZellnerSiow", "GPrior", "HyperG", "HyperGN", "NormalInverseGamma", "Normal"]
FORMULA = 'the full model, such as "y ~ ." or "y ~ a * b + log(x)"'


def add_to(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--family", default="gaussian", help="gaussian (default), binomial or poisson")
    add("--link", help="of a binomial regression: logit (default) or probit")
    add("--trials", metavar="COLUMN", help="of a binomial response that counts successes")
    add("--offset", metavar="COLUMN", help='added to the linear predictor, as in "log(years)"')
    add("--keep", action="append", default=[], metavar="TERM", help="in every model; repeatable")
    add("--predict", metavar="FILE", help="predict the response in this file's rows")
    add("--level", type=float, default=0.95, help="of the intervals (default: %(default)s)")


def keywords(options: argparse.Namespace, *others: str) -> dict[str, Any]:
    names = ["family", "link", "trials", "offset", "keep", *others]
    return {name: getattr(options, name) for name in names}


def new_rows(options: argparse.Namespace) -> Any:
    """Read before the fit, so that a slip in the file's name costs no wait."""
    return inputs.read(options, options.predict) if options.predict else None


def predicted(fit: Any, new: Any, level: float, **choices: Any) -> Extra | None:
    if new is None:
        return None
    predictions = fit.predict(new, level=level, **choices)
    shown = predictions.drop(columns="error")
    rows = [[str(row), *(f"{x:.6g}" for x in values)] for row, *values in shown.itertuples()]
    header = [predictions.index.name or "row", *shown.columns]
    table = Table(f"Predictions, with {100 * level:g}% intervals", header, rows)
    return Extra("predictions", predictions.to_dict("records"), [table])
