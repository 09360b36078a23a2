import sys
import threading
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import simulated
from scipy import stats

import oneprior as op
from oneprior.search import parallel, progress
from oneprior.search.linear import walk
from oneprior.search.space import Space


def test_threads_do_not_change_a_single_bit(kernel):
    frame = simulated(40, 8)
    one, two = (op.regression("y ~ .", frame, n_jobs=n, top=20, rng=1) for n in (1, 2))
    assert one.to_dict(level=0.9, models=20) == two.to_dict(level=0.9, models=20)


def test_the_best_few_are_the_head_of_the_whole_ranking(kernel):
    frame = simulated(40, 8)
    assert op.regression("y ~ .", frame, top=2).table.equals(
        op.regression("y ~ .", frame).table[:2]
    )


def test_both_kernels_agree_at_full_size(monkeypatch):
    frame = simulated(60, 18)
    compiled = op.regression("y ~ .", frame, rule="kl")
    monkeypatch.setattr(walk, "COMPILE_ABOVE", 2**20)
    plain = op.regression("y ~ .", frame, rule="kl")
    assert compiled.table.index.equals(plain.table.index)
    assert compiled.terms.to_numpy() == pytest.approx(plain.terms.to_numpy(), abs=1e-12)
    assert compiled.coefficients.to_numpy() == pytest.approx(
        plain.coefficients.to_numpy(), abs=1e-12
    )
    last = compiled.table.iloc[-1]
    assert compiled.evidence(last["terms"]).log == pytest.approx(last["log_evidence"], abs=1e-10)


def test_draws_follow_the_posterior(kernel):
    search = op.regression("y ~ .", simulated(20, 7))._search
    draws = search.sample(50_000, np.random.default_rng(0))[:5000]
    expected = 5000 * np.exp(search.posterior.log_weights - search.posterior.log_total)
    counts = (draws == search.posterior.masks[:, None]).sum(axis=1)
    assert counts.sum() == 5000
    common = expected > 5
    assert ((counts - expected) ** 2 / expected)[common].sum() < stats.chi2(common.sum()).isf(1e-3)


@settings(derandomize=True, deadline=None)
@given(
    terms=st.dictionaries(
        st.frozensets(st.sampled_from("abcd"), min_size=1), st.integers(1, 3), max_size=8
    ),
    largest=st.integers(0, 12),
)
def test_counting_models_without_listing_them(terms, largest):
    margins = {term: [other for other in terms if other < term] for term in terms}
    subsets = (
        [t for t, bit in zip(terms, bits, strict=True) if bit]
        for bits in product([0, 1], repeat=len(terms))
    )
    sizes = [sum(terms[t] for t in s) for s in subsets if all(set(margins[t]) <= set(s) for t in s)]
    space = Space(terms, margins, [], fixed=0, largest=largest)
    assert space.count(space.levels) == sum(size <= largest for size in sizes)
    assert space.sizes == sorted({size for size in sizes if size <= largest})


def test_an_interrupt_stops_running_tasks_and_starts_no_more():
    started, released = [], threading.Event()

    def work(task, stopped):
        started.append(task)
        if task and stopped.wait(60):
            released.set()

    def interrupt(_):  # raised, since a background job ignores the signal
        released.wait(0.2)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        parallel.run(work, range(100), interrupt, 2)
    assert released.wait(60)
    assert len(started) <= 3


def test_progress_shows_on_a_terminal_only(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    for terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda terminal=terminal: terminal)
        monkeypatch.setenv("TERM", "xterm")
        with progress.progress("Weighing") as advance:
            advance(0.5)
            threading.Event().wait(0.3)
        out, err = capsys.readouterr()
        assert (out, "50%" in err) == ("", terminal)
