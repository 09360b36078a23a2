"""The model-averaged posterior of effects and means."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from oneprior.effort import Effort
from oneprior.estimators import Integral
from oneprior.families.factorial.family import Factorial
from oneprior.families.factorial.posterior import FactorialPosterior
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.numerics.t_mixtures import TMixtures

DRAWS = 2**13  # of a model and its g, given which every function has a Student t law
WORK = 2**31  # multiplications, in which a model with many columns makes fewer draws
CELLS = 2**21  # in memory at a time
FEWEST = 16  # for a model that matters only to the means and sds
NEGLIGIBLE = 1e-12
COLUMNS = ["mean", "sd", "lower", "upper", "error"]


class Fitted(NamedTuple):
    """A model, and weighted points from its posterior of log g."""

    model: Model
    integral: Integral

    @staticmethod
    def of(model: Model, effort: Effort) -> "Fitted":
        family = cast(Factorial, model.family)
        return Fitted(model, family.integrate(model.prior, model.data, effort))

    def thinned(self, most: int) -> "Fitted":
        return Fitted(self.model, self.integral.thinned(most))

    @property
    def family(self) -> Factorial:
        return cast(Factorial, self.model.family)

    @property
    def posterior(self) -> FactorialPosterior:
        return self.family.posterior(self.model.prior, self.model.data)


def describe(
    models: Sequence[Fitted],
    probabilities: Floats,
    functions: Callable[[Factorial], Floats],
    level: float,
    rng: np.random.Generator,
) -> Floats:
    """A row of COLUMNS for each linear function of the coefficients, as each family states it."""
    columns = np.array([sum(term.width for term in fitted.family.fixed) for fitted in models])
    draws = int(np.clip(WORK / (probabilities @ (columns + 1.0) ** 3), 2**8, DRAWS))
    counts = np.diff(np.floor(probabilities.cumsum() * draws + 0.5), prepend=0).astype(int)
    moments, centres, scales = [], [], []
    for place in np.flatnonzero(likely := probabilities > NEGLIGIBLE).tolist():
        fitted, count = models[place], counts[place]
        posterior, rows = fitted.posterior, functions(fitted.family)
        log_g, degrees = fitted.integral.equal(max(count, FEWEST), rng), posterior.degrees
        centre, squares = _laws(posterior, log_g, rows)
        within = squares.mean(axis=1) * degrees / max(degrees - 2, 1)
        moments.append([centre.mean(axis=1), centre.var(axis=1) + within, rows.any(axis=1)])
        centres.append(centre[:, :count])
        scales.append(np.sqrt(squares[:, :count]))

    weights = probabilities[likely] / probabilities[likely].sum()
    means, variances, present = np.array(moments).swapaxes(0, 1)
    mean, presence = weights @ means, np.minimum(weights @ present, 1)
    sd = np.sqrt(weights @ (variances + (means - mean) ** 2))
    if degrees <= 2:
        sd[presence > 0] = np.inf
    ends, tail = np.zeros((len(mean), 3)), (1 - level) / 2
    if (shown := presence > max(tail, 2 / draws)).any():  # the others are zero at both ends
        parts = np.hstack(centres)[shown], np.hstack(scales)[shown]
        mixtures = TMixtures(*parts, np.full(counts.sum(), degrees))
        ends[shown] = mixtures.interval(tail, presence[shown])
    return np.column_stack([mean, sd, ends])


def _laws(posterior: FactorialPosterior, log_g: Floats, rows: Floats) -> Floats:
    """The centres and the squared scales of the t laws, each as [function, point]."""
    step, parts = max(CELLS // rows.size, 1), []
    for start in range(0, len(log_g), step):
        _, mean, root, squares = posterior.at(log_g[start : start + step], rows)
        parts.append([mean, np.einsum("kin,kin->in", root, root) * squares / posterior.degrees])
    return np.concatenate(parts, axis=-1)
