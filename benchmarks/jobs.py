"""What product.py times. A Python job is its usual size, a maker of that input, and a call."""

import numpy as np
import pandas as pd

import oneprior as op

ROWS = 300
X = " + ".join(f"x{k}" for k in range(8))
SIX = ["y", "x0", "x1", "x2", "x3", "x4"]


def frame(n, width=8):
    rng = np.random.default_rng([2027, n, width])
    x = rng.normal(size=(n, width)) + 0.5 * rng.normal(size=(n, 1))
    arm, site = rng.integers(2, size=n), rng.integers(3, size=n)
    signal = 0.5 * x[:, 0] - 0.3 * x[:, 1] + 0.2 * arm
    others = {
        "y": signal + rng.normal(size=n),
        "ok": (signal + rng.logistic(size=n) > 0) * 1,
        "events": rng.poisson(np.exp(signal)),
        "arm": np.array(["old", "new"])[arm],
        "site": np.array(["a", "b", "c"])[site],
        "life": 2 * rng.weibull(1.3, size=n),
        "n": rng.integers(20, 200, size=n),
    }
    return pd.DataFrame({f"x{k}": x[:, k] for k in range(width)} | others)


def wide(response):
    return lambda width: frame(ROWS, width).filter(regex=rf"^(x\d+|{response})$")


def levels(count):
    d = frame(20 * count)
    return d.assign(site=[f"s{k % count}" for k in range(len(d))])


def repeated(subjects):
    d = frame(12 * subjects)
    place = np.arange(len(d))
    cells = {"id": place // 12, "arm": place % 2, "site": place // 2 % 3}
    return d.assign(**{name: [f"{name}{k}" for k in codes] for name, codes in cells.items()})


def saved(n):
    frame(n).to_csv(path := f"{n} rows.csv", index=False)
    return path


def rates(d, rule):
    model = op.Model(op.families.Poisson(), op.priors.Gamma([2, 2, 2], 2))
    groups = {site: part.events for site, part in d.groupby("site")}
    return op.compare({"differ": model, "equal": model.restrict(op.Equal(), rule)}, groups, rng=0)


def pumps(count):
    model = op.Model(op.families.Poisson(), op.priors.Gamma([2] * count, 2))
    models = {"differ": model, "equal": model.restrict(op.Equal(), "kl")}
    return op.compare(models, frame(count).events.to_numpy(), rng=0)


def normal(d):
    prior = {"mu": op.priors.Cauchy(0, 1), "sigma": op.priors.HalfNormal(2)}
    model = op.Model(op.families.Normal(), prior)
    return op.compare({"any": model, "zero": model.restrict("mu = 0", "jeffreys")}, d.y, rng=0)


def table_rules(d):
    model = op.Model(op.families.Table(), op.priors.Dirichlet(np.ones((2, 3))))
    return op.compare_rules(model, op.Independent(0, 1), pd.crosstab(d.arm, d.site), rng=0)


def gaussian_rules(d):
    model = op.Model(op.families.MultivariateNormal(mean=0), op.priors.InverseWishart(5, np.eye(3)))
    return op.compare_rules(model, op.Independent(0, 2, given=1), d[SIX[:3]].to_numpy(), rng=0)


def logistic(d):
    from numpyro import distributions as dist

    family = op.families.Custom(lambda p, x: dist.Bernoulli(logits=p["a"] + p["b"] * x), x=d.x0)
    return op.Model(family, dict.fromkeys("ab", op.priors.Normal(0, 2)), data=d.ok)


def weibull(d):
    from numpyro import distributions as dist

    family = op.families.Custom(lambda p: dist.Weibull(p["scale"], p["shape"]))
    return op.Model(family, dict.fromkeys(["scale", "shape"], op.priors.LogNormal()), data=d.life)


def slopes(d):
    from numpyro import distributions as dist

    x = d.filter(regex="^x").to_numpy()
    family = op.families.Custom(lambda p, x: dist.Normal(x @ p["b"], p["sd"]), x=x)
    prior = {"b": op.priors.Normal(np.zeros(x.shape[1]), 1), "sd": op.priors.HalfNormal(2)}
    return op.Model(family, prior, data=d.y)


def from_numpyro(d):
    import numpyro
    from numpyro import distributions as dist

    def model(site, x, y):
        spread = numpyro.sample("spread", dist.HalfNormal(1))
        level = numpyro.sample("level", dist.Normal(0, spread).expand([site.max() + 1]))
        slope = numpyro.sample("slope", dist.Normal(0, 1))
        numpyro.sample("y", dist.Poisson(jnp.exp(level[site] + slope * x)), obs=y)

    from jax import numpy as jnp

    return op.from_numpyro(model, pd.factorize(d.site)[0], d.x0, d.events).evidence(rng=0)


def from_pymc(d):
    import pymc as pm

    with pm.Model() as model:
        mean = pm.Normal("a", 0, 1) + pm.Normal("b", 0, 1) * d.x0.to_numpy()
        pm.Normal("y", mean, pm.HalfNormal("sd", 2), observed=d.y.to_numpy())
    return op.from_pymc(model).evidence(rng=0)


def plain(d, width=3):
    x, sign = d.filter(regex="^x").to_numpy()[:, :width], 2 * d.ok.to_numpy() - 1

    def log_density(b):
        return -np.logaddexp(0, -sign * (x @ b)).sum() - b @ b / 2

    return op.evidence(log_density, start=np.zeros(x.shape[1]), rng=0)


def nuisance(d):
    prior = op.priors.NormalInverseGamma(0, 1, 2, 2)
    return op.likelihood(op.Model(op.families.Normal(), prior), d.y, "mu", np.linspace(0, 0.3, 10))


def fit(d, response="y", **options):
    return op.regression(f"{response} ~ {X}", d, rng=0, **options)


def plot(d):
    from matplotlib.figure import Figure

    op.plot(fit(d), ax=Figure().subplots()).figure.savefig("plot.png")


def sklearn(d, name):
    from oneprior import sklearn

    x = d.filter(regex="^x")
    return getattr(sklearn, name)(random_state=0).fit(x, d.ok).predict(x)


def two(d, column):
    return [value for _, part in d.groupby("arm") for value in (part[column].sum(), len(part))]


BY_ROWS = {
    "compare, conjugate": lambda d: rates(d, "jeffreys"),
    "compare, KL on equal rates": lambda d: rates(d, "kl"),
    "compare, normal data and no closed form": normal,
    "compare_rules, table": table_rules,
    "compare_rules, Gaussian": gaussian_rules,
    "likelihood, 10 values": nuisance,
    "ttest": lambda d: op.ttest(d.y),
    "ttest, unequal variances": lambda d: op.ttest(d.y, d.x0, equal_var=False),
    "sequential": lambda d: op.sequential(d.y),
    "sequential, unequal variances": lambda d: op.sequential(d.y, d.x0, equal_var=False),
    "design_analysis, sequential": lambda d: op.design_analysis(0.2, len(d), n_min=20, rng=0),
    "correlation": lambda d: op.correlation(d.y, d.x0, given=d.x1),
    "proportion": lambda d: op.proportion(d.ok.sum(), len(d)),
    "two_proportions": lambda d: op.two_proportions(*two(d, "ok")),
    "two_rates": lambda d: op.two_rates(*two(d, "events")),
    "contingency": lambda d: op.contingency(pd.crosstab(d.arm, d.site)),
    "anova": lambda d: op.anova("y ~ arm * site", d, rng=0),
    "hypotheses, linear": lambda d: op.hypotheses(fit(d), "x0 > x2 > x1", rng=0),
    "hypotheses, logistic": lambda d: op.hypotheses(
        fit(d, "ok", family="binomial", prior=op.priors.Normal(0, 2)), "x0 > x1", rng=0
    ),
    "regression": fit,
    "regression, intervals and predictions": lambda d: ((f := fit(d)).intervals(), f.predict(d)),
    "regression, KL": lambda d: fit(d, rule="kl"),
    "regression, logistic": lambda d: fit(d, "ok", family="binomial"),
    "regression, Poisson": lambda d: fit(d, "events", family="poisson"),
    "select": lambda d: op.select(f"y ~ {X}", d, rng=0),
    "select, logistic": lambda d: op.select(f"ok ~ {X}", d, family="binomial", rng=0),
    "graph": lambda d: op.graph(d[SIX], rng=0),
    "sklearn, averaging": lambda d: sklearn(d, "AveragingClassifier"),
    "sklearn, projection": lambda d: sklearn(d, "ProjectionRegressor"),
    "sensitivity, regression": lambda d: op.sensitivity(fit(d)),
    "sensitivity, Custom": lambda d: op.sensitivity(
        op.compare({"any": (m := logistic(d)), "zero": m.restrict("b = 0", "condition")}, rng=0)
    ),
    "plot": plot,
    "report": lambda d: op.report(fit(d), "report.html"),
    "evidence": plain,
    "Custom, evidence": lambda d: logistic(d).evidence(rng=0),
    "Custom, predictive": lambda d: logistic(d).update(rng=0).predictive().mean(),
    "Custom, inequality": lambda d: logistic(d).restrict("b > a").evidence(rng=0),
    "Custom, Jeffreys": lambda d: logistic(d).restrict("b = 0", "jeffreys").evidence(rng=0),
    "Custom, KL": lambda d: logistic(d).restrict("b = 0", "kl").evidence(rng=0),
    "Weibull, Jeffreys": lambda d: weibull(d).restrict("shape = 1", "jeffreys").evidence(rng=0),
    "Weibull, KL": lambda d: weibull(d).restrict("shape = 1", "kl").evidence(rng=0),
    "from_numpyro": from_numpyro,
    "from_pymc": from_pymc,
}
BY_WIDTH = {
    "ttest, columns": (100, wide("x0"), op.ttest),
    "ttest_from_stats, tests": (1000, frame, lambda d: op.ttest_from_stats(d.y, d.n)),
    "correlation_from_stats, tests": (
        1000,
        frame,
        lambda d: op.correlation_from_stats(np.tanh(d.y / 3), d.n),
    ),
    "proportion, tests": (1000, frame, lambda d: op.proportion(d.n // 3, d.n)),
    "two_proportions, tests": (
        1000,
        frame,
        lambda d: op.two_proportions(d.n // 3, d.n, d.n // 2, d.n),
    ),
    "two_rates, tests": (1000, frame, lambda d: op.two_rates(d.events, d.life, d.n, 50)),
    "two_proportions with Beta priors, tests": (
        100,
        frame,
        lambda d: op.two_proportions(d.n // 3, d.n, d.n // 2, d.n, prior=op.priors.Beta(1, 1)),
    ),
    "meta_ttest, studies": (20, frame, lambda d: op.meta_ttest(d.y, d.n)),
    "compare with KL, groups": (8, int, pumps),
    "contingency, levels": (4, levels, lambda d: op.contingency(pd.crosstab(d.arm, d.site))),
    "anova, levels": (4, levels, lambda d: op.anova("y ~ arm * site", d, rng=0)),
    "anova, subjects": (20, repeated, lambda d: op.anova("y ~ arm * site", d, subject="id", rng=0)),
    "regression, terms": (10, wide("y"), lambda d: op.regression("y ~ .", d, rng=0)),
    "logistic regression, terms": (
        5,
        wide("ok"),
        lambda d: op.regression("ok ~ .", d, family="binomial", rng=0),
    ),
    "select, terms": (10, wide("y"), lambda d: op.select("y ~ .", d, rng=0)),
    "report, terms": (
        5,
        wide("y"),
        lambda d: op.report(op.regression("y ~ .", d, rng=0), "r.html"),
    ),
    "graph, variables": (2, wide("y"), lambda d: op.graph(d, rng=0)),
    "evidence, parameters": (2, wide("ok"), lambda d: plain(d, None)),
    "Custom, parameters": (5, wide("y"), lambda d: slopes(d).evidence(rng=0)),
    "from_numpyro, groups": (5, levels, from_numpyro),
}
SHELL = [
    ["--help"],
    ["demo"],
    ["design-analysis", "0.5", "50", "100", "--n-min", "20"],
    ["ttest", "FILE", "y", "--by", "arm"],
    ["sequential", "FILE", "y"],
    ["meta-ttest", "FILE", "--t", "y"],
    ["correlation", "FILE", "y", "x0"],
    ["proportion", "FILE", "ok"],
    ["two-proportions", "FILE", "ok", "--by", "arm"],
    ["two-rates", "FILE", "events", "--by", "arm"],
    ["contingency", "FILE", "arm", "site"],
    ["anova", "FILE", "y ~ arm * site"],
    ["regression", "FILE", f"y ~ {X}"],
    ["regression", "FILE", f"ok ~ {X}", "--family", "binomial"],
    ["regression", "FILE", f"y ~ {X}", "--sensitivity"],
    ["regression", "FILE", f"y ~ {X}", "--report", "r.html"],
    ["select", "FILE", f"y ~ {X}"],
    ["graph", "FILE", "--columns", *SIX],
]
TABLES = {
    "rows": {"read": (ROWS, saved, op.read)}
    | {k: (ROWS, frame, job) for k, job in BY_ROWS.items()},
    "width": BY_WIDTH,
    "shell": {
        " ".join(
            [words[0], *(w for w in words[3:] if w in ("binomial", "--sensitivity", "--report"))]
        ): words
        for words in SHELL
    },
}
