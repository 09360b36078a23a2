import numpy as np
import pytest
from samples import simulated

import oneprior as op
from oneprior.priors import GPrior, HyperG, HyperGN, ZellnerSiow


@pytest.mark.parametrize("rule", ["jeffreys", "kl"])
@pytest.mark.parametrize("prior", [GPrior(), ZellnerSiow(), HyperG(), HyperGN(2.01)], ids=repr)
@pytest.mark.parametrize(("n", "slopes"), [(6, (1,)), (300, (0,)), (300_000, (0.01, 30))])
def test_tabulated_evidence_is_within_its_stated_error(prior, rule, n, slopes):
    fit = op.regression("y ~ .", simulated(n, 3, slopes=slopes), prior=prior, rule=rule)
    for row in fit.table.itertuples():
        assert abs(row.log_evidence - fit.evidence(row.terms).log) <= row.error < 1e-7


def test_a_factor_with_hundreds_of_levels():
    frame = simulated(900, 2).assign(site=[f"s{k % 300}" for k in range(900)])
    frame["y"] += np.tile(np.random.default_rng(0).normal(size=300), 3)
    fit = op.regression("y ~ .", frame, prior=HyperG())
    for row in fit.table.itertuples():
        assert row.log_evidence == pytest.approx(fit.evidence(row.terms).log, abs=1e-8)
    assert fit.coefficients.loc["x1", "mean"] == pytest.approx(1, abs=0.3)
