"""Submodels: restrictions of a family."""

from oneprior.submodels.constraint import Constraint
from oneprior.submodels.kinds import Embedding, Equal, Graph, Independent, Keep, Submodel

__all__ = ["Constraint", "Embedding", "Equal", "Graph", "Independent", "Keep", "Submodel"]
