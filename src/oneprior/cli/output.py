"""The options that say how every command gives its result."""

import argparse
from typing import Any

from oneprior.summary import Summary


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def show(
    result: Any,
    options: argparse.Namespace,
    *,
    summary: Summary | None = None,
    record: dict[str, Any] | None = None,
) -> str:
    """What to print: the result's own summary or record, unless the command has added to them."""
    from oneprior.comparison import json_text

    if options.json:
        return json_text(record or result.to_dict())
    return (summary or result.summary()).text()
