import pandas as pd
import pytest

import oneprior as op
from oneprior.data.variables import variable


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1.5, 2.5, "twelve", 4.0], "'twelve' in column 'x', row 2 is not a number"),
        (["0", "1", "0", "1", "1", "?"], r"'\?' in column 'x', row 5"),
        (["n.d."] * 9 + ["0.1", "0.4", "0.3"], "'n.d.' in column 'x', row 0"),
        (["1,5", "2,5", "1,5", "2,5"], "numbers as text"),
        (["1.5", "2.5", "3.5", "4.5"], "numbers as text"),
        ([f"{k % 20} kg" for k in range(200)], "measurements"),
        (["Ohio", "Utah", "Iowa", "Maine"], r"labels for the rows.*y ~ \. - x"),
        (["male", "female", "Male", "female", "male"], "'Male' in column 'x', row 2.*'male'"),
    ],
)
def test_doubtful_text_is_a_factor_only_when_declared(cells, message):
    column = pd.Series(cells, name="x")
    with pytest.raises(op.OnePriorError, match=message):
        variable(column, factor=False)
    assert len(variable(column, factor=True).categories) == len(set(cells))


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["4", "6", "8"] * 3, ["4", "6", "8"]),
        (["AA", "Aa", "aa"] * 3, ["AA", "Aa", "aa"]),
        (["None", " low", "low ", "", None, "None"], ["None", "low"]),
        (["0", "low", "high"] * 3, ["0", "high", "low"]),
    ],
)
def test_plain_factors(cells, levels):
    assert list(variable(pd.Series(cells, name="x"), factor=False).categories) == levels
