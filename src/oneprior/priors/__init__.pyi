from .base import Prior as Prior
from .normal_inverse_gamma import NormalInverseGamma as NormalInverseGamma
from .zellner import GPrior as GPrior
from .zellner import HyperG as HyperG
from .zellner import HyperGN as HyperGN
from .zellner import ProjectedGPrior as ProjectedGPrior
from .zellner import ZellnerSiow as ZellnerSiow
