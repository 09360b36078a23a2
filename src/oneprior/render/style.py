"""What the plots share. Colour is never the only difference between two things."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation

from oneprior.estimate import exp_text
from oneprior.summary import printable

Look = dict[str, Any]  # Matplotlib's keywords
Size = tuple[float, float]  # of the figure that a plot wants, in inches

# From Okabe and Ito's palette for colour-blind readers, with two greys.
BLUE, ORANGE, GREEN, PINK, INK, GREY, PALE = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#222222", "#777777", "#E8E8E8",
)  # fmt: skip
USUAL: Size = (6.4, 4.0)
MOST_ROWS = 50
LONGEST = 36  # characters in a label


def strokes() -> Any:
    """Styles for several lines, which differ in their dashes too."""
    dashes = ["-", "--", "-.", ":", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (9, 3)), (0, (1, 3))]
    colours = cycle([BLUE, ORANGE, GREEN, INK, PINK])
    return ({"linestyle": d, "color": c} for d, c in zip(cycle(dashes), colours))


def label(name: object, longest: int = LONGEST) -> str:
    """A name as Matplotlib must be given it to show plain text, with a long one's middle cut."""
    text = printable(str(name))
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"
    return text.replace("$", r"\$")


def rows(ax: Axes, names: Sequence[object], width: float = 5.2, longest: int = LONGEST) -> Size:
    """Names down the side, the first at the top."""
    labels = [label(name, longest) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return width + 0.08 * max(map(len, labels), default=0), max(2.2, 1.4 + 0.21 * len(labels))


def part(shown: int, total: int, noun: str) -> str:
    """What a title adds if some are left out."""
    return f" ({shown} of {total:,} {noun})" if shown < total else ""


def title(ax: Axes, text: str) -> None:
    ax.set_title(text, loc="left", fontsize="medium", fontweight="bold")


def legend(ax: Axes, columns: int = 3, below: float = 0.5) -> None:
    """Some inches under the axes, where it can hide nothing."""
    place = ax.transAxes + ScaledTranslation(0, -below, ax.figure.dpi_scale_trans)
    options = {"loc": "upper center", "frameon": False, "fontsize": "small", "ncols": columns}
    ax.legend(bbox_to_anchor=(0.5, 0), bbox_transform=place, **options)


def bayes_factor_axis(ax: Axes, which: str, text: str) -> None:
    """Marks an axis of natural logs with the Bayes factors, and shades those from 1/3 to 3."""
    span, line, axis = (
        (ax.axvspan, ax.axvline, ax.xaxis) if which == "x" else (ax.axhspan, ax.axhline, ax.yaxis)
    )
    span(-math.log(3), math.log(3), color=PALE, linewidth=0, zorder=0)
    line(0, color=GREY, linewidth=0.8, zorder=1)
    ax.autoscale_view()
    low, high = np.array(axis.get_view_interval()) / math.log(10)
    if high - low < 3.6:
        ticks = np.array(
            [0, *(s * (k + h) for s in (1, -1) for k in range(4) for h in (math.log10(3), 1))]
        )
    else:
        ticks = np.array(MaxNLocator(6, integer=True).tick_values(low, high))
    axis.set_ticks(math.log(10) * np.sort(ticks[(low <= ticks) & (ticks <= high)]))
    axis.set_major_formatter(FuncFormatter(lambda log, _: _factor(log)))
    axis.set_label_text(text)


def _factor(log: float) -> str:
    return f"1/{exp_text(-log)}" if -8 < log < -1e-9 else exp_text(log)
