"""A stated prior: named parameters in order, each with a law that may depend on earlier ones."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp

from oneprior.errors import OnePriorError, unknown
from oneprior.smooth.compiled import Batched, mentions, trace
from oneprior.smooth.sites import REAL, Site, as_site

Values = dict[str, Any]
Choose = Callable[[str, Any], Any]  # from a parameter's name and law to its value


class Program:
    """`run` calls its argument for each parameter in turn, and gives all the values.

    The free coordinates of all the parameters make one vector z.
    """

    def __init__(
        self,
        run: Callable[[Choose], Values],
        pinned: Mapping[str, float] | None = None,
        standardised: frozenset[str] = frozenset(),
    ) -> None:
        self._run, self._pinned, self._standardised = run, dict(pinned or {}), standardised
        self.sites: dict[str, Site] = {}  # for their plain fields: the functions hold stale tracers

        def note(name: str, site: Site) -> Any:
            self.sites[name] = site
            return site.place(jnp.zeros(site.shape))[0]

        self.shapes: Values = trace(lambda: self._visit(note))[1]
        ends = np.cumsum([0, *(math.prod(site.shape) for site in self.sites.values())]).tolist()
        self._slices = {name: slice(*ends[k : k + 2]) for k, name in enumerate(self.sites)}
        self.dim: int = ends[-1]
        self.owners = np.repeat(list(self.sites), np.diff(ends)).astype(str)
        self.reach = np.repeat([site.reach for site in self.sites.values()], np.diff(ends))

    def unpack(self, z: Any) -> tuple[Values, Values, Any]:
        """The values, each parameter's log density in z, and the log of the volume."""
        logs, volumes = {}, []

        def pick(name: str, site: Site) -> Any:
            value, volume = site.place(z[self._slices[name]].reshape(site.shape))
            logs[name] = volume + site.log_density(value)
            volumes.append(volume)
            return value

        return self._visit(pick), logs, sum(volumes)

    def typical(self, noise: Any, z: Any = None, held: Any = ()) -> tuple[Any, Any]:
        """Coordinates that are so many spreads from each law's centre, and those spreads.

        The parameters that are `held` keep their coordinates in z.
        """
        found, spreads = [jnp.zeros(0)], [jnp.zeros(0)]

        def pick(name: str, site: Site) -> Any:
            centre, spread = (jnp.broadcast_to(v, site.shape).ravel() for v in site.typical())
            own = self._slices[name]
            found.append(z[own] if name in held else centre + spread * noise[own])
            spreads.append(spread)
            return site.place(found[-1].reshape(site.shape))[0]

        self._visit(pick)
        return jnp.concatenate(found), jnp.concatenate(spreads)

    @cached_property
    def spread_out(self) -> Batched:
        """`typical`, for many rows of noise."""
        return Batched(self.typical, self.dim)

    @cached_property
    def hubs(self) -> list[str]:
        """The parameters that set the spreads of others, and any few that have a range."""
        noise = np.array([np.zeros(self.dim), *(self.owners == name for name in self.sites)])
        with np.errstate(all="ignore"):
            logs = np.log(self.spread_out(noise)[1])
            effects = np.nan_to_num(abs(logs[1:] - logs[0])).sum(axis=1)
        return [
            name
            for (name, site), effect in zip(self.sites.items(), effects, strict=True)
            if effect > 0.05 or (site.reach < REAL and math.prod(site.shape) <= 3)
        ]

    def locate(self, values: Values, z: Any) -> Any:
        """The coordinates z, with those of the given values put in."""
        found = [jnp.zeros(0)]

        def pick(name: str, site: Site) -> Any:
            if name not in values:
                found.append(z[self._slices[name]])
                return site.place(found[-1].reshape(site.shape))[0]
            value, shape = jnp.asarray(values[name], dtype=float), self.shapes[name].shape
            if value.size not in (1, math.prod(shape)):
                raise OnePriorError(f"{name} has the shape {shape}, but was given {value.shape}.")
            value = jnp.broadcast_to(value.reshape(shape if value.size > 1 else ()), shape)
            found.append(site.locate(value).ravel())
            return value

        self._visit(pick)
        return jnp.concatenate(found)

    def completed(self, values: Values) -> Values:
        """The values, with any that the parameters determine worked out again."""
        return self._visit(lambda name, _: values[name])

    def pin(self, values: Mapping[str, float]) -> "Program":
        """The prior given these values on the edge of their range, such as a scale of zero."""
        children = {name for name, parents in self.parents.items() if parents & set(values)}
        return Program(self._run, self._pinned | dict(values), self._standardised | children)

    @cached_property
    def parents(self) -> dict[str, set[str]]:
        """The parameters that each one's law depends on."""

        def law_of(name: str, values: Values) -> Any:
            logs = {}

            def pick(key: str, site: Site) -> Any:
                logs[key] = site.log_density(values[key]), site.locate(values[key])
                return values[key]

            self._visit(pick)
            return logs[name]

        return {
            name: mentions(lambda values, name=name: law_of(name, values), self.shapes)[0] - {name}
            for name in self.sites
        }

    def _visit(self, pick: Callable[[str, Site], Any]) -> Values:
        def choose(name: str, law: Any) -> Any:
            site = as_site(name, law)
            if name in self._pinned:
                return jnp.full(site.shape, self._pinned[name])
            if name in self._standardised and site.standardised:
                site = site.standardised()
            return pick(name, site)

        return jax.tree.map(jnp.asarray, self._run(choose))


def call(function: Callable[..., Any], *values: Values) -> Any:
    """The caller's function takes dicts of parameters or, if there is just one, its value."""
    try:
        return function(*values)
    except (KeyError, TypeError, AttributeError) as error:
        if len(values[0]) == 1:
            return function(*(next(iter(each.values())) for each in values))
        if isinstance(error, KeyError):
            raise unknown("parameter", error.args[0], values[0]) from None
        raise
