"""What a result says of itself, laid out for a terminal or a notebook."""

import html
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH = 100


@dataclass(frozen=True)
class Table:
    """Cells that are already text. The column `names` aligns left, and the numbers right."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int = 0

    def text(self) -> str:
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

        def pad(column: int, cell: str) -> str:
            gap = " " * (widths[column] - _width(cell))
            return cell + gap if column == self.names else gap + cell

        body = ("  " + "  ".join(pad(*cell) for cell in enumerate(line)) for line in lines)
        return "\n".join([printable(self.caption), *(line.rstrip() for line in body)])

    def html(self) -> str:
        rows = [_tags("th", self.header), *(_tags("td", row) for row in self.rows)]
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table>{_tags('caption', [self.caption])}{body}</table>"


@dataclass(frozen=True)
class Summary:
    """A title, labelled statements, and tables."""

    title: str
    facts: Sequence[tuple[str, str]]
    tables: Sequence[Table]

    def text(self) -> str:
        indent = max((len(label) for label, _ in self.facts), default=0) + 2
        facts = [
            textwrap.fill(
                printable(fact),
                WIDTH,
                initial_indent=f"{label}:".ljust(indent),
                subsequent_indent=" " * indent,
                break_on_hyphens=False,
                break_long_words=False,
            )
            for label, fact in self.facts
        ]
        blocks = [printable(self.title), "\n".join(facts), *(t.text() for t in self.tables)]
        return "\n\n".join(filter(None, blocks))

    def html(self) -> str:
        facts = "".join(_tags("dt", [label]) + _tags("dd", [fact]) for label, fact in self.facts)
        tables = "".join(table.html() for table in self.tables)
        # The classes stop notebooks from typesetting a name that has dollar signs in it.
        classes = "tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}">{_tags("h4", [self.title])}<dl>{facts}</dl>{tables}</div>'


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a name cannot drive the terminal."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def probability_text(value: float) -> str:
    return f"{value:.4f}" if value >= 1e-4 or value == 0 else f"{value:.0e}"


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _tags(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)
