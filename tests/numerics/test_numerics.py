import numpy as np
import pytest
from scipy import special, stats

from oneprior.numerics import triangles
from oneprior.numerics.logspace import log_dot
from oneprior.numerics.quadrature import gamma_step, line_rule
from oneprior.numerics.t_mixtures import TMixtures


@pytest.mark.parametrize("spread", [1, 100, 10_000])
def test_log_dot(spread):
    left, right = spread * np.random.default_rng(0).normal(size=(2, 7, 30))
    assert log_dot(left, right) == pytest.approx(special.logsumexp(left[:, None] + right, axis=2))


@pytest.mark.parametrize("shape", [0.5, 1, 15, 400])
def test_the_line_rule_gives_the_gamma_function(shape):
    t, log_weights = line_rule(np.log(shape) - 4, np.log(shape) + 4, gamma_step(shape))
    found = special.logsumexp(shape * t - np.exp(t) + log_weights)
    assert found == pytest.approx(special.gammaln(shape), rel=1e-15, abs=1e-13)


@pytest.mark.parametrize("gap", [1, 1e-6], ids=["cross-products", "QR"])
def test_the_triangle_keeps_a_small_residual_across_blocks(gap, monkeypatch):
    monkeypatch.setattr(triangles, "BLOCK_CELLS", 300)
    x, noise = np.random.default_rng(0).normal(size=(2, 1001))
    means, factor = triangles.centred_triangle([x + 50, x + gap * noise])
    residual = noise - np.polyval(np.polyfit(x, noise, 1), x)
    assert means == pytest.approx([x.mean() + 50, (x + gap * noise).mean()], rel=1e-13)
    assert abs(factor[1, 1]) == pytest.approx(gap * np.linalg.norm(residual), rel=1e-8)


@pytest.mark.parametrize("level", [0.0005, 0.025, 0.4, 0.975])
def test_quantiles_of_mixtures_with_far_apart_modes(level):
    centres = np.array([[0, 0, 1e4], [-50, 0, 50.0], [1, 2, 3]])
    scales, degrees = np.array([[1e-3, 1, 1], [1, 1, 1], [1, 0, 9]]), np.array([2, 5, 200.0])
    points, _ = TMixtures(centres, scales, degrees).quantile(np.full(3, level))
    cdfs = stats.t.cdf(points[:, None], degrees, centres, np.where(scales > 0, scales, np.nan))
    assert np.nanmean(cdfs, axis=1) == pytest.approx(level, abs=1e-3 * min(level, 1 - level))
