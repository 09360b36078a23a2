"""The prior of an analysis of variance."""

from dataclasses import dataclass

from oneprior.errors import number
from oneprior.priors.base import Prior

COVARIATE_SCALE = 2**0.5 / 4


@dataclass(frozen=True, repr=False)
class Effects(Prior):
    """Cauchy priors on standardised effects (Rouder, Morey, Speckman and Province, 2012).

    A term's effects are Normal(0, g σ²), with its own g ~ InverseGamma(1/2, r²/2), and those of a
    fixed factor sum to zero. r is `scale` for fixed terms and `random_scale` for random ones. The
    slopes of all covariates are Normal(0, g σ² (XᵀX/n)⁻¹), with one g and r = `covariate_scale`.

    >>> Effects(scale=1)
    Effects(scale=1, random_scale=1, covariate_scale=0.353553)
    """

    scale: float = 0.5
    random_scale: float = 1.0
    covariate_scale: float = COVARIATE_SCALE

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, number(name, value, above=0))

    def describe(self) -> str:
        return (
            "each term's effects ~ Normal(0, g sigma^2) with g ~ InverseGamma(1/2, r^2/2), where r "
            f"is {self.scale:.3g} for fixed terms, {self.random_scale:.3g} for random ones and "
            f"{self.covariate_scale:.3g} for covariates; the grand mean and log sigma are flat"
        )
