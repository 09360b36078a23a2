import json

import pytest
from samples import TESTS, dataset, reference

import oneprior as op
from oneprior.cli import main

CARS = str(TESTS / "datasets" / "mtcars.csv")


def test_words_and_json(capsys):
    expected = op.select("mpg ~ .", CARS, rng=0)
    assert main(["select", CARS, "mpg ~ ."]) == 0
    assert capsys.readouterr().out == f"{expected}\n"
    assert main(["select", CARS, "mpg ~ .", "--json", "--size", "2", "--predict", CARS]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["path"], record["projection"]["terms"]) == (expected.path, expected.path[:2])
    first = expected.predict(dataset("mtcars.csv"), size=2).iloc[0].to_dict()
    assert record["predictions"][0] == pytest.approx(first)


def test_draws_from_a_file(capsys, tmp_path):
    case, path = reference("projpred")[3], tmp_path / "draws.csv"
    rows = [case["draws"], *zip(*case["draws"].values(), strict=True)]
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    options = ["--family", "poisson", "--draws", str(path)]
    assert main(["select", CARS, case["formula"], *options, "--predict", CARS]) == 0
    out = capsys.readouterr().out
    assert "100 supplied draws" in out
    assert "Predictions, with 95% intervals" in out
    assert main(["select", CARS, "carb ~ hp + am", *options]) == 1
    assert "Missing: 'am'" in capsys.readouterr().err
