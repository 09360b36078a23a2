"""The option that tests hypotheses in the full model of an analysis."""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli.output import Extra


def add_to(parser: argparse.ArgumentParser, example: str) -> None:
    parser.add_argument(
        "--hypothesis",
        action="append",
        default=[],
        metavar="TEXT",
        help=f'a contrast or an order to test, such as "{example}"; repeatable',
    )


def tested(fit: Any, options: argparse.Namespace) -> Extra | None:
    if not options.hypothesis:
        return None
    result = op.hypotheses(fit, options.hypothesis, rng=options.rng)
    return Extra("hypotheses", result.to_dict()["models"], result.summary().tables)
