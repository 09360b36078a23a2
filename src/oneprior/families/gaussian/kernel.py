"""Inverse Wishart laws for a Gaussian's blocks, and what each rule makes of them."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import gammaln

from oneprior.errors import OnePriorError, listing
from oneprior.estimators.steps import Step
from oneprior.families.gaussian.moments import Moments
from oneprior.families.gaussian.projection import OnConcentrations, OnVariances
from oneprior.families.gaussian.vertices import EMPTY, Vertex, orthogonal, unordered
from oneprior.families.markov.integrand import Integrand, Values
from oneprior.families.markov.kernel import Kernel
from oneprior.families.markov.structure import Block, Structure, Variables
from oneprior.numerics import Floats
from oneprior.priors.normal_wishart import MatrixNormalInverseWishart, NormalInverseWishart
from oneprior.priors.positive import InverseGamma
from oneprior.priors.wishart import InverseWishart, block
from oneprior.rules import HYPER_MARKOV, JEFFREYS, KL, Condition, Project, Rule
from oneprior.submodels import Graph, Independent

MOST_TILTED = 100  # variables; the work grows as their cube
CONDITIONS = ("concentration", "covariance", "slope", "correlation")
CONCENTRATION, COVARIANCE, SLOPE, CORRELATION = map(Condition, CONDITIONS)
VARIANCES, CONCENTRATIONS = Project("variances"), Project("concentrations")
RULES = [JEFFREYS, KL, HYPER_MARKOV, *map(Condition, CONDITIONS), CONCENTRATIONS]


@dataclass(frozen=True, eq=False)
class Wisharts(Kernel):
    """Each block's regression on its parents is as under an inverse Wishart, but with its own df.

    The mean is Normal(centre, Σ / weight), so a known one has infinite weight. A tilt is the
    determinant of the parents' covariance, to half the power of the block's size.
    """

    structure: Structure
    dfs: tuple[float, ...]
    scale: Floats
    centre: Floats
    weight: float
    tilts: tuple[Block, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.centre.shape

    def laws(self) -> list[Any]:
        return [self._law(members, parents, df) for (members, parents, _), df in self._each()]

    def split(self, values: Values) -> tuple[Any, ...]:
        return tuple(self._part(values, members, parents) for members, parents, _ in self.structure)

    def holds(self, values: Values) -> bool:
        covariance = values["covariance"]
        units = np.sqrt(np.diag(covariance))
        return bool(
            (abs(self._image(covariance) - covariance) < 1e-6 * np.outer(units, units)).all()
        )

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        root = np.empty((size, 0, 0))
        for vertex in self.vertices:
            root = vertex.grow(root, *vertex.draw(size, rng))
        return self._with_mean({"root": root}, rng)

    def after(self, statistics: Moments) -> "Wisharts":
        n = statistics.n
        return replace(
            self,
            dfs=tuple(df + n for df in self.dfs),
            scale=self.scale + statistics.about(self.centre, self.weight),
            centre=self.centre + n / (self.weight + n) * (statistics.mean - self.centre),
            weight=self.weight + n,
        )

    def log_evidence(self, statistics: Moments) -> Any:
        n, size = statistics.n, len(self.scale)
        constant = size / 2 * (n * math.log(math.tau) + math.log1p(n / self.weight))
        return self.after(statistics).log_mass() - self.log_mass() - constant

    def log_mass(self) -> Any:
        total = 0.0
        for (members, parents, _), df in self._each():
            a, b = len(parents), len(members)
            given = _log_det(self.scale, parents)
            residual = _log_det(self.scale, parents + members) - given - b * math.log(2)
            total += gammaln((df - np.arange(b)) / 2).sum() + b * (b - 1) / 4 * math.log(math.pi)
            total = total + (b * (a * math.log(math.tau) - given) - df * residual) / 2
        return total

    def log_jeffreys(self, values: Values) -> Any:
        total, covariance = 0.0, values["covariance"]
        for members, parents, _ in self.structure:
            b, given = len(members), _log_det(covariance, parents)
            power = b + 1 + len(parents) + (self.weight < math.inf)
            residual = _log_det(covariance, parents + members) - given
            total += b * (given - math.log(2)) - power * residual
        return total / 2

    def log_tilt(self, values: Values) -> Any:
        return (
            sum(len(b.members) * _log_det(values["covariance"], b.parents) for b in self.tilts) / 2
        )

    def tilted(self) -> Integrand:
        order, size = self.structure.order, len(self.scale)
        if size > MOST_TILTED:
            raise OnePriorError(
                "On this graph Jeffreys conditioning needs an integral, which takes up to "
                f'{MOST_TILTED} variables, not {size}. Use rule="hyper-markov".'
            )
        tilts = [(len(b.members), [*map(order.index, b.parents)]) for b in self.tilts]

        def advance(vertex: Vertex, state: Values, scores: Floats) -> tuple[Values, Floats]:
            *regression, logs = vertex.at(scores)
            root = vertex.grow(state["root"], *regression)
            for power, parents in tilts:
                if max(parents) == vertex.place:
                    logs += power * orthogonal(root[:, parents])[1]
            return {"root": root}, logs + vertex.log_density(*regression)

        steps = [Step(vertex.dim, functools.partial(advance, vertex)) for vertex in self.vertices]
        return Integrand(steps, {"root": EMPTY}, self._with_mean, cost=(300 + size**2) * size)

    def derive(self, structure: Structure, rule: Rule, submodel: Independent | Graph) -> "Wisharts":
        (df,), size = self.dfs, len(self.scale)
        if rule == JEFFREYS:
            heirs, tilts = structure.inherit()
            dfs = [df - sum(len(heir.members) for heir in later) for later in heirs]
            return replace(self, structure=structure, dfs=tuple(dfs), tilts=tuple(tilts))
        dfs = [df - size + len(members) + len(parents) for members, parents, _ in structure]
        if rule in (KL, VARIANCES, HYPER_MARKOV, CONCENTRATION):
            return replace(self, structure=structure, dfs=tuple(dfs))
        if rule not in RULES:
            raise OnePriorError(
                f"A Gaussian's independences have no prior by {rule}. Give op.Condition one of "
                f"{listing(CONDITIONS)}; op.Project 'variances' or 'concentrations'; either of "
                'them a function; or use "jeffreys", "kl" or "hyper-markov".'
            )
        if rule == CONCENTRATIONS:
            return self._concentrations(structure)
        if not isinstance(submodel, Independent):
            raise OnePriorError(f"To use {rule}, name the groups with op.Independent.")
        groups = range(len(dfs))[structure.groups(submodel)]
        lengths = [len(structure.blocks[k].members) for k in groups]
        if rule == CORRELATION and max(lengths) > 1:
            raise OnePriorError(f"To use {rule}, each group must be one variable.")
        for k, length in zip(groups, lengths, strict=True):
            earlier, others = len(structure.blocks[k].others), sum(lengths) - length
            dfs[k] += {COVARIANCE: 2 * others, SLOPE: 2 * earlier, CORRELATION: others}[rule]  # type: ignore[index]
        return replace(self, structure=structure, dfs=tuple(dfs))

    def projected(self, marginals: "Wisharts", statistics: Moments, rule: Rule) -> Integrand:
        kind = OnConcentrations if rule == CONCENTRATIONS else OnVariances
        return kind(self, marginals, statistics).integrand()

    def project(
        self, marginals: "Wisharts", rule: Rule, size: int, rng: np.random.Generator
    ) -> Values:
        values = self.draw(size, rng)
        if rule == CONCENTRATIONS:
            return values | {
                "covariance": _by_concentrations(values["covariance"], marginals.structure)
            }
        return values | {"covariance": marginals._image(values["covariance"])}

    @functools.cached_property
    def vertices(self) -> list[Vertex]:
        """The law of one variable at a time, in the order of the blocks."""
        order, found = self.structure.order, []
        scale = block(self.scale, order)
        for (members, parents, others), df in self._each():
            for k in range(len(members)):
                given, rest = (
                    [*map(order.index, side)] for side in (parents + members[:k], others)
                )
                found.append(Vertex(scale, given, rest, df - len(members) + k + 1))
        return found

    def mean_covariance(self) -> Floats:
        """The mean of Σ: infinite where a variable's tails are too heavy."""
        mean = np.zeros_like(self.scale)
        for (members, parents, _), df in self._each():
            slopes, residual = regress(self.scale, members, parents)
            leverage = np.trace(np.linalg.solve(block(self.scale, parents), block(mean, parents)))
            if df <= len(members) + 1:
                return np.where(np.eye(len(mean)), math.inf, math.nan)
            _attach(
                mean, members, parents, slopes, residual * (1 + leverage) / (df - len(members) - 1)
            )
        return mean

    def _with_mean(self, state: Values, rng: np.random.Generator) -> Values:
        root, order = state["root"], self.structure.order
        gap = np.einsum("nij,nj->ni", root, rng.standard_normal(root.shape[:2]))
        return unordered(order, self.centre[order] + gap / math.sqrt(self.weight), root)

    def _each(self) -> Iterator[tuple[Block, float]]:
        return zip(self.structure, self.dfs, strict=True)

    def _law(self, members: Variables, parents: Variables, df: float) -> Any:
        slopes, residual = regress(self.scale, members, parents)
        own, weights = self.centre[list(members)], block(self.scale, parents)
        if self.weight == math.inf:
            if parents:
                return MatrixNormalInverseWishart(slopes, weights, df, residual)
            alone = len(members) == 1 < len(self.scale)
            return (
                InverseGamma(df / 2, residual.item() / 2) if alone else InverseWishart(df, residual)
            )
        if not parents:
            return NormalInverseWishart(own, self.weight, df, residual)
        row = np.append(1, self.centre[list(parents)])
        weights = np.pad(weights, (1, 0)) + self.weight * np.outer(row, row)
        slopes = np.vstack([own - row[1:] @ slopes, slopes])
        return MatrixNormalInverseWishart(slopes, weights, df, residual)

    def _part(self, values: Values, members: Variables, parents: Variables) -> Any:
        slopes, residual = regress(values["covariance"], members, parents)
        if self.weight == math.inf:
            if parents:
                return {"coefficients": slopes, "covariance": residual}
            return residual[..., 0, 0][()] if len(members) == 1 < len(self.scale) else residual
        own, given = (values["mean"][..., None, list(side)] for side in (members, parents))
        if not parents:
            return {"mean": own[..., 0, :], "covariance": residual}
        slopes = np.concatenate([own - given @ slopes, slopes], axis=-2)
        return {"coefficients": slopes, "covariance": residual}

    def _image(self, covariance: Floats) -> Floats:
        """The covariance in the submodel that has the same regression for each block."""
        image = np.zeros_like(covariance)
        for members, parents, _ in self.structure:
            _attach(image, members, parents, *regress(covariance, members, parents))
        return image

    def _concentrations(self, structure: Structure) -> "Wisharts":
        if any(parents for _, parents, _ in structure):
            raise OnePriorError(
                f"To use {CONCENTRATIONS}, split all the variables into independent groups."
            )
        scale, dfs = _by_concentrations(self.scale, structure), self.dfs * len(structure.blocks)
        return replace(self, structure=structure, dfs=dfs, scale=scale)


def regress(matrix: Floats, members: Variables, parents: Variables) -> tuple[Floats, Floats]:
    """The coefficients, with a row for each parent, and the residual covariance."""
    across = matrix.take(np.array(parents, dtype=int), -2).take(members, -1)
    slopes: Any = np.linalg.solve(block(matrix, parents), across)
    residual = block(matrix, members) - np.swapaxes(across, -1, -2) @ slopes
    return slopes, (residual + np.swapaxes(residual, -1, -2)) / 2


def _attach(
    matrix: Floats, members: Variables, parents: Variables, slopes: Floats, residual: Floats
) -> None:
    """Fill in a block's rows and columns from its regression on the earlier ones."""
    across = matrix[..., list(parents)] @ slopes
    own = residual + np.swapaxes(across[..., list(parents), :], -1, -2) @ slopes
    across[..., list(members), :] = own
    matrix[..., list(members)], matrix[..., list(members), :] = across, np.swapaxes(across, -1, -2)


def _by_concentrations(covariance: Floats, structure: Structure) -> Floats:
    """The covariance of independent blocks, each with the concentration that it had."""
    owners = np.zeros(covariance.shape[-1])
    for members, _, _ in structure:
        owners[list(members)] = members[0]
    return np.linalg.inv(np.linalg.inv(covariance) * (owners == owners[:, None]))


def _log_det(matrix: Floats, variables: Variables) -> Any:
    return np.linalg.slogdet(block(matrix, variables))[1] if variables else 0.0
