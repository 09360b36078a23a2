"""A family with one effect: evidence, updating and restriction, by quadrature."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.numerics import Floats
from oneprior.numerics.batches import RULE_ERROR
from oneprior.numerics.links import IDENTITY, LINE, Interval, Link, Region
from oneprior.numerics.panels import LogDensity, Peak, log_integral
from oneprior.numerics.trapezoid import log_line_integral
from oneprior.priors.base import Prior
from oneprior.priors.bounded import Point
from oneprior.priors.curve import Curve
from oneprior.priors.located import Cauchy, Normal, StudentT
from oneprior.priors.numerical import overlap
from oneprior.priors.truncated import Truncated, region
from oneprior.rules import KL, Project, Rule
from oneprior.submodels import Constraint, Submodel

RELIABLE = 1e-4  # a larger error, beside the log or 1, means that the quadrature gave up
SIDES = {LINE: 0, (0.0, np.inf): 1, (-np.inf, 0.0): -1}


class Likelihood(NamedTuple):
    """log_f(x, *columns) at x on the link's scale. The columns have one element for each test."""

    log_f: LogDensity
    columns: tuple[Any, ...]
    peak: Peak


class Shape(NamedTuple):
    """A prior as quadrature needs it: before any truncation, and on the link's scale."""

    whole: Curve | Normal | StudentT
    kernel: LogDensity
    peaks: Sequence[Peak]
    region: Region


class OneEffect(Family):
    """The other parameters have the same prior in every model, and are integrated out.

    The design and the data may be arrays, with one element for each test.
    """

    parameter: str
    link: Link = IDENTITY
    baseline: str | None = None
    priors: tuple[type[Prior], ...] = (Cauchy, Normal, StudentT)

    @abstractmethod
    def likelihood(self, data: Any) -> Likelihood:
        """The likelihood of the data, which it checks."""

    def shortcut(self, prior: Any, likelihood: Likelihood, side: int) -> Estimate | None:
        """The evidence on the line (side 0) or one half (1, -1), if there is a faster way to it."""
        return None

    def bind(self, prior: Any) -> Prior:
        whole = prior
        while isinstance(whole, Truncated):
            whole = whole.law
        suits = whole.link is self.link if isinstance(whole, Curve) else False
        if not (suits or isinstance(whole, (Point, *self.priors))) or whole.batch:
            names = " or ".join(f"op.priors.{kind.__name__}" for kind in self.priors)
            raise OnePriorError(
                f"The prior of {self.parameter} must be one {names}, not {prior!r:.200}."
            )
        low, high = self.link.bounds
        if isinstance(prior, Point) and not low < prior.value < high:
            raise OnePriorError(
                f"{self.parameter} lies between {low:g} and {high:g}, unlike {prior.value}."
            )
        return prior

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        likelihood = self.likelihood(data)
        if isinstance(prior, Point):
            return self.at(prior.value, likelihood)
        return self.weigh(prior, likelihood, [[LINE]])[0]

    def at(self, value: Any, likelihood: Likelihood) -> Estimate:
        """The evidence for one value of the effect."""
        place = self.link.places(value)
        parts = (np.asarray(part)[..., None] for part in np.broadcast_arrays(place, *likelihood[1]))
        return self._estimate(likelihood.log_f(*parts)[..., 0], RULE_ERROR, "quadrature")

    def weigh(
        self, prior: Any, likelihood: Likelihood, regions: Sequence[Region]
    ) -> list[Estimate]:
        """The evidence under the prior truncated to each region of the line."""
        side = SIDES.get(regions[0][0]) if len(regions) == len(regions[0]) == 1 else None
        if side is not None and (quick := self.shortcut(prior, likelihood, side)) is not None:
            return [quick]
        return self.integrate(prior, likelihood, regions)

    def integrate(
        self, prior: Any, likelihood: Likelihood, regions: Sequence[Region]
    ) -> list[Estimate]:
        """The same by the general route, which needs no shortcut."""
        shape = self._shape(prior)
        peaks = [likelihood.peak, *shape.peaks]

        def joint(x: Floats, *columns: Floats) -> Floats:
            return likelihood.log_f(x, *columns) + shape.kernel(x)

        if list(map(list, regions)) == [[LINE]] and isinstance(prior, self.priors):  # normalised
            log, error = log_line_integral(joint, peaks, *likelihood.columns)
            return [self._estimate(log, error + RULE_ERROR, "quadrature")]
        regions = [overlap(pieces, shape.region) for pieces in regions]
        if not all(regions):
            raise OnePriorError(f"{prior!r} gives no probability to one of the hypotheses.")
        intervals = [interval for pieces in regions for interval in pieces]
        tests = np.broadcast(*likelihood.peak, *likelihood.columns).ndim
        ends = np.array(intervals).T.reshape(2, -1, *[1] * tests)
        logs, errors = log_integral(joint, peaks, ends[0], ends[1], *likelihood.columns)
        masses, slack = _masses(shape.whole, *intervals)
        estimates, start = [], 0
        for pieces in regions:
            own = slice(start, start := start + len(pieces))
            log = np.logaddexp.reduce(logs[own])
            error = (errors[own] * np.exp(logs[own] - log)).sum(axis=0) + slack[own].max()
            mass = np.logaddexp.reduce(masses[own])
            estimates.append(self._estimate(log - mass, error + RULE_ERROR, "quadrature"))
        return estimates

    def update(self, prior: Prior, data: Any, effort: Effort) -> tuple[Family, Prior]:
        if isinstance(prior, Point):
            return self, prior
        log_f, columns, peak = self.likelihood(data)
        if np.broadcast(*peak, *columns).ndim:
            raise OnePriorError("A posterior is that of one test. Pick one from the array first.")
        shape = self._shape(prior)

        def kernel(x: Floats) -> Floats:
            return log_f(x, *columns) + shape.kernel(x)

        title = f"the posterior of {self.parameter} from {prior!r}"
        return self, Curve(title, self.link, kernel, [peak, *shape.peaks], shape.region)

    def restrict(self, prior: Prior, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        bounds = submodel.interval() if isinstance(submodel, Constraint) else None
        if not isinstance(submodel, Constraint) or bounds is None:
            raise OnePriorError(
                f'{self!r} has one parameter. Restrict it as in "{self.parameter} = 0.5" or '
                f'"0 < {self.parameter} < 0.5", not by {submodel!r}.'
            )
        if (name := str(submodel.parameters[0])) != self.parameter:
            raise unknown("parameter", name, [self.parameter])
        low, high = bounds
        if low == high:
            return self, Point(low)
        if rule is KL or isinstance(rule, Project):
            raise OnePriorError(
                f"Under {rule}, {submodel.text!r} would have a lump of probability on its "
                "boundary. Leave the rule out, to truncate the prior."
            )
        wanted = self.link.region(region(low, high, submodel.complement))
        kept = [] if isinstance(prior, Point) else overlap(self._shape(prior).region, wanted)
        if not kept:
            raise OnePriorError(f"{prior!r} gives no probability to {submodel.text!r}.")
        if isinstance(prior, Curve):
            title = f"{prior!r} given {submodel.text}"
            return self, Curve(title, self.link, prior.kernel, prior.peaks, kept)
        return self, Truncated(prior, low, high, complement=submodel.complement)

    def _shape(self, prior: Any) -> Shape:
        if isinstance(prior, Truncated):
            shape = self._shape(prior.law)
            return shape._replace(region=overlap(shape.region, self.link.region(prior.pieces)))
        if isinstance(prior, Curve):
            return Shape(prior, prior.kernel, prior.peaks, prior.region)
        # A t density has poles a scale or so from its centre, which want narrower panels.
        width = prior.scale if isinstance(prior, Normal) else prior.scale / 2
        return Shape(prior, prior.logpdf, [(prior.loc, width)], [LINE])

    def _estimate(self, log: Any, error: Any, method: str) -> Estimate:
        fine = error < RELIABLE * (1 + abs(log))
        reliable = fine.all() if isinstance(fine, np.ndarray) else fine
        return Estimate(log, error, method, bool(reliable), self.baseline)


@lru_cache(maxsize=16)
def _masses(prior: Any, *intervals: Interval) -> tuple[Floats, Floats]:
    """The log of the prior's mass in each interval of the line, and its error."""
    if isinstance(prior, Curve):
        return prior.log_masses(intervals)
    totals = [Truncated(prior, *interval).total for interval in intervals]
    return np.array([total.log for total in totals]), np.array([total.error for total in totals])
