"""A trapezoid rule for the whole real line."""

import math

import numpy as np

from oneprior.numerics import Floats


def line_rule(low: float, high: float, step: float, decay: float = 0.5) -> tuple[Floats, Floats]:
    """Nodes and log weights for a smooth integrand whose features lie between low and high.

    There the nodes are `step` apart. Beyond, they spread exponentially, far enough to cover
    tails that fall like exp(-decay |t|). The error shrinks exponentially in 1 / step.
    """
    beyond = math.log(40 / decay)
    x = np.arange(low - beyond, high + beyond + step, step)
    below, above = np.exp(low - x), np.exp(x - high)
    return x - below + above, np.log(step * (1 + below + above))


def gamma_step(shape: float) -> float:
    """The step in log x that integrates x^shape exp(-x) to rounding error."""
    return 2 * math.pi / (24 + 7 * math.sqrt(shape))
