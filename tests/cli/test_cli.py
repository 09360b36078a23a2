import json
import os
import shlex
import subprocess
import sys

import pytest
from samples import CRIME, TESTS, dataset, reference

import oneprior as op
from oneprior.cli import main

CARS = str(TESTS / "datasets" / "mtcars.csv")


def run(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_main_job_in_words(capsys):
    status, out, err = run(capsys, "regression", CRIME, "y ~ .")
    assert (status, err) == (0, "")
    words = " ".join(out.split())
    for part in [
        "g ~ InverseGamma(1/2, n/2)",
        "Rule: Jeffreys conditioning",
        "0.0095 2.322e+10 M + Ed + Po1 + NW + U2 + Ineq + Prob + Time",
        "Ed 0.9707 33.07 1.877 0.6477",
    ]:
        assert part in words
    assert run(capsys, "demo") == (0, out, "")


def test_the_main_job_as_json(capsys):
    case = reference("regression")[7]
    assert (case["prior"], case["model_prior"]) == ("ZellnerSiow", "beta-binomial")
    result = json.loads(run(capsys, "regression", CRIME, "y ~ .", "--json")[1])
    assert result["inclusion"] == pytest.approx(case["inclusion"])
    assert result["coefficients"]["Ed"]["sd"] == pytest.approx(case["coef_sd"]["Ed"])
    assert result["models"][1]["terms"] == case["top"][1]["predictors"]


def test_options_mean_what_they_do_in_python(capsys):
    options = shlex.split("--rule kl --model-prior 0.3 --keep wt --keep hp --top 3")
    options += ["--level", "0.9", "--seed", "4"]
    command = ["regression", CARS, "mpg ~ .", "--prior", "hyper-g/n(a=4)", *options, "--intervals"]
    result = json.loads(run(capsys, *command, "--predict", CARS, "--json")[1])
    frame, prior = dataset("mtcars.csv"), op.priors.HyperGN(4)
    fit = op.regression(
        "mpg ~ .", frame, prior=prior, rule="kl", model_prior=0.3, keep=["wt", "hp"], rng=4
    )
    assert result.pop("predictions") == fit.predict(frame, 0.9).to_dict("records")
    assert result["coefficients"] == fit.to_dict(level=0.9)["coefficients"]
    assert len(result["models"]) == 3
    assert "Predictions, with 90% intervals" in run(capsys, *command, "--predict", CARS)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.csv", "y ~ ."], "Cannot read nothing.csv"),
        ([CARS, "mpg ~ wtt"], "Did you mean 'wt'?"),
        (
            [CARS, "mpg ~ (.)^2 + I(wt^2) + I(hp^2)", "--method", "enumerate"],
            "limit for enumeration",
        ),
        ([CARS, "mpg ~ .", "--prior", "GPrior(print(1))"], "Give plain numbers"),
        ([CARS, "mpg ~ .", "--prior", "GPrior(h=1)"], "unexpected keyword argument 'h'"),
        ([CARS, "mpg ~ .", "--prior", "zellnersiov"], "Did you mean 'ZellnerSiow'?"),
        ([CARS, "mpg ~ .", "--intervals", "--level", "95"], "between 0 and 1"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, message):
    status, out, err = run(capsys, "regression", *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_start_up_loads_nothing_heavy_and_a_small_job_no_compiler():
    loaded = "print(sorted({'numpy', 'pandas', 'numba'} & set(sys.modules)))"
    code = f"import sys; from oneprior.cli import main; {loaded}; main(['demo']); {loaded}"
    lines = python(code).splitlines()
    assert (lines[0], lines[-1]) == ("[]", "['numpy', 'pandas']")


def test_the_kernel_runs_where_no_cache_can_be_written():
    code = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "from oneprior.search.linear.compiled import KERNEL; print(KERNEL._two_to(-3))"
    )
    assert python(code) == "0.125\n"
