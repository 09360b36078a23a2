"""One parameter's prior, in the form that the smooth route works with."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import numpy as jnp
from jax.scipy.linalg import solve_triangular
from numpyro import distributions as dist
from numpyro.distributions import constraints, transforms

from oneprior import priors
from oneprior.errors import OnePriorError
from oneprior.numerics.box import Box
from oneprior.priors.foreign import as_prior
from oneprior.priors.kernels import Kernel
from oneprior.priors.numerical import bulks_of, pieces_of
from oneprior.priors.wishart import log_normaliser

REAL, LOGARITHM, LOGIT = 1e30, 150.0, 35.0  # how far floating point follows each coordinate
NAMESAKES: dict[type, Any] = {
    priors.Normal: dist.Normal,
    priors.StudentT: dist.StudentT,
    priors.Cauchy: dist.Cauchy,
    priors.HalfNormal: dist.HalfNormal,
    priors.HalfCauchy: dist.HalfCauchy,
    priors.LogNormal: dist.LogNormal,
    priors.Gamma: dist.Gamma,
    priors.Exponential: dist.Exponential,
    priors.InverseGamma: dist.InverseGamma,
    priors.Beta: dist.Beta,
    priors.Uniform: dist.Uniform,
}
LOCATED = (dist.Normal, dist.StudentT, dist.Cauchy, dist.Laplace, dist.Logistic)
KNOTS = 2**14  # of a density that JAX has no formula for


class Site(NamedTuple):
    """A law for a value x, which is a function of free coordinates z of the given shape."""

    title: str
    shape: tuple[int, ...]
    place: Callable[[Any], tuple[Any, Any]]  # x, and the log of the volume
    locate: Callable[[Any], Any]
    log_density: Callable[[Any], Any]
    typical: Callable[[], tuple[Any, Any]] = lambda: (0.0, 1.5)  # a centre and a spread for z
    reach: float = REAL
    bounds: tuple[Any, ...] = ()
    normalised: bool = True
    jeffreys: bool = False
    standardised: "Callable[[], Site] | None" = None  # with z in units of the law's own scale


def as_site(name: str, law: Any) -> Site:
    """From a prior of ours, of SciPy's or of NumPyro's."""
    if isinstance(law, Site):
        return law
    if isinstance(law, dist.Distribution):
        return _from_numpyro(name, jax.tree.map(double, law))
    law = as_prior(law)
    if type(law) in NAMESAKES:
        return _from_numpyro(name, NAMESAKES[type(law)](*law.arguments))._replace(title=repr(law))
    match law:
        case priors.Flat() | priors.Jeffreys():
            site = _site(repr(law), _between(law.low, law.high), (), jnp.zeros_like)
            return site._replace(normalised=False, jeffreys=isinstance(law, priors.Jeffreys))
        case priors.Dirichlet():
            cells = _from_numpyro(name, dist.Dirichlet(law.alpha.ravel()))
            return cells._replace(
                title=repr(law),
                place=lambda z: (cells.place(z)[0].reshape(law.event), cells.place(z)[1]),
                locate=lambda x: cells.locate(x.ravel()),
                log_density=lambda x: cells.log_density(x.ravel()),
            )
        case priors.InverseWishart():
            return _inverse_wishart(law)
        case priors.Law() | Kernel() if not getattr(law, "batch", ()):
            return _tabulated(name, law)
    raise OnePriorError(f"The prior of {name!r}, {law!r}, has no smooth density that JAX can use.")


def double(array: Any) -> Any:
    """Single-precision data lose nothing by being widened."""
    single = getattr(array, "dtype", None) == np.float32 and not isinstance(array, jax.core.Tracer)
    return np.asarray(array, dtype=float) if single else array


def bare(law: Any) -> Any:
    """A NumPyro distribution without the wrappers that only change its shape."""
    while isinstance(law, dist.Independent | dist.ExpandedDistribution):
        law = law.base_dist
    return law


def _site(title: str, support: Any, shape: tuple[int, ...], log_density: Any) -> Site:
    plain = getattr(support, "base_constraint", support)
    if plain is constraints.simplex:
        return _simplex(title, shape, log_density)
    way = transforms.biject_to(support)
    bounds = tuple(
        getattr(plain, end) for end in ("lower_bound", "upper_bound") if hasattr(plain, end)
    )
    reach = REAL if plain is constraints.real else LOGARITHM if len(bounds) == 1 else LOGIT
    return Site(
        title,
        tuple(way.inverse_shape(shape)),
        lambda z: (way(z), jnp.sum(way.log_abs_det_jacobian(z, way(z)))),
        way.inv,
        lambda x: jnp.sum(log_density(x)),
        reach=REAL if plain is constraints.ordered_vector else reach,
        bounds=bounds,
    )


def _simplex(title: str, shape: tuple[int, ...], log_density: Any) -> Site:
    """In log ratios to the last cell, where independence and orders of cells are flat."""

    def place(z: Any) -> tuple[Any, Any]:
        logs = jax.nn.log_softmax(jnp.concatenate([z, jnp.zeros((*shape[:-1], 1))], axis=-1))
        return jnp.exp(logs), logs.sum()

    return Site(
        title,
        (*shape[:-1], shape[-1] - 1),
        place,
        lambda x: jnp.log(x[..., :-1]) - jnp.log(x[..., -1:]),
        lambda x: jnp.sum(log_density(x)),
        reach=LOGARITHM,
    )


def _from_numpyro(name: str, law: Any) -> Site:
    inner = bare(law)
    if law.support.is_discrete:
        raise OnePriorError(
            f"{name!r} is discrete. Sum it out of the likelihood, as dist.MixtureSameFamily does."
        )
    site = _site(type(inner).__name__, law.support, law.shape(), law.log_prob)

    def typical() -> tuple[Any, Any]:
        if isinstance(inner, LOCATED):
            return inner.loc, inner.scale
        try:
            mean, variance = (jnp.broadcast_to(m, law.shape()) for m in (law.mean, law.variance))
        except (NotImplementedError, ZeroDivisionError):
            return 0.0, 1.5
        centre = site.locate(jnp.where(jnp.isfinite(mean), mean, getattr(inner, "scale", 1.0)))
        spread = 1.5
        if centre.shape == mean.shape:
            slope = jax.jvp(site.locate, (mean,), (jnp.ones_like(mean),))[1]
            spread = jnp.sqrt(variance) * abs(slope)
            spread = jnp.where(
                spread > 0, jnp.minimum(spread, 2.0 if site.reach < REAL else 1e6), 1.5
            )
        return jnp.where(jnp.isfinite(centre), centre, 0.0), spread

    def standardised() -> Site:
        unit = copy.copy(inner)
        unit.loc, unit.scale = 0.0, 1.0
        return site._replace(
            place=lambda z: (inner.loc + inner.scale * z, jnp.sum(unit.log_prob(z))),
            log_density=lambda x: 0.0,
            typical=lambda: (0.0, 1.0),
        )

    known = type(inner).__module__.startswith("numpyro.")
    loose = isinstance(inner, dist.ImproperUniform | dist.MaskedDistribution)
    return site._replace(
        typical=typical,
        normalised=known and not loose,
        standardised=standardised if isinstance(inner, LOCATED) else None,
    )


def _inverse_wishart(law: priors.InverseWishart) -> Site:
    def log_density(x: Any) -> Any:
        root = jnp.linalg.cholesky(x)  # so that rounding cannot make the trace negative
        trace = jnp.square(solve_triangular(root, np.linalg.cholesky(law.scale), lower=True)).sum()
        kernel = -(law.df + len(x) + 1) * jnp.log(jnp.diag(root)).sum() - trace / 2
        return kernel - log_normaliser(law.df, law.scale)

    site = _site(repr(law), constraints.positive_definite, law.event, log_density)
    size, typical = len(law.scale), law.scale / law.df
    # NumPyro lays out the Cholesky factor by rows, with the logs of the diagonal last.
    spreads = np.append(np.sqrt(np.diag(typical))[np.tril_indices(size, -1)[0]], np.ones(size))
    return site._replace(typical=lambda: (site.locate(typical), spreads / 2), reach=LOGARITHM)


def _between(low: float, high: float) -> Any:
    if low > -math.inf:
        return constraints.interval(low, high) if high < math.inf else constraints.greater_than(low)
    return constraints.less_than(high) if high < math.inf else constraints.real


def _tabulated(name: str, law: Any) -> Site:
    """Any density of one number, by cubic interpolation over all that floating point can reach."""
    low, high = law.support()
    if (
        len(pieces_of(law)) > 1
        or low == high
        or getattr(law, "discrete", False)
        or any(isinstance(part, priors.Point) for part in getattr(law, "laws", ()))
    ):
        raise OnePriorError(f"The prior of {name!r}, {law!r}, has a gap or an atom in its range.")
    box = Box(np.array([low]), np.array([high]))
    with np.errstate(all="ignore"):
        ends = np.clip(box.free(np.reshape(bulks_of(law)[-1], (2, 1))), -box.reach, box.reach)
        centre, spread = float(ends.mean()), float(np.ptp(ends) / 2)
        span = math.asinh(min(float(box.reach[0]) + abs(centre), 1e30) / spread)
        z = centre + spread * np.sinh(np.linspace(-span, span, KNOTS))
        logs = np.clip(
            np.nan_to_num(law.logpdf(box.place(z[:, None])[0][:, 0]), nan=-np.inf), -1e200, 1e3
        )

    def log_density(x: Any) -> Any:
        free = jnp.log(x - low) if low > -math.inf else 0.0
        free = free - jnp.log(high - x) if high < math.inf else free if low > -math.inf else x
        free = -free if low == -math.inf and high < math.inf else free
        t = (jnp.arcsinh((free - centre) / spread) / span + 1) * (KNOTS - 1) / 2
        t = jnp.clip(t, 1, KNOTS - 3)
        a, b, c, d = jnp.asarray(logs)[jnp.floor(t).astype(int) + np.arange(-1, 3)]
        s = t - jnp.floor(t)
        cubic = (
            b
            + s * (c - b)
            + s * (s - 1) * ((2 - s) * (a - 2 * b + c) + (s + 1) * (b - 2 * c + d)) / 6
        )
        return jnp.minimum(cubic, jnp.maximum(b, c) + 0.1)

    site = _site(repr(law), _between(low, high), (), log_density)
    return site._replace(typical=lambda: (centre, spread), normalised=not isinstance(law, Kernel))
