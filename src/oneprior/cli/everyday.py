"""What the commands of the everyday tests share: their options, and picking out columns."""

import argparse
import re
from typing import TYPE_CHECKING, Any

from oneprior.cli import inputs, output
from oneprior.cli.priors import parse_prior
from oneprior.errors import OnePriorError, listing, unknown

if TYPE_CHECKING:
    import pandas as pd

EFFECT_PRIORS = ["Cauchy", "Normal", "StudentT"]


def command(commands: Any, name: str, run: Any, about: str, example: str) -> Any:
    """The parser of a test on a file."""
    parser = commands.add_parser(
        name,
        help=about,
        description=f"{about[0].upper()}{about[1:]}.",
        epilog=f"example: oneprior {name} {example}",
    )
    # Otherwise argparse takes -1e-3 and -inf for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf$)", re.IGNORECASE)
    inputs.add_to(parser)
    output.add_to(parser)
    parser.set_defaults(run=lambda options: output.show(run(options), options))
    return parser


def add_hypotheses(parser: argparse.ArgumentParser, effect: str | None) -> None:
    add = parser.add_argument
    add("--alternative", metavar="SIDE", help="two-sided (default), greater or less")
    if effect:
        about = f"weigh the inside and outside of this range of {effect}; 'none' for no limit"
        add("--interval", nargs=2, type=_end, metavar=("LOW", "HIGH"), help=about)


def add_effect_prior(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--scale", type=float, help="of the effect's Cauchy prior (default: 0.707)")
    add("--prior", help='in its place, such as "Normal(0.5, 0.2)" or "StudentT(3, 0.35, 0.1)"')


def add_groups(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--by", metavar="COLUMN", help="says which group each row is in")
    about = "the two groups to compare, in order (default: the only two, sorted)"
    add("--groups", nargs=2, metavar=("FIRST", "SECOND"), help=about)


def keywords(options: argparse.Namespace, *names: str, priors: Any = EFFECT_PRIORS) -> Any:
    """The options that were given, so that the defaults are the analysis's own."""
    values = {name: getattr(options, name, None) for name in ("alternative", "interval", *names)}
    if isinstance(values.get("prior"), str):
        values["prior"] = parse_prior(options.prior, priors)
    return {name: value for name, value in values.items() if value is not None}


def expanded(frame: "pd.DataFrame", names: list[str], *taken: Any) -> list[str]:
    """The names, with "." standing for every numeric column that has no other use."""
    if names != ["."]:
        return names
    rest = [str(name) for name in frame.select_dtypes("number") if name not in taken]
    if not rest:
        raise OnePriorError(f"No numeric column is left to test among {listing(frame.columns)}.")
    return rest


def measured(frame: "pd.DataFrame", names: list[str]) -> Any:
    """One numeric column, or a frame of several."""
    import pandas as pd

    from oneprior.analyses.everyday.columns import measurements

    columns = [measurements(frame, name) for name in names]
    return columns[0] if len(columns) == 1 else pd.concat(columns, axis=1)


def complete(frame: "pd.DataFrame", names: list[str]) -> "pd.DataFrame":
    """Columns of statistics, which have a value in every row."""
    table = measured(frame, names)
    if len(gaps := table.index[table.isna().any(axis=1)]):
        raise OnePriorError(
            f"Each row needs {', '.join(names)}, but {table.index.name or 'row'} {gaps[0]} has "
            "an empty cell. Fill it in, or remove the row."
        )
    return table


def two_levels(known: list[str], options: argparse.Namespace) -> tuple[list[str], str]:
    """The two levels of --by to compare, and the same in words."""
    from oneprior.data.cells import clean

    chosen = [clean(name) for name in options.groups or known]
    for name in chosen:
        if name not in known:
            raise unknown(f"level of {options.by!r} called", name, known)
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        remedy = " Pick two with --groups FIRST SECOND." * (len(known) > 2)
        raise OnePriorError(
            f"The test compares two different groups, but {options.by!r} gives "
            f"{listing(chosen) or 'none'}.{remedy}"
        )
    return chosen, f"the first has {options.by} = {chosen[0]}, and the second {chosen[1]}"


def two_groups(frame: "pd.DataFrame", options: argparse.Namespace) -> tuple[dict[str, Any], str]:
    """The rows in each of the two groups, by its level; and what the groups are, in words."""
    from oneprior.analyses.everyday.columns import factor

    levels = factor(frame, options.by)
    chosen, words = two_levels(list(levels.categories), options)
    members = {name: levels == name for name in chosen}
    if rest := len(frame) - sum(rows.sum() for rows in members.values()):
        words += f" ({rest:,} rows are in neither)"
    return members, words


def _end(text: str) -> float | None:
    return None if text.casefold() == "none" else float(text)
