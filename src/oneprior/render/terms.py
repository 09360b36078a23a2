"""Plots of searches over terms."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.sparse import csgraph

from oneprior.analyses.graph import Graphs
from oneprior.analyses.select import Selection
from oneprior.analyses.terms import TermComparison
from oneprior.render import style
from oneprior.render.style import BLUE, GREY, INK, MOST_ROWS, ORANGE, PALE, Look, Size, label

MAPPED = 100  # models
LIGHT = "#9CC7E0"
# The least probability of an edge, its key, and its stroke.
EDGES: list[tuple[float, str, Look]] = [
    (0.9, "0.9 or more", {"colors": INK, "linewidths": 2.2}),
    (0.5, "0.5 to 0.9", {"colors": BLUE, "linewidths": 1.2}),
    (0.2, "0.2 to 0.5", {"colors": GREY, "linewidths": 0.8, "linestyles": ":"}),
]


def inclusion(result: TermComparison, ax: Axes) -> Size:
    """Each term's posterior probability, beside its prior one."""
    terms = _ranked(result)
    places, posterior = np.arange(len(terms)), terms["posterior"].to_numpy()
    errors = 2 * result.inclusion_error[terms.index].to_numpy()
    ax.barh(places, posterior, 0.7, color=np.where(posterior > 0.5, BLUE, LIGHT), label="posterior")
    mark: Look = {"marker": "D", "markersize": 4, "markerfacecolor": "white", "color": INK}
    ax.plot(terms["prior"], places, linestyle="", label="prior", clip_on=False, **mark)
    if np.nanmax(errors, initial=0) > 0.005:
        ax.errorbar(
            posterior, places, xerr=errors, fmt="none", color=INK, label="2 standard errors"
        )
    ax.axvline(0.5, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
    ax.set(xlim=(0, 1), xlabel="Probability of being in the model")
    style.title(ax, "Inclusion" + style.part(len(terms), len(result.inclusion), "terms"))
    style.legend(ax)
    return style.rows(ax, terms.index)


def models(result: TermComparison, ax: Axes) -> Size:
    """A column for each of the best models, as wide as it is probable, and filled at its terms."""
    terms, best = _ranked(result).index, result._search.ranking(MAPPED)
    widths = np.exp([model.log_posterior for model in best])
    across = "Cumulative probability"
    if not widths.sum() > 0:  # in a vast space, chains cannot tell a single model's probability
        widths, across = np.ones(len(best)), "Models in order"
    edges = np.append(0, widths.cumsum())
    inside = np.array([terms.isin(model.terms) for model in best]).T
    for row, flags in enumerate(inside):
        ax.broken_barh([(0, edges[-1])], (row - 0.42, 0.84), color=PALE, linewidth=0)
        # Neighbours are merged, or hairlines would show between them.
        ends = edges[np.flatnonzero(np.diff(flags, prepend=False, append=False))].reshape(-1, 2)
        runs = [(start, stop - start) for start, stop in ends]
        ax.broken_barh(runs, (row - 0.42, 0.84), color=BLUE, linewidth=0)
    parted = edges[1:-1][widths[:-1] > edges[-1] / 99]
    ax.vlines(parted, -0.5, len(terms) - 0.5, color="white", linewidth=0.8)
    ax.set(xlim=(0, edges[-1]), xlabel=f"{across}; dark where a model has the term")
    left_out = style.part(len(terms), len(result.inclusion), "terms")
    style.title(ax, f"The best {len(best)} models{left_out}" if len(best) > 1 else "The only model")
    return style.rows(ax, terms)


def path(result: Selection, ax: Axes) -> Size:
    """How well each size predicts, beside the reference."""
    table = result.table.iloc[: max(MOST_ROWS, result.size + 5)]
    places, chosen = np.arange(len(table)), table.index.get_loc(result.size)
    line: Look = {"color": BLUE, "marker": "o", "markersize": 4, "linewidth": 1}
    ax.errorbar(
        table["difference"], places, xerr=table["error"], label="± 1 standard error", **line
    )
    ring: Look = {
        "color": ORANGE,
        "marker": "s",
        "markersize": 10,
        "fillstyle": "none",
        "linestyle": "",
    }
    ax.plot(
        table["difference"].iloc[chosen], chosen, label="suggested", markeredgewidth=1.6, **ring
    )
    ax.axvline(0, color=GREY, linewidth=0.8, linestyle="--", label="reference")
    ax.set_xlabel("Cross-validated elpd, less the reference's")
    style.title(ax, "Selection path" + style.part(len(table), len(result.table), "sizes"))
    style.legend(ax)
    first = "(kept terms)" if table.index[0] else "(intercept)"
    return style.rows(ax, [f"{size}: {term or first}" for size, term in table["term"].items()])


def graph(result: Graphs, ax: Axes) -> Size:
    """The variables on a circle, with neighbours near each other, and the probable edges."""
    chances = result.edges.to_numpy()
    order, count = _neighbourly(chances), len(chances)
    angles = np.empty(count)
    angles[order] = np.pi / 2 - 2 * np.pi * (np.arange(count) + 0.5) / count
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    left = np.triu(np.ones_like(chances, dtype=bool), 1)
    for rank, (least, key, stroke) in enumerate(EDGES):
        drawn = left & (chances >= least)
        segments = [_arc(*ends) for ends in points[np.argwhere(drawn)]]
        ax.add_collection(LineCollection(segments, label=key, zorder=2 - rank / 10, **stroke))
        left &= ~drawn
    ax.scatter(
        points[:, 0], points[:, 1], s=min(90, 2500 / count), color="white", edgecolors=INK, zorder=3
    )
    names, radial = [label(name, 24) for name in result.edges.index], count > 12
    for name, (x, y) in zip(names, points, strict=True):
        turn = np.degrees(np.arctan(y / (x or 1e-9))) if radial else 0
        placing: Look = {
            "ha": "left" if x >= 0 else "right",
            "va": "center",
            "rotation_mode": "anchor",
        }
        size = min(10, 700 / count)
        ax.text(1.09 * x, 1.09 * y, name, rotation=turn, fontsize=size, **placing)
    room = 1.15 + 0.045 * max(map(len, names))
    tall = room if radial else 1.2
    ax.set(xlim=(-room, room), ylim=(-tall, tall), aspect="equal")
    ax.set_axis_off()
    style.title(ax, "Edges, by their probability")
    style.legend(ax, below=0)
    return 3.9 * room, 3.9 * tall + 0.7


def _ranked(result: TermComparison) -> Any:
    return result.terms.sort_values("posterior", ascending=False, kind="stable")[:MOST_ROWS]


def _arc(start: Any, end: Any) -> Any:
    """Bent inwards, as a straight edge between near neighbours would run through those between."""
    t, middle = np.linspace(0, 1, 17)[:, None], (start + end) / 2
    control = middle * (1 - 0.6 * np.linalg.norm(end - start) ** 0.7 * np.linalg.norm(middle) ** 8)
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end


def _neighbourly(chances: Any) -> Any:
    """The variables in the order of a depth-first walk along the strongest edges."""
    forest = csgraph.minimum_spanning_tree(np.triu(2 - chances, 1))
    tip = csgraph.breadth_first_order(forest, 0, directed=False)[0][-1]
    return csgraph.depth_first_order(forest, tip, directed=False)[0]
