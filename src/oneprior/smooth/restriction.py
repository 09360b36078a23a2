"""From a submodel and a rule to the derived prior."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp

from oneprior.errors import OnePriorError, listing, unknown
from oneprior.estimate import Estimate
from oneprior.estimators.tails import refuse_heavy_tails
from oneprior.rules import JEFFREYS, KL, Condition, Density, Project, Rule, as_rule
from oneprior.smooth import conditioning, projection
from oneprior.smooth.compiled import Batched, mentions, trace
from oneprior.smooth.cuts import Cut, by_embedding, by_equations
from oneprior.smooth.measure import Measure
from oneprior.smooth.observations import Observe, cross_entropy, is_exact
from oneprior.smooth.program import Values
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
            factor = conditioning.ordinary(parent, cut, rule.on and (lambda v: _call(rule.on, v)))  # type: ignore[arg-type]
        elif isinstance(rule, Density):
            factor = conditioning.density(parent, cut, rule, _call)
        else:
            factor = conditioning.jeffreys(parent, cut, self.observe, self.informed)
        shared = self._shared(parent)
        guess = conditioning.guessed_total(parent, cut, shared) if shared else lambda v: 0.0
        derived = cut.measure(
            parent,
            self._title(),
            lambda u, v, fineness: factor(u, v, fineness) - guess(v),
            rule=rule,
            shared=shared,
            light=parent.light and rule != JEFFREYS and cut.plane is not None,
            rough=parent.rough or (rule == JEFFREYS and self._rough()),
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
        title, rough = self._title(), prior.rough or (rule == KL and self._rough())
        changes: dict[str, Any] = {"rule": rule, "rough": rough}
        if isinstance(rule, Project) and callable(rule.by):
            return projection.project(
                prior, image, title, *self._stated_map(rule.by, free), **changes
            )
        if image.walled and not prior.walled:
            raise OnePriorError(
                f"{rule} needs a submodel whose inequalities are flat and independent."
            )

        def discrepancy(values: Values, fineness: int) -> Callable[[Values], Any]:
            if isinstance(rule, Project) and rule.discrepancy:
                return lambda others: jnp.sum(_call(rule.discrepancy, values, others))  # type: ignore[arg-type]
            return cross_entropy(self.observe, values, fineness)

        return projection.project(
            prior, image, title, projection.nearest(image, discrepancy, free), **changes
        )

    def _stated_map(self, function: Callable[..., Any], free: Any) -> tuple[Any, Any]:
        prior, program = self.prior, self.prior.program

        def by(values: Values) -> Values:
            image = _call(function, values)
            if isinstance(self.submodel, Embedding) and not (
                isinstance(image, Mapping) and set(image) <= set(values)
            ):
                names = self.submodel.free
                if isinstance(image, Mapping) or jnp.asarray(image).size == len(names):
                    own = (
                        image
                        if isinstance(image, Mapping)
                        else dict(zip(names, jnp.ravel(jnp.asarray(image)), strict=True))
                    )
                    image = self.submodel.function(**own)
            if not isinstance(image, Mapping):
                if len(values) > 1:
                    raise OnePriorError(f"The map must give a dict of some of {listing(values)}.")
                image = dict.fromkeys(values, image)
            for name in set(image) - set(values):
                raise unknown("parameter", name, values)
            image = {
                k: jnp.asarray(v, float) + jnp.zeros(values[k].shape) for k, v in image.items()
            }
            return program.completed(values | image)

        if constraint := self.constraint:

            def misses(v: Any) -> Any:
                image = by(prior.state(v, 1).values)
                return jnp.append(
                    abs(constraint.residuals(image, jnp)),
                    -constraint.margins(image, jnp) * (not constraint.complement),
                )

            points = prior.scatter(np.random.default_rng(0).standard_normal((16, prior.dim)))
            if (Batched(misses, prior.dim)(points) > 1e-7).any():
                raise OnePriorError(f"The map's values do not satisfy {constraint.text!r}.")
        if free is None or prior.stated:
            return None, by
        return lambda v, values, _: program.locate(by(values), v)[free], by

    def _rough(self) -> bool:
        exact = []
        trace(
            lambda values: exact.append(is_exact(self.observe(values))), self.prior.program.shapes
        )
        return not exact[0]


def _call(function: Callable[..., Any], *values: Values) -> Any:
    """The caller's function takes dicts of parameters or, if there is just one, its value."""
    try:
        return function(*values)
    except (KeyError, TypeError, AttributeError) as error:
        if len(values[0]) == 1:
            return function(*(next(iter(each.values())) for each in values))
        if isinstance(error, KeyError):
            raise unknown("parameter", error.args[0], values[0]) from None
        raise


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
