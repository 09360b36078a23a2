"""oneprior demo"""

from pathlib import Path
from typing import Any

from oneprior.cli.commands import regression


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "demo",
        help="the regression command on data that come with oneprior",
        description="Crime rates in 47 US states in 1960 (Ehrlich 1973, Vandaele 1978), "
        "regressed on 15 predictors. Every column but So is logged.",
    )
    regression.add_options(parser)
    parser.set_defaults(file=Path(__file__).with_name("uscrime_log.csv"), formula="y ~ .")
