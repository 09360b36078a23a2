"""The likelihoods of an odds ratio or a rate ratio, by quadrature over the groups' level."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from oneprior.errors import OnePriorError
from oneprior.families.textbook.rates import Poisson
from oneprior.families.textbook.trials import Binomial
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.numerics.gammas import log_multinomial
from oneprior.numerics.panels import log_integral
from oneprior.priors import Beta, Dirichlet

Surface = Callable[
    [float, Floats], Floats
]  # of a log ratio, and of the second group's logit or log


class Pair(NamedTuple):
    """Two groups whose total is sufficient for their level, given their ratio."""

    likelihood: Surface
    prior: Surface
    conditional: Callable[[float], float]
    averaging: float = 0.0  # what any further parameter loses by being averaged, not maximised


def likelihoods(pair: Pair, ratio: float) -> dict[str, float]:
    def peak(curve: Callable[[Any], Any]) -> tuple[float, float]:
        top = optimize.minimize_scalar(
            lambda t: -curve(t), bounds=(-60, 60), options={"xatol": 1e-9}
        ).x
        bend = (2 * curve(top) - curve(top + 1e-3) - curve(top - 1e-3)) / 1e-6
        return top, max(bend, 1.0) ** -0.5

    def area(curve: Callable[[Any], Any]) -> float:
        return float(log_integral(lambda t: np.fmax(curve(t), -1e299), [peak(curve)], -300, 300)[0])

    with np.errstate(all="ignore"):
        best = peak(lambda t: pair.likelihood(ratio, t))[0]
        joint = area(lambda t: pair.likelihood(ratio, t) + pair.prior(ratio, t))
        return {
            "profile": float(pair.likelihood(ratio, np.array(best))),
            "integrated": joint - area(lambda t: pair.prior(ratio, t)) + pair.averaging,
            "conditional": float(pair.conditional(ratio)),
        }


def rates(model: Model, data: Any) -> Pair:
    family, prior = model.family, model.prior
    if not isinstance(family, Poisson) or getattr(prior, "batch", ()) != (2,):
        raise OnePriorError("A rate ratio needs the Poisson family and a prior for two groups.")
    kernel, constant = family.likelihood(family.read(prior, data))

    def logs(ratio: float, t: Any) -> Floats:
        return np.stack([t + ratio, t], axis=-1)

    def conditional(ratio: float) -> float:
        return log_multinomial(kernel.u) + kernel.u @ special.log_softmax(
            np.log(kernel.v) + logs(ratio, 0.0)
        )

    return Pair(
        lambda *at: kernel.logpdf(np.exp(logs(*at))).sum(-1) + constant,
        lambda *at: (prior.logpdf(np.exp(logs(*at))) + logs(*at)).sum(-1),
        conditional,
    )


def odds(model: Model, data: Any) -> Pair:
    """A table's columns are two binomials. Their totals say nothing of the odds ratio."""
    family, prior = model.family, model.prior
    if isinstance(prior, Dirichlet) and prior.event == (2, 2):
        model.evidence(data)  # checks the counts
        counts = np.asarray(data, dtype=float)
        totals, weights = counts.sum(axis=0), prior.alpha.sum(axis=0)
        pair = odds(Model(Binomial(totals), Beta(*prior.alpha)), counts[0])
        best = log_multinomial(totals) + special.xlogy(totals, totals / totals.sum()).sum()
        mean = (
            log_multinomial(totals) + special.betaln(*(weights + totals)) - special.betaln(*weights)
        )
        return Pair(
            lambda *at: pair.likelihood(*at) + best, pair.prior, pair.conditional, mean - best
        )
    if not isinstance(family, Binomial) or getattr(prior, "batch", ()) != (2,):
        raise OnePriorError(
            "An odds ratio needs a 2 x 2 table with a Dirichlet prior, or two binomials."
        )
    kernel, constant = family.likelihood(family.read(prior, data))
    trials, successes = kernel.u + kernel.v, kernel.u.sum()

    def chances(ratio: float, t: Any) -> Floats:
        return np.clip(special.expit(np.stack([t + ratio, t], axis=-1)), 1e-300, 1 - 1e-16)

    def log_prior(ratio: float, t: Any) -> Floats:
        logits = np.stack([t + ratio, t], axis=-1)
        return (
            prior.logpdf(chances(ratio, t)) + special.log_expit(logits) + special.log_expit(-logits)
        ).sum(-1)

    def conditional(ratio: float) -> float:
        firsts = np.arange(max(0, successes - trials[1]), min(trials[0], successes) + 1)
        cells = np.column_stack([firsts, successes - firsts])
        logs = ratio * firsts - (
            special.gammaln(cells + 1) + special.gammaln(trials - cells + 1)
        ).sum(1)
        return special.log_softmax(logs)[int(kernel.u[0] - firsts[0])]

    return Pair(lambda *at: kernel.logpdf(chances(*at)).sum(-1) + constant, log_prior, conditional)
