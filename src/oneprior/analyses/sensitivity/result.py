"""An analysis run again under other choices, and whether its conclusion survives them."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.everyday.result import Outcome
from oneprior.analyses.sensitivity.gauges import NAMED, Gauge, Reading, gauge_for
from oneprior.analyses.sensitivity.variations import (
    MODEL_PRIOR,
    RULE,
    SCALE,
    Variation,
    variations,
)
from oneprior.errors import OnePriorError, listing, number
from oneprior.result import Result
from oneprior.summary import Summary, Table

STATED = "stated"
CHOICES = {SCALE: "the prior's scale", RULE: "the rule", MODEL_PRIOR: "the model prior"}
FACTORS = (1 / 4, 1 / 2, 2, 4)
FINE = (1 / 4, 1 / 3, 1 / 2, 3 / 4, 3 / 2, 2, 3, 4)  # for tests, which take no time
ACROSS, DOWN = 3, 40  # the most names that are printed as columns, and as rows


def sensitivity(result: Any, *, factors: Iterable[float] | None = None) -> "Sensitivity":
    """Run an analysis again with one choice changed at a time, and see what survives.

    The prior's scale is multiplied by each of the `factors`, from 1/4 to 4 by default. Every other
    rule that applies is tried, and in a search over terms, other model priors.

    >>> import oneprior as op
    >>> print(op.sensitivity(op.ttest_from_stats(4.06, 10)).verdict)
    The conclusion holds throughout: the Bayes factor for 'alternative' over 'null' stays above 3...
    """
    gauge = gauge_for(result)
    if not hasattr(result, "call"):
        raise OnePriorError(
            "This result has no call to run again, as it is part of another. Give the whole one."
        )
    if factors is None:
        factors = FINE if isinstance(result, Outcome) else FACTORS
    if not isinstance(factors, Iterable):
        raise OnePriorError(f"factors must be a list such as [0.5, 2], not {factors!r}.")
    chosen = {number("A factor on the prior's scale", factor, above=0) for factor in factors}
    runs, skipped = [(Variation(STATED, "", "", lambda: result), gauge.read(result))], []
    for variation in variations(result, sorted(chosen - {1})):
        try:
            runs.append((variation, gauge.read(variation.run())))
        except OnePriorError as error:
            skipped.append((variation, str(error)))
    return Sensitivity(gauge, runs, skipped)


class Sensitivity(Result):
    """`table` has a row for each setting, the stated one first, and `errors` the same layout.

    Its columns are the log Bayes factors or the inclusion probabilities, as `quantity` says.
    `skipped` has the reason for each setting that gave no answer.
    """

    def __init__(
        self,
        gauge: Gauge,
        runs: Sequence[tuple[Variation, Reading]],
        skipped: Sequence[tuple[Variation, str]],
    ) -> None:
        self.gauge, self.quantity = gauge, gauge.quantity
        self.labels = [_label(variation) for variation, _ in runs]
        self.skipped = {_label(variation): reason for variation, reason in skipped}
        self._details = [variation.detail for variation, _ in runs]
        self._refused = [v.detail for v, _ in skipped if v.varied == RULE and v.detail]
        self._sound = [reading.reliable for _, reading in runs]
        index = pd.MultiIndex.from_tuples([v[:2] for v, _ in runs], names=["varied", "setting"])
        columns = pd.Index(gauge.names, name=gauge.noun)
        self._values = np.array([reading.values for _, reading in runs])
        errors = [np.broadcast_to(reading.errors, len(columns)) for _, reading in runs]
        self.table = pd.DataFrame(self._values, index, columns)
        self.errors = pd.DataFrame(np.array(errors), index, columns)
        sides = gauge.sides(self._values)
        self._moved = sides != sides[0]

    @property
    def holds(self) -> bool:
        """Whether every setting that was tried gives the stated conclusion."""
        return not self._moved.any()

    @property
    def reliable(self) -> bool:
        return all(self._sound)

    @property
    def changed(self) -> list[str]:
        """The columns whose conclusion changes under some setting."""
        return list(self.table.columns[self._moved.any(axis=0)])

    @property
    def verdict(self) -> str:
        """Whether the conclusion holds throughout, in one sentence."""
        gauge, values = self.gauge, self._values
        doubt = "" if self.reliable else ", though some of the runs are not reliable"
        if len(values) == 1:
            return "There is no scale, rule or model prior here that oneprior can vary."
        if self.holds:
            return f"The conclusion holds throughout: {gauge.steady(values)}{doubt}."
        varied = self.table.index.get_level_values("varied")[self._moved.any(axis=1)]
        causes = _joined([CHOICES[choice] for choice in dict.fromkeys(varied)], "and")
        shifts = np.where(self._moved, np.nan_to_num(abs(values - values[0])), -1)
        row, column = np.unravel_index(shifts.argmax(), shifts.shape)
        example = (
            f"{gauge.moved(gauge.names[column])} is {gauge.text(values[0, column])} as stated but "
            f"{gauge.text(values[row, column])} with {self.labels[row]}"
        )
        scope = ""
        if len(self.changed) < len(gauge.names) and gauge.noun != "comparison":
            scope = f" for {listing(self.changed, NAMED)}, and holds for the rest"
        return f"The conclusion depends on {causes}{scope}: {example}{doubt}."

    @property
    def scope(self) -> str:
        """What was varied, in words."""
        settings: dict[str, list[Any]] = {}
        for varied, setting in self.table.index[1:]:
            settings.setdefault(varied, []).append(setting)
        if scales := settings.get(SCALE):
            ends = dict.fromkeys(map(factor_text, (scales[0], scales[-1])))
            settings[SCALE] = [f"times {' to '.join(ends)}"]
        return _joined([f"{CHOICES[k]} ({', '.join(own)})" for k, own in settings.items()], "and")

    def summary(self) -> Summary:
        facts = [("Verdict", self.verdict)]
        if self.scope:
            facts.append(("Varied", self.scope))
        rows = [row for row, (varied, _) in enumerate(self.table.index) if varied == SCALE]
        if rows and self._details[rows[0]]:
            ends = dict.fromkeys(self._details[row] for row in (rows[0], rows[-1]))
            facts.append(("Scales", " to ".join(ends)))
        if self._refused:
            facts.append(("No answer", f"under {_joined(self._refused, 'or')}"))
        facts += [
            ("No answer", f"with {label}. {reason}")
            for label, reason in self.skipped.items()
            if label.startswith(SCALE)
        ]
        if doubtful := [k for k, sound in zip(self.labels, self._sound, strict=True) if not sound]:
            facts.append(("Not reliable", ", ".join(doubtful)))
        table = self._by_setting() if len(self.gauge.names) <= ACROSS else self._by_name()
        return Summary("Sensitivity analysis", facts, [table])

    def to_dict(self) -> dict[str, Any]:
        """The analysis as plain values."""
        settings = [
            {
                "varied": varied,
                "setting": setting,
                "detail": self._details[row],
                "reliable": self._sound[row],
                "values": self.table.iloc[row].to_dict(),
                "errors": self.errors.iloc[row].to_dict(),
            }
            for row, (varied, setting) in enumerate(self.table.index)
        ]
        head = {"verdict": self.verdict, "holds": self.holds, "changed": self.changed}
        return head | {"quantity": self.quantity, "settings": settings, "skipped": self.skipped}

    def leading(self, most: int) -> list[int]:
        """The places of the columns most worth showing: those that change, and then the largest."""
        order = np.lexsort([-self._values[0], ~self._moved.any(axis=0)])[:most]
        return sorted(order.tolist(), key=lambda column: -self._values[0, column])

    def _cell(self, row: int, column: int) -> str:
        return "* " * int(self._moved[row, column]) + self.gauge.text(self._values[row, column])

    @property
    def _caption(self) -> str:
        star = "" if self.holds else "; * marks another conclusion"
        return f"{self.quantity.removeprefix('log ')} under each setting{star}"

    def _by_setting(self) -> Table:
        columns = range(len(self.gauge.names))
        rows = [[k, *(self._cell(row, c) for c in columns)] for row, k in enumerate(self.labels)]
        return Table(_capital(self._caption), ["setting", *self.gauge.names], rows)

    def _by_name(self) -> Table:
        names, settings = self.gauge.names, range(len(self.labels))
        rows = [[names[c], *(self._cell(row, c) for row in settings)] for c in self.leading(DOWN)]
        header = [
            f"x {factor_text(setting)}" if varied == SCALE else setting or varied
            for varied, setting in self.table.index
        ]
        part = f" ({len(rows)} of {len(names):,})" if len(rows) < len(names) else ""
        return Table(_capital(self._caption) + part, [self.gauge.noun, *header], rows)


def _label(variation: Variation) -> str:
    varied, setting = variation[:2]
    if varied == SCALE:
        return f"scale x {factor_text(setting)}"
    return STATED if varied == STATED else f"{varied} {setting}"


def factor_text(value: float) -> str:
    fraction = Fraction(value).limit_denominator(100)
    return (
        str(fraction)
        if value < 1 and fraction.numerator < 4 and float(fraction) == value
        else f"{value:g}"
    )


def _joined(words: Sequence[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
