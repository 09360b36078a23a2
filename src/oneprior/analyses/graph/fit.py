"""From a frame to the posterior over decomposable graphs."""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from oneprior.analyses.graph.columns import variables_of
from oneprior.analyses.graph.result import Graphs, edge_label
from oneprior.call import recorded
from oneprior.data.frames import as_frame
from oneprior.effort import Seed
from oneprior.errors import OnePriorError
from oneprior.priors import Prior
from oneprior.search.graphs import exact
from oneprior.search.plan import Plan

MOST = 256  # variables


@recorded
def graph(
    data: Any,
    count: Hashable | None = None,
    *,
    columns: Iterable[Hashable] | None = None,
    exclude: Hashable | Iterable[Hashable] | None = None,
    kind: str = "auto",
    prior: Prior | float | None = None,
    model_prior: str | float = "uniform",
    method: str = "auto",
    tolerance: float | None = None,
    top: int = 1024,
    n_jobs: int = -1,
    rng: Seed = None,
) -> Graphs:
    """Which variables are independent given the rest, over the decomposable graphs.

    Each graph's prior comes from the one on the saturated model, by the hyper Markov rule.

    Parameters
    ----------
    data
        A frame, a dict of columns, a matrix or the path of a file. Rows that lack a value are
        left out of every graph.
    count
        For categorical data, the column that says how often each row was observed.
    columns, exclude
        The variables, and columns to leave out. By default every column is a variable.
    kind
        "numeric" (jointly normal) or "categorical". "auto" takes the data as categorical if
        there is a count, if a column holds text, or if every column has two values.
    prior
        A weight: for numeric data δ = df − p + 1 of an inverse Wishart with the identity as scale
        on the standardised columns (default 3), and for categorical data the total of an even
        Dirichlet (default 1). Or an InverseWishart in the columns' own units, or a Dirichlet
        with an axis for each variable.
    model_prior
        "uniform", "beta-binomial", or the probability with which each edge enters. It is
        renormalised over the decomposable graphs.
    method
        "enumerate" weighs every graph, and "sample" runs Markov chains. "auto" enumerates up to
        7 variables.
    tolerance
        The Monte Carlo error to reach in every sampled edge probability. By default it is the
        number of variables over 4,000, held between 0.0025 and 0.025.
    top
        How many of the best graphs `table` lists.
    n_jobs
        Cores to use, or -1 for all. The answer does not depend on it.
    rng
        A seed for the chains.

    Examples
    --------
    >>> import oneprior as op
    >>> fit = op.graph("examples/ucbadmissions.csv", count="count")
    >>> fit.best
    ['Admit -- Dept', 'Gender -- Dept']
    """
    plan = Plan(
        model_prior=model_prior, method=method, tolerance=tolerance, top=top, n_jobs=n_jobs, rng=rng
    )
    frame = pd.DataFrame(data) if isinstance(data, np.ndarray) and data.ndim < 3 else as_frame(data)
    variables = variables_of(
        frame, columns=columns, exclude=exclude, count=count, kind=kind, prior=prior
    )
    p = len(variables.names)
    if p > MOST:
        raise OnePriorError(f"A graph can have up to {MOST} variables, not {p}. Choose columns.")
    if method == "enumerate" and p > exact.MOST:
        raise OnePriorError(
            f"Graphs can be enumerated on up to {exact.MOST} variables, and these data have {p}. "
            'Use method="sample", or choose fewer columns.'
        )
    edges = [edge_label(*pair) for pair in itertools.combinations(variables.names, 2)]
    label, uses = Counter(edges).most_common(1)[0]
    if uses > 1:
        raise OnePriorError(f"Two edges would both be called {label!r}. Rename a column.")
    log_priors = plan.model_prior.log_probabilities(len(edges))
    if p <= exact.MOST and method != "sample":
        return Graphs(variables, exact.AllGraphs(edges, variables.margins, log_priors, top), plan)
    from oneprior.search.graphs.sampled import SampledGraphs  # loads Numba

    return Graphs(variables, SampledGraphs(edges, variables.margins, log_priors, plan), plan)
