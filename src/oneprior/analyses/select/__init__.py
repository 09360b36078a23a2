"""Coexisting models: the smallest submodel that predicts like the full one."""

from oneprior.analyses.select.fit import select
from oneprior.analyses.select.projection import Projection
from oneprior.analyses.select.result import Selection

__all__ = ["Projection", "Selection", "select"]
