"""A textbook family on the general route. Importing this module loads JAX."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpyro import distributions as dist

from oneprior.effort import Effort
from oneprior.errors import unknown
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.custom import Custom
from oneprior.families.textbook.rows import Rows
from oneprior.priors import Prior
from oneprior.rules import Rule
from oneprior.smooth.observations import Observation
from oneprior.smooth.program import Values
from oneprior.submodels import Submodel


class Smoothed(Custom):
    """`law(dist, values, pick, design)` is an observation's, where `pick` takes its group's value.

    A rule depends on the sizes of the groups, which come with the data. It is applied as if they
    were equal, and again if they turn out not to be.
    """

    def __init__(
        self,
        family: Any,
        law: Callable[..., Any],
        read: Callable[[Any], Rows],
        compress: Callable[[Rows], tuple[Rows, Any]] = lambda rows: (
            rows,
            np.ones(len(rows.values)),
        ),
    ) -> None:
        super().__init__(law)
        self._family, self._read, self._compress = family, read, compress
        self._known, self._sizes = getattr(family, "design", 1.0), None
        self._stated: Any = None
        self._steps: list[tuple[Submodel, Rule | None]] = []

    def __repr__(self) -> str:
        return repr(self._family)

    def observe(self, values: Values, *data: Any) -> Sequence[Observation]:
        if not data:
            return [
                Observation(
                    "the data",
                    self.function(dist, values, lambda x: x, self._known),
                    None,
                    self._sizes,
                )
            ]
        y, groups, design, weights = data
        law = self.function(dist, values, lambda x: x[groups] if np.ndim(x) else x, design)
        return [Observation("the data", law, y, weights)]

    def _data(self, prior: Any, data: Any) -> tuple[Any, ...]:
        (y, design, groups, _), weights = self._compress(self._read(data))
        return y, np.zeros(len(y), dtype=int) if groups is None else groups, design + 0 * y, weights

    def observations(self, data: Any) -> float:
        rows = self._read(data)
        return len(rows.values) + float(np.sum(rows.values)) * bool(np.all(rows.values % 1 == 0))

    def restrict(self, prior: Any, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        family = self.changed(
            _stated=self._stated or prior, _steps=[*self._steps, (submodel, rule)]
        )
        return family, super().restrict(prior, submodel, rule)[1]

    def evidence(self, prior: Any, data: Any, effort: Effort) -> Estimate:
        return super().evidence(self._for(prior, data), data, effort)

    def update(self, prior: Any, data: Any, effort: Effort) -> tuple[Family, Prior]:
        posterior = super().update(self._for(prior, data), data, effort)[1]
        return self.changed(_stated=None, _steps=[]), posterior

    def redesigned(self, design: Mapping[str, Any]) -> Custom:
        for name in set(design) - {getattr(self._family, "known", None)}:
            raise unknown("setting", name, filter(None, [getattr(self._family, "known", None)]))
        return self.changed(_known=self._family.checked(*design.values())) if design else self

    def _for(self, prior: Any, data: Any) -> Any:
        """The prior, derived for groups of the sizes that the data have."""
        sizes = np.atleast_1d(self._read(data).sum(1.0))
        if not np.ptp(sizes) or not any(rule for _, rule in self._steps):
            return prior
        family, prior = self.changed(_sizes=sizes / sizes.mean()), self._stated
        for step in self._steps:
            prior = Custom.restrict(family, prior, *step)[1]
        return prior
