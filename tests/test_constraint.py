import math

import numpy as np
import pytest

from oneprior import Constraint, Graph, Independent, OnePriorError


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("theta = 1/2", (0.5, 0.5)),
        ("theta == 2^-1", (0.5, 0.5)),
        ("theta > 1/2", (0.5, math.inf)),
        ("1 >= 2 * theta", (-math.inf, 0.5)),
        ("−2 < b ≤ 2", (-2, 2)),
        ("lambda > 1 & lambda < sqrt(9)", (1, 3)),
        ("0 < µ, µ < 1", (0, 1)),
        ("a = b", None),
        ("exp(a) = 1", None),
    ],
)
def test_interval(text, bounds):
    assert Constraint(text).interval() == bounds


def test_names_stay_as_written():
    constraint = Constraint("`0.5` < low dose < Sepal.Width < µ < notch", ["low dose", "0.5"])
    names = ["0.5", "low dose", "Sepal.Width", "µ", "notch"]
    assert sorted(map(str, constraint.parameters)) == sorted(names)
    assert not Constraint("notch > 0").complement
    assert Constraint("not -1 < a < 1").complement


def test_linear_systems():
    equal, greater = Constraint("a = b + 1, (a, b) > (c[0] + c[1]) / 2").linear(
        ["a", "b", "c[0]", "c[1]"]
    )
    assert (equal.matrix.tolist(), equal.constant.tolist()) == ([[1, -1, 0, 0]], [-1])
    assert greater.matrix.tolist() == [[1, 0, -0.5, -0.5], [0, 1, -0.5, -0.5]]
    assert Constraint("a * b = 1").linear(["a", "b"]) is None


def test_values():
    values = {"a": np.array([1.0, 2.0]), "b": 0.5}
    assert Constraint("a = 0 and logit(b) = a[1]").residuals(values).tolist() == [1, 2, -2]
    assert Constraint("b < a[0]^2").margins(values).tolist() == [0.5]
    with pytest.raises(OnePriorError, match="indices start at 0"):
        Constraint("a[2] = 0").residuals(values)
    with pytest.raises(OnePriorError, match="no parameter 'c'"):
        Constraint("c = 0").residuals(values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("theta", "needs one of"),
        ("theta >", "write relations"),
        ("a != 0", "only ="),
        ("a < 0 or a > 1", 'no "or"'),
        ("not a = 0", "full model"),
        ("1 < 2", "two numbers"),
        ("a = 1/0", "infinite"),
        ("a = 9^9^9", "infinite"),
        ("print(1) = a", "no function 'print'"),
        ("a = 'text'", "only parameters"),
        ("a[b] = 0", "whole number"),
        ("1 < a < 0", "No value of a"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(OnePriorError, match=cause):
        Constraint(text).interval()


def test_malformed_structures():
    with pytest.raises(OnePriorError, match="named twice"):
        Independent(0, 1, given=1)
    with pytest.raises(OnePriorError, match="two different"):
        Graph([(0, 0)])
