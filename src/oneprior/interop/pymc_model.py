"""PyMC models. The densities are PyMC's own, turned into JAX functions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import jax
import numpy as np
from jax import numpy as jnp
from numpyro import distributions as dist
from numpyro.distributions import constraints

from oneprior.errors import OnePriorError
from oneprior.interop.carried import Carried
from oneprior.model import Model
from oneprior.smooth.observations import Observation
from oneprior.smooth.program import Choose, Values
from oneprior.smooth.sites import LOGIT, REAL, Site, as_site

# By the name of PyMC's operation, from its parameters. These give information and predictions.
LAWS: dict[str, Callable[..., Any]] = {
    "bernoulli": lambda p: dist.Bernoulli(p),
    "beta": dist.Beta,
    "binomial": dist.Binomial,
    "categorical": lambda p: dist.Categorical(p),
    "cauchy": dist.Cauchy,
    "dirichlet": dist.Dirichlet,
    "exponential": lambda scale: dist.Exponential(1 / scale),
    "gamma": lambda shape, scale: dist.Gamma(shape, 1 / scale),
    "halfcauchy": dist.HalfCauchy,
    "halfnormal": lambda _, scale: dist.HalfNormal(scale),
    "invgamma": dist.InverseGamma,
    "laplace": dist.Laplace,
    "logistic": dist.Logistic,
    "lognormal": dist.LogNormal,
    "multinomial": dist.Multinomial,
    "multivariate_normal": dist.MultivariateNormal,
    "negative_binomial": lambda n, p: dist.NegativeBinomialProbs(n, 1 - p),
    "normal": dist.Normal,
    "poisson": dist.Poisson,
    "studentt": dist.StudentT,
    "uniform": dist.Uniform,
    "weibull": lambda shape, scale: dist.Weibull(scale, shape),
}
UNNORMALISED = ("flat", "half_flat", "lkj", "car", "icar", "wishart")


def from_pymc(model: Any) -> Model:
    """The PyMC model, as a Model that carries its data. Its parameters are the free variables."""
    try:
        import pymc
    except ImportError:
        raise OnePriorError('This needs PyMC: install oneprior with the extra "pymc".') from None
    if not isinstance(model, pymc.Model):
        raise OnePriorError(f"from_pymc needs a pymc.Model, not {model!r}.")
    graphs = _Graphs(model)
    priors = {rv.name: graphs.prior(rv) for rv in model.free_RVs}
    observers = [
        *map(graphs.observation, model.observed_RVs),
        *map(graphs.potential, model.potentials),
    ]

    def run(choose: Choose) -> Values:
        values: Values = {}
        for name, prior in priors.items():
            values[name] = choose(name, prior(dict(values)))
        return values

    def observe(values: Values) -> Sequence[Observation]:
        return [observer(values) for observer in observers]

    return Carried(f"from_pymc({model.name or 'model'})", observe, None).model(run)


class _Opaque(dist.Distribution):
    """A law that is known only by its log density at the data."""

    pytree_data_fields: ClassVar = ("logs",)
    support, opaque = constraints.real, True

    def __init__(self, logs: Any) -> None:
        self.logs = logs
        super().__init__(validate_args=False)

    def log_prob(self, value: Any) -> Any:
        return self.logs


class _Graphs:
    def __init__(self, model: Any) -> None:
        self._model, self._shapes = model, model.eval_rv_shapes()
        self._inputs = {rv: rv.type(name=rv.name) for rv in model.free_RVs}

    def prior(self, rv: Any) -> Callable[[Values], Site]:
        import pymc
        from pymc.distributions.transforms import _default_transform

        name, title, kind = rv.name, _title(rv), _kind(rv)
        if not rv.dtype.startswith("float"):
            raise OnePriorError(f"{name!r} is discrete. Sum it out, as pm.Mixture does.")
        way, usual = self._model.rvs_to_transforms[rv], _default_transform(rv.owner.op, rv)
        plain = type(way) is type(usual) or way is None
        if kind in LAWS and plain:
            law = self._law(rv, tuple(self._shapes[name]))
            return lambda values: as_site(name, law(values))
        if "lkjcorr" in type(rv.owner.op).__name__.lower():
            raise OnePriorError(
                f"PyMC's LKJCorr, the prior of {name!r}, is not normalised in every release. Use "
                "pm.LKJCholeskyCov, or NumPyro's LKJ."
            )
        way, x, z = way or usual, rv.type(), self._model.rvs_to_values[rv].type()
        arguments = rv.owner.inputs
        density = self._function([pymc.logp(rv, x).sum()], x)
        place = self._function(
            [way.backward(z, *arguments), way.log_jac_det(z, *arguments).sum()]
            if way
            else [z, 0 * z.sum()],
            z,
        )
        locate = self._function([way.forward(x, *arguments) if way else x], x)
        shape = tuple(self._shapes[self._model.rvs_to_values[rv].name])
        normalised = plain and not any(
            word == kind or word in kind.split("_") or kind.startswith(("lkj", "_lkj"))
            for word in UNNORMALISED
        )
        return lambda values: Site(
            title if plain else f"{title} with the transform {way.name!r}",
            shape,
            lambda at: tuple(place(values, at)),
            lambda at: locate(values, at)[0],
            lambda at: density(values, at)[0],
            reach=LOGIT if way else REAL,
            normalised=normalised,
        )

    def observation(self, rv: Any) -> Callable[[Values], Observation]:
        import pymc

        value = self._model.rvs_to_values[rv]
        data = np.asarray(value.eval())
        if _kind(rv) in LAWS:
            law = self._law(rv, data.shape)
            return lambda values: Observation(rv.name, law(values), data)
        logs = self._function([pymc.logp(rv, data).sum()])
        return lambda values: Observation(rv.name, _Opaque(logs(values)[0]), data)

    def potential(self, term: Any) -> Callable[[Values], Observation]:
        logs = self._function([term.sum()])
        return lambda values: Observation(term.name, dist.Unit(logs(values)[0]), np.zeros(0))

    def _law(self, rv: Any, shape: tuple[int, ...]) -> Callable[[Values], Any]:
        kind, parameters = _kind(rv), list(rv.owner.op.dist_params(rv.owner))
        make = LAWS[kind]
        source = parameters[-1].owner
        # Logits keep digits that probabilities have lost.
        if kind in ("bernoulli", "binomial") and source and str(source.op).lower() == "sigmoid":
            parameters[-1] = source.inputs[0]
            make = (
                dist.BernoulliLogits
                if kind == "bernoulli"
                else lambda n, logits: dist.BinomialLogits(logits, n)
            )
        function = self._function(parameters)

        def law(values: Values) -> Any:
            found = make(
                *(
                    p
                    if p.dtype.kind in "iu" and kind.endswith("nomial") and "neg" not in kind
                    else p.astype(float)
                    for p in map(jnp.asarray, function(values))
                )
            )
            return found.expand(shape[: len(shape) - len(found.event_shape)])

        return law

    def _function(self, outputs: list[Any], *more: Any) -> Callable[..., Any]:
        """The outputs as a JAX function of the values of the parameters, and of more inputs."""
        from pytensor.tensor import constant
        from pytensor.tensor.elemwise import Elemwise

        copies, inputs = {x: x for x in more}, []

        def rebuilt(x: Any) -> Any:
            if x not in copies and x in self._inputs:
                inputs.append(copies.setdefault(x, self._inputs[x]))
            elif x not in copies and (node := x.owner):
                given = [rebuilt(part) for part in node.inputs]
                # PyTensor keeps small constants in few bits, and would take their logs in float32.
                if isinstance(node.op, Elemwise) and x.dtype == "float32":
                    given = [part.astype("float64") for part in given]
                made = node.clone_with_new_inputs(given, strict=False).outputs
                copies.update(zip(node.outputs, made, strict=True))
            elif x not in copies and getattr(x, "dtype", None) == "float32":
                copies[x] = constant(np.asarray(x.eval(), dtype=float), dtype="float64")
            return copies.get(x, x)

        outputs = [rebuilt(output) for output in outputs]
        convert = _jaxifier()
        with jax.enable_x64(True):  # its constants become JAX arrays here
            function = convert(inputs=[*inputs, *more], outputs=outputs)
        return lambda values, *at: function(*(values[x.name] for x in inputs), *at)


@functools.cache
def _jaxifier() -> Any:
    """PyTensor turns on JAX's double precision for everyone as it loads, so put that back."""
    before = jax.config.jax_enable_x64
    from pymc.sampling.jax import get_jaxified_graph
    from pytensor.link.jax import dispatch  # noqa: F401

    jax.config.update("jax_enable_x64", before)
    return get_jaxified_graph


def _kind(rv: Any) -> str:
    return str(getattr(rv.owner.op, "name", "")).lower()


def _title(rv: Any) -> str:
    return str(getattr(rv.owner.op, "_print_name", [_kind(rv)])[0])
