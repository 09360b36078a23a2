"""The evidence of a submodel under Jeffreys conditioning.

At each value of g, the prior is that of ordinary conditioning times det(S)^(-1/2), where S is the
information about the dropped slopes that the kept coefficients leave. So the evidence is a sum,
over nodes in g, of the ratio of two integrals.
"""

import math

import numpy as np
from scipy import linalg, special

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.estimators import Integral, Target, integrate
from oneprior.families.glm.designs import blocks
from oneprior.families.glm.likelihoods import Probit
from oneprior.families.glm.problem import Problem, log_determinant
from oneprior.numerics import Floats, Ints

TOLERANCE = 0.002
NEGLIGIBLE = 3e-4  # the share that the next node must promise
DOUBTFUL = 0.1  # the error of a node that fails its checks, and the share that such may have
FLOOR = 1e-14  # of the largest weight of a row, below which rounding hides the others'


def integral(problem: Problem, columns: Ints, size: int, effort: Effort) -> Integral:
    """The submodel has the first `size` columns. The points are its coefficients."""
    tilted, tolerance = _Tilted(problem, columns, size), effort.tolerance or TOLERANCE
    log_g, log_weights = problem.spread.grid(size - 1, tilted.q) if size > 1 else np.zeros((2, 1))
    if len(log_g) > 1:  # that grid is far finer than sampling errors call for
        log_g, log_weights = log_g[::2], log_weights[::2] + math.log(2)
    tilted.refuse_improper(math.exp(min(log_g[-1], 50)))
    guesses = log_weights - (size - 1) / 2 * log_g - tilted.q / 2 * np.exp(-log_g)
    peak, found = int(guesses.argmax()), []
    logs: list[float] = []
    for nodes in (range(peak, -1, -1), range(peak + 1, len(log_g))):
        for node in nodes:
            # A node as large as those before it is one of about five that matter.
            share = math.exp(logs[-1] - max(logs)) if logs and node != peak + 1 else 1
            goal = min(tolerance * (1.4 if len(log_g) > 1 else 0.7) / math.sqrt(share + 1e-9), 0.05)
            found.append(
                tilted.evidence(math.exp(log_g[node]), Effort("importance", goal, effort.rng))
            )
            logs.append(found[-1].estimate.log + log_weights[node])
            fall = logs[-2] - logs[-1] if abs(node - peak) > 1 else 0
            if logs[-1] - max(fall, 0) < max(logs) + math.log(NEGLIGIBLE):
                break
    shares, parts = special.softmax(logs), [each.estimate for each in found]
    doubt = shares @ [not part.reliable for part in parts]
    errors = [*(shares * [part.error for part in parts]), DOUBTFUL * doubt]
    error = math.hypot(*errors, NEGLIGIBLE * (len(parts) > 1))
    estimate = Estimate(special.logsumexp(logs), error, parts[0].method, bool(doubt < DOUBTFUL))
    thinned = [each.thinned(2**14) for each in found]
    weights = [
        s * each.weights / each.weights.sum() for s, each in zip(shares, thinned, strict=True)
    ]
    return Integral(estimate, np.vstack([each.points for each in thinned]), np.concatenate(weights))


class _Tilted:
    def __init__(self, problem: Problem, columns: Ints, size: int) -> None:
        self._problem, self._kept, self._size = problem, columns[:size], size
        modes = problem.modes(self._kept[None])
        self._mode, self._means, self._root = modes.points[0], modes.means[0], modes.roots[0]
        self._near = np.linalg.inv(modes.factors[0])
        self.q = float(np.square((self._mode - self._means)[1:] @ self._root).sum())
        self._x = problem.pool.x[columns]
        # Orthonormal columns change S by a constant, and keep its digits.
        self._axes, triangle = np.linalg.qr(self._x.T)
        lengths = np.linalg.norm(self._x, axis=1)
        if len(triangle) < len(columns) or (abs(np.diag(triangle)) < 1e-7 * lengths).any():
            raise OnePriorError(
                "The columns are collinear, so the Fisher information is singular and Jeffreys "
                "conditioning is undefined. Leave some out, or use rule=op.Condition()."
            )

    def evidence(self, g: float, effort: Effort) -> Integral:
        problem, size = self._problem, self._size
        spread = self._spread(g)
        whiten, cost = np.linalg.inv(spread), len(problem.y) * (40 + 2 * len(self._x) ** 2)

        def prior(points: Floats) -> Floats:
            z = (points - self._means) @ whiten
            return self._tilt(points)[0] - np.vecdot(z, z) / 2

        def posterior(points: Floats) -> Floats:
            return prior(points) + problem.log_likelihood(self._kept[None], points[None])[0]

        def near(noise: Floats) -> Floats:
            return self._mode + noise @ self._near

        def wide(noise: Floats) -> Floats:
            return self._means + 2 * noise @ spread

        total = integrate(Target(size, prior, wide, cost=cost, title="The derived prior"), effort)
        found = integrate(Target(size, posterior, near, cost=cost, unimodal=True), effort)
        ratio = found.estimate / total.estimate
        resolved = total.weights @ self._tilt(total.points)[1] < 1e-3
        log, sound = ratio.log + problem.constant, bool(ratio.reliable and resolved)
        return found._replace(estimate=Estimate(log, ratio.error, ratio.method, sound))

    def refuse_improper(self, g: float) -> None:
        """A probit's information dies away like exp(-η²/2), which can outdo a normal prior.

        Far along a ray, S is set by the best rows that the kept coefficients leave over.
        """
        rays = np.vstack(
            [np.eye(self._size), np.random.default_rng(0).normal(size=(512, self._size))]
        )
        for ray in rays if isinstance(self._problem.likelihood, Probit) else ():
            squares = np.sort((ray @ self._spread(g) @ self._x[: self._size]) ** 2)
            if squares[self._size : len(self._x)].sum() / 2 >= ray @ ray:
                raise OnePriorError(
                    "Jeffreys conditioning of this probit regression gives an improper prior: the "
                    "information dies away faster than the stated prior does. State a narrow "
                    "Normal prior, or use the logit link or another rule."
                )

    def _spread(self, g: float) -> Floats:
        """What turns standard normal noise into the conditioned prior's."""
        return linalg.block_diag(self._problem.intercept_sd, g**0.5 * np.linalg.inv(self._root))

    def _tilt(self, points: Floats) -> tuple[Floats, Floats]:
        """The log of det(S)^(-1/2), and whether rounding has made it too small."""
        found, size, axes = np.empty((2, len(points))), self._size, self._axes
        for block in blocks(len(points), axes.size, 2**17):
            logs = self._problem.likelihood.log_information(points[block] @ self._x[:size])
            tops = logs.max(axis=1, keepdims=True)
            weights = np.exp(np.fmax(logs - tops, -50))
            grams = (axes.T * weights[:, None]) @ axes + FLOOR * np.eye(axes.shape[1])
            corners = np.linalg.cholesky(grams)[:, size:, size:]
            found[0, block] = -log_determinant(corners) - corners.shape[1] / 2 * tops[:, 0]
            found[1, block] = np.diagonal(corners, 0, 1, 2).min(axis=1) ** 2 < 1e3 * FLOOR
        return found[0], found[1]
