"""The model-averaged posterior of effects and means."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from oneprior.estimators import Integral
from oneprior.families.factorial.family import Factorial
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.numerics.t_mixtures import TMixtures

DRAWS = 2**13  # of a model and its g, given which every function has a Student t law
FEWEST = 16  # for a model that matters only to the means and sds
NEGLIGIBLE = 1e-12
COLUMNS = ["mean", "sd", "lower", "upper", "error"]


class Fitted(NamedTuple):
    """A model, and weighted points from its posterior of log g."""

    model: Model
    integral: Integral


def describe(
    models: Sequence[Fitted],
    probabilities: Floats,
    functions: Callable[[Factorial], Floats],
    level: float,
    rng: np.random.Generator,
) -> Floats:
    """A row of COLUMNS for each linear function of the coefficients, as each family states it."""
    counts = np.diff(np.floor(probabilities.cumsum() * DRAWS + 0.5), prepend=0).astype(int)
    moments, centres, scales = [], [], []
    for place in np.flatnonzero(likely := probabilities > NEGLIGIBLE).tolist():
        (model, integral), count = models[place], counts[place]
        assert isinstance(model.family, Factorial)
        posterior, rows = model.family.posterior(model.prior, model.data), functions(model.family)
        law = posterior.at(integral.equal(max(count, FEWEST), rng), rows)
        degrees = posterior.degrees
        squares = np.einsum("kin,kin->in", law.root, law.root) * law.squares / degrees
        within = squares.mean(axis=1) * degrees / max(degrees - 2, 1)
        moments.append([law.mean.mean(axis=1), law.mean.var(axis=1) + within, rows.any(axis=1)])
        centres.append(law.mean[:, :count])
        scales.append(np.sqrt(squares[:, :count]))

    weights = probabilities[likely] / probabilities[likely].sum()
    means, variances, present = np.array(moments).swapaxes(0, 1)
    mean, presence = weights @ means, np.minimum(weights @ present, 1)
    sd = np.sqrt(weights @ (variances + (means - mean) ** 2))
    if degrees <= 2:
        sd[presence > 0] = np.inf
    ends, tail = np.zeros((len(mean), 3)), (1 - level) / 2
    if (shown := presence > max(tail, 2 / DRAWS)).any():  # the others are zero at both ends
        parts = np.hstack(centres)[shown], np.hstack(scales)[shown]
        mixtures = TMixtures(*parts, np.full(counts.sum(), degrees))
        ends[shown] = mixtures.interval(tail, presence[shown])
    return np.column_stack([mean, sd, ends])
