"""The options that say how every command gives its result."""

import argparse
import shlex
from typing import Any

import oneprior as op
from oneprior.summary import Summary


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--report", metavar="FILE.html", help="write a page with plots as well")
    parser.add_argument(
        "--sensitivity",
        action=argparse.BooleanOptionalAction,
        help="vary the prior's scale, the rule and the model prior (default: only in a report)",
    )


def show(
    result: Any,
    options: argparse.Namespace,
    *,
    summary: Summary | None = None,
    record: dict[str, Any] | None = None,
) -> str:
    """What to print: the result's own summary or record, unless the command has added to them."""
    from oneprior.result import json_text

    checked = op.sensitivity(result) if options.sensitivity else None
    if options.report is not None:
        wanted, command = checked or options.sensitivity is None, shlex.join(options.words)
        op.report(result, options.report, sensitivity=wanted, summary=summary, command=command)
    if options.json:
        extra = {"sensitivity": checked.to_dict()} if checked else {}
        return json_text((record or result.to_dict()) | extra)
    return (summary or result.summary()).text() + (f"\n\n{checked!r}" if checked else "")
