"""One self-contained HTML page for a result."""

import io
import os
import secrets
import shutil
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from oneprior.analyses.sensitivity import Sensitivity
from oneprior.analyses.sensitivity import sensitivity as analyse
from oneprior.errors import OnePriorError
from oneprior.model import Model
from oneprior.render import plots, prose, provenance
from oneprior.render.details import details
from oneprior.summary import Summary, printable

SUFFIXES = (".html", ".htm")


def report(
    result: Any,
    path: str | os.PathLike[str],
    *,
    sensitivity: bool | Sensitivity = True,
    summary: Summary | None = None,
    command: str | None = None,
) -> Path:
    """Write the result as one HTML page that needs no other file and runs no script.

    `sensitivity` is False to leave out that analysis, which repeats the call several times, or one
    that is already made. `summary` stands in for the result's own, as `fit.summary(level=0.9)`
    might. `command` is a shell command to show beside the call. If the write fails, a file that
    was there stays as it was.
    """
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in SUFFIXES:
        raise OnePriorError(f"The name of a report must end in .html, unlike {path!r}.")
    target, kinds = Path(path).expanduser(), plots.kinds(result)
    if isinstance(result, Model | Sensitivity):
        raise OnePriorError(f"A report is of an analysis, not of a {type(result).__name__}.")
    if not target.parent.is_dir():
        raise OnePriorError(f"Cannot write {target}: there is no folder {target.parent}.")
    call, summary = getattr(result, "call", None), summary or result.summary()
    checked = sensitivity if isinstance(sensitivity, Sensitivity) else None
    if checked is None and sensitivity and call:
        checked = analyse(result)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    environment.filters["printable"] = printable
    page = environment.get_template("page.html").render(
        summary=summary,
        paragraph=prose.paragraph(result, summary, checked),
        figures=[svg for kind in kinds[:-1] for svg in _svg(result, kind)],
        details=list(details(result)),
        sensitivity=checked and checked.summary(),
        sensitivity_figures=list(_svg(checked, kinds[-1])) if checked else [],
        versions=provenance.versions(),
        seed=call and provenance.seed(call),
        code=call and provenance.code(call),
        command=command,
    )
    _write(target, page)
    return target


def _svg(result: Any, kind: str) -> Iterator[tuple[str, str]]:
    """The plot's title and markup, or nothing where a prior has no density to draw."""
    figure, text = Figure(), io.StringIO()
    try:
        ax = plots.fill(figure, result, kind)
    except OnePriorError:
        return
    settings = {"svg.fonttype": "none", "svg.hashsalt": kind}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has the fonts
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    markup = text.getvalue()
    yield ax.get_title("left"), markup[markup.index("<svg") :]


def _write(target: Path, page: str) -> None:
    real = target.resolve()
    draft = real.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    except OSError as error:
        raise OnePriorError(f"Cannot write {target}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
