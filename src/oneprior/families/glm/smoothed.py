"""A GLM on the general route. Importing this module loads JAX."""

from typing import Any

from jax import numpy as jnp
from jax.scipy import special
from numpyro import distributions as dist

from oneprior.families.custom import Custom
from oneprior.families.glm.likelihoods import Likelihood
from oneprior.families.linear.family import INTERCEPT
from oneprior.priors import Prior
from oneprior.rules import Rule
from oneprior.smooth.program import Values
from oneprior.submodels import Constraint, Keep, Submodel


class Smoothed(Custom):
    """The parameters are the coefficients, each named after its column."""

    def __init__(self, family: Any) -> None:
        names, x, likelihood = family.linear.columns, family.x, family.likelihood

        def law(values: Values) -> Any:
            eta = values[INTERCEPT] + jnp.array([values[name] for name in names]) @ x
            return _law(likelihood, likelihood.shifted(eta))

        super().__init__(law)
        self._family = family

    def __repr__(self) -> str:
        return repr(self._family)

    def prepare(self, data: Any) -> tuple[Any, ...]:
        return (self._family.observe(data),)

    def restrict(self, prior: Any, submodel: Submodel, rule: Rule | None) -> tuple[Any, Prior]:
        if isinstance(submodel, Keep):
            linear = self._family.linear
            kept = linear.keeping(submodel.terms).columns
            if not (dropped := [name for name in linear.columns if name not in kept]):
                return self, prior
            submodel = Constraint(" and ".join(f"`{name}` = 0" for name in dropped))
        return super().restrict(prior, submodel, rule)


def _law(likelihood: Likelihood, eta: Any) -> Any:
    if likelihood.link == "log":
        return dist.Poisson(jnp.exp(eta))
    if likelihood.link == "probit":
        eta = special.log_ndtr(eta) - special.log_ndtr(-eta)
    single = (likelihood.trials == 1).all()
    return dist.Bernoulli(logits=eta) if single else dist.Binomial(likelihood.trials, logits=eta)
