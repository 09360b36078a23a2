"""Smooth maps under which gamma and beta variables are nearly standard normal.

They cost far less than quantile functions, and hold on the whole line. Each gives its value and
the log of its slope, so an integral in these coordinates is exact however rough the match.
"""

from typing import Any

import numpy as np

from oneprior.numerics import Floats


def log_gamma_at(score: Floats, shape: Any) -> tuple[Floats, Floats]:
    """log G, for G ~ Gamma(shape). Near the mode, the score is the deviance's signed root."""
    half = score / (2 * np.sqrt(shape))
    angle = np.arcsinh(half)
    fall = np.expm1(-2 * angle)
    slope = (3 + fall) / (3 * np.sqrt(shape * (1 + half**2)))
    return np.log(shape) + (4 * angle - fall) / 3, np.log(slope)


def logit_beta_at(score: Floats, a: Any, b: Any) -> tuple[Floats, Floats]:
    """logit B, for B ~ Beta(a, b): two gammas, moving along their most likely path."""
    first, second = np.sqrt(b / (a + b)), np.sqrt(a / (a + b))
    up, rise = log_gamma_at(first * score, a)
    down, fall = log_gamma_at(-second * score, b)
    # The path alone falls short of the tails, which go as score² / 2b and −score² / 2a.
    short = np.where(score > 0, (1 - 2 / 3 * second**2) / b, (2 / 3 * first**2 - 1) / a)
    far = score**2 / (score**2 + 16)
    slope = first * np.exp(rise) + second * np.exp(fall) + short * score * far * (2 - far)
    return up - down + short * score**2 * far / 2, np.log(slope)
