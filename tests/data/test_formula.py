import numpy as np
import pytest
from samples import simulated

import oneprior as op
from oneprior.data.design import Design
from oneprior.data.formula import Formula

NAMES = ["y", "x", "body mass", "M.F", "âge", "degree", "a-b", "log(x)", "class", "C", "2020"]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("y ~ body mass + M.F + âge", ["body mass", "M.F", "âge"]),
        ("y ~ `body mass` + `a-b` + Q('2020')", ["body mass", "a-b", "2020"]),
        ("y ~ log(M.F) + sqrt(body mass) + a\u0302ge", ["log(M.F)", "sqrt(body mass)", "âge"]),
        ("y ~ poly(x, degree=2) + degree", ["poly(x, degree=2)", "degree"]),
        ("y ~ C(C) + class", ["C(C)", "class"]),
        ("y ~ (x + C)^2", ["x", "C", "x:C"]),
        ("log(y) ~ . - x - `a-b`", [name for name in NAMES if name not in ("y", "x", "a-b")]),
    ],
)
def test_names_need_no_quotes_unless_they_look_like_formula(text, terms):
    assert list(Formula(text, NAMES).terms) == terms


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ bodymass", "Did you mean 'body mass'"),
        ("Y ~ x", "no column 'Y'. Did you mean 'y'"),
        ("y ~ . - degre", "Did you mean 'degree'"),
        ("y ~ log(degre)", "no column 'degre'"),
        ("y ~ `body mas`", "Did you mean 'body mass'"),
        ("y ~ sqr(x)", "no function 'sqr'. Did you mean 'sqrt'"),
        ("y ~ __import__('os')", "no function '__import__'"),
        ("y ~ x - 1", "has an intercept"),
        ("y ~ 1", "no predictors"),
        ("y ~ y + x", "both sides"),
        ("y + x ~ C", "one response"),
        ("~ x", "one response"),
        ("y ~ x | C", "one response ~ a sum of terms"),
        ("y ~ x + (C", "Cannot read the formula"),
        ("y ~ x + ", "Cannot read the formula"),
        ("y = x", "looks like"),
    ],
)
def test_bad_formulas(text, message):
    with pytest.raises(op.OnePriorError, match=message):
        Formula(text, NAMES)


def test_a_name_is_never_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    frame = simulated(20, 3).rename(columns={"x1": code, "x2": "`{1/0}`", "x3": "y ~ 1"})
    assert op.regression("y ~ .", frame).inclusion.index.tolist() == list(frame)[:3]
    assert len(op.regression("y ~ (.)^2", frame).inclusion) == 6
    assert len(op.regression(f"y ~ exp(`{code}`)", frame).inclusion) == 1
    assert not (tmp_path / "ran").exists()


def design(text, frame):
    return Design(Formula(text, frame.columns), frame)


def test_a_caret_is_a_power_and_integers_do_not_overflow():
    frame = simulated(4, 1).assign(k=[8, 27, 10**7, 1])
    cube, root = design("y ~ I(k^3) + I(k^(1/3))", frame).columns.values()
    assert cube == pytest.approx([512, 19683, 1e21, 1])
    assert root[:2] == pytest.approx([2, 3])


def test_a_declared_factor_has_tidy_levels_and_takes_a_reference():
    frame = simulated(6, 1).assign(k=[0.5, 1, 2] * 2, m=[4, 6, 8, 8, 6, 4])
    assert list(design("y ~ factor(k)", frame).columns) == ["factor(k)[T.1]", "factor(k)[T.2]"]
    columns = design("y ~ C(m, contr.treatment(6))", frame).columns
    assert [name[-3:] for name in columns] == [".4]", ".8]"]


def test_a_transform_that_fails_names_the_row():
    frame = simulated(5, 1).assign(k=[1, 2, 0, 4, 5])
    with pytest.raises(op.OnePriorError, match=r"log\(k\) is not a finite number in row 2"):
        design("y ~ log(k)", frame)


def test_nesting_is_allowed_but_not_a_margin_that_two_terms_would_share():
    frame = simulated(12, 1).assign(a=list("pq") * 6, b=list("uuv") * 4)
    assert design("y ~ a / x1", frame).terms["a:x1"] == ["a[p]:x1", "a[q]:x1"]
    with pytest.raises(op.OnePriorError, match="share the margin 'x1'"):
        design("y ~ a + b + a:x1 + b:x1", frame)


def test_a_new_level_of_a_computed_factor_is_named():
    frame = simulated(6, 1).assign(k=[1, 2, 3] * 2)
    with pytest.raises(op.OnePriorError, match="18"):
        design("y ~ C(2 * k)", frame).matrix(frame.assign(k=np.full(6, 9)))
