"""The integrals that have no closed form, in coordinates that are nearly standard normal."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.estimators.steps import Step, Stepwise, copies
from oneprior.numerics import Floats

Values = dict[str, Floats]  # parameters or a step's state, with any leading axes
CELLS = 2**17  # points times coordinates, evaluated at a time
DRAWS = 2**15
MOST_COORDINATES = 2500


class Integrand(NamedTuple):
    """The product of the steps' factors. `values` gives the parameters from the last state.

    `cost` is roughly the nanoseconds that one point takes. Steps that are `random` also move the
    points by Markov chains, and so are no function of the coordinates.
    """

    steps: Sequence[Step]
    start: Values
    values: Callable[[Values, np.random.Generator], Values]
    cost: float
    random: bool = False

    def integral(self, effort: Effort) -> Estimate:
        if effort.method != "auto":
            return self._jointly(effort).estimate
        found = self.stepwise(effort).estimate()
        if found.error < 0.05 or not self._joinable:
            return found
        # A strong prior at odds with the data has one mode, too far off to reach step by step.
        try:
            other = self._jointly(effort).estimate
        except OnePriorError:  # the integral is finite, so rounding has misled a check
            return found
        better = other.reliable and (not found.reliable or other.error < found.error)
        return other if better and other.log > found.log - 3 * found.error else found

    def sample(self) -> tuple[Values, bool]:
        """Draws of equal weight, the same each time, and whether they can be relied on."""
        effort, size = Effort(seed=0), int(np.clip(2**21 // self.dim, 2**12, DRAWS))
        state, reliable = self.stepwise(effort).draws(size)
        if not reliable and self._joinable:
            found = self._jointly(effort)
            state, reliable = (
                self._through(found.equal(size, effort.rng))[0],
                found.estimate.reliable,
            )
        return self.values(state, effort.rng), reliable

    @property
    def dim(self) -> int:
        return sum(step.dim for step in self.steps)

    @property
    def _joinable(self) -> bool:
        return self.dim <= 30 and not self.random

    def stepwise(self, effort: Effort) -> Stepwise:
        if self.dim > MOST_COORDINATES:
            raise OnePriorError(
                f"This rule needs an integral over {self.dim:,} coordinates, and the limit is "
                f"{MOST_COORDINATES:,}: a table of 50 x 50, or 70 normal variables. Merge levels, "
                'or choose a rule that has a closed form, such as "hyper-markov".'
            )
        return Stepwise(self.start, self.steps, self.cost, effort)

    def _jointly(self, effort: Effort) -> Any:
        from oneprior.estimators import Target, integrate

        def logs(points: Floats) -> Floats:
            parts = np.array_split(points, points.size // CELLS + 1)
            return np.concatenate([self._through(part)[1] for part in parts])

        target = Target(self.dim, logs, lambda noise: 2 * noise, cost=4 * self.cost)
        return integrate(target, effort)

    def _through(self, points: Floats) -> tuple[Values, Floats]:
        state, logs, start = copies(self.start, len(points)), np.zeros(len(points)), 0
        for dim, advance in self.steps:
            state, gains = advance(state, points[:, start : start + dim])
            logs, start = logs + gains, start + dim
        return state, logs
