"""Normal data with an unknown mean, or one for each group, and one unknown variance."""

import math
from typing import Any

import numpy as np

from oneprior import priors
from oneprior.effort import Effort
from oneprior.errors import OnePriorError, listing
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.textbook import predictive
from oneprior.families.textbook.base import improper, renamed
from oneprior.families.textbook.known import MEAN, VARIANCE, KnownMean, KnownSd
from oneprior.families.textbook.rows import Rows, read
from oneprior.numerics.gammas import log_gamma_ratio
from oneprior.priors import (
    Flat,
    InverseGamma,
    Jeffreys,
    Mixture,
    NormalInverseGamma,
    Prior,
    Product,
)
from oneprior.priors.base import numbers
from oneprior.priors.foreign import Frozen, as_prior
from oneprior.rules import JEFFREYS, Condition, Rule
from oneprior.submodels import Constraint, Equal, Submodel

NAMES = (
    dict.fromkeys(MEAN, "mu")
    | dict.fromkeys(VARIANCE, "variance")
    | {"sigma": "sigma", "sd": "sigma"}
)


class Normal(Family):
    """Normal observations. Give whichever of `mean` and `sd` (or `variance`) is known.

    The parameters are "mu" and "variance". With both unknown, the conjugate prior is a
    NormalInverseGamma, and any other is a dict of laws for "mu" and for "variance" or "sigma".

    >>> import oneprior as op
    >>> op.Model(Normal(sd=1), op.priors.Normal(0, 1)).update([1, 2, 3]).prior
    Normal(1.5, 0.5)
    >>> vague = {"mu": op.priors.Flat(), "variance": op.priors.Jeffreys()}  # 1 / variance
    >>> op.Model(Normal(), vague).update([1, 2, 3, 6]).prior["variance"]
    InverseGamma(1.5, 7)
    """

    pooled = 0

    def __new__(cls, mean: Any = None, sd: Any = None, *, variance: Any = None) -> Any:
        if variance is not None:
            if sd is not None:
                raise OnePriorError("Give Normal its sd or its variance, not both.")
            sd = numbers("The variance", variance, above=0) ** 0.5
        if sd is not None:
            return KnownSd(sd) if mean is None else Fixed(sd, mean)
        return super().__new__(cls) if mean is None else KnownMean(mean)

    def __init__(self, mean: None = None, sd: None = None, *, variance: None = None) -> None:
        pass

    def __repr__(self) -> str:
        return "Normal()"

    def jeffreys(self) -> Prior:
        """The Jeffreys prior, variance^(−3/2)."""
        return Jeffreys()

    def bind(self, prior: Any) -> Prior:
        prior = as_prior(prior)
        if isinstance(prior, Product):
            names = [NAMES.get(name, name) for name in prior.factors]
            if sorted(map(str, names)) not in (["mu", "variance"], ["mu", "sigma"]):
                raise OnePriorError(
                    f'Normal() needs laws for "mu" and for "variance" or "sigma", not '
                    f"{listing(names)}."
                )
            return Product(**dict(zip(names, prior, strict=True)))
        if not isinstance(prior, Flat | Jeffreys) and not _conjugate(prior):
            raise OnePriorError(
                "Normal() has an unknown mean and variance, so it needs a NormalInverseGamma or a "
                f"dict of laws, not {prior!r}. If one is known, write "
                "Normal(sd=...) or Normal(mean=...)."
            )
        return prior

    def read(self, prior: Any, data: Any) -> Rows:
        law = prior["mu"] if isinstance(prior, Product | NormalInverseGamma | Mixture) else None
        return read(data, 1.0, self.pooled or sum(getattr(law, "batch", ())))

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        if _power(prior) is not None:
            raise improper(prior)
        if _conjugate(prior) and effort.method == "auto":
            return self._update(prior, self._moments(prior, data))[1]
        return super().evidence(prior, data, effort)

    def update(self, prior: Prior, data: Any, effort: Effort) -> tuple[Family, Prior]:
        if _conjugate(prior):
            return self, self._update(prior, self._moments(prior, data))[0]
        if (power := _power(prior)) is None:
            return super().update(prior, data, effort)
        n, mean, squares = self._moments(prior, data)
        if (shape := power - 1 + (n - 1) / 2) <= 0 or squares <= 0:
            raise OnePriorError(
                f"The posterior is improper: under {prior!r} it takes at least "
                f"{max(2, math.floor(4 - 2 * power))} observations, not all equal, "
                f"and there are {n:g}."
            )
        return self, NormalInverseGamma(mean, 1 / n, shape, squares / 2)

    def _moments(self, prior: Any, data: Any) -> tuple[Any, Any, float]:
        rows = self.read(prior, data)
        sizes, means, squares = moments(rows._replace(groups=None) if self.pooled else rows)
        return sizes, means, float(np.sum(squares))

    def _update(self, prior: Any, statistics: tuple[Any, Any, float]) -> tuple[Any, Estimate]:
        if isinstance(prior, Mixture):
            return prior.reweighted([self._update(law, statistics) for law in prior.laws])
        sizes, means, squares = statistics
        (loc, covariance), n = prior.spelt_out(np.size(sizes)), float(np.sum(sizes))
        growth = np.eye(len(loc)) + covariance * sizes
        move = np.linalg.solve(growth, means - loc)  # what is left of the gap after shrinking
        spent = (squares + (sizes * (means - loc)) @ move) / 2
        log = log_gamma_ratio(prior.shape, prior.scale, n / 2, spent)
        log -= (n * math.log(math.tau) + np.linalg.slogdet(growth)[1]) / 2
        parts = means - move, np.linalg.solve(growth, covariance)
        loc, covariance = parts if np.ndim(sizes) else (part.item() for part in parts)
        return NormalInverseGamma(
            loc, covariance, prior.shape + n / 2, prior.scale + spent
        ), Estimate(log)

    def predictive(self, prior: Any, size: int | None = None, **design: Any) -> Any:
        """With `size`, the joint law of that many observations of one group."""
        if isinstance(prior, Mixture):
            return prior.map(lambda law: self.predictive(law, size, **design))
        if _power(prior) is not None:
            raise predictive.improper(prior)
        if not _conjugate(prior) or design:
            return super().predictive(prior, **design)
        mean, unit = prior["mu"], prior.scale / prior.shape
        if size is None:
            return priors.StudentT(mean.df, mean.loc, np.sqrt(mean.scale**2 + unit))
        if mean.batch:
            raise OnePriorError("A joint predictive is for one group; this prior has several.")
        import scipy.stats

        law = scipy.stats.multivariate_t(
            np.full(size, mean.loc), unit * np.eye(size) + mean.scale**2, mean.df
        )
        return Frozen(law, f"multivariate_t({size} observations)")

    def restrict(self, prior: Any, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        if isinstance(submodel, Constraint):
            submodel = renamed(submodel, NAMES)
        if _power(prior) is not None and not (
            isinstance(submodel, Constraint) and not submodel.equalities
        ):
            raise OnePriorError(
                f"The prior {prior!r} is improper, and so is what any rule derives from it. "
                "State a proper prior, or use op.ttest, whose models share their improper part."
            )
        if _conjugate(prior) and rule in (JEFFREYS, Condition()):
            groups, gain = sum(prior["mu"].batch), 0.0 if rule == JEFFREYS else 0.5
            if groups and isinstance(submodel, Equal) and submodel.parameter in (None, *MEAN):
                return self.changed(pooled=groups), _tied(prior, np.ones((groups, 1)), 0.0, gain)[0]
            ends = submodel.interval() if isinstance(submodel, Constraint) and not groups else None
            if (
                ends
                and ends[0] == ends[1]
                and isinstance(submodel, Constraint)
                and submodel.parameters[0].name == "mu"
            ):
                return KnownMean(ends[0]), _tied(prior, np.ones((1, 0)), ends[0], gain)[0]
        return super().restrict(prior, submodel, rule)

    def smooth(self, prior: Any) -> tuple[Family, Prior]:
        from numpyro import distributions as dist

        from oneprior.families.textbook.smoothed import Smoothed

        if isinstance(prior, NormalInverseGamma):
            loc, covariance = prior.spelt_out(math.prod(prior["mu"].batch))
            laws = {
                "variance": prior["variance"],
                "mu": lambda p: (
                    dist.MultivariateNormal(loc, p["variance"] * covariance)
                    if len(loc) > 1
                    else dist.Normal(loc[0], (p["variance"] * covariance.item()) ** 0.5)
                ),
            }
        elif isinstance(prior, Product):
            spread = {
                name: type(law)(max(law.low, 0), law.high)
                for name, law in prior.factors.items()
                if name != "mu" and isinstance(law, Flat | Jeffreys)
            }
            laws = prior.factors | spread
        elif isinstance(prior, Flat | Jeffreys):
            laws = {"mu": type(prior)(), "variance": type(prior)(low=0)}
        else:
            return super().smooth(prior)
        # Either name for the spread may then be used in a hypothesis.
        other = (
            {"sigma": lambda p: p["variance"] ** 0.5}
            if "variance" in laws
            else {"variance": lambda p: p["sigma"] ** 2}
        )

        def law(dist: Any, values: Any, pick: Any, _: Any) -> Any:
            return dist.Normal(pick(values["mu"]), values["sigma"])

        family = Smoothed(self, law, lambda data: self.read(prior, data), compress=_two_points)
        return family, family.bind(laws | other)


class Fixed(KnownSd):
    """Normal data with nothing unknown."""

    def __init__(self, sd: Any, mean: Any) -> None:
        super().__init__(sd)
        self._mean = priors.Point(mean)

    def bind(self, prior: Any) -> Prior:
        if prior is not None and as_prior(prior) != self._mean:
            raise OnePriorError(
                f"The mean and the sd are both known, so there is no place for {prior!r}."
            )
        return self._mean


def moments(rows: Rows) -> tuple[Any, Any, Any]:
    """Each group's size, mean and sum of squares."""
    sizes = rows.sum(1.0)
    means = rows.sum(rows.values) / np.maximum(sizes, 1)
    return (
        sizes,
        means,
        rows.sum((rows.values - (means if rows.groups is None else means[rows.groups])) ** 2),
    )


def _two_points(rows: Rows) -> tuple[Rows, Any]:
    """Two weighted observations for each group, which have the likelihood of all its rows."""
    sizes, means, squares = map(np.atleast_1d, moments(rows))
    values = means + np.sqrt(squares / np.maximum(sizes, 1)) * [[-1], [1]]
    groups = None if rows.groups is None else np.tile(np.arange(rows.width), 2)
    return Rows(values.ravel(), 1.0, groups, rows.width), np.tile(sizes / 2, 2)


def _conjugate(prior: Any) -> bool:
    return all(isinstance(law, NormalInverseGamma) for law in getattr(prior, "laws", [prior]))


def _power(prior: Any) -> float | None:
    """p, if the prior is variance^(−p) and flat in the mean."""
    laws = prior.factors if isinstance(prior, Product) else {"mu": prior, "variance": prior}
    if (
        not all(isinstance(law, Flat | Jeffreys) and law.high == math.inf for law in laws.values())
        or laws["mu"].bounded
    ):
        return None
    spread = laws.get("variance") or laws["sigma"]
    if isinstance(spread, Jeffreys):
        return 1.5 if isinstance(laws["mu"], Jeffreys) else 1.0
    return 0.0 if "variance" in laws else 0.5


def _tied(prior: Any, basis: Any, origin: float, gain: float) -> tuple[Any, Estimate]:
    """The prior given that the means are origin + basis m, and its density there.

    Each lost dimension adds `gain` to the shape: Jeffreys conditioning cancels its factor 1/σ.
    """
    if isinstance(prior, Mixture):
        return prior.reweighted([_tied(law, basis, origin, gain) for law in prior.laws])
    loc, covariance = prior.spelt_out(len(basis))
    precision, gaps = np.linalg.inv(covariance), loc - origin
    kept = basis.T @ precision @ basis
    centre = np.linalg.solve(kept, basis.T @ precision @ gaps)
    gaps = gaps - basis @ centre
    extra, spent = gain * (len(basis) - len(kept)), gaps @ precision @ gaps / 2
    log = log_gamma_ratio(prior.shape, prior.scale, extra, spent)
    log -= (np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(kept)[1]) / 2
    rest = prior.shape + extra, prior.scale + spent
    law = (
        NormalInverseGamma(centre.item(), 1 / kept.item(), *rest)
        if len(kept)
        else InverseGamma(*rest)
    )
    return law, Estimate(log)
