"""Which variables are independent of each other, given the rest."""

from oneprior.analyses.graph.fit import graph
from oneprior.analyses.graph.result import Graphs

__all__ = ["Graphs", "graph"]
