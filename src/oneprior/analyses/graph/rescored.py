"""The best graphs, compared among themselves under another rule."""

from collections.abc import Mapping, Sequence

from oneprior.analyses.compare import Named
from oneprior.analyses.graph import wording
from oneprior.summary import Summary


class Rescored(Named):
    """The same comparison, with short names in print. `graphs` has each model's edges."""

    def __init__(self, comparison: Named, graphs: Mapping[str, Sequence[str]]) -> None:
        vars(self).update(vars(comparison))
        self._graphs = graphs

    def summary(self) -> Summary:
        rule, best = self.model(self._null()).rule, self._graphs[self._alternative()]
        caption = f"The best graphs under {rule}, with Bayes factors against what had ranked last"
        graphs = [self._graphs[entry.model] for entry in self._ranking()]
        table = wording.shortened(self._ranking_table(caption), graphs, best)
        worst = max(evidence.error for evidence in self._evidence.values())
        facts = [("Error", f"each evidence has a standard error of at most {100 * worst:.2g}%")]
        return Summary(f"Comparison of {len(graphs)} graphs", facts, [table])
