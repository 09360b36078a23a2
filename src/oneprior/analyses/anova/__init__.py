"""Which factors matter: ANOVA, ANCOVA and repeated measures."""

from oneprior.analyses.anova.fit import anova
from oneprior.analyses.anova.result import Anova

__all__ = ["Anova", "anova"]
