"""The options that give a command its input: a file, and a seed."""

import argparse
from typing import TYPE_CHECKING

import oneprior as op

if TYPE_CHECKING:
    import pandas as pd


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", help="CSV, TSV, Excel, Parquet, SPSS or Stata; - for standard input"
    )
    group = parser.add_argument_group("reading the file (needed only where a message asks)")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251")
    group.add_argument(
        "--delimiter", type=_character, metavar="MARK", help=r"between cells; \t for a tab"
    )
    group.add_argument("--decimal", metavar="MARK", choices=[".", ","], help="a point or a comma")


def add_seed(parser: argparse.ArgumentParser) -> None:
    about = "for all draws (default: %(default)s)"
    parser.add_argument("--seed", dest="rng", type=int, default=0, metavar="N", help=about)


def read(options: argparse.Namespace, file: str | None = None) -> "pd.DataFrame":
    """The command's file, or another that is written in the same way."""
    names = ["encoding", "delimiter", "decimal", *([] if file else ["sheet"])]
    return op.read(file or options.file, **{name: getattr(options, name, None) for name in names})


def _character(text: str) -> str:
    return text.replace(r"\t", "\t")
