"""The picture of `inspect --plot`. matplotlib is imported only when one is drawn."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np

from gformat._container.header import DIRECTIONS
from gformat._files.output import check_output, new_file
from gformat._runtime.arguments import PathLike, as_path, import_extra, one_of
from gformat._store.relations import RelationStore
from gformat._store.statistics import block_counts, degree_histogram
from gformat._store.store import Store
from gformat.errors import UsageError

_BLUE = "#3b6ea5"
_MOST_BARS = 256
_BLOCKS_ACROSS = 128


def draw(store: Store, summary: dict[str, Any], path: PathLike, force: bool) -> None:
    """The degrees and density are those of the largest relation."""
    _, extension = os.path.splitext(as_path(path))
    kind = one_of("the plot's extension", extension.removeprefix(".").lower(), ("png", "svg", "pdf"))
    check_output(path, force)
    if not store.relations:
        raise UsageError("the graph has no relation to draw")
    largest = max(store.relations.values(), key=lambda relation: relation.num_edges)
    figure = import_extra("matplotlib.figure", "plot").Figure(figsize=(14, 4.2), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    _draw_balance(left, [partition["num_edges"] for partition in summary["partitions"]])
    _draw_degrees(middle, largest)
    _draw_density(right, largest)
    data = io.BytesIO()
    figure.savefig(data, format=kind, dpi=110)
    with new_file(path, force) as output:
        output.write(0, data.getvalue())


def _draw_balance(axes: Any, edges: list[int]) -> None:
    from matplotlib.ticker import MaxNLocator

    if len(edges) <= _MOST_BARS:
        axes.bar(range(len(edges)), edges, color=_BLUE)
    else:
        axes.stairs(edges, fill=True, color=_BLUE)
    axes.axhline(np.mean(edges), color="black", linewidth=1, linestyle="--", label="mean")
    axes.set(title="Edges per partition", xlabel="partition", ylabel="edges")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False)


def _draw_degrees(axes: Any, relation: RelationStore) -> None:
    bins = degree_histogram(relation.primary)
    counts = [row["nodes"] for row in bins]
    axes.bar(range(len(bins)), counts, color=_BLUE, log=any(counts))
    axes.set_xticks(range(len(bins)), [f"{row['min']:,}" for row in bins], rotation=90)
    title = f"{DIRECTIONS[relation.primary.name].title()}-degrees"
    axes.set(title=title, xlabel="degree, from", ylabel="nodes")


def _draw_density(axes: Any, relation: RelationStore) -> None:
    from matplotlib.colors import LogNorm

    blocks = block_counts(relation, _BLOCKS_ACROSS)
    image = axes.imshow(
        np.ma.masked_equal(blocks, 0),
        norm=LogNorm(1, max(blocks.max(), 2)),
        extent=(0, max(relation.dst.num_nodes, 1), max(relation.src.num_nodes, 1), 0),
        aspect="auto",
        interpolation="nearest",
    )
    axes.set(title="Adjacency", xlabel="destination", ylabel="source")
    axes.figure.colorbar(image, label="edges per block")
