"""The report, as text and as a browser reads it."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from results import GAIN, result
from samples import simulated

import oneprior as op
from oneprior.cli import main
from oneprior.render import provenance

NAMES = ["<script>document.title='ran'</script>", "</svg><img src=x> & $a^$", "身長\x1b"]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    frame = simulated(40, 3).set_axis([*NAMES, "y"], axis=1)
    frame.iloc[0, 0] = None
    fit = op.regression("y ~ .", frame, rng=7)
    return op.report(fit, tmp_path_factory.mktemp("report") / "page.html")


def test_the_page_has_every_part_and_needs_nothing_else(page):
    text = page.read_text(encoding="utf-8")
    for words in ["39 rows", "leaves out 1 row", "Jeffreys conditioning", "Verdict", "rng=7"]:
        assert words in text
    assert text.count("<svg") == 4
    assert not re.search(r"<(script|img|link)\b|href=\"[^#]|url\([^#]", text)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_in_a_browser_names_stay_text(page, tmp_path):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [shutil.which("chromium"), *flags.split(), f"--user-data-dir={tmp_path}"]
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, encoding="utf-8", timeout=120, check=True
    ).stdout
    assert "<title>Bayesian linear regression" in dom
    assert not re.search(r"<(script|img)\b", dom)
    cells, labels = (
        [*map(html.unescape, re.findall(f"<{tag} [^>]*>([^<]*)</{tag}>", dom))]
        for tag in ("td", "text")
    )
    assert {*NAMES[:2], "身長\\x1b"} <= set(cells)
    assert NAMES[1] in labels


@pytest.mark.parametrize("name", ["tests", "rules", "select", "design", "hypotheses", "coin"])
def test_other_analyses(name, tmp_path):
    text = op.report(result(name), tmp_path / "r.html", sensitivity=False).read_text("utf-8")
    assert html.escape(result(name).summary().title) in text
    assert "<svg" in text
    assert "Verdict" not in text


def test_the_call_gives_the_result_again():
    found = op.ttest(GAIN, interval=(0, float("inf")), prior=op.priors.StudentT(3, 1 / 3, 0.1))
    again = eval(provenance.code(found.call).removeprefix("import oneprior as op").strip())
    assert again.to_dict() == found.to_dict()


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(path, text, **_):
        path.write_bytes(text[:50].encode())
        raise OSError(28, "No space left on device")

    (old := tmp_path / "old.html").write_text("before")
    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(op.OnePriorError, match="No space left"):
        op.report(result("coin"), old, sensitivity=False)
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "before"


def test_bad_paths(tmp_path):
    with pytest.raises(op.OnePriorError, match=r"end in \.html"):
        op.report(result("ttest"), tmp_path / "data.csv")
    with pytest.raises(op.OnePriorError, match="no folder"):
        op.report(result("ttest"), tmp_path / "none" / "r.html")


def test_the_command_line(tmp_path, capsys):
    simulated(30, 2).to_csv(data := tmp_path / "data.csv", index=False)
    words = ["regression", str(data), "y ~ .", "--json", "--report", str(tmp_path / "r.html")]
    assert main([*words, "--sensitivity"]) == 0
    verdict = json.loads(capsys.readouterr().out)["sensitivity"]["verdict"]
    text = html.unescape((tmp_path / "r.html").read_text("utf-8"))
    assert verdict in text
    assert "'y ~ .' --json" in text
