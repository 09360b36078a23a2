"""Models, one data set, and each model's evidence. All else is derived."""

import math
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oneprior.call import Call
from oneprior.errors import OnePriorError, listing, number, unknown
from oneprior.estimate import Estimate, exp_text
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.result import Result
from oneprior.summary import Table, probability_text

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


class Listed(Comparison):
    """A few models with names: the first is the alternative, and the last the null.

    Each evidence may be an array, with an element for each of several tests.
    """

    def __init__(
        self, evidence: Mapping[str, Estimate], model_prior: Mapping[str, float] | None = None
    ) -> None:
        self._evidence, self._log_priors = evidence, log_priors(evidence, model_prior)

    def evidence(self, name: str, /) -> Estimate:
        if not isinstance(name, str) or name not in self._evidence:
            raise unknown("model", name, self._evidence)
        return self._evidence[name]

    def _log_posteriors(self) -> Floats:
        terms = (self._evidence[name].log + log for name, log in self._log_priors.items())
        logs = np.array(np.broadcast_arrays(*terms))
        logs -= logs.max(axis=0)
        return logs - np.logaddexp.reduce(logs)

    def _ranking(self, most: int | None = None) -> Sequence[Entry]:
        rows = zip(self._log_priors.items(), self._log_posteriors().tolist(), strict=True)
        entries = [
            Entry(name, self._evidence[name], self.bayes_factor(name, self._null()).log, prior, log)
            for (name, prior), log in rows
        ]
        return sorted(entries, key=lambda entry: -entry.log_posterior)[:most]

    def _alternative(self) -> str:
        return next(iter(self._log_priors))

    def _null(self) -> str:
        return next(reversed(self._log_priors))


def log_priors(names: Collection[str], weights: Mapping[str, float] | None) -> dict[str, float]:
    """From numbers in proportion to the models' probabilities, which are equal by default."""
    if weights is None:
        return dict.fromkeys(names, -math.log(len(names)))
    if not isinstance(weights, Mapping) or set(weights) != set(names):
        raise OnePriorError(f"model_prior must be a dict with the keys {listing(names)}.")
    sizes = {k: number(f"The prior probability of {k!r}", weights[k], above=0) for k in names}
    return {name: math.log(size) - math.log(sum(sizes.values())) for name, size in sizes.items()}


def same_data(these: Any, those: Any) -> bool:
    """Whether two arrays, or two lists of groups, hold the same observations."""
    if isinstance(these, list | tuple) and isinstance(those, list | tuple) and these is not those:
        return len(these) == len(those) and all(map(same_data, these, those))
    if isinstance(these, Mapping) and isinstance(those, Mapping):
        return same_data(list(these.values()), list(those.values()))
    return these is those or np.array_equal(these, those)
