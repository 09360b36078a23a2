"""Plots of Bayes factors, and of how conclusions move."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from oneprior.analyses.compare_rules import RuleComparison
from oneprior.analyses.design_analysis import DesignAnalysis
from oneprior.analyses.sensitivity import Sensitivity
from oneprior.analyses.sensitivity import sensitivity as analyse
from oneprior.analyses.sensitivity.gauges import BayesFactors, Suggestion
from oneprior.analyses.sensitivity.result import factor_text
from oneprior.analyses.sensitivity.variations import SCALE
from oneprior.analyses.sequential import Sequential
from oneprior.analyses.terms import TermComparison
from oneprior.render import style
from oneprior.render.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MOST_ROWS,
    ORANGE,
    PALE,
    PINK,
    Look,
    Size,
    label,
)

LISTED = 20  # models
WRITTEN = 56  # characters in a model's name
STATED = {"marker": "o", "color": INK, "linestyle": "", "label": "stated", "zorder": 4}


def evidence(result: Any, ax: Axes) -> Size:
    """The Bayes factor of each of the best models, or of each test in an array."""
    null = result._null()
    against = label(repr(null), 30) if isinstance(null, str) else "the null model"
    if isinstance(result, RuleComparison):
        logs, heading = result.table["log_bayes_factor"], "The full model, under each rule"
        against = "the submodel"
    elif getattr(result, "shape", ()):
        logs = result.table["log_bayes_factor"].nlargest(MOST_ROWS)
        heading = "Tests" + style.part(len(logs), len(result.table), "in all")
    else:
        logs = pd.Series({e.model: e.log_bayes_factor for e in result._ranking(LISTED)})
        heading = "The best models" if len(logs) == LISTED else "Models"
        if isinstance(result, TermComparison) and logs.index.str.len().max() > WRITTEN:
            logs.index = [_change(result.best, m.terms) for m in result._search.ranking(LISTED)]
    ax.hlines(range(len(logs)), 0, logs, color=BLUE, linewidth=1)
    ax.plot(logs, range(len(logs)), "o", color=BLUE)
    style.bayes_factor_axis(ax, "x", f"Bayes factor against {against}")
    style.title(ax, heading)
    return style.rows(ax, logs.index, longest=WRITTEN)


def _change(best: list[str], terms: list[str]) -> str:
    """A model as it differs from the best, since long names would look alike when cut."""
    added = [f"+ {term}" for term in terms if term not in best]
    return " ".join(["best", *added, *(f"− {term}" for term in best if term not in terms)])


def sequential(result: Sequential, ax: Axes) -> Size:
    """The Bayes factor after each observation."""
    logs = result.path["log_bayes_factor"]
    ax.plot(logs.index, logs, color=BLUE, marker="o" if len(logs) < 60 else "", markersize=3)
    ax.set_xlabel("Observations")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.bayes_factor_axis(ax, "y", f"Bayes factor for {result._alternative()!r} over 'null'")
    style.title(ax, "Sequential evidence")
    return style.USUAL


def chances(result: DesignAnalysis, ax: Axes) -> Size:
    """How planned studies would end."""
    table, start = result.table, 0
    fills = {"compelling": (BLUE, ""), "inconclusive": (PALE, ""), "misleading": (ORANGE, "////")}
    for name, (colour, hatch) in fills.items():
        shares = table[name].to_numpy()
        ax.barh(range(len(table)), shares, 0.7, start, color=colour, hatch=hatch, label=name)
        start += shares
    ax.set(xlim=(0, 1), xlabel="Chance")
    style.title(ax, "How the study would end")
    style.legend(ax)
    return style.rows(ax, [f"{truth}, n = {n}" for truth, n in table.index])


def sensitivity(result: Any, ax: Axes) -> Size:
    """One Bayes factor as a curve over the scale; more figures as a row each."""
    found = result if isinstance(result, Sensitivity) else analyse(result)
    varied = found.table.index.get_level_values("varied")
    scaled, factors = np.flatnonzero(varied == SCALE), isinstance(found.gauge, BayesFactors)
    curve = factors and len(found.gauge.names) == 1 and len(scaled) > 0
    columns = found.leading(MOST_ROWS)
    values, places = found.table.to_numpy()[:, columns], np.arange(len(columns))

    def mark(row: int, **options: Any) -> None:
        ax.plot(*((1, values[row]) if curve else (values[row], places)), clip_on=False, **options)

    mark(0, markersize=5, **STATED)
    others = [row for row in range(1, len(values)) if row not in scaled]
    for row, marker, colour in zip(others, cycle("s^vDPX"), cycle([ORANGE, GREEN, PINK, INK])):
        hollow = {"linestyle": "", "fillstyle": "none", "markersize": 8, "zorder": 3}
        mark(row, marker=marker, color=colour, label=found.labels[row], **hollow)
    scales, heights = (
        np.array([1, *(found.table.index[row][1] for row in scaled)]),
        values[[0, *scaled]],
    )
    style.title(ax, "Sensitivity" + style.part(len(columns), len(found.gauge.names), "shown"))
    if curve:
        order = scales.argsort()
        ax.plot(scales[order], heights[order], color=BLUE, marker=".", label="other scales")
        ticks = scales[order] if len(scales) < 12 else scales[order][:: len(scales) // 6]
        ax.set(xscale="log", xlabel="The prior's scale, over the stated one")
        ax.set_xticks(ticks, map(factor_text, ticks))
        ax.xaxis.set_minor_locator(NullLocator())
        style.bayes_factor_axis(ax, "y", f"Bayes factor for\n{label(found.gauge.names[0], 40)}")
        style.legend(ax)
        return style.USUAL

    if len(scaled):
        span = f"scale x {factor_text(scales.min())} to {factor_text(scales.max())}"
        bar: Look = {"color": BLUE, "alpha": 0.5, "linewidth": 5, "label": span}
        ax.hlines(places, heights.min(axis=0), heights.max(axis=0), **bar)
    if factors:
        style.bayes_factor_axis(ax, "x", "Bayes factor")
    else:
        ax.axvline(found.gauge.thresholds[0], color=GREY, linewidth=0.8, linestyle=":")
        ax.set(xlim=(-0.02, 1.02), xlabel=found.quantity.capitalize())
    if isinstance(found.gauge, Suggestion):
        ax.set_xticks([0, 1], map(found.gauge.text, (0, 1)))
    ax.grid(axis="y", color=PALE, linewidth=0.6)
    ax.set_axisbelow(True)
    style.legend(ax, 2)
    width, height = style.rows(ax, found.table.columns[columns])
    return width, height + 0.4
