"""The picture of `inspect --plot`."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np

from gformat._arguments import import_extra, one_of
from gformat._container.output import check_output, new_file
from gformat._graph.graph import Graph
from gformat._graph.views import store_of
from gformat._store.statistics import block_counts, degree_histogram
from gformat.errors import UsageError

_BLUE = "#3b6ea5"


def draw(graph: Graph, summary: dict[str, Any], path: str, force: bool) -> None:
    """The degrees and density are those of the largest relation."""
    kind = one_of("the plot's extension", os.path.splitext(path)[1][1:].lower(), ("png", "svg", "pdf"))
    check_output(path, force)
    if not graph.relations:
        raise UsageError("the graph has no relation to draw")
    figure = import_extra("matplotlib.figure", "plot").Figure(figsize=(14, 4.2), layout="constrained")
    colors, ticker = (import_extra(f"matplotlib.{name}", "plot") for name in ("colors", "ticker"))
    balance, degrees, density = figure.subplots(1, 3)
    relation = max((graph[key] for key in graph.relations), key=lambda relation: relation.num_edges)

    edges = [partition["num_edges"] for partition in summary["partitions"]]
    if len(edges) <= 256:
        balance.bar(range(len(edges)), edges, color=_BLUE)
    else:
        balance.stairs(edges, fill=True, color=_BLUE)
    balance.axhline(np.mean(edges), color="black", linewidth=1, linestyle="--", label="mean")
    balance.set(title="Edges per partition", xlabel="partition", ylabel="edges")
    balance.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    balance.legend(frameon=False)

    bins = degree_histogram(store_of(relation).primary)
    counts = [row["nodes"] for row in bins]
    degrees.bar(range(len(bins)), counts, color=_BLUE, log=any(counts))
    degrees.set_xticks(range(len(bins)), [f"{row['min']:,}" for row in bins], rotation=90)
    side = "In" if relation.layouts[0] == "csc" else "Out"
    degrees.set(title=f"{side}-degrees", xlabel="degree, from", ylabel="nodes")

    blocks = block_counts(store_of(relation), 128)
    extent = (0, max(store_of(relation).dst.num_nodes, 1), max(store_of(relation).src.num_nodes, 1), 0)
    scale = colors.LogNorm(1, max(blocks.max(), 2))
    image = density.imshow(
        np.ma.masked_equal(blocks, 0), norm=scale, extent=extent, aspect="auto", interpolation="nearest"
    )
    density.set(title="Adjacency", xlabel="destination", ylabel="source")
    figure.colorbar(image, label="edges per block")

    data = io.BytesIO()
    figure.savefig(data, format=kind, dpi=110)
    with new_file(path, force) as output:
        output.write(0, data.getvalue())
