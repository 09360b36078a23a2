"""Before the data: the chance that a t test gives compelling, or misleading, evidence."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from oneprior.analyses.ttest import SCALE, TTest, ttest_from_stats
from oneprior.call import recorded
from oneprior.effort import Seed, generator
from oneprior.errors import OnePriorError, number, unknown
from oneprior.families.effects.means import FEW, TStatistic
from oneprior.families.effects.statistics import count, require
from oneprior.numerics import Floats
from oneprior.numerics.panels import log_integral
from oneprior.priors.foreign import as_law
from oneprior.result import Result
from oneprior.summary import Summary, Table, probability_text

if TYPE_CHECKING:
    import pandas as pd

DESIGNS = ("two-sample", "one-sample", "paired")
MOST_LOOKS, MOST_DRAWS = 10**5, 10**7
REACH = 20.0  # critical values are sought as sinh(u), with |u| below this


class Chances(NamedTuple):
    """How studies end under one truth. `error` is the largest standard error of the chances."""

    truth: str
    n: int
    compelling: float
    inconclusive: float
    misleading: float
    error: float
    mean_n: float


@dataclass(repr=False)
class DesignAnalysis(Result):
    """The chances at each n, if there is an "effect" and if the "null" is true."""

    chances: list[Chances]
    facts: list[tuple[str, str]]

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.chances).set_index(["truth", "n"])

    def summary(self) -> Summary:
        rows = [
            [row.truth, str(row.n), *map(probability_text, row[2:6]), f"{row.mean_n:.1f}"]
            for row in self.chances
        ]
        header = [name.replace("_", " ") for name in Chances._fields]
        return Summary("Design analysis", self.facts, [Table("Chances", header, rows)])

    def to_dict(self) -> dict[str, Any]:
        settings = {label.lower(): fact for label, fact in self.facts}
        chances = [row._asdict() for row in self.chances]
        return {"analysis": "design_analysis", **settings, "chances": chances}


@recorded
def design_analysis(
    effect: Any,
    n: Any,
    design: str = "two-sample",
    *,
    threshold: float = 10,
    n_min: int | None = None,
    step: int = 1,
    ratio: float = 1.0,
    scale: float = SCALE,
    alternative: str = "two-sided",
    prior: Any = None,
    draws: int = 20_000,
    rng: Seed = None,
) -> DesignAnalysis:
    """The chance of a Bayes factor over `threshold`, for the truth or against it.

    `effect` is the true standardised effect, or a law for it. `n` is the number of observations
    or pairs, or the size of the first group, with `ratio` times as many in the second; a list
    gives a row for each. With `n_min`, the study looks then and after every `step` more, and
    stops at the threshold or at n. The test's options are those of `ttest`.

    A fixed effect at a fixed n is exact. Anything else simulates `draws` studies.

    >>> round(design_analysis(0.5, 100).table.loc[("effect", 100), "compelling"].item(), 4)
    0.7001
    """
    if design not in DESIGNS:
        raise unknown("design", design, DESIGNS)
    bound = math.log(number("threshold", threshold, above=1))
    ratio, draws = number("ratio", ratio, above=0), _single("draws", draws, least=100)
    require(draws <= MOST_DRAWS, f"draws may be at most {MOST_DRAWS:,}, not {draws:,}")
    fixed = isinstance(effect, int | float | np.number)
    law = number("effect", effect, above=-math.inf) if fixed else as_law(effect)
    ends = np.unique(count("n", n, least=2, why=FEW))
    looks = ends
    if n_min is not None:
        first = _single("n_min", n_min, least=2)
        require(ends >= first, f"n, {{:g}}, must be at least n_min, {first}", ends)
        step = _single("step", step, least=1)
        fault = f"That is {{:,.0f}} looks, and the most is {MOST_LOOKS:,}. Take a larger step"
        require((many := (ends[-1] - first) // step + 1) <= MOST_LOOKS, fault, many)
        looks = np.arange(first, ends[-1] + 1, step)
        if len(missed := np.setdiff1d(ends[:-1], looks)):
            raise OnePriorError(f"n = {missed[0]:g} is not a look. Make it n_min plus whole steps.")
        looks = np.union1d(looks, ends)
    family = TStatistic(looks, np.ceil(ratio * looks - 1e-9) if design == "two-sample" else None)

    def test(t: Floats) -> TTest:
        return ttest_from_stats(
            t, family.n1, family.n2, scale, alternative=alternative, prior=prior
        )

    critical = _critical_values(lambda t: test(t).bayes_factor().log, bound, len(looks))
    chances, source = [], generator(rng)
    for truth, size in (("effect", law), ("null", 0.0)):
        if exact := n_min is None and isinstance(size, float):
            rows = np.array([*_exact(float(size), family, critical), looks])
        else:
            effects = np.full(draws, size) if isinstance(size, float) else size.rvs(draws, source)
            rows = _simulate(effects, family, critical, source, stop=n_min is not None)
        for end, (above, below, mean_n) in zip(ends, rows.T[np.isin(looks, ends)], strict=True):
            right, wrong = (above, below) if truth == "effect" else (below, above)
            shares = np.array([right, max(1 - right - wrong, 0), wrong])
            error = 1e-8 if exact else math.sqrt((max(shares * (1 - shares)) + 1 / draws) / draws)
            chances.append(Chances._make([truth, int(end), *shares.tolist(), error, float(mean_n)]))
    plan = (
        "n is fixed" if n_min is None else f"look at {n_min}, and after every {step} more up to n"
    )
    question = test(np.zeros(len(looks))).to_dict()
    facts = [
        (
            "Design",
            f"{design} t test; {plan}" + ("; n counts the first group" * (design == DESIGNS[0])),
        ),
        ("Effect", f"delta = {law:g}" if fixed else f"delta ~ {law!r}"),
        ("Test", f"{alternative}, with the prior delta ~ {question['prior']}"),
        (
            "Evidence",
            f"a Bayes factor over {threshold:g} is compelling if right, and misleading if not",
        ),
        ("Method", "exact" if fixed and n_min is None else f"{draws:,} simulated studies"),
    ]
    return DesignAnalysis(chances, facts)


def _single(name: str, value: Any, least: int) -> int:
    if np.ndim(value):
        raise OnePriorError(f"{name} must be one whole number, not {value!r}.")
    return int(count(name, value, least=least, why="that is too few"))


def _critical_values(log_factor: Callable[[Floats], Floats], bound: float, looks: int) -> Floats:
    """The ends of the ranges of t where the log Bayes factor is below bound, and below -bound.

    It is convex in t / sqrt(df + t²) under any prior, so each is one interval, maybe empty.
    """

    def bisect(start: Floats, stop: Floats, beyond: Callable[[Floats], Any], times: int) -> Floats:
        for _ in range(times):
            middle = (start + stop) / 2
            further = beyond(middle)
            start, stop = np.where(further, middle, start), np.where(further, stop, middle)
        return (start + stop) / 2

    def falling(u: Floats) -> Any:
        return log_factor(np.sinh(u + 1e-4)) < log_factor(np.sinh(u - 1e-4))

    lowest = bisect(np.full(looks, -REACH), np.full(looks, REACH), falling, 22)
    levels, ends = np.array([[1, 1, -1, -1], [-REACH, REACH, -REACH, REACH]])[..., None]
    return np.sinh(
        bisect(lowest + 0 * ends, ends, lambda u: log_factor(np.sinh(u)) < levels * bound, 36)
    )


def _exact(effect: float, family: TStatistic, critical: Floats) -> tuple[Floats, Floats]:
    """The chances of passing the threshold for an effect, and for the null."""

    def log_f(x: Floats, t: Any, shift: Any, half: Any) -> Floats:  # x is log(s / sigma)
        x = np.minimum(x, 50)
        constant = math.log(2) + half * (np.log(half) - 1) - special.gammaln(half)
        return constant + half * (2 * x - np.expm1(2 * x)) + special.log_ndtr(t * np.exp(x) - shift)

    def below(t: Floats, sign: int) -> Floats:
        shift, peak = effect * np.sqrt(family.size), (0.0, (2 * family.df) ** -0.5)
        logs, _ = log_integral(
            log_f, [peak], -np.inf, np.inf, sign * t, sign * shift, family.df / 2
        )
        return np.exp(logs)

    above = below(critical[0], 1) + below(critical[1], -1)
    between = below(critical[3], 1) - below(critical[2], 1)
    return np.clip(above, 0, 1).round(9), np.clip(between, 0, 1).round(9)  # the rest is noise


def _simulate(
    effects: Floats, family: TStatistic, critical: Floats, rng: np.random.Generator, *, stop: bool
) -> Floats:
    """By look: the shares of studies for an effect and for the null, and their mean size."""
    sizes = np.array([family.n1] if family.n2 is None else [family.n1, family.n2]).T[..., None]
    total, decided, spent = len(effects), np.zeros(2), 0.0
    means, squares, before = np.zeros((sizes.shape[1], total)), np.zeros(total), 0 * sizes[0]
    rows = []
    for look, now in enumerate(sizes):
        # Only the new observations' mean and sum of squares are drawn.
        added = now - before
        gaps = rng.standard_normal(means.shape) / np.sqrt(np.maximum(added, 1)) - means
        means += gaps * added / now
        squares += (gaps**2 * (before * added / now)).sum(axis=0)
        squares += 2 * rng.standard_gamma(np.maximum(added - 1, 0).sum() / 2, len(squares))
        difference = effects + means[0] - means[1:].sum(axis=0)
        t = difference * np.sqrt(family.size[look] * family.df[look] / squares)
        low, high, null_low, null_high = critical[:, look]
        above, below = (t < low) | (t > high), (null_low < t) & (t < null_high)
        spent += (now - before)[0, 0] * len(t)
        decided = decided * stop + [above.sum(), below.sum()]
        rows.append([*decided, spent])
        going = ~(above | below) if stop else slice(None)
        effects, means, squares, before = effects[going], means[:, going], squares[going], now
    return np.array(rows).T / total
