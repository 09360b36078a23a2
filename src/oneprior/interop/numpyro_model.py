"""NumPyro models."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpyro import handlers

from oneprior.errors import OnePriorError, unknown
from oneprior.families.custom import as_array
from oneprior.interop.carried import Carried
from oneprior.model import Model
from oneprior.smooth.observations import Observation
from oneprior.smooth.program import Choose, Values


def from_numpyro(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Model:
    """The NumPyro model with these arguments, as a Model that carries its data.

    Its parameters are the sample sites that are not observed.

    >>> import numpyro, numpyro.distributions as dist
    >>> def coin(heads):
    ...     theta = numpyro.sample("theta", dist.Beta(1, 1))
    ...     numpyro.sample("heads", dist.Binomial(20, theta), obs=heads)
    >>> round(1 / float(from_numpyro(coin, 7).evidence(rng=0)), 3)
    21.0
    """
    if not callable(model):
        raise OnePriorError(f"from_numpyro needs the model's function, not {model!r}.")
    try:
        bound = inspect.signature(model).bind(*args, **kwargs)
    except TypeError as error:
        raise OnePriorError(f"The arguments do not fit the model: {error}.") from None
    return _family(model, bound).model(lambda choose: _latent(_sites(model, bound, choose)))


def _family(model: Callable[..., Any], bound: inspect.BoundArguments) -> Carried:
    for name, value in bound.arguments.items():
        bound.arguments[name] = (
            as_array(name, value)
            if not isinstance(value, dict)
            else {k: as_array(k, v) for k, v in value.items()}
        )

    def again(**changes: Any) -> Carried:
        for name in set(changes) - set(bound.signature.parameters):
            raise unknown("argument", name, bound.signature.parameters)
        return _family(model, inspect.BoundArguments(bound.signature, bound.arguments | changes))

    def observe(values: Values) -> Sequence[Observation]:
        # With obs=None, a site that is not a parameter is what there is to predict.
        sites = _sites(model, bound, lambda name, law: values.get(name, np.zeros(law.shape())))
        return [_observation(site) for name, site in sites.items() if name not in values]

    return Carried(f"from_numpyro({getattr(model, '__name__', 'model')})", observe, again)


def _sites(
    model: Callable[..., Any], bound: inspect.BoundArguments, choose: Choose
) -> dict[str, Any]:
    def substitute(site: dict[str, Any]) -> Any:
        name = site.get("name")
        if site["type"] == "param":
            raise OnePriorError(f"{name!r} is a numpyro.param, which has no prior. Sample it.")
        if site["type"] == "plate" and site["args"][1] not in (None, site["args"][0]):
            raise OnePriorError(
                f"The plate {name!r} subsamples, but an evidence needs all the data."
            )
        if site["type"] != "sample" or site["is_observed"]:
            return None
        if site["scale"] is not None:
            raise OnePriorError(f"The prior of {name!r} is scaled, and so not normalised.")
        shape = site["kwargs"].get("sample_shape", ())
        return choose(site["name"], site["fn"].expand_by(shape) if shape else site["fn"])

    found = handlers.trace(handlers.substitute(model, substitute_fn=substitute))
    sites = found.get_trace(*bound.args, **bound.kwargs)
    return {name: site for name, site in sites.items() if site["type"] == "sample"}


def _latent(sites: dict[str, Any]) -> Values:
    return {name: site["value"] for name, site in sites.items() if not site["is_observed"]}


def _observation(site: dict[str, Any]) -> Observation:
    law, weight = site["fn"], site["scale"]
    while hasattr(law, "_mask"):
        law, weight = law.base_dist, 1.0 * law._mask * (1 if weight is None else weight)
    return Observation(site["name"], law, site["value"], weight)
