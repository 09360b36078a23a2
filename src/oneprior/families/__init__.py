"""Families: how data arise given parameters."""

from oneprior.families.base import Family
from oneprior.families.linear.family import Linear

__all__ = ["Family", "Linear"]
