import numpy as np
import pytest

import oneprior as op
from oneprior.priors import GPrior, HyperG, HyperGN, NormalInverseGamma, ZellnerSiow


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GPrior(0), "g must be .* above 0, not 0"),
        (lambda: GPrior("n"), "not 'n'"),
        (lambda: ZellnerSiow(np.inf), "scale must be a finite"),
        (lambda: HyperG(2), "above 2, not 2"),
        (lambda: HyperGN(np.nan), "not nan"),
        (lambda: NormalInverseGamma(0, [[1, 2], [2, 1]], 1, 1), "positive definite"),
        (lambda: NormalInverseGamma(0, [[1, 0.5], [0, 1]], 1, 1), "symmetric"),
        (lambda: NormalInverseGamma(0, [1, 0], 1, 1), "positive definite"),
        (lambda: NormalInverseGamma("zero", 1, 1, 1), "mean must be"),
        (lambda: NormalInverseGamma(0, 1, -1, 1), "shape must be"),
    ],
)
def test_invalid_hyperparameters_are_named(make, message):
    with pytest.raises(op.OnePriorError, match=message):
        make()


def test_priors_are_values():
    assert HyperG() == HyperG(3.0) != HyperGN(3)
    assert repr(GPrior()) == "GPrior()"
