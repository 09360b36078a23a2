"""ANOVA beside BayesFactor, and its defaults on trial: python benchmarks/anova.py [section ...]"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import best, has_r, header, r, report

# isort: split
import numpy as np
import pandas as pd

import oneprior as op

EXAMPLES = Path(__file__).parent.parent / "examples"
REPLICATES = 200


def crossed(rng, sizes, repeats=1, keep=1.0):
    """Noise in every combination of some factors, less a random share of the repeats."""
    levels = [[f"{name}{i}" for i in range(size)] for name, size in sizes.items()]
    cells = pd.MultiIndex.from_product(levels, names=list(sizes)).to_frame(index=False)
    frame = cells.loc[
        cells.index.repeat(1 + rng.binomial(np.subtract(repeats, 1), keep, len(cells)))
    ]
    return frame.reset_index(drop=True).assign(y=rng.normal(size=len(frame)))


def shifts(rng, frame, names):
    cells = frame.groupby(names).ngroup().to_numpy()
    return rng.normal(size=cells.max() + 1)[cells]


def speed():
    header()
    three = crossed(np.random.default_rng(0), {"a": 2, "b": 3, "c": 2}, 10)
    three["y"] += 0.5 * (three.a == "a0") + 0.5 * (three.b == "b0")
    teeth = pd.read_csv(EXAMPLES / "toothgrowth.csv").astype({"dose": "category"})
    for job, formula, frame, random in [
        ("toothgrowth", "len ~ supp * dose", teeth, []),
        ("puzzles", "RT ~ shape * color", pd.read_csv(EXAMPLES / "puzzles.csv"), ["ID"]),
        ("2 x 3 x 2", "y ~ a * b * c", three, []),
    ]:

        def run(formula=formula, frame=frame, random=random):
            return op.anova(formula, frame, random=random, rng=0)

        fit, ours = run(), best(run)
        error = max(fit.bayes_factor(name).error for name in fit.table.index)
        measured = f"{1000 * ours:.0f} ms, error {100 * error:.3f}%"
        if not has_r("BayesFactor"):
            report(job, f"{measured}; BayesFactor is not installed", "0.1%", error < 0.001)
            continue
        theirs, their_error, log = bayes_factor(formula, frame, random)
        assert abs(log - fit.bayes_factor().log) < 0.5
        measured += f"; BayesFactor {1000 * theirs:.0f} ms, {100 * their_error:.1f}%"
        met = error < 0.001 and ours < theirs / 2
        report(job, f"{measured}; ratio {ours / theirs:.2f}", "0.1%, ratio 0.5", met)


def bayes_factor(formula, frame, random):
    """Its least time, its largest stated error, and its log Bayes factor for the full model."""
    response = formula.partition(" ")[0]
    which = f', whichRandom="{random[0]}"' if random else ""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder) / "data.csv", index=False)
        return r(f"""suppressMessages(library(BayesFactor)); d <- read.csv("{path.as_posix()}")
            for (v in setdiff(names(d), "{response}")) d[[v]] <- factor(d[[v]])
            run <- function() anovaBF({" + ".join([formula, *random])}, d{which}, progress=FALSE)
            set.seed(1); found <- run()@bayesFactor
            cat(min(replicate(5, system.time(run())[3])), max(found$error), tail(found$bf, 1))""")


def subjects():
    header()
    warm = crossed(np.random.default_rng(1), {"s": 100, "a": 3, "b": 2}, 10, 0.8)
    op.anova("y ~ a * b", warm, subject="s", rng=0)  # loads the kernel
    for design, sizes, repeats, keep in [
        ("2 x 2, balanced", {"a": 2, "b": 2}, 25, 1),
        ("2 x 2, unbalanced", {"a": 2, "b": 2}, 31, 0.8),
        ("2 x 3 x 2, unbalanced", {"a": 2, "b": 3, "c": 2}, 10, 0.8),
    ]:
        times = {}
        for count in (200, 800):
            rng = np.random.default_rng(0)
            frame = crossed(rng, {"s": count, **sizes}, repeats, keep)
            frame["y"] += shifts(rng, frame, ["s"]) + 0.3 * shifts(rng, frame, ["s", "a"])
            frame["y"] += 0.1 * (frame.a == "a0")
            start = time.perf_counter()
            fit = op.anova(f"y ~ {' * '.join(sizes)}", frame, subject="s", rng=0)
            times[count] = time.perf_counter() - start
            job = f"{design}: {count} subjects, {len(frame):,} rows"
            measured = f"{times[count]:.2f} s, error {100 * fit.table.error.max():.2f}%"
            most = 10 if count == 200 else 5 * times[200]
            report(job, measured, f"{most:.2g} s", fit.reliable and times[count] < most)


def levels():
    """Many levels and many factors, with 12 rows in a cell on average."""
    print(
        "\n| Levels | Models | Fit | Effects | Pairs of a | An order |\n|---|---|---|---|---|---|"
    )
    for sizes in [(3, 2), (30, 2), (30, 10), (300,), (3, 2, 2, 2)]:
        rng = np.random.default_rng(0)
        frame = crossed(rng, dict(zip("abcd", sizes, strict=False)), 15, 0.8)
        frame["y"] += 0.4 * shifts(rng, frame, ["a"])
        formula, marks = f"y ~ {' * '.join('abcd'[: len(sizes)])}", [time.perf_counter()]
        fit = op.anova(formula, frame, rng=0)
        order = partial(op.hypotheses, fit, "a0 < a1", rng=0)
        for job in (fit.effects, partial(fit.pairwise, "a"), order):
            marks.append(time.perf_counter())
            job()
        times = " | ".join(f"{gap:.2g} s" for gap in np.diff([*marks, time.perf_counter()]))
        print(f"| {' x '.join(map(str, sizes))} | {len(fit.table)} | {times} |", flush=True)


def one_way(counts, spread=1, higher=1, **options):
    def make(rng, effect):
        frame = crossed(rng, {"a": len(counts)}, counts)
        frame["y"] *= np.where(frame.a == "a0", spread, 1)
        frame["y"] += effect * frame.a.isin([f"a{i}" for i in range(higher)])
        return frame, "y ~ a", options

    return make


def two_way(rng, effect):
    frame = crossed(rng, {"a": 2, "b": 3}, [40, 20, 5, 5, 10, 30])
    return frame.assign(y=frame.y + (frame.b == "b0") + effect * (frame.a == "a0")), "y ~ a * b", {}


def skewed(rng, effect):
    frame = crossed(rng, {"a": 3}, [10, 20, 60])
    noise = rng.exponential(size=len(frame))
    return frame.assign(y=noise + effect * (frame.a == "a0")), "y ~ a", {}


def covariate(rng, effect):
    frame = crossed(rng, {"a": 3}, [10, 20, 60])
    frame["x"] = rng.normal(size=len(frame)) + (frame.a == "a0")
    return frame.assign(y=frame.y + frame.x + effect * (frame.a == "a0")), "y ~ a + x", {}


def repeated(slopes, **options):
    def make(rng, effect):
        frame = crossed(rng, {"s": 20, "a": 2}, 50, 0.8)
        frame["y"] += shifts(rng, frame, ["s"]) + slopes * shifts(rng, frame, ["s", "a"])
        return frame.assign(y=frame.y + effect * (frame.a == "a0")), "y ~ a", options

    return make


def misleading():
    """The inclusion Bayes factor of a, when its first level is 0 or 0.5 error sds higher."""
    print(
        "\n| Design | No effect: BF > 10 | Effect: BF < 1/10 | Effect: BF > 10 |\n|---|---|---|---|"
    )
    for design, make in {
        "3 groups of 20": one_way([20] * 3),
        "Groups of 5, 20 and 100": one_way([5, 20, 100]),
        "6 groups of 20": one_way([20] * 6),
        "12 groups of 20": one_way([20] * 12),
        "The same with Effects(scale=0.2)": one_way([20] * 12, prior=op.priors.Effects(0.2)),
        "The same by default, with six of the groups higher": one_way([20] * 12, higher=6),
        "Groups of 10, 20 and 60, exponential errors": skewed,
        "Groups of 10, 20 and 60, a covariate that differs by group": covariate,
        "Groups of 10, 20 and 60, the first with twice the sd": one_way([10, 20, 60], spread=2),
        "2 x 3 with cells of 5 to 40, and an effect of the other factor": two_way,
        "20 subjects with one slope, subject=": repeated(0, subject="s"),
        "20 subjects with their own slopes, subject=": repeated(0.5, subject="s"),
        "The same with random intercepts only, random=": repeated(0.5, random="s"),
    }.items():
        rng, logs = np.random.default_rng(0), np.empty((2, REPLICATES))
        for real, replicate in np.ndindex(logs.shape):
            frame, formula, options = make(rng, 0.5 * real)
            fit = op.anova(formula, frame, **options, tolerance=0.01, rng=rng)
            logs[real, replicate] = fit.inclusion_bayes_factor("a").log
        rates = (np.array([logs[0], -logs[1], logs[1]]) > np.log(10)).mean(axis=1)
        print(f"| {design} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    for section in (speed, subjects, levels, misleading):
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            section()
