"""The search, the projection and the folds, against projpred and against plain computations."""

import numpy as np
import pandas as pd
import pytest
from samples import dataset, reference
from scipy import optimize, special, stats

import oneprior as op
from oneprior.analyses.select import validation

MEANS = {"logit": special.expit, "probit": special.ndtr, "log": np.exp, None: lambda eta: eta}
FORMULA = "y ~ a * g + b + c"
TERMS = {"a": [1], "g": [2, 3], "b": [4], "c": [5], "a:g": [6, 7]}


def r_name(column):
    """One spelling for "cyl[T.6]:wt" and "wt:cyl6"."""
    return frozenset(column.replace("[T.", "").replace("]", "").strip("()").split(":"))


@pytest.mark.parametrize("case", reference("projpred"), ids=lambda case: case["formula"][:30])
def test_projpred(case):
    frame = dataset(case["data"])
    if "cyl:wt" in case["formula"]:
        frame["cyl"] = frame["cyl"].astype("category")
    found = op.select(
        case["formula"], frame, family=case["family"], draws=case["draws"], validate_search=False
    )
    assert found.path == case["path"]
    for theirs in case["projections"]:
        draws = found.project(theirs["size"]).draws.rename(columns=r_name)
        for name, ours in (("mean", draws.mean()), ("sd", draws.std())):
            expected = {r_name(column): value for column, value in theirs[name].items()}
            assert ours.to_dict() == pytest.approx(expected, rel=1e-6)


class Case:
    """Data with a factor and an interaction, draws near the truth, and an oracle."""

    def __init__(self, link, trials=1, n=40, size=60):
        rng = np.random.default_rng(3)
        a, b, c = rng.normal(size=(3, n)) + rng.normal(size=n) / 2
        g, self.link, self.trials = np.arange(n) % 3, link, trials
        self.x = np.column_stack([a**0, a, g == 1, g == 2, b, c, a * (g == 1), a * (g == 2)])
        self.offset = rng.normal(size=n) / 3 if link == "log" else np.zeros(n)
        truth = np.array([0.3, 0.1, 0.3, -0.2, -0.4, 0.15, 0.7, -0.5])
        self.draws = truth + rng.normal(size=(size, 8)) / 15
        self.sigma = np.exp(rng.normal(size=size) / 10)
        self.y = self.law(self.x @ truth + self.offset, 1).rvs(random_state=rng)
        self.frame = pd.DataFrame({"a": a, "b": b, "c": c, "g": np.array([*"uvw"])[g], "y": self.y})

    def select(self, **options):
        if self.link is None:
            draws = np.column_stack([self.draws, self.sigma])
            return op.select(FORMULA, self.frame, draws=draws, **options)
        extras = {"family": "binomial", "link": self.link, "trials": self.trials}
        extras = {"family": "poisson", "offset": self.offset} if self.link == "log" else extras
        return op.select(FORMULA, self.frame, draws=self.draws, **extras, **options)

    def law(self, eta, sigma):
        mean = MEANS[self.link](eta)
        if self.link is None:
            return stats.norm(mean, sigma)
        return stats.poisson(mean) if self.link == "log" else stats.binom(self.trials, mean)

    def log_density(self, row, coefficients, columns, sigma):
        law = self.law(coefficients @ self.x[row, columns] + self.offset[row], sigma)
        return law.logpmf(self.y[row]) if self.link else law.logpdf(self.y[row])

    def means(self, coefficients, columns=slice(None)):
        return MEANS[self.link](coefficients @ self.x[:, columns].T + self.offset)

    def fit(self, target, columns, rows=slice(None)):
        """The nearest coefficients, and the divergence (at unit variance, if that is free)."""

        def divergence(coefficients):
            p, q = target[rows], self.means(coefficients, columns)[rows]
            if self.link == "log":
                return special.kl_div(p, q).sum()
            q = q.clip(1e-300, 1 - 1e-16) if self.link else q
            if self.link:
                return self.trials * (special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)).sum()
            return np.square(p - q).sum() / 2

        if self.link is None:
            best = np.linalg.lstsq(self.x[rows][:, columns], target[rows])[0]
        else:
            best = optimize.minimize(divergence, np.zeros(len(columns)), jac="3-point", tol=1e-7).x
        return best, divergence(best)

    def search(self, target, size, rows=slice(None)):
        path = []
        while len(path) < size:
            free = [t for t in TERMS if t not in path and (t != "a:g" or {"a", "g"} <= {*path})]
            path.append(min(free, key=lambda t: self.fit(target, columns([*path, t]), rows)[1]))
        return path

    def weights(self, row):
        logs = self.log_density(row, self.draws, slice(None), self.sigma)
        return special.softmax(-logs)


def columns(terms):
    return [0, *(column for term in terms for column in TERMS[term])]


@pytest.fixture
def unsmoothed(monkeypatch):
    monkeypatch.setattr(validation, "_smooth", lambda logs: (special.log_softmax(-logs), 0.0))


@pytest.mark.parametrize(("link", "trials"), [(None, 1), ("logit", 1), ("probit", 4), ("log", 1)])
def test_the_path_and_the_projected_draws_minimise_kl(link, trials):
    case = Case(link, trials, size=25)
    found = case.select(validate_search=False)
    assert found.path == case.search(case.means(case.draws).mean(axis=0), 5)
    fits = [case.fit(target, columns(found.path[:2])) for target in case.means(case.draws)]
    expected, losses = map(np.array, zip(*fits, strict=True))
    projection = found.project(2)
    assert projection.draws.to_numpy()[:, : expected.shape[1]] == pytest.approx(expected, abs=1e-6)
    if link is None:
        variances = case.sigma**2 + 2 * losses / 40
        assert projection.draws["sigma"].to_numpy() == pytest.approx(np.sqrt(variances))
        losses = 20 * np.log(variances / case.sigma**2)
    assert [projection.kl, found.table.loc[2, "kl"]] == pytest.approx([losses.mean()] * 2)
    assert found.table["kl"].is_monotonic_decreasing
    assert found.table.loc[5, "kl"] == pytest.approx(0, abs=1e-8)


@pytest.mark.usefixtures("unsmoothed")
def test_each_gaussian_fold_searches_and_projects_without_its_row():
    case, densities, entered = Case(None), np.empty((40, 5)), []
    for row in range(40):
        weights, rest = case.weights(row), np.arange(40) != row
        entered.append(path := case.search(weights @ case.means(case.draws), 4, rest))
        for size in range(5):
            own = columns(path[:size])
            fits = [case.fit(target, own, rest) for target in case.means(case.draws)]
            coefficients, losses = map(np.array, zip(*fits, strict=True))
            logs = case.log_density(
                row, coefficients, own, np.sqrt(case.sigma**2 + 2 * losses / 39)
            )
            densities[row, size] = special.logsumexp(logs, b=weights)
    found = case.select()
    assert found.table["elpd"][:5].to_numpy() == pytest.approx(densities.sum(axis=0))
    full = [case.log_density(row, case.draws, slice(None), case.sigma) for row in range(40)]
    differences = densities + special.logsumexp(-np.array(full), axis=1, b=1 / 60)[:, None]
    assert found.table["difference"][:5].to_numpy() == pytest.approx(differences.sum(axis=0))
    assert found.table["error"][:5].to_numpy() == pytest.approx(stats.sem(differences) * 40)
    for size in range(5):
        shares = {term: np.mean([term in path[:size] for path in entered]) for term in TERMS}
        assert found.frequencies[size].to_dict() == pytest.approx(shares)


@pytest.mark.usefixtures("unsmoothed")
def test_each_logistic_fold_searches_and_projects_without_its_row():
    case, totals = Case("logit", n=24), np.zeros(3)
    for row in range(24):
        target, rest = case.weights(row) @ case.means(case.draws), np.arange(24) != row
        path = case.search(target, 2, rest)
        for size in range(3):
            own = columns(path[:size])
            totals[size] += case.log_density(row, case.fit(target, own, rest)[0], own, 1)
    assert case.select(max_size=2).table["elpd"].to_numpy() == pytest.approx(totals)


@pytest.mark.usefixtures("unsmoothed")
@pytest.mark.parametrize(("link", "trials"), [("logit", 30), ("probit", 30), ("log", 1)])
def test_folds_of_counts_are_close_to_projecting_every_draw(link, trials):
    case = Case(link, trials, size=200)
    found, total = case.select(validate_search=False), 0.0
    own = columns(found.path[:4])
    # Weights that rest on a few draws make no oracle, and `select` refits such rows.
    rows = [row for row in range(40) if np.square(case.weights(row)).sum() < 1 / 20]
    assert len(rows) >= 35
    for row in rows:
        rest = Case(link, trials, size=200)
        rest.frame, rest.offset = case.frame.drop(row), np.delete(case.offset, row)
        draws = rest.select(max_size=0).project(found.path[:4]).draws.to_numpy()
        total += special.logsumexp(case.log_density(row, draws, own, 1), b=case.weights(row))
    assert found._scores.densities[rows, 4].sum() == pytest.approx(total, abs=0.3)


@pytest.mark.parametrize("link", [None, "logit", "log"])
def test_predictions_are_those_of_the_projected_draws(link):
    case = Case(link, size=400)
    case.offset[:] = 0
    projection = case.select(max_size=0).project(["b", "g"])
    found = projection.predict(case.frame[["g", "b"]][:3].assign(offset=0), level=0.8)
    draws = projection.draws.to_numpy()
    means = case.means(draws[:, :4], columns(["b", "g"]))[:, :3]
    assert found["mean"].to_numpy() == pytest.approx(means.mean(axis=0))
    if link:
        assert found[["lower", "upper"]].T.values == pytest.approx(
            np.quantile(means, [0.1, 0.9], 0)
        )
    else:
        for end, level in (("lower", 0.1), ("upper", 0.9)):
            below = stats.norm.cdf(found[end], means, draws[:, 4:]).mean(axis=0)
            assert below == pytest.approx([level] * 3, abs=1e-4)
        variances = means.var(axis=0) + np.mean(draws[:, 4] ** 2)
        assert found["sd"].to_numpy() == pytest.approx(np.sqrt(variances))
    ends = projection.intervals(0.8)[["lower", "upper"]].T.to_numpy()
    assert ends == pytest.approx(np.quantile(draws[:, :4], [0.1, 0.9], axis=0))
