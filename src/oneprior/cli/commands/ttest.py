"""oneprior ttest FILE COLUMN, and sequential and meta-ttest"""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli import everyday, inputs


def add_to(commands: Any) -> None:
    about = "whether a mean, or a difference of means, is zero"
    test = everyday.command(commands, "ttest", run, about, "teeth.csv len --by supp")
    about = "a t test's Bayes factor after each row"
    steps = everyday.command(commands, "sequential", run_steps, about, "teeth.csv len --by supp")
    for parser in (test, steps):
        add = parser.add_argument
        about = 'one sample or two; with --by, the measurement; or as in "len ~ supp"'
        add("columns", nargs="+", metavar="COLUMN", help=about)
        everyday.add_groups(parser)
        add("--paired", action="store_true", help="the two columns' rows are pairs")
        add("--subject", metavar="COLUMN", help="with --by: pair the rows that share this")
        add("--unequal-variances", action="store_true", help="give each group its own variance")
        add("--mu", type=float, help="the null value of the mean or difference (default: 0)")
    about = 'a test for each column, as with --by; "." stands for all that are numeric'
    test.add_argument("--each", action="store_true", help=about)

    about = "the effect that several studies share, from a row for each"
    meta = everyday.command(commands, "meta-ttest", run_meta, about, "studies.csv --t t --n1 n")
    add = meta.add_argument
    add("--t", default="t", metavar="COLUMN", help="the t statistics (default: t)")
    add("--n1", metavar="COLUMN", help="the sizes, or the first groups' (default: n1 or n)")
    add("--n2", metavar="COLUMN", help="the second groups' sizes (default: n2, if there is one)")
    add("--each", action="store_true", help="test each row on its own instead")
    for parser in (test, steps, meta):
        everyday.add_hypotheses(parser, "the standardised effect")
        everyday.add_effect_prior(parser)


def run(options: argparse.Namespace) -> Any:
    samples, _, facts = _samples(options)
    return op.ttest(*samples, **_keywords(options)).noting(facts)


def run_steps(options: argparse.Namespace) -> Any:
    samples, order, facts = _samples(options)
    return op.sequential(*samples, order=order, **_keywords(options)).noting(facts)


def run_meta(options: argparse.Namespace) -> Any:
    frame = inputs.read(options)
    names = [options.t, options.n1 or ("n1" if "n1" in frame else "n")]
    names += [options.n2 or "n2"] if options.n2 or "n2" in frame else []
    table = everyday.complete(frame, names)
    analysis: Any = op.ttest_from_stats if options.each else op.meta_ttest
    columns = (values for _, values in table.items())
    result = analysis(*columns, **everyday.keywords(options, "scale", "prior"))
    return result.noting([("Data", f"{len(table):,} rows of {', '.join(names)}")])


def _samples(options: argparse.Namespace) -> tuple[list[Any], Any, Any]:
    from oneprior.cli.samples import samples_in

    return samples_in(inputs.read(options), options)


def _keywords(options: argparse.Namespace) -> Any:
    design = {
        "paired": options.paired or options.subject is not None,
        "equal_var": not options.unequal_variances,
    }
    return design | everyday.keywords(options, "scale", "prior", "mu")
