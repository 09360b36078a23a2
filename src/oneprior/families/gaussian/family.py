"""Independent rows from one multivariate normal law."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.families.base import Family
from oneprior.families.gaussian.kernel import RULES, Wisharts
from oneprior.families.gaussian.moments import Moments, read_rows
from oneprior.families.markov.derived import Derived, Factored
from oneprior.families.markov.family import Markov, Stated, Unsized
from oneprior.families.markov.integrand import Values
from oneprior.families.markov.predictive import Predictive, Source
from oneprior.families.markov.structure import Structure
from oneprior.numerics import Floats
from oneprior.priors import InverseGamma, InverseWishart, Jeffreys, Prior, StudentT
from oneprior.priors.base import numbers, positive_definite, text
from oneprior.priors.improper import Reference
from oneprior.priors.law import Law
from oneprior.priors.normal_wishart import NormalInverseWishart, mean_vector


class MultivariateNormal(Markov):
    """Each row is Normal(mean, covariance).

    With the `mean` known, as a vector or one number for all, the conjugate prior is an
    InverseWishart. With none given it is a NormalInverseWishart. `names` lets submodels call the
    variables by name, and picks those columns of a data frame.

    >>> import oneprior as op
    >>> prior = op.priors.InverseWishart(df=4, scale=[[2, 0.6], [0.6, 1.5]])
    >>> pair = op.Model(MultivariateNormal(mean=0), prior)
    >>> pair.restrict(op.Independent(0, 1), rule="jeffreys").prior
    InverseGamma(2, 1) x InverseGamma(2, 0.75)
    """

    named_rules = RULES

    def __init__(
        self, mean: ArrayLike | None = None, *, names: Iterable[Hashable] | None = None
    ) -> None:
        super().__init__(names)
        self.mean: Any = None if mean is None else numbers("The known mean", mean, dimensions=1)
        self.parameters = ("mean", "covariance") if mean is None else ("covariance",)

    def __repr__(self) -> str:
        return f"MultivariateNormal({'' if self.mean is None else f'mean={text(self.mean)}'})"

    def kernel(self, prior: Any) -> Wisharts:
        if self.mean is None and isinstance(prior, NormalInverseWishart):
            centre, weight = prior.centre, prior.weight
        elif self.mean is not None and isinstance(prior, InverseWishart):
            centre, weight = self._known(len(prior.scale)), math.inf
        else:
            raise OnePriorError(
                f"{self!r} cannot take the prior {prior!r}. With a known mean, as in "
                "MultivariateNormal(mean=0), give an InverseWishart; with none, a "
                "NormalInverseWishart. Mixtures, Jeffreys(), Flat() and a dict of laws for "
                f"{' and '.join(self.parameters)} also work."
            )
        return Wisharts(Structure.saturated(len(centre)), (prior.df,), prior.scale, centre, weight)

    def side_by_side(self, laws: list[Any]) -> Wisharts:
        from scipy.linalg import block_diag

        laws = [
            InverseWishart(2 * law.shape, 2 * law.scale) if isinstance(law, InverseGamma) else law
            for law in laws
        ]
        if self.mean is None or not all(isinstance(law, InverseWishart) for law in laws):
            raise OnePriorError(
                "A Product here needs a known mean, and InverseWishart or InverseGamma laws."
            )
        scale, dfs = block_diag(*(law.scale for law in laws)), tuple(law.df for law in laws)
        structure = Structure.apart([len(law.scale) for law in laws])
        return Wisharts(structure, dfs, scale, self._known(len(scale)), math.inf)

    def derived(self, prior: Any) -> Derived:
        law = super().derived(prior)
        kernel = law.kernel
        if not isinstance(kernel, Wisharts) or (kernel.weight < math.inf) != (self.mean is None):
            raise OnePriorError(
                f"The prior {prior!r} was derived for another family than {self!r}."
            )
        return law

    def point(self, value: Any) -> Values:
        given = value if isinstance(value, dict) else {"covariance": value}
        if set(given) != set(self.parameters):
            raise OnePriorError(f"{self!r} needs a value for {' and '.join(self.parameters)}.")
        covariance = positive_definite("The covariance", given["covariance"])
        mean = mean_vector("The mean", given.get("mean", self.mean), len(covariance))
        return {"mean": mean, "covariance": covariance}

    def statistics(self, data: Any, shape: tuple[int, ...] | None) -> Moments:
        if isinstance(data, Moments):
            return data
        if self.names and hasattr(data, "columns"):
            for name in (name for name in self.names if name not in list(data.columns)):
                raise OnePriorError(f"The data have no column {name!r}.")
            data = data[list(self.names)]
        size = shape[0] if shape else len(self.names) or (np.ndim(self.mean) and len(self.mean))
        return Moments.of(read_rows(data, size or None))

    def shape_at(self, values: Values) -> tuple[int, ...]:
        return values["covariance"].shape[-1:]

    def ways(self, shape: tuple[int, ...]) -> int:
        return shape[0]

    def filled(self, values: Values) -> Values:
        mean: Any = values.get("mean", self.mean)
        shape = values["covariance"].shape[:-1]
        shared = "mean" in values and np.ndim(mean) == 1
        return values | {"mean": np.broadcast_to(mean[:, None] if shared else mean, shape)}

    def log_likelihood(self, values: Values, statistics: Moments) -> Any:
        return log_likelihood(values, statistics)

    def next(self, law: Source, shape: tuple[int, ...], n: int) -> "NextRows":
        return NextRows(law, shape, n)

    def _known(self, size: int) -> Floats:
        return mean_vector("The known mean", self.mean, size)

    def _reference(self, prior: Reference, statistics: Any) -> Prior:
        raise Unsized(
            f"The prior {prior!r} on a covariance is improper, so its evidence and predictions "
            "would hang on an arbitrary constant. Update it first, or state a proper prior."
        )

    def _after(self, prior: Any, statistics: Any, effort: Effort) -> Any:
        if not isinstance(prior, Reference):
            return super()._after(prior, statistics, effort)
        n, size, free = statistics.n, len(statistics.mean), self.mean is None
        lost = 0 if isinstance(prior, Jeffreys) else size + 1 + free
        scale = statistics.products if free else statistics.about(self._known(size))
        if n < (least := size + max(lost, free)):
            raise OnePriorError(
                f"The posterior is improper: under {prior!r}, {size} variables need at least "
                f"{least} rows, and there are {n}."
            )
        units = np.sqrt(np.diag(scale)) + 1e-150
        if np.linalg.eigvalsh(scale / np.outer(units, units))[0] < 1e-13:
            raise OnePriorError(
                f"The posterior under {prior!r} is improper, because a column is constant or a "
                "combination of the others. Leave it out, or state a proper prior."
            )
        if free:
            return NormalInverseWishart(statistics.mean, n, n - lost, scale)
        return InverseWishart(n - lost, scale)

    def _general(self, prior: Any) -> tuple[Family, Prior]:
        from numpyro import distributions as dist

        from oneprior.families.markov.general import general

        def row(p: Any) -> Any:
            mean = p.get("mean", self.mean) + np.zeros(len(p["covariance"]))
            return dist.MultivariateNormal(mean, p["covariance"])

        laws = {"covariance": prior}
        if isinstance(prior, NormalInverseWishart):
            laws = {
                "covariance": prior.covariance,
                "mean": lambda p: dist.MultivariateNormal(
                    prior.centre, p["covariance"] / prior.weight
                ),
            }
        return general(self, row, prior.laws if isinstance(prior, Stated) else laws)

    def _equations(self, structure: Structure, shape: tuple[int, ...]) -> list[str]:
        """Each missing edge's concentration, among the variables up to its block, is zero."""
        equations = []
        for members, parents, others in structure:
            among = [*parents, *others, *members]
            equations += [
                f"({_minor([v for v in among if v != a], [v for v in among if v != b])})"
                f" / ({_minor(among, among)}) = 0"
                for a in members
                for b in others
            ]
        return equations


def _minor(rows: list[int], columns: list[int]) -> str:
    """A determinant of the covariance, as text."""
    if len(rows) > 5:
        raise OnePriorError(
            "With more than 5 variables, independences take only the rules that have names."
        )
    if not rows:
        return "1"
    return "".join(
        f"{'+-'[k % 2]}covariance[{rows[0]}, {column}]"
        f" * ({_minor(rows[1:], columns[:k] + columns[k + 1 :])})"
        for k, column in enumerate(columns)
    )


def log_likelihood(values: Values, statistics: Moments) -> Any:
    covariance = values["covariance"]
    spread = np.linalg.solve(covariance, statistics.about(values["mean"]))
    volume = statistics.n * np.linalg.slogdet(math.tau * covariance)[1]
    return -(volume + np.einsum("...ii", spread)) / 2


class NextRows(Predictive):
    """The next row, which is multivariate t under a conjugate prior; or a matrix of the next n."""

    log_likelihood = staticmethod(log_likelihood)

    @property
    def event(self) -> tuple[int, ...]:
        return self.shape if self.n == 1 else (self.n, *self.shape)

    def logpdf(self, x: Any) -> Any:
        return self._log_density(self._outcomes(x))

    def logpmf(self, x: Any) -> Any:
        return np.full(self._outcomes(x).shape[: -len(self.event)], -math.inf)[()]

    def mean(self) -> Floats:
        kernel = self._exact
        return np.zeros(self.event) + (kernel.centre if kernel else self._values["mean"].mean(0))

    def cov(self) -> Floats:
        """The covariance of one row."""
        if kernel := self._exact:
            return kernel.mean_covariance() * (1 + 1 / kernel.weight)
        means = Moments.of(self._values["mean"])
        return self._values["covariance"].mean(0) + means.products / means.n

    def var(self) -> Floats:
        return np.zeros(self.event) + np.diag(self.cov())

    @property
    def _exact(self) -> Any:
        return self.law.kernel if isinstance(self.law, Factored) else None

    def _statistics(self, x: Floats) -> Moments:
        return Moments.of(x[..., None, :] if self.n == 1 else x)

    def _observe(self, values: Values, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal((len(values["mean"]), self.n, *self.shape))
        roots = np.linalg.cholesky(values["covariance"], upper=True)
        return values["mean"][:, None] + noise @ roots

    def _element(self, index: tuple[int, ...]) -> Law:
        v, kernel = index[-1], self._exact
        for block, df in zip(kernel.structure, kernel.dfs, strict=True) if kernel else ():
            if v in block.members and not block.parents:
                delta = df - len(block.members) + 1
                spread = kernel.scale[v, v] * (1 + 1 / kernel.weight) / delta
                return StudentT(delta, kernel.centre[v], math.sqrt(spread))
        return super()._element(index)
