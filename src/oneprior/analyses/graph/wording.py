"""A search over graphs in words and tables."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from oneprior.summary import Table, probability_text

EMPTY = "no edges"
ALL_PAIRS = 28  # a summary lists every pair if there are no more; otherwise the likely ones
LIKELY = 0.25
WIDEST = 64  # characters in a graph's name


def graph_name(edges: Sequence[str]) -> str:
    return ", ".join(edges) or EMPTY


def shortened(table: Table, graphs: Sequence[Sequence[str]], best: Sequence[str]) -> Table:
    """If a row's graph has a long name, each is told by how it differs from the best."""
    if all(len(graph_name(edges)) <= WIDEST for edges in graphs):
        return table
    rows = [
        [*row[:-1], row[-1].replace(graph_name(edges), _beside(edges, best))]
        for row, edges in zip(table.rows, graphs, strict=True)
    ]
    return replace(table, rows=rows)


def _beside(edges: Sequence[str], best: Sequence[str]) -> str:
    changes = [f"+ ({edge})" for edge in edges if edge not in best]
    changes += [f"- ({edge})" for edge in best if edge not in edges]
    if not changes:
        return f"the best, with {len(best)} edges"
    near = f"the best {' '.join(changes)}"
    far = f"{len(edges)} edges, differing from the best in {len(changes)} pairs"
    return near if len(near) <= WIDEST or len(changes) == 1 else far


def edges_table(edges: pd.DataFrame, best: Sequence[str]) -> Table:
    caption, starred = "Edges, with * for those of the best graph", set(best)
    if len(edges) > ALL_PAIRS:
        edges = edges[(edges["probability"] >= LIKELY) | edges.index.isin(starred)]
        caption += f" (no other pair has a probability of {LIKELY})"
    edges = edges.sort_values("probability", ascending=False, kind="stable")
    rows = [
        [f"{label}{' *' * (label in starred)}", probability_text(chance)]
        + [f"{value:z.4f}" for value in rest]
        for label, chance, *rest in edges.itertuples()
    ]
    return Table(caption, ["edge", *(name.replace("_", " ") for name in edges)], rows)
