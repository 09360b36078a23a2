import numpy as np
import pytest
from scipy import optimize, stats

import oneprior as op

OUTCOMES = ["compelling", "inconclusive", "misleading"]


def test_a_fixed_design_is_exact():
    def critical(factor):
        return optimize.brentq(
            lambda t: op.ttest_from_stats(t, 300, 600).bayes_factor().log - np.log(factor), 0, 9
        )

    table = op.design_analysis(0.2, 300, ratio=2, threshold=6).table
    for truth, law in [("effect", stats.nct(898, 0.2 * 200**0.5)), ("null", stats.t(898))]:
        above, below = (law.cdf(t) - law.cdf(-t) for t in map(critical, (6, 1 / 6)))
        expected = [1 - above, above - below, below][:: 1 if truth == "effect" else -1]
        assert table.loc[(truth, 300), OUTCOMES].tolist() == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("design", ["one-sample", "two-sample"])
def test_a_stopping_rule_against_whole_simulated_studies(design):
    rng, looks, studies = np.random.default_rng(0), np.arange(5, 41, 5), 3000
    x = rng.normal(size=(40, studies)) + rng.normal(0.4, 0.2, studies)
    samples = [x, rng.normal(size=x.shape)][: 1 + (design == "two-sample")]
    tests = (op.ttest(*(s[:n] for s in samples), alternative="greater") for n in looks)
    logs = np.array([test.bayes_factor().log for test in tests])
    decided = abs(logs) > np.log(4)
    stops = np.where(decided.any(axis=0), decided.argmax(axis=0), -1)
    final = logs[stops, np.arange(studies)]
    options = {"n_min": 5, "step": 5, "threshold": 4, "alternative": "greater", "rng": 0}
    result = op.design_analysis(op.priors.Normal(0.4, 0.2), 40, design, **options)
    row = result.table.loc[("effect", 40)]
    assert row["compelling"] == pytest.approx(np.mean(final > np.log(4)), abs=0.03)
    assert row["misleading"] == pytest.approx(np.mean(final < -np.log(4)), abs=0.02)
    assert row["mean_n"] == pytest.approx(looks[stops].mean(), abs=0.8)


def test_the_error_of_a_simulation_is_honest():
    exact = op.design_analysis(0.4, 60, "paired").table.loc[("effect", 60), "compelling"]
    rows = [
        op.design_analysis(0.4, 60, "paired", n_min=60, draws=500, rng=seed).chances[0]
        for seed in range(200)
    ]
    assert 0.91 < np.mean([abs(row.compelling - exact) < 2 * row.error for row in rows]) < 0.99


@pytest.mark.parametrize(
    ("options", "words"),
    [({"n": 10**7}, "9,999,981 looks"), ({"n": 50, "draws": 10**10}, "at most 10,000,000")],
)
def test_a_vast_simulation_is_refused(options, words):
    with pytest.raises(op.OnePriorError, match=words):
        op.design_analysis(0.5, n_min=20, **options)
