"""The options that say how every command gives its result."""

import argparse
import functools
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import oneprior as op
from oneprior.summary import Summary, Table


class Extra(NamedTuple):
    """What an option adds to a result: a value under `key` in its JSON, and tables in print."""

    key: str
    value: Any
    tables: Sequence[Table]


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--report", metavar="FILE.html", help="write a page with plots as well")
    parser.add_argument(
        "--sensitivity",
        action=argparse.BooleanOptionalAction,
        help="vary the prior's scale, the rule and the model prior (default: only in a report)",
    )


def show(result: Any, options: argparse.Namespace, *extras: Extra | None, **shown: Any) -> str:
    """What to print. `shown` are the keywords of the result's `summary` and `to_dict`."""
    from oneprior.result import json_text

    added = [extra for extra in extras if extra]
    checked = op.sensitivity(result) if options.sensitivity else None

    @functools.cache
    def summary() -> Summary:
        own = result.summary(**shown)
        return replace(own, tables=[*own.tables, *(t for extra in added for t in extra.tables)])

    if options.report is not None:
        wanted, command = checked or options.sensitivity is None, shlex.join(options.words)
        op.report(result, options.report, sensitivity=wanted, summary=summary(), command=command)
    if not options.json:
        return summary().text() + (f"\n\n{checked!r}" if checked else "")
    record = result.to_dict(**shown) | {extra.key: extra.value for extra in added}
    return json_text(record | ({"sensitivity": checked.to_dict()} if checked else {}))
