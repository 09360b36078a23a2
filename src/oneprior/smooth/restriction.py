"""From a submodel and a rule to the derived prior."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp

from oneprior.errors import OnePriorError, listing, unknown
from oneprior.estimate import Estimate
from oneprior.estimators.tails import refuse_heavy_tails
from oneprior.rules import JEFFREYS, KL, Condition, Density, Project, Rule, as_rule
from oneprior.smooth import conditioning, projection
from oneprior.smooth.compiled import mentions
from oneprior.smooth.cuts import Cut, by_embedding, by_equations
from oneprior.smooth.expectations import Fineness, cross_entropy
from oneprior.smooth.measure import Measure
from oneprior.smooth.observations import Observe
from oneprior.smooth.program import Values, call
from oneprior.smooth.thinning import Thinning
from oneprior.smooth.truncation import truncate
from oneprior.submodels import Constraint, Embedding, Equal, Submodel, expression


def restrict(prior: Measure, observe: Observe, submodel: Submodel, rule: Rule | None) -> Measure:
    if isinstance(submodel, Equal):
        submodel = submodel.constraint({k: v.shape for k, v in prior.program.shapes.items()})
    if not isinstance(submodel, Constraint | Embedding):
        raise OnePriorError(
            f'This family cannot read {submodel!r}. Give text such as "b = 0", or an op.Embedding.'
        )
    if (
        rule is not None
        and rule not in (JEFFREYS, KL)
        and not isinstance(rule, Condition | Project | Density)
    ):
        raise OnePriorError(f"{rule} does not apply to this family and submodel.")
    if isinstance(name := getattr(rule, "on", None) or getattr(rule, "by", None), str):
        raise OnePriorError(
            f"This family knows no {name!r} here. Give a function of the parameters."
        )
    return _Restriction(prior, observe, submodel, rule).derived()


class _Restriction:
    def __init__(
        self, prior: Measure, observe: Observe, submodel: Constraint | Embedding, rule: Rule | None
    ) -> None:
        self.prior, self.observe, self.submodel, self.rule = prior, observe, submodel, rule
        self.constraint = submodel if isinstance(submodel, Constraint) else None
        program = prior.program
        self.informed = mentions(
            lambda v: [jax.tree.leaves(o.law) for o in observe(program.completed(v))],
            program.shapes,
        )[0]
        named = {p.name for p in self.constraint.parameters} if self.constraint else set()
        for name in named - set(program.shapes):
            raise unknown("parameter", name, program.shapes)
        self.on_hyperparameter = bool(named & set(program.sites) - self.informed)

    def derived(self) -> Measure:
        prior, constraint = self.prior, self.constraint
        if (
            self.on_hyperparameter
            and not isinstance(self.rule, Condition)
            and constraint
            and constraint.equalities
        ):
            self.rule = Condition()
        if self.rule == KL or isinstance(self.rule, Project):
            return self._projected()
        if not constraint or constraint.equalities:
            prior = self._conditioned()
        if constraint and constraint.inequalities:
            prior = replace(truncate(prior, constraint, self._title()), rule=self.rule)
        return prior

    def _title(self) -> str:
        where = self.constraint.text if self.constraint else "the embedding"
        return f"{self.prior.title}; on {where}" + (f" by {self.rule}" if self.rule else "")

    def _cut(self, parent: Measure) -> Cut | None:
        if isinstance(self.submodel, Embedding):
            return by_embedding(parent, self.submodel)
        return by_equations(parent, self.submodel) if self.submodel.equalities else None

    # Conditioning

    def _conditioned(self) -> Measure:
        if self.prior.image:
            raise OnePriorError("A projected prior has no density to condition. Project it again.")
        parent = self._pinned(self.prior)
        if (cut := self._cut(parent)) is None:
            return parent
        if not len(cut.axes.owners):  # a point, on which every rule agrees
            point = cut.measure(parent, self._title())
            return point.derive(
                point.title,
                total=Estimate(0.0),
                state=lambda u, f: point.state(u, f)._replace(log=jnp.zeros(())),
            )
        fixed = not set(cut.axes.owners) - (set(parent.program.sites) - self.informed)
        rule = self.rule = self.rule or Condition() if fixed else as_rule(self.rule)
        if isinstance(rule, Condition):
            factor = conditioning.ordinary(parent, cut, rule.on and (lambda v: call(rule.on, v)))  # type: ignore[arg-type]
        elif isinstance(rule, Density):
            factor = conditioning.density(parent, cut, rule)
        else:
            factor = conditioning.jeffreys(parent, cut, self._thinning, self.informed)
        shared = self._shared(parent)
        guess = conditioning.guessed_total(parent, cut, shared) if shared else lambda v: 0.0
        derived = cut.measure(
            parent,
            self._title(),
            lambda u, v, fineness: factor(u, v, fineness) - guess(v),
            rule=rule,
            shared=shared,
            light=parent.light and rule != JEFFREYS and cut.plane is not None,
            **self._shortcuts(parent, rule == JEFFREYS),
        )
        # Ordinary conditioning leaves an improper prior as it was, which may still be updated.
        if parent.total is not None or parent.stated or rule == JEFFREYS:
            _refuse_improper(derived)
        return derived

    def _shared(self, parent: Measure) -> frozenset[str]:
        """The hyperparameters, if the rule must be applied at each value of them."""
        program = parent.program
        loose = set(program.sites) - self.informed
        if not loose or parent.updated or self.on_hyperparameter:
            return frozenset()
        for _ in program.sites:
            loose = {name for name in loose if program.parents[name] & set(program.sites) <= loose}
        felt = any(program.parents[name] & loose for name in set(program.sites) - loose)
        return frozenset(loose if felt else ())

    def _pinned(self, parent: Measure, check: bool = True) -> Measure:
        """With every parameter fixed that the constraint puts on the edge of its range."""
        pins = {}
        for equality in self.constraint.equalities if self.constraint else ():
            terms = expression.affine(equality) or {}
            if len(named := [p for p in terms if p is not None]) == 1 and not named[0].index:
                site, value = (
                    parent.program.sites.get(named[0].name),
                    -terms.get(None, 0.0) / terms[named[0]],
                )
                if site and any(
                    isinstance(end, int | float) and end == value for end in site.bounds
                ):
                    pins[named[0].name] = value + 0.0
        if not pins:
            return parent
        if parent.stated:
            raise OnePriorError(
                f"Put {listing(pins)} on the edge of its range before any other step."
            )
        pinned = Measure.of(parent.program.pin(pins), self.observe)
        if check and self.rule == JEFFREYS and pinned.dim:
            raise OnePriorError(
                f"The Fisher information is singular with {listing(pins)} on the edge of its "
                "range. Jeffreys conditioning is undefined there; rule=op.Condition() works."
            )
        if check and pinned.dim:
            self.rule = self.rule or Condition()
        return replace(pinned, title=self._title(), rule=self.rule)

    # Projection

    def _projected(self) -> Measure:
        prior, rule = self.prior, self.rule
        image = start = self._pinned(prior.image or prior, check=False)
        if cut := self._cut(image):
            image = cut.measure(image, self._title())
        free = cut.free if cut and start is prior else None
        if self.constraint and self.constraint.inequalities:
            image, free = truncate(image, self.constraint, self._title()), None
        changes: dict[str, Any] = {"rule": rule, **self._shortcuts(prior, rule == KL)}
        if cut and cut.equations and not cut.plane:  # one solver within another
            changes["differentiable"] = False
        if isinstance(rule, Project) and callable(rule.by):
            way = projection.stated(prior, self.submodel, rule.by, free)
            return projection.project(prior, image, self._title(), way, **changes)
        if image.walled and not prior.walled:
            raise OnePriorError(
                f"{rule} needs a submodel whose inequalities are flat and independent."
            )

        def discrepancy(values: Values, fineness: Fineness) -> Callable[[Values], Any]:
            if isinstance(rule, Project) and (function := rule.discrepancy):
                return lambda others: jnp.sum(call(function, values, others))
            observe, multiple = self._thinning(fineness)
            return cross_entropy(observe, values, multiple)

        way = projection.nearest(image, discrepancy, free)
        if self.constraint and self.constraint.inequalities:  # a lump on the edge has no density
            way = way._replace(miss=None)
        return projection.project(prior, image, self._title(), way, **changes)

    # Expectations over the data

    @cached_property
    def _thinning(self) -> Thinning:
        return Thinning(self.prior.stated or self.prior, self.observe)

    def _shortcuts(self, parent: Measure, expects: bool) -> dict[str, bool]:
        """Those in the parent's expectations, and in the rule's if it takes any."""
        if not expects:
            return {}
        return {
            "rough": parent.rough or not self._thinning.exact,
            "thinned": parent.thinned or bool(self._thinning),
        }


def _refuse_improper(derived: Measure) -> None:
    target = derived.target()
    points = target.scatter(0.5 * np.random.default_rng(0).standard_normal((16, target.dim)))
    with np.errstate(all="ignore"):
        try:
            refuse_heavy_tails(
                replace(target, title="The derived prior"), points[target.logs(points).argmax()]
            )
        except OnePriorError as error:
            raise OnePriorError(
                f"{error} It came from {derived.title}. State a prior with lighter tails, or use "
                "another rule."
            ) from None
