"""The same prior on another scale."""

from dataclasses import replace
from typing import Any

from oneprior.priors import (
    Beta,
    Cauchy,
    Dirichlet,
    Gamma,
    GPrior,
    HalfCauchy,
    HalfNormal,
    HyperG,
    HyperGN,
    InverseGamma,
    InverseWishart,
    LogitLogistic,
    LogNormal,
    Mixture,
    Normal,
    NormalInverseGamma,
    Product,
    StretchedBeta,
    StudentT,
    Truncated,
    Uniform,
    ZellnerSiow,
)
from oneprior.priors.effects import Effects
from oneprior.priors.foreign import as_prior
from oneprior.priors.normal_wishart import MatrixNormalInverseWishart
from oneprior.priors.squared import Squared


def widened(prior: Any, factor: float) -> Any:
    """The prior with its scale times the factor, or the very same object if it has no scale.

    A conjugate prior keeps its centre, and has its weight of imaginary data divided by the factor.

    >>> widened(Normal(1, 2), 4), widened(Beta(2, 6), 4)
    (Normal(1, 8), Beta(0.5, 1.5))
    """
    match prior:
        case Cauchy() | Normal() | LogNormal():
            return type(prior)(prior.loc, prior.scale * factor)
        case StudentT():
            return StudentT(prior.df, prior.loc, prior.scale * factor)
        case HalfNormal() | HalfCauchy() | StretchedBeta() | ZellnerSiow():
            return type(prior)(prior.scale * factor)
        case LogitLogistic():
            return LogitLogistic(prior.centre, prior.scale * factor)
        case Effects():  # the random terms are in every model
            wider = prior.covariate_scale * factor
            return replace(prior, scale=prior.scale * factor, covariate_scale=wider)
        case GPrior(g=float(g)):
            return GPrior(g * factor**2)
        case HyperG() | HyperGN():  # these have only a tail
            return type(prior)(2 + (prior.a - 2) / factor)
        case NormalInverseGamma():
            covariance = prior.covariance * factor**2
            return NormalInverseGamma(prior.loc, covariance, prior.shape, prior.scale)
        case MatrixNormalInverseWishart():
            wishart = widened(prior.covariance, factor)
            return type(prior)(prior.centre, prior.weight / factor, wishart.df, wishart.scale)
        case Beta():
            return Beta(prior.a / factor, prior.b / factor)
        case Uniform() if prior == Uniform(0, 1):
            return widened(Beta(1, 1), factor)
        case Dirichlet():
            return Dirichlet(prior.alpha / factor)
        case Gamma():
            return Gamma(prior.shape / factor, prior.rate / factor)
        case InverseGamma():
            return InverseGamma(prior.shape / factor, prior.scale / factor)
        case InverseWishart():
            return InverseWishart(prior.df + prior.delta * (1 / factor - 1), prior.scale / factor)
    return _compound(prior, factor)


def _compound(prior: Any, factor: float) -> Any:
    def each(laws: Any) -> list[Any] | None:
        wider = [widened(law, factor) for law in laws]
        return wider if any(new is not old for new, old in zip(wider, laws, strict=True)) else None

    match prior:
        case Truncated() if laws := each([prior.law]):
            return Truncated(laws[0], prior.low, prior.high, prior.complement)
        case Squared() if laws := each([prior.law]):
            return Squared(laws[0])
        case Mixture() if laws := each(prior.laws):
            return Mixture.of(laws, prior.log_weights)
        case Product() if laws := each(prior):
            named = dict(zip(prior.factors, laws, strict=True))
            return Product(*laws) if 0 in named else Product(**named)
        case object(written=dict(written)) if laws := each(written.values()):  # of a Custom family
            return dict(zip(written, laws, strict=True))
        case object(arg_constraints=dict(names), scale=scale) if "scale" in names:  # NumPyro's
            arguments = {name: getattr(prior, name) for name in names}
            return type(prior)(**arguments | {"scale": scale * factor})
        case object(dist=_, kwds=_) if type(prior).__module__.startswith("scipy") and (
            laws := each([as_prior(prior)])
        ):
            return laws[0]
    return prior
