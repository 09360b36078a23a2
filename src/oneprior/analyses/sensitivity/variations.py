"""The calls that differ from a result's own in one choice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from oneprior.analyses.compare import Named
from oneprior.analyses.compare_rules import RuleComparison, labelled
from oneprior.analyses.regression import Regression
from oneprior.analyses.select import Selection
from oneprior.analyses.sensitivity.widening import widened
from oneprior.analyses.terms import TermComparison
from oneprior.errors import OnePriorError
from oneprior.families.glm.family import GLM
from oneprior.model import Model
from oneprior.priors import GPrior, Prior, ZellnerSiow
from oneprior.priors.base import text
from oneprior.rules import JEFFREYS, KL, NAMED, Rule, as_rule
from oneprior.search.model_priors import ModelPrior

SCALE, RULE, MODEL_PRIOR = "scale", "rule", "model prior"
SAMPLED = 0.01  # the error of an inclusion probability
SLOW_MODELS = 4


class Variation(NamedTuple):
    """`setting` is the factor on the scale, or the name of the rule or of the model prior."""

    varied: str
    setting: Any
    detail: str
    run: Callable[[], Any]


def variations(result: Any, factors: Sequence[float]) -> Iterator[Variation]:
    if isinstance(result, Regression) and result.method == "sample":
        result = copy(result)  # reruns need only tell which side of 1/2 each term is on
        tolerance = max(result.call.arguments["tolerance"] or 0, SAMPLED)
        result.call = result.call._replace(kwargs=result.call.kwargs | {"tolerance": tolerance})
    for factor in factors:
        if found := _rescaled(result, factor):
            yield Variation(SCALE, factor, *found)
    yield from _other_rules(result)
    arguments = result.call.arguments
    if isinstance(result, TermComparison) and "model_prior" in arguments:
        for choice in _model_priors(result):
            if (law := ModelPrior.named(choice)) != ModelPrior.named(arguments["model_prior"]):
                run = partial(result.call.again, model_prior=choice)
                yield Variation(MODEL_PRIOR, str(choice), str(law), run)


def _model_priors(result: TermComparison) -> list[str | float]:
    terms = len(result.inclusion)
    if isinstance(result, Regression) and terms > max(result.n, 20):
        # Under the usual ones, nearly every admissible model would have as many terms as rows.
        return ["beta-binomial", *(float(f"{size / terms:.1g}") for size in (1, 5))]
    return ["uniform", "beta-binomial", 0.2]


def _rescaled(result: Any, factor: float) -> tuple[str, Callable[[], Any]] | None:
    """The new prior in words, and how to get the result under it."""
    arguments, again = result.call.arguments, result.call.again
    if isinstance(fit := arguments.get("fit"), TermComparison):
        inner = _rescaled(fit, factor)
        return inner and (inner[0], lambda: again(fit=inner[1]()))
    for name in ("models", "model", "fit"):
        if isinstance(given := arguments.get(name), Model | Mapping):
            roots = dict.fromkeys(chain[-1] for chain in map(_lineage, _models(given)))
            wider = [new for r in roots if (new := widened(r.prior, factor)) is not r.prior]
            fixed = {}
            if isinstance(result, RuleComparison):
                fixed["rules"] = {result.rules[0]: result.model(result.rules[0]).rule}
            run = partial(_rederived, result, name, factor, None, **fixed)
            return ("; ".join(map(_written, wider)), run) if wider else None

    prior = arguments.get("prior")
    if prior is None and "scale" in arguments:
        scale = arguments["scale"] * factor
        return f"scale = {scale:.3g}", partial(again, scale=scale)
    if prior is None and isinstance(result, Selection) and arguments["draws"] is None:
        prior = ZellnerSiow()
    if isinstance(prior, GPrior) and prior.g is None:
        prior = GPrior(result.n) if isinstance(result, Selection) else result.full.prior
    prior = getattr(result, "weight", None) if prior is None else prior
    new = widened(prior, factor)
    if isinstance(prior, Real | Sequence | np.ndarray):  # a weight of imaginary data
        new = np.divide(np.asarray(prior), factor).tolist()
    return None if new is prior else (_written(new), partial(again, prior=new))


def _other_rules(result: Any) -> Iterator[Variation]:
    arguments, again = result.call.arguments, result.call.again
    if isinstance(result, RuleComparison):
        for name in result.rules[1:]:
            yield Variation(RULE, name, name, partial(again, rules={name: result.model(name).rule}))
    elif isinstance(result, Named):
        # A hypothesis is tested within the full model, whatever that was derived from.
        within = _lineage(result.full) if "fit" in arguments else []  # type: ignore[attr-defined]
        links = [m for model in result._models.values() for m in _lineage(model) if m not in within]
        ruled = [(model.rule, *model.origin) for model in links if model.rule and model.origin]
        known = (rule for _, parent, submodel in ruled for rule in parent.family.rules(submodel))
        for name, rule in labelled([*dict.fromkeys(known)]).items():
            if all(rule == own for own, _, _ in ruled):
                continue
            if within and isinstance(within[0].family, GLM) and rule in (JEFFREYS, KL):
                yield Variation(RULE, name, f"{rule} (not tried)", partial(_too_slow, rule))
            else:
                run = partial(_rederived, result, "models", 1, rule)
                yield Variation(RULE, name, str(rule), partial(again, rule=rule) if within else run)
    elif "rule" in arguments and (own := arguments["rule"] or getattr(result, "rule", None)):
        for rule in NAMED.values():
            if rule == as_rule(own):
                continue
            counts = isinstance(result, Regression) and arguments["family"] != "gaussian"
            if counts and rule in (JEFFREYS, KL) and result._search.models > SLOW_MODELS:
                yield Variation(RULE, rule.name, f"{rule} (not tried)", partial(_too_slow, rule))
            else:
                yield Variation(RULE, rule.name, "", partial(again, rule=rule))


def _too_slow(rule: Rule) -> None:
    raise OnePriorError(
        f"In this family {rule} takes seconds for each submodel, so it is tried only on a "
        f"regression of up to {SLOW_MODELS}. Run the analysis with rule={rule.name!r} to see it."
    )


def _rederived(result: Any, name: str, factor: float, rule: Rule | None, **fixed: Any) -> Any:
    """The result with every stated prior in an argument widened, and every restriction redone."""

    @cache
    def rebuilt(model: Model) -> Model:
        if model.origin is None:
            return model if factor == 1 else replace(model, prior=widened(model.prior, factor))
        parent, submodel = model.origin
        made = rebuilt(parent).restrict(submodel, model.rule and (rule or model.rule))
        return replace(made, data=model.data)

    given = result.call.arguments[name]
    new = rebuilt(given) if isinstance(given, Model) else {k: rebuilt(given[k]) for k in given}
    return result.call.again(**{name: new}, **fixed)


def _models(given: Model | Mapping[str, Model]) -> list[Model]:
    return [given] if isinstance(given, Model) else list(given.values())


def _lineage(model: Model) -> list[Model]:
    """The model, and those it came from, back to the one with the stated prior."""
    return [model, *(_lineage(model.origin[0]) if model.origin else [])]


def _written(prior: Any) -> str:
    if isinstance(prior, dict):
        return ", ".join(f"{k} ~ {law!r}" for k, law in prior.items() if isinstance(law, Prior))
    return repr(prior) if isinstance(prior, Prior) else f"prior = {text(prior)}"
