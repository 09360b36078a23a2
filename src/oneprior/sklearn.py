"""scikit-learn estimators, for model averaging and for selection by projection.

Each column of X is one term. The full result of a fit is in `result_`.

>>> from oneprior.sklearn import ProjectionRegressor
>>> import oneprior as op
>>> cars = op.read("tests/datasets/mtcars.csv")
>>> model = ProjectionRegressor(random_state=0).fit(cars[["qsec", "hp", "wt"]], cars["mpg"])
>>> model.get_feature_names_out().tolist()
['hp', 'wt']
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from oneprior.analyses.regression import regression
from oneprior.analyses.select import select
from oneprior.errors import OnePriorError
from oneprior.numerics import Floats
from oneprior.priors import GPrior, Prior, ZellnerSiow

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError('These need scikit-learn: pip install "oneprior[sklearn]".') from error

__all__ = [
    "AveragingClassifier",
    "AveragingRegressor",
    "ProjectionClassifier",
    "ProjectionRegressor",
]


EXACT = 1e-10  # of y's variance, left by a fit that counts as exact


def _default_prior(X: Floats, y: Floats, family: str) -> Prior:
    """Zellner–Siow, unless y has no noise: that sends g to infinity, so a large g stands in."""
    if family != "gaussian":
        return ZellnerSiow()
    centred, target = X - X.mean(axis=0), y - y.mean()
    slopes, _, rank, _ = np.linalg.lstsq(centred, target)
    exact = rank < len(y) - 1 and np.var(target - centred @ slopes) < EXACT * np.var(y)
    return GPrior(1 / EXACT) if exact else ZellnerSiow()


class _Estimator(BaseEstimator):
    """Between arrays and the frames that the analyses take."""

    result_: Any

    def _analyse(self, frame: pd.DataFrame, **options: Any) -> None:
        raise NotImplementedError

    def _means(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.result_.predict(frame, level=None)

    def _fit(self, X: Floats, y: Floats, family: str) -> Self:
        # A constant column is an error in an analysis, but any fold may have one.
        self._varying = np.ptp(X, axis=0) > 0
        if not self._varying.any():
            raise OnePriorError("Every column of X is constant, so there is nothing to fit.")
        frame = self._frame(X)
        response = "y" + "_" * max((len(c) for c in frame if c.rstrip("_") == "y"), default=0)
        self._analyse(
            frame.assign(**{response: y}),
            formula=f"{response} ~ .",
            family=family,
            prior=_default_prior(X, y, family) if self.prior is None else self.prior,
            rng=int(check_random_state(self.random_state).randint(2**31)),
        )
        return self

    def _frame(self, X: Floats) -> pd.DataFrame:
        return pd.DataFrame(X, columns=self._names()).loc[:, self._varying]

    def _names(self) -> list[str]:
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _by_feature(self, values: pd.Series) -> Floats:
        return values.reindex(self._names(), fill_value=0.0).to_numpy()

    def _keep_coefficients(self, coefficients: pd.DataFrame) -> None:
        means = coefficients["mean"]
        means = means.fillna(coefficients.get("median", means))  # separation leaves no mean
        self.intercept_, self.coef_ = means.iloc[0], self._by_feature(means.iloc[1:])

    def _predicted(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self._means(self._frame(validate_data(self, X, dtype=float, reset=False)))


class _Regressor(RegressorMixin, _Estimator):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=3)
        return self._fit(X, y.astype(float), self.family)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictive means, and on request the sds, as scikit-learn's BayesianRidge does."""
        mean, sd = self._predicted(X)[["mean", "sd"]].to_numpy().T.copy()
        return (mean, sd) if return_std else mean

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "poisson"
        return tags


class _Classifier(ClassifierMixin, _Estimator):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=3)
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise OnePriorError(
                f"Only binary classification is supported. The type of the target is {kind}. "
                "Wrap this estimator in OneVsRestClassifier."
            )
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise OnePriorError("y has only one class, and a classifier needs two.")
        self._fit(X, codes.astype(float), "binomial")
        self.intercept_, self.coef_ = np.atleast_1d(self.intercept_), np.atleast_2d(self.coef_)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, averaged over the posterior."""
        second = self._predicted(X)["mean"].to_numpy()
        return np.column_stack([1 - second, second])

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class."""
        return special.logit(self.predict_proba(X)[:, 1].clip(1e-300, 1 - 1e-16))

    def predict(self, X: Any) -> Any:
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class _Averaging(_Estimator):
    def _analyse(self, frame: pd.DataFrame, **options: Any) -> None:
        names = "rule", "model_prior", "method", "tolerance", "n_jobs"
        own = {name: getattr(self, name) for name in names}
        self.result_ = regression(data=frame, **own, **options)
        self.inclusion_ = self._by_feature(self.result_.inclusion)
        self._keep_coefficients(self.result_.coefficients)


class _Projection(SelectorMixin, _Estimator):
    def _analyse(self, frame: pd.DataFrame, **options: Any) -> None:
        own = {name: getattr(self, name) for name in ("reference", "max_size", "method", "folds")}
        # A stated size needs no suggestion, and so no search in each fold.
        self.result_ = select(data=frame, validate_search=self.size is None, **own, **options)
        self.projection_ = self.result_.project(self.size)
        self._keep_coefficients(self.projection_.coefficients)

    def _means(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.projection_.predict(frame, level=None)

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        return np.isin(self._names(), self.projection_.terms)


class AveragingRegressor(_Averaging, _Regressor):
    """`op.regression`, for family="gaussian" or "poisson": the average over all subsets.

    A fit has `coef_`, `intercept_`, and each feature's probability in `inclusion_`.
    """

    def __init__(
        self,
        *,
        family: str = "gaussian",
        prior: Prior | None = None,
        rule: Any = None,
        model_prior: str | float = "beta-binomial",
        method: str = "auto",
        tolerance: float | None = None,
        n_jobs: int = 1,
        random_state: Any = None,
    ) -> None:
        self.family, self.prior, self.rule, self.model_prior = family, prior, rule, model_prior
        self.method, self.tolerance = method, tolerance
        self.n_jobs, self.random_state = n_jobs, random_state


class AveragingClassifier(_Averaging, _Classifier):
    """The same for logistic regression on two classes."""

    def __init__(
        self,
        *,
        prior: Prior | None = None,
        rule: Any = None,
        model_prior: str | float = "beta-binomial",
        method: str = "auto",
        tolerance: float | None = None,
        n_jobs: int = 1,
        random_state: Any = None,
    ) -> None:
        self.prior, self.rule, self.model_prior = prior, rule, model_prior
        self.method, self.tolerance = method, tolerance
        self.n_jobs, self.random_state = n_jobs, random_state


class ProjectionRegressor(_Projection, _Regressor):
    """`op.select`, for family="gaussian" or "poisson": the suggested submodel, or one of `size`.

    It is a feature selector too, with `transform` and `get_support`.
    """

    def __init__(
        self,
        *,
        family: str = "gaussian",
        size: int | None = None,
        prior: Prior | None = None,
        reference: str = "auto",
        max_size: int | None = None,
        method: str = "auto",
        folds: int = 10,
        random_state: Any = None,
    ) -> None:
        self.family, self.size, self.prior, self.reference = family, size, prior, reference
        self.max_size, self.method, self.folds = max_size, method, folds
        self.random_state = random_state


class ProjectionClassifier(_Projection, _Classifier):
    """The same for logistic regression on two classes."""

    def __init__(
        self,
        *,
        size: int | None = None,
        prior: Prior | None = None,
        reference: str = "auto",
        max_size: int | None = None,
        method: str = "auto",
        folds: int = 10,
        random_state: Any = None,
    ) -> None:
        self.size, self.prior, self.reference = size, prior, reference
        self.max_size, self.method, self.folds = max_size, method, folds
        self.random_state = random_state
