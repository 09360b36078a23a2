"""Plots of one parameter's densities."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oneprior.analyses.compare import Named
from oneprior.analyses.compare_rules import RuleComparison
from oneprior.analyses.everyday.effect import EffectOutcome
from oneprior.analyses.everyday.result import Outcome
from oneprior.errors import OnePriorError, unknown
from oneprior.families.markov.derived import Dependent
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.priors import InverseWishart, Law, Point
from oneprior.priors.joint import Joint, Keyed
from oneprior.render import style
from oneprior.render.style import BLUE, GREY, INK, Look, Size, label
from oneprior.submodels import Constraint

WIDEST = 6  # times the width of the posterior, which a vague prior would otherwise flatten


def posterior(result: Any, ax: Axes, parameter: str | None = None) -> Size:
    """The prior and the posterior: a test's, a model's, or the alternative's in a comparison."""
    if isinstance(result, EffectOutcome):
        name, null = result.question.parameter, result.question.null
        pair = [{name: result.prior}, {name: result.posterior}]
        heading = f"Prior and posterior; Bayes factor {result.bayes_factor()!r}"
    else:
        model = result if isinstance(result, Model) else result.model(result._alternative())
        stages = [model.prior] if model.data is None else [model.prior, model.update(rng=0).prior]
        stem = getattr(model.family, "parameter", "theta")
        pair, null = [dict(_marginals(law, stem)) for law in stages], None
        parameter = parameter or next((k for k in _constrained(result) if k in pair[-1]), None)
        heading = "Prior" if model.data is None else "Prior and posterior"
    name = _chosen(parameter, list(pair[-1]))
    before, after = pair[0].get(name), pair[-1][name]
    low, high = after.interval(0.998)
    near, far = (low, high) if before is None else before.interval(0.7)
    reach = (WIDEST - 1) / 2 * (high - low)
    ends = [low, high, max(near, low - reach), min(far, high + reach)]
    x = np.union1d(_grid([*ends, low if null is None else null]), _grid([low, high]))
    curves = [] if before is None else [_draw(ax, before, x, "prior", color=GREY, linestyle="--")]
    if len(pair) == 2:
        curves.append(_draw(ax, after, x, "posterior", color=BLUE))
        inner = np.linspace(*after.interval(0.95), 200)
        shade: Look = {"color": BLUE, "alpha": 0.2, "linewidth": 0, "label": "95% interval"}
        ax.fill_between(inner, after.pdf(inner), **shade)
    if null is not None:
        ax.axvline(null, color=INK, linewidth=0.8, linestyle=":", label="null")
    return _finish(ax, name, heading, curves, 4)


def rules(result: Any, ax: Axes, parameter: str | None = None) -> Size:
    """A submodel's prior under each rule."""
    laws = {rule: dict(_marginals(prior, "theta")) for rule, prior in derived(result).items()}
    name = _chosen(parameter, [*dict.fromkeys(name for own in laws.values() for name in own)])
    shown = {rule: own[name] for rule, own in laws.items() if name in own}
    # Heavy tails would leave no room for the bulk.
    ends = np.array([law.ppf(np.array([0.002, 0.25, 0.75, 0.998])) for law in shown.values()]).T
    reach = 2.5 * (ends[2] - ends[1])
    x = _grid([*np.maximum(ends[0], ends[1] - reach), *np.minimum(ends[3], ends[2] + reach)])
    curves = [
        _draw(ax, law, x, rule, **stroke)
        for (rule, law), stroke in zip(shown.items(), style.strokes(), strict=False)
    ]
    return _finish(ax, name, "The submodel's prior under each rule", curves, 2)


def restricted(result: Any) -> Model | None:
    """The model, or the last in a comparison, if a rule derived its prior."""
    models = [result] if isinstance(result, Model) else []
    models += result._models.values() if isinstance(result, Named | RuleComparison) else []
    if isinstance(result, Outcome) and not result.shape and hasattr(result, "rule"):
        with suppress(OnePriorError):  # not every sampling scheme has a Model
            models.append(result.model("null"))
    return next((model for model in reversed(models) if model.rule and model.origin), None)


def derived(result: Any) -> Mapping[str, Any]:
    if isinstance(result, RuleComparison):
        return {name: result.model(name).prior for name in result.rules}
    model = restricted(result)
    assert model is not None
    assert model.origin is not None
    parent, submodel = model.origin
    priors = {str(model.rule): model.prior}
    for rule in parent.family.rules(submodel):
        with suppress(OnePriorError):
            priors.setdefault(str(rule), parent.restrict(submodel, rule).prior)
    return priors


def _constrained(result: Any) -> list[str]:
    """The parameters that a comparison's restrictions mention."""
    origins = (model.origin for model in getattr(result, "_models", {}).values())
    constraints = (origin[1] for origin in origins if origin and isinstance(origin[1], Constraint))
    return [str(name) for constraint in constraints for name in constraint.parameters]


def _marginals(prior: Any, name: str) -> Iterator[tuple[str, Law]]:
    """The law of each number that the prior leaves free."""
    match prior:
        case Law() if prior.batch:
            for index in np.ndindex(prior.batch):
                element = prior[index if len(index) > 1 else index[0]]  # type: ignore[index]
                yield from _marginals(element, f"{name}{list(index)}")
        case Law() if not isinstance(prior, Point) and np.less(*prior.support()):
            yield name, prior
        case InverseWishart():  # whose covariances have no named law
            yield from ((f"variance[{k}]", prior[k, k]) for k in range(len(prior.scale)))
        case Joint():
            for index in np.ndindex(prior.event):
                yield from _marginals(prior[index], f"{name}{list(index)}")
        case Dependent():
            yield from _marginals(prior.marginals, name)
        case Keyed():
            for key in prior.names:
                yield from _marginals(prior[key], key if isinstance(key, str) else f"block{key}")


def _chosen(parameter: str | None, names: Sequence[str]) -> str:
    if not names:
        raise OnePriorError("This prior gives no free parameter a density that can be drawn.")
    if parameter is not None and parameter not in names:
        raise unknown("parameter", parameter, names)
    return parameter or names[0]


def _grid(ends: Sequence[float]) -> Floats:
    margin = 0.04 * np.ptp(ends)
    return np.linspace(min(ends) - margin, max(ends) + margin, 400)


def _draw(ax: Axes, law: Law, x: Floats, name: str, **stroke: Any) -> float:
    """Draws the density, and gives the height that shows all of it but a pole."""
    ax.plot(x, heights := law.pdf(x), label=label(name, 50), **stroke)
    finite = heights[np.isfinite(heights)]
    return min(finite.max(), 1.5 * np.max(law.pdf(law.ppf(np.linspace(0.1, 0.9, 9)))))


def _finish(ax: Axes, name: str, heading: str, heights: Sequence[float], columns: int) -> Size:
    ax.set(xlabel=label(name, 60), ylabel="Density", ylim=(0, 1.08 * max(heights)), xmargin=0)
    style.title(ax, heading)
    style.legend(ax, columns)
    return style.USUAL
