"""The option that tests hypotheses in the full model of an analysis."""

import argparse
from dataclasses import replace
from typing import Any

import oneprior as op
from oneprior.summary import Summary


def add_to(parser: argparse.ArgumentParser, example: str) -> None:
    parser.add_argument(
        "--hypothesis",
        action="append",
        default=[],
        metavar="TEXT",
        help=f'a contrast or an order to test, such as "{example}"; repeatable',
    )


def record(fit: Any, options: argparse.Namespace) -> dict[str, Any]:
    """What the option adds to the JSON object."""
    return {"hypotheses": _tested(fit, options).to_dict()["models"]} if options.hypothesis else {}


def extend(summary: Summary, fit: Any, options: argparse.Namespace) -> Summary:
    """The summary, with the table that the option adds."""
    tables = _tested(fit, options).summary().tables if options.hypothesis else []
    return replace(summary, tables=[*summary.tables, *tables])


def _tested(fit: Any, options: argparse.Namespace) -> Any:
    return op.hypotheses(fit, options.hypothesis, rng=options.seed)
