"""Frozen SciPy distributions as priors and predictives."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.priors.base import Prior, text
from oneprior.priors.bounded import Beta, Point, Uniform
from oneprior.priors.dirichlet import Dirichlet
from oneprior.priors.joint import Product
from oneprior.priors.law import Law, plain
from oneprior.priors.located import Cauchy, HalfCauchy, HalfNormal, LogNormal, Normal, StudentT
from oneprior.priors.positive import Exponential, Gamma, InverseGamma
from oneprior.priors.wishart import InverseWishart

# Each takes SciPy's shapes, then its loc and scale.
ANYWHERE: dict[str, Callable[..., Law]] = {
    "norm": Normal,
    "t": StudentT,
    "cauchy": Cauchy,
    "uniform": lambda loc, scale: Uniform(loc, np.add(loc, scale)),
}
FROM_ZERO: dict[str, Callable[..., Law]] = {
    "gamma": lambda a, _, scale: Gamma(a, np.divide(1, scale)),
    "chi2": lambda df, _, scale: Gamma(np.divide(df, 2), np.divide(0.5, scale)),
    "expon": lambda _, scale: Exponential(np.divide(1, scale)),
    "invgamma": lambda a, _, scale: InverseGamma(a, scale),
    "lognorm": lambda s, _, scale: LogNormal(np.log(scale), s),
    "halfnorm": lambda _, scale: HalfNormal(scale),
    "halfcauchy": lambda _, scale: HalfCauchy(scale),
}


class Frozen(Law):
    """A frozen SciPy distribution that prints its name and takes `rng=`."""

    frozen: Any
    name: str

    def __init__(self, frozen: Any, name: str | None = None) -> None:
        if name is None:
            keywords = (f"{key}={text(value)}" for key, value in frozen.kwds.items())
            name = f"{frozen.dist.name}({', '.join([*map(text, frozen.args), *keywords])})"
        self._set(frozen=frozen, name=name)

    @property
    def arguments(self) -> tuple[Any, ...]:
        return (self.frozen,)

    def __repr__(self) -> str:
        return self.name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "frozen":
            raise AttributeError(name)
        return getattr(self.frozen, name)

    @property
    def batch(self) -> tuple[int, ...]:
        return np.shape(self.frozen.support()[0]) if hasattr(self.frozen, "dist") else ()

    @property
    def discrete(self) -> bool:
        return hasattr(self.frozen, "pmf")

    def support(self) -> tuple[Any, Any]:
        low, high = self.frozen.support()
        return plain(low), plain(high)

    def logpdf(self, x: Any) -> Any:
        return np.full(np.shape(x), -math.inf)[()] if self.discrete else self.frozen.logpdf(x)

    def logpmf(self, x: Any) -> Any:
        return self.frozen.logpmf(x) if self.discrete else super().logpmf(x)

    def cdf(self, x: Any) -> Any:
        return self.frozen.cdf(x)

    def sf(self, x: Any) -> Any:
        return self.frozen.sf(x)

    def ppf(self, q: Any) -> Any:
        return self.frozen.ppf(q)

    def isf(self, q: Any) -> Any:
        return self.frozen.isf(q)

    def mean(self) -> Any:
        return plain(self.frozen.mean())

    def var(self) -> Any:
        return plain(self.frozen.var())

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return self.frozen.rvs(size + self.batch, random_state=rng)

    def scipy(self) -> Any:
        return self.frozen


def as_prior(value: Any) -> Any:
    """The prior that a value stands for.

    A number is a Point and a dict a Product. A SciPy distribution becomes the law of the same
    name if there is one, so that conjugacy is seen.
    """
    if isinstance(value, Prior):
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        return Point(float(value))
    if isinstance(value, Mapping) and value and all(isinstance(name, str) for name in value):
        return Product(**{name: as_prior(law) for name, law in value.items()})
    match type(value).__name__:
        case "dirichlet_frozen":
            return Dirichlet(value.alpha)
        case "invwishart_frozen":
            return InverseWishart(value.df, value.scale)
    if not hasattr(value, "dist") or not hasattr(value, "kwds"):
        raise OnePriorError(
            f"A prior comes from op.priors or is a frozen SciPy distribution, unlike {value!r}."
        )
    names = [*(value.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1} | dict(zip(names, value.args, strict=False)) | value.kwds
    kind, arguments = value.dist.name, [given[name] for name in names]
    if np.isnan(value.support()).any():
        raise OnePriorError(f"SciPy does not allow the parameters of {Frozen(value)!r}.")
    if kind in ANYWHERE:
        return ANYWHERE[kind](*arguments)
    if not np.any(given["loc"]):
        if kind in FROM_ZERO:
            return FROM_ZERO[kind](*arguments)
        if kind == "beta" and np.all(np.equal(given["scale"], 1)):
            return Beta(*arguments[:2])
    return Frozen(value)


def as_law(value: Any) -> Law:
    """`as_prior`, for the law of one number or of independent ones."""
    law = as_prior(value)
    if not isinstance(law, Law):
        raise OnePriorError(f"This needs the law of a number, such as Normal(0, 1), not {law!r}.")
    return law
