"""Models, one data set, and each model's evidence. All else is derived."""

import contextlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oneprior.call import Call, recorded
from oneprior.effort import Effort, Seed
from oneprior.errors import OnePriorError, listing, number, unknown
from oneprior.estimate import Estimate, exp_text
from oneprior.model import Model
from oneprior.numerics.logspace import log_sum
from oneprior.priors import Mixture, Point
from oneprior.summary import Summary, Table, probability_text

if TYPE_CHECKING:
    import pandas as pd

SHOWN = 10  # models in a printed summary


class Entry(NamedTuple):
    """One model's standing. Its Bayes factor is against the comparison's null."""

    model: str
    evidence: Estimate
    log_bayes_factor: float
    log_prior: float
    log_posterior: float

    def record(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "log_evidence": self.evidence.log,
            "error": self.evidence.error,
            "log_bayes_factor": self.log_bayes_factor,
            "prior": math.exp(self.log_prior),
            "posterior": math.exp(self.log_posterior),
            "reliable": self.evidence.reliable,
        }


class Result(ABC):
    """Anything that prints as its summary, in a terminal or a notebook, and converts to JSON."""

    @abstractmethod
    def summary(self) -> Summary:
        """What printing this result shows."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as plain values."""

    def to_json(self) -> str:
        """`to_dict` as one JSON object."""
        return json_text(self.to_dict())

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()


class Comparison(Result):
    """The result of `compare` and of every analysis."""

    call: Call

    @abstractmethod
    def model(self, name: Any, /) -> Model:
        """One of the models, with its derived prior and the data."""

    @abstractmethod
    def _ranking(self, most: int | None = None) -> Sequence[Entry]:
        """The most probable models, best first."""

    @abstractmethod
    def _alternative(self) -> Any:
        """The default numerator of a Bayes factor."""

    @abstractmethod
    def _null(self) -> Any:
        """The default denominator."""

    def evidence(self, name: Any, /) -> Estimate:
        """The evidence of one of the models."""
        return self.model(name).evidence()

    def bayes_factor(self, numerator: Any = None, denominator: Any = None) -> Estimate:
        """The evidence of one model over another's: by default, the alternative over the null."""
        top = self.evidence(self._alternative() if numerator is None else numerator)
        bottom = self.evidence(self._null() if denominator is None else denominator)
        return Estimate(0.0) if top is bottom else top / bottom  # its error cancels too

    @property
    def table(self) -> "pd.DataFrame":
        """The models, most probable first, with Bayes factors against the null."""
        import pandas as pd

        return pd.DataFrame(self._records()).set_index("model")

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values."""
        return {"null": self._null(), "models": self._records()}

    def _records(self, most: int | None = None) -> list[dict[str, Any]]:
        return [entry.record() for entry in self._ranking(most)]

    def _ranking_table(self, caption: str, most: int | None = None) -> Table:
        rows = [
            [
                probability_text(math.exp(entry.log_posterior)),
                exp_text(entry.log_bayes_factor),
                entry.model if entry.evidence.reliable else f"{entry.model} (not reliable)",
            ]
            for entry in self._ranking(most)
        ]
        return Table(caption, ["probability", "Bayes factor", "model"], rows, names=2)


class Named(Comparison):
    """Models that the caller listed: the first is the alternative, and the last the null."""

    def __init__(
        self,
        models: Mapping[str, Model],
        weights: Sequence[float],
        evidence: Mapping[str, Estimate] | None = None,
        effort: Effort | None = None,
    ) -> None:
        self._models, self._effort = models, effort or Effort()
        self._evidence = evidence or {
            name: model.family.evidence(model.prior, model.data, self._effort)
            for name, model in models.items()
        }
        best = max(self._evidence.values(), key=lambda evidence: evidence.log)
        if best.log == -math.inf:
            raise OnePriorError("The data are impossible under every model.")
        logs = np.array([(evidence / best).log for evidence in self._evidence.values()])
        log_factors = np.array([self.bayes_factor(name).log for name in models])
        log_priors = np.log(weights) - log_sum(np.log(weights))
        log_posteriors = log_priors + logs - log_sum(log_priors + logs)
        columns = (log_factors.tolist(), log_priors.tolist(), log_posteriors.tolist())
        entries = map(Entry, models, self._evidence.values(), *columns)
        self._entries = sorted(entries, key=lambda entry: -entry.log_posterior)

    def model(self, name: str, /) -> Model:
        if not isinstance(name, str) or name not in self._models:
            raise unknown("model", name, self._models)
        return self._models[name]

    def evidence(self, name: str, /) -> Estimate:
        self.model(name)
        return self._evidence[name]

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

    def _ranking(self, most: int | None = None) -> Sequence[Entry]:
        return self._entries[:most]

    def _alternative(self) -> str:
        return next(iter(self._models))

    def _null(self) -> str:
        return list(self._models)[-1]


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
    weights = prior_weights(models, model_prior)
    carrying = {name: replace(model, data=data) for name, model in models.items()}
    return Named(carrying, weights, effort=Effort(method, tolerance, rng))


def prior_weights(models: Mapping[str, Model], model_prior: Any) -> list[float]:
    """Numbers in proportion to the models' prior probabilities."""
    weights = dict.fromkeys(models, 1.0) if model_prior is None else model_prior
    if not isinstance(weights, Mapping) or set(weights) != set(models):
        raise OnePriorError(f"model_prior must be a dict with the keys {listing(models)}.")
    return [number(f"The prior probability of {name!r}", weights[name], above=0) for name in models]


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


def same_data(these: Any, those: Any) -> bool:
    """Whether two arrays, or two lists of groups, hold the same observations."""
    if isinstance(these, list | tuple) and isinstance(those, list | tuple) and these is not those:
        return len(these) == len(those) and all(map(same_data, these, those))
    if isinstance(these, Mapping) and isinstance(those, Mapping):
        return same_data(list(these.values()), list(those.values()))
    return these is those or np.array_equal(these, those)


def json_text(value: Any) -> str:
    """Strict JSON, which has no infinity or NaN: those become null."""

    def strict(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: strict(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [strict(inner) for inner in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(strict(value), indent=2, allow_nan=False)
