"""A prior or a posterior on the smooth route: a weight over free coordinates, and their values."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import numpy as jnp

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.estimators import Integral, Target, integrate
from oneprior.estimators.spine import MOST_HUBS
from oneprior.numerics import Floats
from oneprior.priors.drawn import Drawn, Draws
from oneprior.rules import Rule
from oneprior.smooth.compiled import Batched
from oneprior.smooth.expectations import DRAFT, Fineness, information_root, log_volume
from oneprior.smooth.observations import Observe
from oneprior.smooth.program import Program, Values
from oneprior.smooth.sites import REAL

DRAWS = 2**15
FEW = {True: 3, False: 6}  # coordinates whose gradient is not worth compiling, by `light`
Likelihood = Callable[..., Any]  # of the values and the data


class State(NamedTuple):
    values: Values
    log: Any  # of the weight
    logs: Values  # each parameter's share of the stated prior's
    margins: Any  # the weight is zero unless all are positive


class Axes(NamedTuple):
    """Each coordinate's parameter, and how far it can go."""

    owners: np.ndarray
    reach: Floats

    def take(self, which: Any) -> "Axes":
        return Axes(self.owners[which], self.reach[which])


@dataclass(frozen=True, eq=False, repr=False)
class Measure(Drawn):
    """`state` takes the coordinates, and the fineness of any numerical expectations in it.

    The weight integrates to `total`, if that is known. `shared` are hyperparameters at each
    value of which it is to be normalised. A projected prior keeps the coordinates of the prior
    that it came from; its `image` has those of the submodel, and `straight` makes a version that
    has both.

    A `walled` weight is zero beyond some inequality. A `rough` one takes expectations by a rule
    that is not exact, and a `thinned` one drafts them on a sample of the rows. A `light` one
    costs little more than the stated prior. A `sketch` of a costly state serves to find its modes.
    """

    title: str
    program: Program
    axes: Axes
    state: Callable[[Any, Fineness], State]
    scatter: Callable[[Floats], Floats]
    total: Estimate | None = None
    stated: "Measure | None" = None
    laws: dict[str, Any] = field(default_factory=dict)
    written: dict[str, Any] | None = None  # the caller's dict, if this is a stated prior
    rule: Rule | None = None
    shared: frozenset[str] = frozenset()
    updated: bool = False
    walled: bool = False
    rough: bool = False
    thinned: bool = False
    light: bool = True
    differentiable: bool = True
    image: "Measure | None" = None
    straight: "Callable[[], Measure | None] | None" = None
    sketch: Callable[[Any], State] | None = None
    found: Integral | None = None

    @classmethod
    def of(
        cls, program: Program, observe: Observe, laws: dict[str, Any] | None = None
    ) -> "Measure":
        """The stated prior. `laws` are the caller's own objects for parameters with no parents."""
        flagged = [name for name, site in program.sites.items() if site.jeffreys]

        def state(z: Any, fineness: Fineness) -> State:
            values, logs, _ = program.unpack(z)
            log = sum(logs.values(), jnp.zeros(()))
            if flagged:
                root = information_root(
                    lambda at: observe(program.unpack(at)[0]), z, fineness.multiple
                )
                log += log_volume(root[:, np.isin(program.owners, flagged)])
                log -= sum(logs[name] for name in flagged)
            return State(values, log, logs, jnp.zeros(0))

        return cls(
            ", ".join(f"{name} ~ {site.title}" for name, site in program.sites.items())
            or "no free parameter",
            program,
            Axes(program.owners, program.reach),
            state,
            lambda noise: program.spread_out(noise)[0],
            Estimate(0.0) if all(site.normalised for site in program.sites.values()) else None,
            laws=laws or {},
            light=not flagged,
        )

    def derive(self, title: str, **changes: Any) -> "Measure":
        """Another measure like this one, whose total is not yet known."""
        fresh: dict[str, Any] = {
            "rule": None,
            "total": None,
            "laws": {},
            "written": None,
            "found": None,
            "straight": None,
            "sketch": None,
        }
        return replace(self, title=title, stated=self.stated or self, **fresh | changes)

    @property
    def dim(self) -> int:
        return len(self.axes.owners)

    def __repr__(self) -> str:
        return self.title

    def marginal(self, name: str) -> Any:
        return self.laws[name] if name in self.laws else super().marginal(name)

    @cached_property
    def values(self) -> Batched:
        return Batched(lambda u: self.state(u, DRAFT).values, self.dim)

    @cached_property
    def sample(self) -> Draws:
        found = self.found or integrate(self.target(), Effort(seed=0, draws=DRAWS))
        found = found.thinned(2**22 // (1 + sum(v.size for v in self.program.shapes.values())))
        values = self.values(found.points)
        ordered = {name: values[name] for name in [*self.program.sites, *values]}
        return Draws(ordered, found.weights, found.estimate.reliable)

    def target(
        self, likelihood: Likelihood | None = None, *data: Any, excuse: Any = None
    ) -> Target:
        """The weight, times a likelihood if one is given."""
        value, gradient = self._functions(likelihood)
        with jax.enable_x64(True):
            data = jax.device_put(data)
        exact = self.differentiable and self.dim > FEW[self.light]

        hubs = [
            k
            for name in self.program.hubs
            for k in np.flatnonzero(self.axes.owners == name).tolist()
        ]

        def slopes(points: Floats) -> tuple[Floats, Floats]:
            return gradient(points, *data)

        def locate(point: Floats) -> str:
            values = self.values(point[None]).items()
            return ", ".join(
                f"{k} = {np.array2string(v[0], precision=4, threshold=6)}" for k, v in values
            )

        return Target(
            self.dim,
            lambda points: value(points, *data),
            self.scatter,
            gradient=slopes if exact and not self.walled else None,
            guide=slopes if self.walled or (self.sketch and self.dim > FEW[False]) else None,
            names=self.axes.owners.tolist(),
            reach=self.axes.reach if self.dim else REAL,
            cost=value.cost(*data),
            hubs=hubs if len(hubs) <= min(MOST_HUBS, self.dim - 1) else (),
            strict=self.light,
            title="The posterior" if likelihood else f"The prior ({self.title})",
            locate=locate,
            excused=lambda points: (
                excuse(self.values(points)) if excuse else np.zeros(len(points), bool)
            ),
        )

    def change(
        self, fineness: Fineness, points: Floats, likelihood: Likelihood | None, *data: Any
    ) -> Floats:
        """What this fineness adds to the one before, in the log of weight times likelihood."""
        before = Fineness(fineness - 1) if self.thinned else DRAFT
        usual, other = (self._functions(likelihood, each)[0] for each in (before, fineness))
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(other(points, *data) - usual(points, *data), nan=1)

    def _functions(
        self, likelihood: Likelihood | None, fineness: Fineness = DRAFT
    ) -> tuple[Batched, Batched]:
        """The log weight; and that with its gradient, and a barrier at any walls."""

        def log(u: Any, *data: Any, barrier: bool = False) -> Any:
            state = self.sketch(u) if barrier and self.sketch else self.state(u, fineness)
            total = state.log + (likelihood(state.values, *data) if likelihood else 0)
            total += jnp.log(state.margins).sum() if barrier else 0
            return jnp.where(jnp.any(state.margins <= 0) | (state.log == -jnp.inf), -jnp.inf, total)

        if (key := (likelihood, fineness)) not in self._compiled:
            climbable = jax.value_and_grad(lambda u, *data: log(u, *data, barrier=True))
            self._compiled[key] = (
                Batched(log, self.dim, 2**18 if fineness == DRAFT else 0),
                Batched(climbable, self.dim, 2**17),
            )
        return self._compiled[key]

    @cached_property
    def _compiled(self) -> dict[Any, Any]:
        return {}

    def require_stated(self, what: str) -> None:
        if self.dim != self.program.dim or self.image or (self.stated and not self.updated):
            raise OnePriorError(f"{what} applies to the full model, not to one of its submodels.")
