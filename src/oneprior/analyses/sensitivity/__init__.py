"""How much a result owes to the prior's scale, the rule and the model prior."""

from oneprior.analyses.sensitivity.result import Sensitivity, sensitivity

__all__ = ["Sensitivity", "sensitivity"]
