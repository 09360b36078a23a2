"""The posterior over all the decomposable graphs on a few variables."""

from collections.abc import Sequence

import numpy as np

from oneprior.numerics import Floats
from oneprior.search.graphs.chordal import Catalogue
from oneprior.search.graphs.margins import Gaussian, Margins, partial_correlations
from oneprior.search.listed import Listed

MOST = 7  # variables, with 617,675 graphs; 8 have 30,888,596


class AllGraphs(Listed):
    """`log_priors` has a value for each number of edges."""

    def __init__(
        self, edges: Sequence[str], margins: Margins, log_priors: Floats, top: int
    ) -> None:
        self._catalogue = catalogue = Catalogue(margins.p)
        evidence = margins.estimate(catalogue.totals(margins.log_evidence(catalogue.sets)))
        sizes = np.bitwise_count(catalogue.masks)
        super().__init__(edges, catalogue.graphs, evidence, log_priors[sizes], top)

    def partial_correlations(self, margins: Gaussian) -> tuple[Floats, Floats]:
        """Those of the mean concentration matrix, and their standard errors, for each pair."""
        powers = self._catalogue.powers(np.exp(self.log_posteriors))
        values = partial_correlations(margins.concentration(self._catalogue.sets, powers))
        return values, np.zeros(len(values))

    def describe(self) -> str:
        return f"all {self.models:,} decomposable graphs"
