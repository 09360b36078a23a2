"""The plots show the result's own numbers and names."""

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from results import MAKERS, result
from samples import simulated

import oneprior as op
from oneprior.render.plots import fill, kinds


def plot(found, kind=None, **options):
    return op.plot(found, kind, Figure().subplots(), **options)


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def lines(ax):
    return {line.get_label(): line.get_xydata().T for line in ax.lines}


@pytest.mark.parametrize("name", MAKERS)
def test_every_result_has_its_plots(name):
    for kind in kinds(result(name))[:-1]:
        ax = plot(result(name), kind)
        assert ax.has_data()
        assert np.isfinite(ax.viewLim.bounds).all()


def test_the_densities_at_the_null_have_the_bayes_factor_as_their_ratio():
    drawn = lines(plot(result("ttest")))
    prior, posterior = (np.interp(0, *drawn[name]) for name in ("prior", "posterior"))
    assert prior / posterior == pytest.approx(float(result("ttest").bayes_factor()), rel=1e-3)


def test_each_rule_has_its_own_density_and_dashes():
    found = result("rules")
    ax = plot(found, parameter="block1[0]")
    for rule, (x, density) in lines(ax).items():
        assert density == pytest.approx(found.model(rule).prior[1][0].pdf(x))
    assert len({line.get_linestyle() for line in ax.lines}) == 3


def test_inclusion_and_the_map():
    fit = result("regression")
    ax = plot(fit)
    shown = dict(zip(names(ax), (bar.get_width() for bar in ax.patches), strict=True))
    assert shown == pytest.approx(fit.inclusion.to_dict())
    ax = plot(fit, "models")
    dark = [sum(np.ptp(p.vertices[:, 0]) for p in c.get_paths()) for c in ax.collections[1:-1:2]]
    assert dict(zip(names(ax), dark, strict=True)) == pytest.approx(shown)


def test_the_sequence_the_path_and_the_sensitivity():
    x, logs = plot(result("sequential")).lines[0].get_data()
    assert (
        dict(zip(x, logs, strict=True)) == result("sequential").path["log_bayes_factor"].to_dict()
    )
    assert lines(plot(result("select")))["suggested"][1] == result("select").size
    scales, logs = lines(plot(result("ttest"), "sensitivity"))["other scales"]
    assert logs[scales == 1] == result("ttest").bayes_factor().log


def test_the_graph_joins_the_variables_that_probably_depend():
    found = result("graph")
    ax = plot(found)
    places = dict(
        zip((t.get_text() for t in ax.texts), ax.collections[-1].get_offsets(), strict=True)
    )
    drawn = {
        " -- ".join(
            name
            for name, place in places.items()
            if np.isclose(segment[[0, -1]], place).all(axis=1).any()
        )
        for edges in ax.collections[:2]
        for segment in edges.get_segments()
    }
    assert drawn == set(found.median) != set()


def test_long_and_mathematical_names_stay_text_inside_the_figure():
    odd = {"x1": r"$\frac{1}{$ and $x^$", "x2": "very long " * 20, "x3": "_hidden"}
    fit = op.regression("y ~ .", simulated(40, 3).rename(columns=odd))
    ax = fill(figure := Figure(), fit, "inclusion")
    figure.draw_without_rendering()
    assert r"\$\frac{1}{\$ and \$x^\$" in names(ax)
    assert min(label.get_window_extent().x0 for label in ax.get_yticklabels()) >= 0


def test_a_new_figure_is_pyplots_and_a_failure_leaves_none():
    pyplot.switch_backend("agg")
    ax = op.plot(result("coin"))
    assert pyplot.gca() is ax
    pyplot.close(ax.figure)
    with pytest.raises(op.OnePriorError, match="no parameter 'beta'"):
        op.plot(result("ttest"), parameter="beta")
    assert not pyplot.get_fignums()


def test_bad_input():
    with pytest.raises(op.OnePriorError, match="Did you mean 'inclusion'"):
        plot(result("regression"), "inclusions")
    with pytest.raises(op.OnePriorError, match=r"no 'graph' plot\. Choose from 'posterior'"):
        plot(result("ttest"), "graph")
    with pytest.raises(op.OnePriorError, match="not list"):
        plot([1, 2])
