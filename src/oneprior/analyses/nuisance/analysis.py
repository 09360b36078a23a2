"""`op.likelihood`: its arguments and its table."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from oneprior.analyses.nuisance import ratios
from oneprior.effort import Seed, generator
from oneprior.errors import OnePriorError
from oneprior.families.textbook.normal import NAMES, Normal
from oneprior.model import Model
from oneprior.priors.base import numbers


def likelihood(
    model: Model, data: Any, of: str, at: ArrayLike, *, rng: Seed = None
) -> pd.DataFrame:
    """Log likelihoods of one parameter at some values, with the others as a nuisance.

    "profile" maximises over the others. "integrated" averages over their prior given the value,
    or over the improper prior itself. "conditional" is the law of the data given their total; it
    exists for the "odds ratio" of a 2 x 2 table or of two binomials, and the "rate ratio" of two
    Poisson groups. Those ratios are the first group's over the second's.

    >>> import oneprior as op
    >>> rates = op.Model(op.families.Poisson([10, 20]), op.priors.Gamma([1, 1], 1))
    >>> likelihood(rates, [8, 6], "rate ratio", [1, 3]).round(2)
                profile  integrated  conditional
    rate ratio
    1.0           -5.46       -6.95        -3.21
    3.0           -3.82       -5.15        -1.58
    """
    if not isinstance(model, Model):
        raise OnePriorError(f"likelihood needs a Model, not {model!r}.")
    ratio, data = of in ("odds ratio", "rate ratio"), model.data if data is None else data
    values = np.atleast_1d(
        numbers(f"A value of {of}", at, above=0 if ratio else -math.inf, dimensions=1)
    )
    if ratio:
        pair = ratios.odds(model, data) if of == "odds ratio" else ratios.rates(model, data)
        rows = [ratios.likelihoods(pair, math.log(value)) for value in values]
    else:
        name = NAMES.get(of, of) if isinstance(model.family, Normal) else of
        from oneprior.analyses.nuisance.smooth import likelihoods

        rows = likelihoods(model.smooth(), data, name, values, generator(rng))
    return pd.DataFrame(rows, pd.Index(values, name=of))
