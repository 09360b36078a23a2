"""The estimators, under scikit-learn's own checks and beside the analyses that they wrap."""

import os

import numpy as np
import pytest
from samples import simulated
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import oneprior as op
from oneprior.sklearn import (
    AveragingClassifier,
    AveragingRegressor,
    ProjectionClassifier,
    ProjectionRegressor,
)

SLOW = "ONEPRIOR_SLOW_TESTS" in os.environ
PRIOR = None if SLOW else op.priors.Normal(0, 0.1)
FRAME = simulated(120, 5)
X, Y = FRAME.drop(columns="y"), FRAME.y


@parametrize_with_checks([AveragingRegressor(), ProjectionRegressor()])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_the_regressors(estimator, check):
    check(estimator)


# Beyond the checks of the interface, these fit many separated data sets, which takes minutes.
@parametrize_with_checks([AveragingClassifier(prior=PRIOR), ProjectionClassifier()], legacy=SLOW)
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_the_classifiers(estimator, check):
    check(estimator)


def test_separated_classes_still_have_coefficients():
    model = AveragingClassifier(random_state=0).fit(np.arange(8.0)[:, None], [*"aaaabbbb"])
    assert model.coef_[0, 0] > 0
    assert model.predict([[0], [7]]).tolist() == ["a", "b"]


def test_averaging_is_the_regression():
    fit, model = op.regression("y ~ .", FRAME), AveragingRegressor().fit(X, Y)
    assert model.inclusion_ == pytest.approx(fit.inclusion.to_numpy())
    mean, sd = model.predict(X, return_std=True)
    assert mean == pytest.approx(X.to_numpy() @ model.coef_ + model.intercept_)
    assert sd == pytest.approx(fit.predict(X, level=None)["sd"].to_numpy())


def test_a_constant_feature_and_one_called_y():
    features = X.assign(x3=1.0).rename(columns={"x1": "y", "x2": "a b"})
    model = ProjectionRegressor(random_state=0).fit(features, Y)
    assert model.get_feature_names_out().tolist() == ["y", "a b"]
    least_squares = LinearRegression().fit(X[["x1", "x2"]], Y).coef_
    assert model.coef_ == pytest.approx([*least_squares, 0, 0, 0], rel=0.05)


@pytest.mark.parametrize("estimator", [AveragingRegressor, ProjectionRegressor])
def test_a_response_without_noise(estimator):
    model = estimator(random_state=0).fit(X, 3 + 2 * X.x2 - X.x4)
    assert model.coef_ == pytest.approx([0, 2, 0, -1, 0], abs=1e-4)


def test_pipelines():
    selecting = make_pipeline(
        StandardScaler(), ProjectionRegressor(size=2, random_state=0), LinearRegression()
    )
    direct = cross_val_score(LinearRegression(), X[["x1", "x2"]], Y, cv=3)
    assert cross_val_score(selecting, X, Y, cv=3) == pytest.approx(direct)
    labels = np.where(Y.median() < Y, "high", "low")
    classifying = make_pipeline(StandardScaler(), ProjectionClassifier(random_state=0))
    assert classifying.fit(X, labels).score(X, labels) > 0.65
    assert classifying[-1].coef_[0, 0] < 0  # x1 makes "low" less likely
