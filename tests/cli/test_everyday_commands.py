import json
import shlex

import pytest
from samples import TESTS, dataset

import oneprior as op
from oneprior.cli import main

CARS, SLEEP = dataset("mtcars.csv"), dataset("sleep.csv")
AUTO, MANUAL = CARS[CARS.am == 0], CARS[CARS.am == 1]
FIRST, SECOND = SLEEP.extra[:10], SLEEP.extra[10:]
FILES = {
    "studies": "t,n1,n2\n1.9,20,25\n2.4,40,30\n",
    "shuffled": SLEEP.sample(frac=1, random_state=0).to_csv(index=False),
    "visits": "page,bought,paid\nA,Yes,TRUE\nA,No,FALSE\nB,No,FALSE\nB,,FALSE\nA,Yes,TRUE\n",
    "days": "page,sales,views\nA,3,10\nB,1,12\nA,4,9\nC,5,5\nB,,7\n",
    "wrong": "g,k,n,flat,part\nA,3,2,1,0.5\nA,1,4,1,1\nB,-1,4,2,1\nB,2,4,3,1\n",
    "summary": "a,b,c,d\n9,11,3,11\n",
}


@pytest.fixture
def run(capsys, tmp_path):
    def run(line):
        command, name, *rest = shlex.split(line)
        path = tmp_path / "data.csv"
        path.write_text(FILES.get(name, ""))
        file = path if name in FILES else TESTS / "datasets" / f"{name}.csv"
        return main([command, str(file), *rest]), *capsys.readouterr()

    return run


COMMANDS = {
    "ttest sleep extra --mu 1 --scale 1": lambda: op.ttest(SLEEP.extra, mu=1, scale=1),
    "ttest shuffled extra --by group --subject ID": lambda: op.ttest(FIRST, SECOND, paired=True),
    "ttest mtcars drat wt --paired": lambda: op.ttest(CARS.drat, CARS.wt, paired=True),
    "ttest sleep 'extra ~ group' --interval -inf -1e-1": lambda: op.ttest(
        FIRST, SECOND, interval=(None, -0.1)
    ),
    "ttest mtcars mpg --by am --groups 1 0 --unequal-variances --prior 'Normal(1, 0.5)'": (
        lambda: op.ttest(MANUAL.mpg, AUTO.mpg, equal_var=False, prior=op.priors.Normal(1, 0.5))
    ),
    "sequential mtcars mpg --by am": lambda: op.ttest(AUTO.mpg, MANUAL.mpg),
    "meta-ttest studies": lambda: op.meta_ttest([1.9, 2.4], [20, 40], [25, 30]),
    "correlation mtcars mpg hp --given wt --alternative less": lambda: op.correlation(
        CARS.mpg, CARS.hp, given=CARS.wt, alternative="less"
    ),
    "proportion mtcars am --p0 0.3": lambda: op.proportion(13, 32, 0.3),
    "proportion visits bought --p0 0.3": lambda: op.proportion(2, 4, 0.3),
    "proportion visits paid --success FALSE --p0 0.3": lambda: op.proportion(3, 5, 0.3),
    "proportion days sales --trials views": lambda: op.proportion(13, 36),
    "two-proportions visits bought --by page": lambda: op.two_proportions(2, 3, 0, 1),
    "two-proportions ucbadmissions Admit --by Gender --count count --success Admitted": (
        lambda: op.two_proportions(557, 1835, 1198, 2691)
    ),
    "two-proportions days sales --trials views --by page --groups B A --alternative less": (
        lambda: op.two_proportions(1, 12, 7, 19, alternative="less")
    ),
    "two-proportions summary a b c d": lambda: op.two_proportions(9, 11, 3, 11),
    "two-proportions summary a b c d --prior 'Beta(2, 1)' --rule kl": lambda: op.two_proportions(
        9, 11, 3, 11, prior=op.priors.Beta(2, 1), rule="kl", rng=0
    ),
    "two-rates days sales --by page --groups A B": lambda: op.two_rates(7, 2, 1, 1),
    "two-rates mtcars carb --by am --exposure wt": lambda: op.two_rates(
        52, AUTO.wt.sum(), 38, MANUAL.wt.sum()
    ),
}


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_is_its_function(run, line):
    status, out, err = run(f"{line} --json")
    assert (status, err) == (0, "")
    expected = COMMANDS[line]().bayes_factor().log
    assert json.loads(out)["log_bayes_factor"] == pytest.approx(expected, abs=1e-8)
    assert "Bayes factor" in run(line)[1]


def test_a_test_for_each_column(run):
    tests = json.loads(run("ttest mtcars . --by am --json")[1])["tests"]
    assert [test["test"] for test in tests] == list(CARS.columns.drop("am"))
    alone = op.ttest(AUTO.cyl, MANUAL.cyl).bayes_factor().log
    assert tests[1]["log_bayes_factor"] == pytest.approx(alone)


def test_design_analysis(capsys):
    assert main(["design-analysis", "0.5", "100", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == op.design_analysis(0.5, 100).to_dict()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ttest mtcars mgp", "Did you mean 'mpg'?"),
        ("ttest mtcars mpg --by cyl", "Pick two with --groups"),
        ("ttest mtcars mpg --by am --paired", "--subject COLUMN"),
        ("ttest mtcars mpg --by am --subject cyl", "several rows in one group"),
        ("ttest toothgrowth supp", "holds the text 'VC'"),
        ("ttest wrong flat --by g", "no variance in 'flat where g = A'"),
        ("proportion ucbadmissions Admit", "seems to hold the counts"),
        ("proportion mtcars cyl", "--success LEVEL"),
        ("proportion visits bought --success yse", "Did you mean 'Yes'?"),
        ("proportion wrong flat --trials part", "is fractional"),
        ("proportion wrong n --trials flat", "more successes than trials"),
        ("two-proportions visits bought", "--by COLUMN"),
        ("two-proportions days sales views", "K1 N1 K2 N2"),
        ("two-rates wrong k --by g", "is negative"),
        ("two-rates wrong n --by g --exposure k", "An exposure must be"),
    ],
)
def test_mistakes_are_named(run, line, message):
    status, out, err = run(line)
    assert (status, out) == (1, "")
    assert message in err
