"""Which plots a result has."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from oneprior.analyses.compare import Named
from oneprior.analyses.compare_rules import RuleComparison
from oneprior.analyses.design_analysis import DesignAnalysis
from oneprior.analyses.everyday.effect import EffectOutcome
from oneprior.analyses.everyday.result import Outcome
from oneprior.analyses.graph import Graphs
from oneprior.analyses.hypothesis import Hypotheses
from oneprior.analyses.select import Selection
from oneprior.analyses.sensitivity import Sensitivity
from oneprior.analyses.sequential import Sequential
from oneprior.analyses.terms import TermComparison
from oneprior.comparison import Comparison
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.model import Model
from oneprior.render import evidence, laws, terms
from oneprior.render.style import Size

KINDS: dict[str, Callable[..., Size]] = {
    "posterior": laws.posterior,
    "rules": laws.rules,
    "inclusion": terms.inclusion,
    "models": terms.models,
    "path": terms.path,
    "graph": terms.graph,
    "evidence": evidence.evidence,
    "sequential": evidence.sequential,
    "chances": evidence.chances,
    "sensitivity": evidence.sensitivity,
}


def kinds(result: Any) -> list[str]:
    """The plots that suit the result, with its default first."""
    rules = ["rules"] if laws.restricted(result) else []
    match result:
        case Sensitivity():
            return ["sensitivity"]
        case Model():
            return ["posterior", *rules]
        case Graphs():
            own = ["graph", "inclusion", "models"]
        case TermComparison():
            own = ["inclusion", "models", "evidence"]
        case Sequential():
            own = ["sequential", "posterior", "evidence"]
        case EffectOutcome() if not result.shape:
            own = ["posterior", "evidence"]
        case RuleComparison():
            own = ["rules", "evidence", "posterior"]
        case Named() if not isinstance(result, Hypotheses):
            own = ["evidence", "posterior", *rules]
        case Outcome():
            own = ["evidence", *rules]
        case Comparison():
            own = ["evidence"]
        case Selection():
            own = ["path"]
        case DesignAnalysis():
            own = ["chances"]
        case _:
            raise OnePriorError(
                f"This needs the result of an analysis, or a Model, not {type(result).__name__}."
            )
    return [*own, "sensitivity"]


def plot(
    result: Any, kind: str | None = None, ax: Axes | None = None, *, parameter: str | None = None
) -> Axes:
    """Draw a result, on the axes given or on a new figure of a size to suit, and return the axes.

    `kind` is "posterior", "rules", "evidence", "sequential", "sensitivity", "inclusion", "models",
    "path", "graph" or "chances"; each result has a default. `parameter` picks whose densities the
    first two show.

    >>> import oneprior as op
    >>> from matplotlib.figure import Figure
    >>> op.plot(op.ttest_from_stats(2.5, 30), ax=Figure().subplots()).get_xlabel()
    'delta'
    """
    suited = kinds(result)
    kind = suited[0] if kind is None else kind
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind of plot", kind, suited)
    if kind not in suited:
        raise OnePriorError(f"This result has no {kind!r} plot. Choose from {listing(suited)}.")
    if parameter is not None and kind not in ("posterior", "rules"):
        raise OnePriorError(f'parameter goes with kind="posterior" or "rules", not {kind!r}.')
    options = {} if parameter is None else {"parameter": parameter}
    if ax is not None:
        if not isinstance(ax, Axes):
            raise OnePriorError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.")
        KINDS[kind](result, ax, **options)
        return ax
    from matplotlib import pyplot

    figure = pyplot.figure()
    try:
        return fill(figure, result, kind, **options)
    except BaseException:
        pyplot.close(figure)  # or a notebook would show it empty
        raise


def fill(figure: Any, result: Any, kind: str, **options: Any) -> Axes:
    """Makes the plot the whole of a new figure."""
    figure.set_layout_engine("constrained")
    ax = figure.subplots()
    ax.spines[["top", "right"]].set_visible(False)
    figure.set_size_inches(KINDS[kind](result, ax, **options))
    return ax
