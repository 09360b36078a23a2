"""oneprior anova FILE FORMULA"""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli import hypotheses, inputs, output, searching


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "anova",
        help="which factors matter: ANOVA, ANCOVA and repeated measures",
        description="Compare every model of some factors and covariates, from one prior.",
        epilog='example: oneprior anova puzzles.csv "RT ~ shape * color" --subject ID',
    )
    inputs.add_to(parser)
    add = parser.add_argument
    add("formula", help='the fixed terms, such as "y ~ a * b + x"; C(x) makes numbers a factor')
    add("--subject", metavar="COLUMN", help="of repeated measures; brings random slopes")
    for option, meaning in [
        ("--random", 'a random term, such as "block" or "block:N"'),
        ("--keep", "a fixed term that is in every model"),
        ("--pairwise", "test each pair of this term's levels"),
    ]:
        add(option, action="append", default=[], metavar="TERM", help=f"{meaning}; repeatable")
    hypotheses.add_to(parser, "low < mid < high")
    for option, kind in [
        ("--scale", "fixed effects (default: 0.5)"),
        ("--random-scale", "random effects (default: 1)"),
        ("--covariate-scale", "slopes (default: 0.354)"),
    ]:
        add(option, type=float, metavar="R", help=f"of the Cauchy prior on {kind}")
    add("--effects", action="store_true", help="add the posterior of each effect")
    add("--level", type=float, default=0.95, help="of its interval (default: %(default)s)")
    searching.add_models_to(parser, model_prior="uniform")
    add("--tolerance", type=float, help="the standard error to reach in each log evidence")
    output.add_to(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> str:
    scales = {name: getattr(options, name) for name in ("scale", "random_scale", "covariate_scale")}
    fit = op.anova(
        options.formula,
        inputs.read(options),
        subject=options.subject,
        random=options.random,
        prior=op.priors.Effects(**{name: r for name, r in scales.items() if r is not None}),
        model_prior=options.model_prior,
        keep=options.keep,
        tolerance=options.tolerance,
        rng=options.rng,
    )
    if options.top < 1:
        raise op.OnePriorError(f"--top must be at least 1 model, not {options.top}.")
    level = options.level if options.effects else None
    shown = {"level": level, "models": options.top, "pairwise": options.pairwise}
    return output.show(fit, options, hypotheses.tested(fit, options), **shown)
