"""Models that the caller names, compared on one data set."""

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from oneprior.call import recorded
from oneprior.comparison import Listed, log_priors, same_data
from oneprior.effort import Effort, Seed
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.model import Model
from oneprior.priors import Mixture, Point
from oneprior.summary import Summary


class Named(Listed):
    """The result of `compare`."""

    def __init__(
        self,
        models: Mapping[str, Model],
        model_prior: Mapping[str, float] | None = None,
        evidence: Mapping[str, Estimate] | None = None,
        effort: Effort | None = None,
    ) -> None:
        self._models, self._effort = models, effort or Effort()
        log_priors(models, model_prior)  # a slip there is refused before the work
        evidence = evidence or {
            name: model.family.evidence(model.prior, model.data, self._effort)
            for name, model in models.items()
        }
        super().__init__(evidence, model_prior)
        if all(each.log == -math.inf for each in evidence.values()):
            raise OnePriorError("The data are impossible under every model.")
        self._entries = self._ranking()

    def model(self, name: str, /) -> Model:
        self.evidence(name)
        return self._models[name]

    def predictive(self, **design: Any) -> Any:
        """The law of the next observation, averaged over the models."""
        return self._average(lambda model: model.predictive(**design))

    def posterior(self, parameter: str | None = None) -> Any:
        """The law of the parameter, or of the one named, averaged over the models."""
        families = {type(model.family) for model in self._models.values()}
        if parameter is None and len(families) > 1:
            raise OnePriorError("The models are of different families, so they share no parameter.")
        return self._average(lambda model: model.marginal(parameter))

    def p_value(self, alternative: str | None = None) -> float:
        """That of the null, if it is a point. By default it is one-sided if the alternative is."""
        null, other = self.model(self._null()), self.model(self._alternative()).prior
        if alternative is None and isinstance(null.prior, Point) and hasattr(other, "support"):
            low, high = other.support()
            value = null.prior.value
            alternative = (
                "greater" if np.all(low >= value) else "less" if np.all(high <= value) else None
            )
        return null.p_value(alternative=alternative or "two-sided")

    def _average(self, law: Callable[[Model], Any]) -> Any:
        possible = [entry for entry in self._entries if entry.log_posterior > -math.inf]
        laws = [law(self._updated[entry.model]) for entry in possible]
        return Mixture.of(laws, [entry.log_posterior for entry in possible])

    @cached_property
    def _updated(self) -> dict[str, Model]:
        return {
            name: Model(*model.family.update(model.prior, model.data, self._effort))
            for name, model in self._models.items()
            if self._evidence[name].log > -math.inf
        }

    def summary(self) -> Summary:
        facts = [
            (name, repr(model.prior) + (f", by {model.rule}" if model.rule else ""))
            for name, model in self._models.items()
        ]
        title, null = f"Comparison of {len(facts)} models", self.model(self._null())
        if null.origin and isinstance(null.prior, Point):
            with contextlib.suppress(OnePriorError):
                facts.append(
                    ("p-value", f"{self.p_value():.4g}, if the design was {null.family!r}")
                )
        table = self._ranking_table(f"Models, with Bayes factors against {self._null()!r}")
        return Summary(title, facts, [table])


@recorded
def compare(
    models: Mapping[str, Model],
    data: Any = None,
    *,
    model_prior: Mapping[str, float] | None = None,
    method: str = "auto",
    tolerance: float | None = None,
    rng: Seed = None,
) -> Named:
    """Compare named models on one data set.

    `model_prior` gives each model's prior probability, or numbers in proportion to those; they
    are equal by default. Leave `data` out for models that carry theirs. `method`, `tolerance`
    and `rng` are as for `Model.evidence`.

    >>> import oneprior as op
    >>> full = op.Model(op.families.Linear({"x": [1, 2, 3, 4, 5, 6]}), op.priors.GPrior())
    >>> models = {"slope": full, "level": full.restrict(op.Keep([]), rule="jeffreys")}
    >>> op.compare(models, [1.1, 1.9, 3.2, 3.9, 5.2, 5.8]).bayes_factor("slope", "level")
    43.48
    """
    if not isinstance(models, Mapping) or not all(isinstance(m, Model) for m in models.values()):
        raise OnePriorError('Give the models as a dict of Models: {"name": model, ...}.')
    if len(models) < 2:
        raise OnePriorError(f"A comparison needs at least two models, not {len(models)}.")
    if data is None:
        data = _carried(models)
    carrying = {name: replace(model, data=data) for name, model in models.items()}
    return Named(carrying, model_prior, effort=Effort(method, tolerance, rng))


def _carried(models: Mapping[str, Model]) -> Any:
    """The data that all the models carry."""
    first, data = next((name, model.data) for name, model in models.items())
    for name, model in models.items():
        if model.data is None:
            raise OnePriorError(f"The model {name!r} carries no data: call compare(models, data).")
        if not same_data(model.data, data):
            raise OnePriorError(
                f"The models {first!r} and {name!r} carry different data. A Bayes factor "
                "compares models of the same observations."
            )
    return data
