"""The result of a search over graphs."""

import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from oneprior.analyses.compare import compare
from oneprior.analyses.graph import wording
from oneprior.analyses.graph.rescored import Rescored
from oneprior.analyses.graph.variables import Numeric, Variables
from oneprior.analyses.graph.wording import EMPTY
from oneprior.analyses.terms import TermComparison, Terms
from oneprior.comparison import SHOWN, Comparison
from oneprior.effort import Seed
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate
from oneprior.families.markov.structure import structure_of
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.rules import HYPER_MARKOV, Rule
from oneprior.search.graphs.chordal import square
from oneprior.search.plan import Plan
from oneprior.submodels import Graph
from oneprior.summary import Summary, Table

if TYPE_CHECKING:
    from oneprior.search.graphs.exact import AllGraphs
    from oneprior.search.graphs.sampled import SampledGraphs


def edge_label(first: Any, second: Any) -> str:
    return f"{first} -- {second}"


class Graphs(TermComparison):
    """The posterior over decomposable graphs. Its terms are edges, labelled as in "a -- b".

    A graph is given as a list of labels or of pairs, an `op.Graph` or a NetworkX graph. The
    alternative is the complete graph, and the null has no edges.
    """

    _search: "AllGraphs | SampledGraphs"
    rule = HYPER_MARKOV

    def __init__(self, data: Variables, search: "AllGraphs | SampledGraphs", plan: Plan) -> None:
        super().__init__(search)
        self._data, self._model_prior = data, plan.model_prior
        self.variables, self.kind, self.levels = data.names, data.kind, data.levels
        self.n, self.left_out, self.notes = data.n, data.left_out, data.notes
        self.weight = data.weight
        self._pairs = dict(zip(search.terms, itertools.combinations(data.names, 2), strict=True))

    # Edges

    @property
    def edges(self) -> pd.DataFrame:
        """The posterior probability of each edge, as a symmetric table with a zero diagonal."""
        return self._square(self.inclusion.to_numpy())

    @property
    def edges_error(self) -> pd.DataFrame:
        """The Monte Carlo standard error of each of those."""
        return self._square(self.inclusion_error.to_numpy())

    @property
    def partial_correlations(self) -> pd.DataFrame:
        """Those of the posterior mean of Σ⁻¹ over all graphs, counting zero for an absent edge."""
        return self._square(self._correlations[0]) + np.eye(len(self.variables))

    @property
    def partial_correlations_error(self) -> pd.DataFrame:
        """The Monte Carlo standard error of each of those."""
        return self._square(self._correlations[1])

    def to_networkx(self, edges: Terms | None = None) -> Any:
        """A NetworkX graph of all the variables and these edges: by default, the median graph's.

        Each edge has its `probability` and `error`, and for numeric data `partial_correlation`.
        """
        try:
            import networkx
        except ImportError:
            raise OnePriorError('This needs NetworkX: pip install "oneprior[networkx]".') from None
        labels = self.median if edges is None else self._labels(edges)
        network, records = networkx.Graph(), self._by_edge.loc[labels].to_dict("index")
        network.add_nodes_from(self.variables)
        network.add_edges_from((*self._pairs[label], records[label]) for label in labels)
        return network

    # Graphs

    @property
    def full(self) -> Model:
        """The saturated model, with the one prior and the data."""
        return self._data.saturated

    def model(self, edges: Terms, /, rule: Rule | str = HYPER_MARKOV) -> Model:
        """The model of a decomposable graph, with the prior that the rule derives, and the data."""
        return self.full.restrict(self._submodel(self._labels(edges)), rule)

    def _compute(self, labels: list[str]) -> Estimate:
        """This needs no Model, whose table could be too large to hold."""
        structure_of(self._submodel(labels), len(self.variables), self.variables)  # or refuses it
        margins = self._data.margins
        return margins.estimate(margins.score(self._term_index.isin(labels)))

    def _submodel(self, labels: list[str]) -> Graph:
        return Graph(self._pairs[label] for label in labels)

    def rescore(
        self, rule: Rule | str, *, models: int = SHOWN, tolerance: float = 0.05, rng: Seed = None
    ) -> Comparison:
        """The best graphs compared again, with their priors derived by "kl" or "jeffreys".

        The probabilities are shares among those graphs, and the last is the null. `tolerance` is
        the largest standard error to accept in a log evidence.
        """
        if not isinstance(models, int | np.integer) or models < 2:
            raise OnePriorError(f"models must be a whole number, at least 2, not {models!r}.")
        best = {self._name(graph.terms): graph.terms for graph in self._search.ranking(models)}
        logs = self._model_prior.log_probabilities(len(self._pairs))[list(map(len, best.values()))]
        found = compare(
            {name: self.model(edges, rule) for name, edges in best.items()},
            model_prior=dict(zip(best, np.exp(logs - logs.max()), strict=True)),
            tolerance=tolerance,
            rng=rng,
        )
        return Rescored(found, best)

    # Output

    def summary(self, *, models: int = SHOWN) -> Summary:
        """What printing shows."""
        facts = [
            ("Data", f"{self.n:,} observations of {len(self.variables)} {self.kind} variables"),
            ("Prior", self._data.prior),
            ("Rule", f"{self.rule}: {self.rule.meaning}"),
            ("Model prior", self._prior_words),
            ("Search", self._search.describe()),
            *(("Note", note) for note in self.notes),
        ]
        edges = self._by_edge.drop(columns=["error"] * (self.method == "enumerate"))
        tables = [self._graphs_table(models), wording.edges_table(edges, self.best)]
        return Summary("Conditional independence, over decomposable graphs", facts, tables)

    def to_dict(self, *, models: int = SHOWN) -> dict[str, Any]:
        """The result as plain values."""
        tables = ["edges", "edges_error"]
        if self.kind == "numeric":
            tables += ["partial_correlations", "partial_correlations_error"]
        return {
            "analysis": "graph",
            "kind": self.kind,
            "variables": list(map(str, self.variables)),
            "observations": self.n,
            "rows_left_out": self.left_out,
            "prior": self._data.prior,
            "rule": self.rule.name,
            "model_prior": self._prior_words,
            "notes": self.notes,
            **{t: getattr(self, t).rename(index=str, columns=str).to_dict() for t in tables},
            **super().to_dict(models=models),
        }

    def _graphs_table(self, most: int) -> Table:
        table = self._ranking_table(f"Best graphs, with Bayes factors against: {EMPTY}", most)
        ranking = self._search.ranking(most)
        if np.isnan(ranking[0].log_posterior):
            table = Table(table.caption, table.header[1:], [row[1:] for row in table.rows], 1)
        return wording.shortened(table, [graph.terms for graph in ranking], self.best)

    @property
    def _prior_words(self) -> str:
        words = str(self._model_prior).replace("term", "edge").replace("model", "graph")
        return f"{words}, given that the graph is decomposable"

    @property
    def _by_edge(self) -> pd.DataFrame:
        edges = pd.DataFrame({"probability": self.inclusion, "error": self.inclusion_error})
        if self.kind == "numeric":
            edges["partial_correlation"] = self._correlations[0]
        return edges

    @cached_property
    def _correlations(self) -> tuple[Floats, Floats]:
        if not isinstance(self._data, Numeric):
            raise OnePriorError("Categorical variables have no partial correlations. Use edges.")
        return self._search.partial_correlations(self._data.margins)

    def _square(self, pairs: Floats) -> pd.DataFrame:
        return pd.DataFrame(square(pairs), index=self.variables, columns=self.variables)

    # Names

    def _name(self, terms: Sequence[str]) -> str:
        return wording.graph_name(terms)

    def _find(self, term: Any) -> str:
        """The label of an edge, from a label or a pair, in either order."""
        if not isinstance(term, str):
            pair = list(term) if isinstance(term, Iterable) else []
            if len(pair) != 2 or pair[0] == pair[1]:
                raise OnePriorError(f"An edge is a pair of different variables, unlike {term!r}.")
            for name in pair:
                if name not in self.variables:
                    raise unknown("variable", name, map(str, self.variables))
            return edge_label(*sorted(pair, key=self.variables.index))
        if term not in self._spellings:
            raise unknown("edge", term, self._pairs)
        return self._spellings[term]

    def _labels(self, terms: Terms) -> list[str]:
        if isinstance(terms, str):
            ranking = () if terms in (*self._spellings, EMPTY) else self._search.ranking()
            named = (graph.terms for graph in ranking if self._name(graph.terms) == terms)
            terms = next(named, [] if terms == EMPTY else [terms])
        edges = getattr(terms, "edges", terms)
        if not isinstance(edges, Iterable):
            raise OnePriorError(f'A graph is a list of edges, such as [("a", "b")], not {terms!r}.')
        return list(dict.fromkeys(map(self._find, edges)))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        backwards = {edge_label(second, first): e for e, (first, second) in self._pairs.items()}
        return backwards | {label: label for label in self._pairs}
