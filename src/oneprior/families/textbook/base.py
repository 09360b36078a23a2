"""What the families with one parameter, or one for each group, have in common."""

import math
import re
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.textbook import predictive
from oneprior.families.textbook.pooled import Pooled
from oneprior.families.textbook.rows import Rows, read
from oneprior.numerics import Floats
from oneprior.priors import Flat, Jeffreys, Law, Mixture, Point, Prior, Product, Truncated
from oneprior.priors.base import numbers, text
from oneprior.priors.foreign import as_prior
from oneprior.priors.kernels import Kernel
from oneprior.priors.tilted import tilt
from oneprior.priors.truncated import truncate
from oneprior.rules import JEFFREYS, KL, Condition, Rule, as_rule
from oneprior.submodels import Constraint, Equal, Submodel


class Scale(NamedTuple):
    """A function of the parameter, which prints as its formula."""

    formula: str
    function: Callable[[Any], Any]

    def __call__(self, value: Any) -> Any:
        return self.function(np.asarray(value, dtype=float))

    def __repr__(self) -> str:
        return self.formula


class OneParameter(Family):
    """The likelihood is a constant times a kernel, and `measure` is that of the Jeffreys prior.

    `names` are the parameter's, and `known` is the name of the `design`: a number, or one for
    each observation, that its law also depends on. The Jeffreys prior is flat on `flat_scale`.
    """

    names: tuple[str, ...] = ("theta",)
    known: ClassVar[str | None] = None
    measure: Kernel
    flat_scale: Scale
    design: Any = 1.0
    rising = True  # whether observations grow with the parameter
    additive = False  # whether their mean is in proportion to it
    pooled = 0  # the number of groups that a restriction has made equal

    @abstractmethod
    def likelihood(self, rows: Rows) -> tuple[Kernel, float]:
        """The kernel and the log of the constant, once the rows have been checked."""

    @abstractmethod
    def scipy(self, stats: Any, theta: Any) -> Any:
        """The law of an observation."""

    @abstractmethod
    def numpyro(self, dist: Any, theta: Any, design: Any) -> Any:
        """The same in NumPyro."""

    @abstractmethod
    def compound(self, stats: Any, prior: Any) -> Any:
        """The same, averaged over a conjugate prior."""

    @abstractmethod
    def total(self, stats: Any, theta: float, rows: Rows) -> tuple[Any, float]:
        """The law of the sufficient statistic, and its value."""

    def weights(self, design: Any) -> Any:
        """How much an observation counts towards the mean of its group."""
        return design

    def pool(self, thetas: Floats, shares: Floats) -> Floats:
        """For each row of groups, the parameter whose observations have their weighted mean."""
        return thetas @ shares if self.rising else 1 / ((1 / thetas) @ shares)

    def shift(self, t: Floats, offsets: Floats, shares: Floats) -> tuple[Floats, Any]:
        """The a for which groups at a + offsets have the mean of one at t; and log da/dt.

        All are logs, or logits, of the parameter, and by default the mean is exp(±t).
        """
        sign = 1 if self.rising else -1
        return t - sign * np.logaddexp.reduce(sign * offsets + np.log(shares), axis=1), 0.0

    def __repr__(self) -> str:
        return f"{type(self).__name__}({f'{self.known}={text(self.design)}' if self.known else ''})"

    def jeffreys(self) -> Any:
        """The Jeffreys prior, which may be improper."""
        return self.measure.law()

    def bind(self, prior: Any) -> Prior:
        prior = as_prior(prior)
        if isinstance(prior, Product) and len(prior) == 1:
            ((name, prior),) = prior.factors.items()
            if name not in self.names:
                raise unknown("parameter", name, self.names)
        if isinstance(prior, Flat | Jeffreys):
            kernel = self.measure if isinstance(prior, Jeffreys) else type(self.measure)()
            return (
                self._within(kernel.law(), prior.low, prior.high) if prior.bounded else kernel.law()
            )
        if isinstance(prior, Pooled | type(self.measure)):
            return prior
        if not isinstance(prior, Law) or len(prior.batch) > 1 or getattr(prior, "discrete", False):
            raise OnePriorError(
                f"{self!r} needs a continuous law for {self.names[0]}, not {prior!r}."
            )
        (least, most), (low, high) = self.measure.bounds, prior.support()
        if np.any(low < least) or np.any(high > most):
            raise OnePriorError(
                f"{self.names[0]} lies between {least:g} and {most:g} in {self!r}, but the prior "
                f"{prior!r} goes beyond. Choose another, or use op.priors.Truncated."
            )
        return prior

    def read(self, prior: Any, data: Any) -> Rows:
        return read(data, self.design, self.pooled or sum(getattr(prior, "batch", ())))

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        if effort.method != "auto" and not isinstance(prior, Pooled):
            return super().evidence(prior, data, effort)
        if _is_improper(prior):
            raise improper(prior)
        return self._tilt(prior, data, effort)[1]

    def update(self, prior: Prior, data: Any, effort: Effort) -> tuple[Family, Prior]:
        posterior, evidence = self._tilt(prior, data, effort)
        if _is_improper(posterior):
            raise OnePriorError(
                f"The posterior, {posterior!r}, is improper: these data do not make up for the "
                f"improper prior {prior!r}. Use a proper prior, or more data."
            )
        if evidence.log == -math.inf:
            raise OnePriorError(f"The data are impossible under the prior {prior!r}.")
        return self, posterior

    def _tilt(self, prior: Any, data: Any, effort: Effort) -> tuple[Any, Estimate]:
        rows = self.read(prior, data)
        sizes = rows.sum(self.weights(rows.design))
        kernel, constant = self.likelihood(rows._replace(groups=None) if self.pooled else rows)
        with np.errstate(divide="ignore"):
            posterior, mean = (
                prior.tilt(kernel, sizes, effort)
                if isinstance(prior, Pooled)
                else tilt(prior, kernel)
            )
        return posterior, replace(mean, log=mean.log + constant)

    def predictive(self, prior: Prior, size: int | None = None, **design: Any) -> Any:
        """With `size`, the joint law of that many observations."""
        family = self.changed(pooled=0)
        for name, value in design.items():
            if name != self.known:
                raise unknown("setting", name, ["size", *filter(None, [self.known])])
            family.design = self.checked(value)
        if _is_improper(prior):
            raise predictive.improper(prior)
        return (
            predictive.single(family, prior)
            if size is None
            else predictive.Several(family, prior, size)
        )

    def checked(self, design: Any) -> Any:
        return numbers(f"The {self.known}", design, above=0)

    def log_invariantised(self, prior: Any, value: Any) -> float:
        return float(np.sum(prior.logpdf(value) - self.measure.logpdf(value)))

    def marginal(self, prior: Any, parameter: str | None) -> Any:
        if parameter not in (None, *self.names):
            raise unknown("parameter", parameter, self.names)
        return prior

    def p_value(self, prior: Any, data: Any, alternative: str) -> float:
        if not isinstance(prior, Point) or prior.batch:
            return super().p_value(prior, data, alternative)
        import scipy.stats

        rows = self.read(prior, data)._replace(groups=None)
        self.likelihood(rows)
        law, seen = self.total(scipy.stats, prior.value, rows)
        tails = law.cdf(seen), law.sf(seen - hasattr(law, "pmf"))
        less, greater = tails if self.rising else tails[::-1]
        return float({"less": less, "greater": greater}.get(alternative, min(1, 2 * min(tails))))

    def restrict(self, prior: Any, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        groups = sum(getattr(prior, "batch", ()))
        if isinstance(submodel, Constraint):
            submodel = renamed(submodel, dict.fromkeys(self.names, self.names[0]))
            if groups and _says_equal(submodel, self.names[0], groups):
                submodel = Equal()
            elif [str(p) for p in submodel.parameters] == [self.names[0]] and (
                ends := submodel.interval()
            ):
                if ends[0] == ends[1]:
                    return self, self._point(prior, ends[0], groups)
                if (
                    not groups
                    and not isinstance(prior, Pooled)
                    and rule in (None, JEFFREYS, Condition())
                ):
                    return self, self._within(prior, *ends, submodel.complement)
        if isinstance(submodel, Equal) and groups and submodel.parameter in (None, *self.names):
            rule, family = as_rule(rule), self.changed(pooled=groups)
            if rule == KL and not isinstance(prior, Mixture | Point):
                design = self.weights(self.design) + np.zeros(groups)
                return family, Pooled(self, prior, design.reshape(-1, groups).sum(axis=0))
            conjugate = all(
                isinstance(law, self.measure.conjugate) for law in getattr(prior, "laws", [prior])
            )
            if (
                rule in (JEFFREYS, Condition())
                and conjugate
                and (isinstance(prior, Mixture) or not hasattr(prior, "laws"))
            ):
                return family, self._equal(prior, rule)[0]
            submodel = Equal()
        return super().restrict(prior, submodel, rule)

    def _point(self, prior: Any, value: float, groups: int) -> Point:
        low, high = prior.support()
        if np.any(value < low) or np.any(value > high):
            raise OnePriorError(
                f"{self.names[0]} = {value:g} lies outside the range of the prior {prior!r}."
            )
        return Point(np.full(groups, value) if groups else value)

    def _within(self, prior: Any, low: float, high: float, complement: bool = False) -> Any:
        law = truncate(prior, low, high, complement)[0]
        if law is None:
            raise OnePriorError(
                f"The prior {prior!r} has no probability in that range of {self.names[0]}."
            )
        return law

    def _equal(self, prior: Any, rule: Rule) -> tuple[Any, Estimate]:
        """The groups' densities multiplied, and what that integrates to."""
        if isinstance(prior, Mixture):
            return prior.reweighted([self._equal(law, rule) for law in prior.laws])
        each, groups = type(self.measure).of(prior), prior.batch[0]
        product, log = self.measure.power(1 - groups if rule == JEFFREYS else 0), 0.0
        for group in range(groups):
            product, constant = product.times(each[group])
            log += constant - each[group].log_total()
        if not product.proper:
            raise OnePriorError(
                f"Under {rule}, equal groups get the prior {product!r} from {prior!r}, and that is "
                'improper. State a stronger prior, or use rule="kl".'
            )
        return product.law(), Estimate(log + product.log_total())

    def smooth(self, prior: Any) -> tuple[Family, Prior]:
        from oneprior.families.textbook.smoothed import Smoothed

        def law(dist: Any, values: Any, pick: Any, design: Any) -> Any:
            return self.numpyro(dist, pick(values[self.names[0]]), design)

        def rows(data: Any) -> Rows:
            self.likelihood(found := self.read(prior, data))
            return found

        family = Smoothed(self, law, rows)
        return family, family.bind({self.names[0]: prior})


def improper(prior: Any) -> OnePriorError:
    return OnePriorError(
        f"The prior {prior!r} is improper, so its evidence, and any Bayes factor, would hang on an "
        "arbitrary constant. It can still be updated. To compare models, state a proper prior."
    )


def renamed(constraint: Constraint, names: dict[str, str]) -> Constraint:
    """The constraint with each parameter under the name that its family uses."""
    for parameter in constraint.parameters:
        if parameter.name not in names:
            raise unknown("parameter", parameter.name, names)
    if all(names[p.name] == p.name for p in constraint.parameters):
        return constraint
    return Constraint(re.sub(r"\w+", lambda word: names.get(word[0], word[0]), constraint.text))


def _is_improper(law: Any) -> bool:
    return isinstance(law, Kernel) or (isinstance(law, Truncated) and law.total.log == math.inf)


def _says_equal(constraint: Constraint, name: str, groups: int) -> bool:
    """Whether it is just a chain such as "theta[0] = theta[1] = theta[2]"."""
    elements = [f"{name}[{group}]" for group in range(groups)]
    return sorted(re.sub(r"\s", "", constraint.text).replace("==", "=").split("=")) == sorted(
        elements
    )
