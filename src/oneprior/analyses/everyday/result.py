"""The result of a test among a few named hypotheses, or of an array of such tests."""

import copy
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from oneprior.comparison import SHOWN, Entry, Listed
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate, exp_text
from oneprior.summary import Summary, Table

if TYPE_CHECKING:
    import pandas as pd

Facts = list[tuple[str, str]]
STRONG = 10  # the Bayes factor at which an array's summary counts a test as decided


class Outcome(Listed):
    """`statistics` are all that the test takes from the data: numbers, or arrays of them.

    For an array of tests, every Estimate holds arrays, `table` has a row for each test, and
    `result[i]` is one of them, by its position or its label.
    """

    analysis: str

    def __init__(
        self,
        title: str,
        statistics: dict[str, Any],
        *,
        facts: Sequence[tuple[str, str]] = (),
        labels: Any = None,
        model_prior: Mapping[str, float] | None = None,
    ) -> None:
        self.title, self.statistics, self.labels = title, statistics, labels
        self._data_facts = facts
        super().__init__(self._weigh(), model_prior)

    @abstractmethod
    def _weigh(self) -> dict[str, Estimate]:
        """Each model's evidence, from the statistics: the alternative first and the null last."""

    @abstractmethod
    def _facts(self) -> Facts:
        """The hypotheses, the prior and the rule, in words."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the array of tests: () for one."""
        return np.shape(self._evidence[self._alternative()].log)

    def __getitem__(self, index: Any) -> Self:
        if not self.shape:
            raise TypeError("This is one test, not an array of them.")
        labels = None if self.labels is None else list(self.labels)
        if isinstance(index, str):
            if labels is None or index not in labels:
                raise unknown("test", index, map(str, labels or []))
            index = labels.index(index)
        part = copy.copy(self)
        vars(part).pop("call", None)  # it would run the whole array again
        part.statistics = {name: values[index] for name, values in self._columns().items()}
        part._evidence = {name: estimate[index] for name, estimate in self._evidence.items()}
        part.labels = np.array(labels, dtype=object)[index] if labels and part.shape else None
        return part

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle leaves out what is cached, such as a posterior."""
        cached = {
            k for k in vars(self) if isinstance(getattr(type(self), k, None), cached_property)
        }
        return {name: value for name, value in vars(self).items() if name not in cached}

    def noting(self, facts: Sequence[tuple[str, str]]) -> Self:
        """This result, with more to say about where its data came from."""
        self._data_facts = [*self._data_facts, *facts]
        return self

    def bayes_factor(self, numerator: Any = None, denominator: Any = None) -> Estimate:
        factor = super().bayes_factor(numerator, denominator)
        return factor if np.ndim(factor.log) or not self.shape else Estimate(np.zeros(self.shape))

    @property
    def table(self) -> "pd.DataFrame":
        """The models, most probable first; or for an array, a row for each test, in order."""
        if not self.shape:
            return super().table
        import pandas as pd

        index = pd.Index(self._names(), name="test", tupleize_cols=False)
        return pd.DataFrame(self._rows(), index=index)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values. The Bayes factor is the alternative's against the null."""
        factor = self.bayes_factor()
        head = {"analysis": self.analysis, "title": self.title, **self._settings()}
        head |= {"alternative": self._alternative(), "null": self._null()}
        head |= {"notes": [fact for _, fact in self._data_facts], "reliable": factor.reliable}
        if self.shape:
            columns = {"test": self._names()} | {k: v.tolist() for k, v in self._rows().items()}
            rows = zip(*columns.values(), strict=True)
            return head | {"tests": [dict(zip(columns, row, strict=True)) for row in rows]}
        return head | {
            "statistics": {name: _plain(value) for name, value in self.statistics.items()},
            "bayes_factor": float(factor),
            "log_bayes_factor": factor.log,
            "error": factor.error,
            "models": self._records(),
        }

    def summary(self) -> Summary:
        facts = [*self._data_facts, *self._facts()]
        if self.shape:
            return self._array_summary(facts)
        shown = ", ".join(f"{k} = {_shown(value)}" for k, value in self.statistics.items())
        pairs = [(self._alternative(), self._null())]
        pairs += [("inside", "outside")] if "outside" in self._evidence else []
        facts = [("Statistics", shown)] * bool(shown) + facts
        facts += [("Bayes factor", self._verdict(*pair)) for pair in pairs]
        table = self._ranking_table(f"Models, with Bayes factors against {self._null()!r}")
        return Summary(self.title, facts, [table])

    def _settings(self) -> dict[str, Any]:
        """The prior, the rule and the like, for `to_dict`."""
        return {}

    def _verdict(self, top: str, bottom: str) -> str:
        if self.bayes_factor(top, bottom).log < 0:
            top, bottom = bottom, top
        return f"{self.bayes_factor(top, bottom)!r} for {top!r} over {bottom!r}"

    def _array_summary(self, facts: Facts) -> Summary:
        factor, top = self.bayes_factor(), self._alternative()
        logs, names, columns = factor.log.ravel(), self._names(), self._columns()
        above, below = ((sign * logs > math.log(STRONG)).sum() for sign in (1, -1))
        tally = f"{above:,} are over {STRONG} for {top!r}, and {below:,} for {self._null()!r}"
        facts += [("Bayes factors", tally + ("" if factor.reliable else " (not reliable)"))]
        rows = [
            [str(names[i]), *(_shown(v.flat[i]) for v in columns.values()), exp_text(logs[i])]
            for i in np.argsort(-logs, kind="stable")[:SHOWN]
        ]
        table = Table("The largest Bayes factors", ["test", *columns, "Bayes factor"], rows)
        return Summary(f"{self.title}: {logs.size:,} tests", facts, [table])

    def _names(self) -> list[Any]:
        if self.labels is not None:
            return list(self.labels)
        return list(range(self.shape[0]) if len(self.shape) == 1 else np.ndindex(self.shape))

    def _columns(self) -> dict[str, Any]:
        return {k: np.broadcast_to(value, self.shape) for k, value in self.statistics.items()}

    def _rows(self) -> dict[str, Any]:
        factor, posteriors = self.bayes_factor(), self._log_posteriors()
        columns = self._columns() | {"log_bayes_factor": factor.log, "error": factor.error}
        if "outside" in self._evidence:
            columns["log_bayes_factor_outside"] = self.bayes_factor("outside").log
        columns["posterior"] = np.exp(posteriors[0])
        return {name: np.ravel(values) for name, values in columns.items()}

    def _ranking(self, most: int | None = None) -> Sequence[Entry]:
        self._single("A ranking of the models")
        return super()._ranking(most)

    def _single(self, what: str) -> None:
        if self.shape:
            raise OnePriorError(
                f"{what} belongs to one test, and this is an array of {math.prod(self.shape)}. "
                "Pick one first, as in result[0]."
            )


def _plain(value: Any) -> Any:
    """Counts are held as floats, but read as whole numbers."""
    return int(value) if value % 1 == 0 and abs(value) < 2**53 else float(value)


def _shown(value: Any) -> str:
    return str(plain) if isinstance(plain := _plain(value), int) else f"{plain:.4g}"
