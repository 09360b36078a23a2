"""How two independent groups differ, when each has a beta or a gamma law."""

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.links import IDENTITY, LINE, Region
from oneprior.numerics.log_odds import (
    level_peak,
    log_gain,
    log_odds_peak,
    log_pair_gain,
    ratio_peak,
)
from oneprior.numerics.trapezoid import log_line_integral
from oneprior.priors.bounded import Beta
from oneprior.priors.curve import Curve
from oneprior.priors.positive import Gamma


def log_ratio_law(pair: Beta | Gamma, region: Region = (LINE,)) -> Curve:
    """The law of the log odds ratio of two chances, or of the log ratio of two rates.

    >>> round(log_ratio_law(Beta([2, 1], 1)).sf(0), 6)  # the first is larger
    0.666667
    """
    first, second = pair[0].arguments, pair[1].arguments
    title = f"the log {'odds ' * isinstance(pair, Beta)}ratio of {pair[0]!r} to {pair[1]!r}"
    if isinstance(pair, Beta):
        cells = *first, *second

        def over_levels(ratio: Floats) -> Floats:
            return log_line_integral(log_pair_gain, [level_peak(ratio, *cells)], ratio, *cells)[0]

        return Curve(title, IDENTITY, over_levels, [ratio_peak(*cells)], region)
    # With one rate parameter, the first's share of the sum would have a beta law.
    shapes, shift = (first[0], second[0]), np.log(first[1] / second[1])
    centre, width = log_odds_peak(*shapes)
    peaks = [(centre - shift, width)]
    return Curve(title, IDENTITY, lambda x: log_gain(x + shift, *shapes), peaks, region)
