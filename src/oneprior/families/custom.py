"""Any smooth family that the user writes. Importing this module loads JAX."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from numbers import Real
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp
from numpyro import distributions as dist

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate
from oneprior.estimators import Target
from oneprior.families.base import Family
from oneprior.numerics.arrays import finite
from oneprior.priors import Point, Prior, Product
from oneprior.priors.foreign import as_prior
from oneprior.rules import Rule
from oneprior.smooth import evidence
from oneprior.smooth.compiled import trace
from oneprior.smooth.evidence import Fit
from oneprior.smooth.expectations import Fineness
from oneprior.smooth.measure import DRAWS, Measure, State
from oneprior.smooth.observations import Observation, log_likelihood
from oneprior.smooth.predictive import Predictive
from oneprior.smooth.program import Choose, Program, Values
from oneprior.smooth.restriction import restrict
from oneprior.smooth.sites import double
from oneprior.submodels import Submodel


class Custom(Family):
    """`function(p, **design)` gives the NumPyro distribution of the data at the parameters `p`.

    The prior is a dict from each parameter's name to its law: one of op.priors, a NumPyro or a
    frozen SciPy distribution, a fixed number, or a function of the earlier parameters that gives
    a NumPyro distribution. The law sets the parameter's shape and range. A function may also
    give a plain quantity, which hypotheses can then name.

    >>> import oneprior as op
    >>> from numpyro import distributions as dist
    >>> dose = [-2, -1, 0, 1, 2]
    >>> family = Custom(lambda p, x: dist.Bernoulli(logits=p["a"] + p["b"] * x), x=dose)
    >>> full = op.Model(family, {"a": op.priors.Normal(0, 1.5), "b": op.priors.Normal(0, 1.5)})
    >>> round(full.evidence([0, 0, 1, 1, 1], rng=0).log, 2)
    -2.47
    """

    def __init__(self, function: Callable[..., Any], /, **design: Any) -> None:
        if not callable(function):
            raise OnePriorError(f"Custom needs a function of the parameters, not {function!r}.")
        self.function = function
        self.design = {name: as_array(name, value) for name, value in design.items()}

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", "<lambda>")
        return f"Custom({', '.join(['...' if name == '<lambda>' else name, *self.design])})"

    def observe(self, values: Values, *data: Any) -> Sequence[Observation]:
        """The law of the data at these parameters."""
        try:
            law = self.function(values, **self.design)
        except KeyError as missing:
            raise unknown("prior for the parameter", missing.args[0], values) from None
        if not isinstance(law, dist.Distribution):
            raise OnePriorError(
                f"The family's function must give a NumPyro distribution, not {law!r}."
            )
        return [Observation("the data", law, *data)]

    def prepare(self, data: Any) -> tuple[Any, ...]:
        """The data as the arrays that `observe` takes."""
        y = as_array("The data", np.asarray(data))
        if not isinstance(y, np.ndarray) or y.dtype.kind not in "iuf":
            raise OnePriorError(f"The data must be numbers, not {data!r}.")
        return (y,)

    def bind(self, prior: Any) -> Prior:
        if isinstance(prior, Measure):
            return prior
        laws = prior.factors if isinstance(prior, Product) else prior
        if not isinstance(laws, Mapping) or not all(isinstance(name, str) for name in laws):
            raise OnePriorError(
                f'The prior must be a dict such as {{"a": op.priors.Normal(0, 1)}}, not {prior!r}.'
            )

        def run(choose: Choose) -> Values:
            values: Values = {}
            for name, law in laws.items():
                if isinstance(law, Real | Point):
                    values[name] = np.asarray(getattr(law, "value", law), dtype=float)
                    continue
                try:
                    law = law(dict(values)) if inspect.isfunction(law) else law
                except KeyError as missing:
                    raise unknown("earlier parameter", missing.args[0], values) from None
                # A function may also give a quantity that the earlier parameters determine.
                values[name] = law if isinstance(law, jax.Array) else choose(name, law)
            return values

        theirs = (
            k
            for k, law in laws.items()
            if not (inspect.isfunction(law) or isinstance(law, dist.Distribution))
        )
        measure = Measure.of(Program(run), self.observe, {k: as_prior(laws[k]) for k in theirs})
        trace(lambda values: [self.observe(values)[0].law.batch_shape[:0]], measure.program.shapes)
        return replace(measure, written=dict(laws))

    def smooth(self, prior: Prior) -> tuple[Family, Prior]:
        return self, prior

    def restrict(self, prior: Any, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        return self, restrict(prior, self.observe, submodel, rule)

    def evidence(self, prior: Any, data: Any, effort: Effort) -> Estimate:
        return evidence.evidence(prior, self._fit(prior, data), effort)

    def _fit(self, prior: Any, data: Any) -> Fit:
        arrays = self._data(prior, data)
        return Fit(self._likelihood, arrays, self._overflowed, self.observations(data))

    def update(self, prior: Any, data: Any, effort: Effort) -> tuple[Family, Prior]:
        fit = self._fit(prior, data)
        version, found = evidence.posterior(
            prior, fit, replace(effort, seed=effort.rng, draws=DRAWS)
        )

        def state(u: Any, fineness: Fineness) -> State:
            before = version.state(u, fineness)
            return before._replace(log=before.log + self._likelihood(before.values, *fit.data))

        draws = found.equal(1024, effort.rng)
        middle, spread = draws.mean(axis=0), draws.std(axis=0)
        return self, version.derive(
            f"{prior.title}; given the data",
            state=state,
            scatter=lambda noise: np.where(
                np.arange(len(noise))[:, None] % 2, version.scatter(noise), middle + spread * noise
            ),
            total=found.estimate,
            found=found,
            updated=True,
            shared=frozenset(),
        )

    def target(self, prior: Any, data: Any) -> Target:
        """The prior times the likelihood, for an estimator."""
        return prior.target(self._likelihood, *self._data(prior, data), excuse=self._overflowed)

    def observations(self, data: Any) -> float:
        """Roughly how many there are, counting each trial or event."""
        return sum(y.sum() if y.dtype.kind in "iu" else y.size for y in self.prepare(data))

    def marginal(self, prior: Any, parameter: str | None) -> Any:
        names = list(prior.program.shapes)
        return super().marginal(
            prior, names[0] if parameter is None and len(names) == 1 else parameter
        )

    def predictive(self, prior: Any, **design: Any) -> Any:
        return Predictive(prior, self.redesigned(design).observe)

    def redesigned(self, design: Mapping[str, Any]) -> "Custom":
        for name in set(design) - set(self.design):
            raise unknown("covariate", name, self.design)
        return Custom(self.function, **self.design | dict(design)) if design else self

    @cached_property
    def _likelihood(self) -> Callable[..., Any]:
        return lambda values, *data: log_likelihood(self.observe(values, *data))

    def _overflowed(self, values: Values) -> np.ndarray:
        """For a batch of parameters, whether the law of the data is beyond floating point."""

        def one(at: Values) -> Any:
            leaves = jax.tree.leaves([o.law for o in self.observe(at)])
            return jnp.any(jnp.array([jnp.any(abs(1.0 * leaf) > 1e150) for leaf in leaves]))

        with jax.enable_x64(True):
            return np.asarray(jax.lax.map(one, values))

    def _data(self, prior: Measure, data: Any) -> tuple[Any, ...]:
        """The data, if they have the shape and lie in the range of their law."""
        arrays, key = self.prepare(data), prior.program
        if key not in self._ranges:
            found: list[Any] = []

            def look(values: Values) -> None:
                for name, law, value, _ in self.observe(values):
                    moving = any(
                        isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(law.support)
                    )
                    found.append((name, law.shape(), None if moving else law.support, value))

            trace(look, prior.program.shapes)
            self._ranges[key] = found
        for (name, shape, support, value), y in zip(
            self._ranges[key], arrays or repeat(None), strict=False
        ):
            _check(name, shape, support, value if y is None else y)
        return arrays

    @cached_property
    def _ranges(self) -> dict[Program, list[Any]]:
        return {}


def as_array(name: str, value: Any) -> Any:
    """Lists, series and JAX arrays as NumPy's, in double precision. Anything else is unchanged."""
    if not isinstance(value, list) and not hasattr(value, "__array__"):
        return value
    array = double(np.asarray(value))
    if array.dtype.kind in "bO":
        try:
            array = array.astype(int if array.dtype.kind == "b" else float)
        except (TypeError, ValueError):
            return value
    return finite(name, array) if array.dtype.kind == "f" else array


def _check(name: str, shape: tuple[int, ...], support: Any, y: Any) -> None:
    if not isinstance(y, np.ndarray) or not y.size:
        return
    pairs = zip(shape[::-1], (*y.shape[::-1], *(1,) * len(shape)), strict=False)
    if any(wanted not in (1, given) for wanted, given in pairs):
        raise OnePriorError(f"The shape of {name} is {y.shape}, but that of its law is {shape}.")
    with jax.enable_x64(True):
        inside = np.asarray(support(y)) if support is not None else np.True_
    if not inside.all():
        value = np.broadcast_to(y, inside.shape + y.shape[y.ndim - support.event_dim :])[~inside][0]
        raise OnePriorError(
            f"The value {value.tolist()} in {name} is outside the range of its law, {support}."
        )
