import numpy as np
import pytest
from samples import dataset

import oneprior as op

CARS = dataset("mtcars.csv")


def test_a_partial_correlation_loses_a_row_for_each_variable_given():
    precision = np.linalg.inv(CARS[["mpg", "hp", "wt", "qsec"]].cov())
    r = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    expected = pytest.approx(op.correlation_from_stats(r, 30).bayes_factor().log)
    given = CARS[["wt", "qsec"]]
    for fixed in (given, given.assign(sum=CARS.wt + CARS.qsec, one=1), [CARS.wt * 1e-8, CARS.qsec]):
        assert op.correlation(CARS.mpg, CARS.hp, given=fixed).bayes_factor().log == expected
    assert op.correlation_from_stats(r, 32, given=2).bayes_factor().log == expected


def test_units_do_not_matter():
    result = op.correlation(1000 * CARS.mpg + 1e6, CARS.hp * 1e-8)
    assert result.statistics["r"] == pytest.approx(CARS.mpg.corr(CARS.hp), rel=1e-12)


def test_each_column_has_its_own_complete_rows():
    cars = CARS.assign(hp=CARS.hp.mask(CARS.index < 3), wt=CARS.wt.mask(CARS.index == 9))
    together = op.correlation(cars.mpg, cars[["hp", "disp"]], given=cars.wt)
    assert together.table["n"].to_dict() == {"hp": 28, "disp": 31}
    rows = cars.dropna()
    alone = op.correlation(rows.mpg, rows.hp, given=rows.wt)
    assert together["hp"].bayes_factor().log == pytest.approx(alone.bayes_factor().log)
    assert "left out as missing" in repr(together)
