"""oneprior design-analysis EFFECT N"""

import argparse
from typing import Any

import oneprior as op
from oneprior.cli import everyday, inputs, output
from oneprior.cli.priors import parse_prior


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "design-analysis",
        help="the chance that a planned t test gives compelling, or misleading, evidence",
        description="The chance that a planned t test gives compelling, or misleading, evidence.",
        epilog="example: oneprior design-analysis 0.5 50 100 200 --n-min 20",
    )
    add = parser.add_argument
    add("effect", help='the true standardised effect, or a law such as "Normal(0.5, 0.1)"')
    add("n", nargs="+", type=int, help="observations, pairs, or the size of the first group")
    add("--design", default="two-sample", help="two-sample (default), one-sample or paired")
    add("--threshold", type=float, help="the Bayes factor that is compelling (default: 10)")
    add("--n-min", type=int, metavar="N", help="look from here on, and stop at the threshold")
    add("--step", type=int, metavar="N", help="observations between looks (default: 1)")
    add("--ratio", type=float, help="the second group's size over the first's (default: 1)")
    add("--draws", type=int, metavar="N", help="studies to simulate (default: 20000)")
    inputs.add_seed(parser)
    everyday.add_hypotheses(parser, None)
    everyday.add_effect_prior(parser)
    output.add_to(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> str:
    effect: Any
    try:
        effect = float(options.effect)
    except ValueError:
        effect = parse_prior(options.effect, [*everyday.EFFECT_PRIORS, "Uniform"])
    names = "threshold", "n_min", "step", "ratio", "draws", "scale", "prior"
    settings = everyday.keywords(options, *names)
    result = op.design_analysis(effect, options.n, options.design, rng=options.rng, **settings)
    return output.show(result, options)
