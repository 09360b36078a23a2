import json

import factorial_oracle as oracle
import numpy as np
import pytest
from factorial_oracle import crossed, shifts
from samples import TESTS, dataset, reference
from scipy import special

import oneprior as op
from oneprior.cli import main
from oneprior.families.factorial import local

TEETH, PUZZLES = dataset("toothgrowth.csv"), dataset("puzzles.csv")
BOTH = "len ~ supp * C(dose)"


@pytest.fixture(scope="module")
def teeth():
    return op.anova(BOTH, TEETH, rng=0)


def assert_close(first, second):
    assert abs(first.log - second.log) < 4 * np.hypot(first.error, second.error) + 1e-8


@pytest.mark.parametrize("case", reference("anova"))
def test_reference_values(case):
    frame = dataset(case["data"]).astype(dict.fromkeys(case["factors"], "category"))
    formula = "RT ~ shape * color" if case["random"] else "len ~ supp * dose"
    found = op.anova(formula, frame, random=case["random"], rng=1).bayes_factor(case["terms"], [])
    assert found.reliable
    assert found.error <= 5e-4
    assert abs(found.log - case["log_bf"]) < min(0.002, 4 * found.error + 1e-4)


def test_errors_are_honest():
    full = op.anova(BOTH, TEETH, keep="supp:dose").full
    found = [full.evidence(rng=seed) for seed in range(200)]
    truth = reference("anova")[3]["log_bf"]
    assert 0.9 <= np.mean([abs(e.log - truth) < 2 * e.error for e in found]) < 1


@pytest.mark.parametrize(
    "random", [[], ["s"], ["s", "s:a", "s:x"], ["s", "item", "s:b", "item:a"], ["s/item"]]
)
@pytest.mark.parametrize("compile_above", [0, 10**9])
def test_unbalanced_designs_match_the_definition(random, compile_above, monkeypatch):
    monkeypatch.setattr(local, "COMPILE_ABOVE", compile_above)
    frame = crossed({"a": 2, "b": 3, "s": 5, "item": 4}, keep=0.7)
    frame["y"] += 2 * shifts(frame, ["s"]) + shifts(frame, ["a", "b"]) + frame.x
    terms = ["a", "b", "a:b", "x", *(["s", "s:item"] if random == ["s/item"] else random)]
    full = op.anova("y ~ a:b + a + b + x", frame, random=random, keep=["a:b", "x"], rng=0).full
    order = [term.name for term in full.family.terms]
    assert sorted(order) == sorted(terms)
    blocks = [oracle.columns(frame, term, ["s", "item"]) for term in order]
    scales = [{"x": 2**0.5 / 4}.get(term, 1 if term in terms[4:] else 0.5) for term in order]
    g = np.exp(np.random.default_rng(0).normal(0, 3, (5, len(terms))))
    expected = [oracle.log_factor(blocks, frame.y.to_numpy(), row) for row in g]
    found = full.family.posterior(full.prior, full.data).log_density(np.log(g))
    assert found == pytest.approx(expected + oracle.log_prior(g, scales), abs=1e-7)


@pytest.mark.parametrize(
    ("subjects", "spread", "shift"), [(6, 1e4, 3e4), (2, 100, 2e3), (3, 30, 99)]
)
def test_an_effect_that_a_random_term_could_absorb(subjects, spread, shift):
    # The posterior of g has a hill for each account of the difference between the groups.
    frame = crossed({"a": 2, "t": subjects}, 3)
    frame["s"] = frame.a + frame.t
    frame["y"] += spread * shifts(frame, ["s"]) + shift * (frame.a == "a0")
    fit = op.anova("y ~ a", frame, subject="s", rng=0)
    grid = np.mgrid[-6:35:0.2, -6:35:0.2].reshape(2, -1).T
    logs = fit.full.family.posterior(fit.full.prior, fit.full.data).log_density(grid)
    assert_close(fit.evidence(["a"]), op.Estimate(special.logsumexp(logs) + 2 * np.log(0.2)))
    assert fit.evidence(["a"]).error < 6e-4


def test_special_cases_are_the_t_test_and_the_regression():
    groups = [rows.len for _, rows in TEETH[3:].groupby("supp")]
    assert_close(op.anova("len ~ supp", TEETH[3:]).bayes_factor(), op.ttest(*groups).bayes_factor())
    cars, formula = dataset("mtcars.csv"), "mpg ~ wt + log(hp) + poly(qsec, 2)"
    prior = op.priors.ZellnerSiow(2**0.5 / 4)
    expected = op.regression(formula, cars, prior=prior, model_prior="uniform").inclusion
    assert op.anova(formula, cars).inclusion.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("noise", [1e-2, 1e-7])
def test_close_fits_keep_their_digits(noise):
    frame = crossed({"a": 2}, repeats=10_000)
    frame["y"] = noise * frame.y + (frame.a == "a0")
    expected = op.ttest(*(rows.y for _, rows in frame.groupby("a"))).bayes_factor()
    assert op.anova("y ~ a", frame).bayes_factor().log == pytest.approx(expected.log, abs=1e-3)


def test_inclusion(teeth):
    supp, dose, both, full = np.array([case["log_bf"] for case in reference("anova")[:4]])
    overall = special.logsumexp([supp, both, full]) - np.logaddexp(0, dose) - np.log(3 / 2)
    matched = np.logaddexp(supp, both) - np.logaddexp(0, dose)
    assert teeth.inclusion_bayes_factor("supp").log == pytest.approx(overall, abs=0.002)
    found = teeth.inclusion_bayes_factor("supp", matched=True)
    assert found.log == pytest.approx(matched, abs=0.002)
    assert 0 < found.error < 0.001
    assert teeth.terms.matched_log_bayes_factor.iloc[2] == pytest.approx(full - both, abs=0.002)


def test_models_respect_marginality():
    fit = op.anova("y ~ a * b * c", crossed({"a": 2, "b": 3, "c": 2}, 3), tolerance=0.01)
    assert len(fit.table) == 19
    assert fit.table.posterior.sum() == pytest.approx(1)
    with pytest.raises(op.OnePriorError, match="only with its margins"):
        fit.bayes_factor(["a", "a:b"], [])


def test_a_kept_term_leaves_the_others_their_prior():
    fit = op.anova("y ~ a + b + x", crossed({"a": 2, "b": 3}, 3), keep="a", model_prior=0.3)
    assert fit.terms.prior.tolist() == pytest.approx([1, 0.3, 0.3])


def test_effects_match_a_gibbs_sampler():
    frame = crossed({"a": 3, "s": 4}, 3, keep=0.8)
    frame["y"] += 5 + shifts(frame, ["s"]) + shifts(frame, ["a"]) + frame.x
    blocks = [oracle.columns(frame, term, ["s"]) for term in ("a", "x", "s")]
    beta, _ = oracle.gibbs(blocks, frame.y.to_numpy(), [0.5, 2**0.5 / 4, 1])
    effects = beta[:, 1:3] @ oracle.linalg.helmert(3)
    draws = np.column_stack([beta[:, 0], effects, beta[:, 3] / frame.x.std(ddof=0)])
    fit = op.anova("y ~ a + x", frame, random="s", rng=0)
    found = fit.effects(0.9, model=["a", "x", "s"])
    expected = [draws.mean(axis=0), draws.std(axis=0), *np.quantile(draws, [0.05, 0.95], axis=0)]
    gaps = (found.to_numpy().T[:4] - expected) / expected[1]
    assert abs(gaps[:, 1:]).max() < 0.03
    assert abs(gaps[:, 0]).max() < 0.1  # the grand mean has heavy tails
    means = fit.means("a", model=["a", "x", "s"])["mean"]
    assert means.to_numpy() == pytest.approx(draws[:, 0].mean() + expected[0][1:4], abs=0.02)


def test_effects_are_averaged_over_the_models():
    fit = op.anova("len ~ supp", TEETH, rng=0)
    share, alone = fit.inclusion["supp"], fit.effects(model=["supp"]).loc["supp", "OJ"]
    averaged = fit.effects().loc["supp", "OJ"]
    assert averaged["mean"] == pytest.approx(share * alone["mean"], rel=0.005)
    second = share * (alone["mean"] ** 2 + alone.sd**2)
    assert averaged["mean"] ** 2 + averaged.sd**2 == pytest.approx(second, rel=0.005)
    assert fit.effects(0.5).loc["supp", "OJ"].lower == 0


def test_pairs(teeth):
    pairs = teeth.pairwise("dose")
    assert pairs.index.tolist() == [("0.5", "1"), ("0.5", "2"), ("1", "2")]
    assert pairs.prior_odds.tolist() == pytest.approx([0.587] * 3, abs=1e-3)
    assert pairs.difference.tolist() == pytest.approx([-9.13, -15.495, -6.365], rel=0.03)
    # With two levels, equal means drop the term, and there is nothing to adjust for.
    fit = op.anova("RT ~ shape + color", PUZZLES, subject="ID", rng=0)
    pair, whole = fit.pairwise("shape").iloc[0], fit.bayes_factor(["shape", "color"], ["color"])
    assert_close(op.Estimate(pair.log_bayes_factor, pair.error), whole)
    assert pair.posterior == pytest.approx(special.expit(whole.log), abs=1e-3)


@pytest.mark.parametrize("formula", ["y ~ a", "y ~ a * b"])
def test_pairs_that_share_an_integral_match_their_own(formula):
    frame = crossed({"a": 7, "b": 2}, 6, keep=0.8)
    frame["y"] += 0.5 * shifts(frame, ["a"]) + 8 * (frame.a == "a6")
    fit = op.anova(formula, frame, rng=0)
    for pair in fit.pairwise("a").iloc[::5].itertuples():
        equal = fit.full.restrict(" = ".join(pair.Index), "jeffreys")
        expected = fit.full.evidence(rng=1) / equal.evidence(rng=2)
        assert_close(op.Estimate(pair.log_bayes_factor, pair.error), expected)


@pytest.mark.parametrize("compile_above", [0, 10**9])
def test_rounding_raises_no_hill_at_a_huge_g(compile_above, monkeypatch):
    monkeypatch.setattr(local, "COMPILE_ABOVE", compile_above)
    frame = crossed({"s": 30, "a": 3, "b": 2}, 10, keep=0.8)
    full = op.anova("y ~ a * b", frame, subject="s", keep="a:b", tolerance=0.05).full
    posterior = full.family.posterior(full.prior, full.data)
    far = np.multiply.outer(np.arange(15, 60, 0.5), np.eye(7)).reshape(-1, 7)
    with np.errstate(invalid="ignore"):
        assert np.nanmax(posterior.log_density(far)) < posterior.log_density(np.zeros((1, 7)))[0]


def test_subjects_get_their_own_slopes():
    frame = crossed({"s": 20, "a": 2}, 50)
    sign = np.where(frame.s.str[1:].astype(int) % 2, 1, -1)
    frame["y"] += (5 * sign + 0.4) * (frame.a == "a1")
    assert float(op.anova("y ~ a", frame, subject="s", rng=0).bayes_factor()) < 1
    assert float(op.anova("y ~ a", frame, random="s", rng=0).bayes_factor()) > 10


@pytest.mark.parametrize(("repeats", "slopes"), [(1, ["s:a", "s:b"]), (2, ["s:a", "s:b", "s:a:b"])])
def test_slopes_are_for_what_varies_within_subjects(repeats, slopes):
    frame = crossed({"s": 8, "a": 2, "b": 2}, repeats)
    frame["group"] = frame.s < "s4"
    fit = op.anova("y ~ a * b + group * a", frame, subject="s", tolerance=0.01)
    assert fit.to_dict()["random"] == ["s", *slopes]
    assert fit.evidence(["a"]) is fit.evidence(["s", "a", "a:s"])
    assert fit.evidence("subjects only") is fit.evidence([])
    assert fit.means("group").index.tolist() == ["False", "True"]


def test_a_stated_slope_counts_among_the_subjects_terms():
    fit = op.anova("RT ~ shape * color", PUZZLES, subject="ID", random="shape:ID", tolerance=0.01)
    assert fit.to_dict()["random"] == ["shape:ID", "ID", "ID:color"]


def test_random_factors_may_be_in_the_formula():
    expected = op.anova("RT ~ shape + color", PUZZLES, random=["ID"], rng=0).table
    for formula in ("RT ~ .", "RT ~ shape + C(ID) + color"):
        assert op.anova(formula, PUZZLES, random=["ID"], rng=0).table.equals(expected)


def test_labels_units_and_unused_levels_do_not_matter(teeth):
    dose = TEETH.dose.map({0.5: "z", 1: "y", 2: "x"}).astype("category").cat.add_categories("w")
    other = TEETH.assign(len=1000 * TEETH.len + 1e6, dose=dose)[::-1]
    fit = op.anova("len ~ dose * supp", other, rng=1)
    assert_close(fit.bayes_factor(["supp:dose", "supp", "dose"]), teeth.bayes_factor())
    tiny = op.anova("len ~ supp * I(dose * 1e-8)", TEETH, rng=1).bayes_factor()
    assert_close(tiny, op.anova("len ~ supp * dose", TEETH, rng=2).bayes_factor())
    assert len(op.anova("len ~ C(dose > 0.7)", TEETH).means("C(dose > 0.7)")) == 2


def test_every_model_has_the_same_rows():
    gappy = TEETH.assign(dose=TEETH.dose.mask(TEETH.index < 2))
    fit = op.anova(BOTH, gappy)
    assert_close(fit.evidence(["supp"]), op.anova("len ~ supp", TEETH[2:]).evidence(["supp"]))
    assert (fit.n, fit.left_out) == (58, 2)
    assert "leaves out 2" in repr(fit)


def test_notes():
    assert "one odd level" in op.anova("y ~ a", crossed({"a": 12}, 200)).notes[0]
    assert "Write C(dose)" in op.anova("len ~ dose", TEETH).notes[0]
    level = TEETH.assign(len=TEETH.len.mask(TEETH.supp == "VC", 3.0))
    assert "constant in the group with supp = 'VC'" in op.anova("len ~ supp", level).notes[0]


@pytest.mark.parametrize(
    ("formula", "frame", "options", "message"),
    [
        (BOTH, TEETH[10:], {}, "supp = 'VC' and dose = '0.5'.*empty cell.*inestimable"),
        (BOTH, TEETH[::10], {}, "too few observations"),
        (BOTH, TEETH[:30], {}, "'supp' is constant"),
        (BOTH, TEETH.assign(len=3.0), {}, "response 'len' is constant"),
        (BOTH, TEETH.assign(len=TEETH.dose), {}, "constant within every group"),
        ("len ~ supp + x", TEETH.assign(x=2.0), {}, "'x' is constant"),
        ("len ~ supp + b", TEETH.assign(b=TEETH.supp), {}, "'b' is inestimable"),
        ("len ~ supp + supp:dose", TEETH, {}, r"write supp \* dose"),
        ("len ~ dose + C(dose)", TEETH, {}, "'dose' more than once"),
        ("len ~ supp", TEETH.assign(s=range(60)), {"subject": "s"}, "'s' has one row"),
        ("RT ~ shape", PUZZLES, {"subject": "id"}, "Did you mean 'ID'"),
        ("RT ~ shape", PUZZLES, {"random": ["block"]}, "no column 'block'"),
        ("RT ~ shape", PUZZLES, {"random": ["1 | ID"]}, "A random term looks like"),
        ("RT ~ shape", PUZZLES, {"random": ["shape"]}, "Every term .* is random"),
        ("RT ~ shape", PUZZLES, {"subject": "RT"}, "the response"),
        ("RT ~ shape", PUZZLES, {"prior": op.priors.GPrior()}, "takes op.priors.Effects"),
        ("y ~ a*b*c*d*e*f", crossed(dict.fromkeys("abcdef", 2)), {}, "more than 8,192 models"),
    ],
)
def test_bad_input_names_its_cause(formula, frame, options, message):
    with pytest.raises(op.OnePriorError, match=message):
        op.anova(formula, frame, **options)


def test_the_command(capsys):
    arguments = ["anova", str(TESTS / "datasets" / "puzzles.csv"), "RT ~ shape * color"]
    arguments += ["--random", "ID", "--effects", "--pairwise", "shape"]
    assert main([*arguments, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["best"] == ["shape", "color", "ID"]
    assert record["log_bayes_factor"] == pytest.approx(13.11174 - 11.62193, abs=0.002)
    assert (len(record["effects"]), len(record["pairwise"]["shape"])) == (9, 1)
    assert main(arguments) == 0
    assert "round - square" in capsys.readouterr().out
