"""`inspect`: describes a file, from its header alone unless more is asked for."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

from gformat._container.header import DIRECTIONS
from gformat._runtime.arguments import PathLike
from gformat._store.statistics import crossing_share, degree_histogram
from gformat._store.store import Store, open_store
from gformat._store.summary import summarize
from gformat.errors import FormatError

_log = logging.getLogger("gformat")
# Up to here, a pass over a local file's edges is too short to notice.
_QUICK_EDGES = 1 << 22
_QUICK_PARTITIONS = 1024


def inspect(
    path: PathLike | Sequence[PathLike],
    *,
    segments: bool = False,
    degrees: bool = False,
    crossing: bool | None = None,
    plot: PathLike | None = None,
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Describes a graph: its sizes, node types, relations, partitions, metadata and blobs.

    Args:
        path: A path or URL of a file or of a folder of parts, or a list of parts.
        segments: Add `segments`: where each array lies, and how it is stored.
        degrees: Add a histogram, `degrees`, to each relation. That reads each `indptr`.
        crossing: Add `crossing_share`, the share of the edges between partitions. That reads all edges, so by default
            it is done only for a small local file.
        plot: A `.png`, `.svg` or `.pdf` file in which to draw the partitions, the degrees and the adjacency.
        force: Replace the picture if it exists.
        storage_options: Passed to fsspec.

    Returns:
        What `gformat inspect --json` prints, in plain Python values.

    Raises:
        FileError: The file cannot be read.
        FormatError: It is not a sound gformat file.

    Example:
        >>> gformat.write("g.gf", [0, 1, 2], [1, 2, 3], num_partitions=2)
        >>> [partition["num_edges"] for partition in gformat.inspect("g.gf")["partitions"]]
        [1, 2]
    """
    with open_store(path, storage_options=storage_options) as store:
        summary = summarize(store, segments)
        if crossing:
            summary["crossing_share"] = crossing_share(store)
        elif crossing is None and _is_quick(store, summary):
            try:
                summary["crossing_share"] = crossing_share(store)
            except FormatError as error:  # the header of a damaged file is still worth showing
                _log.warning("%s", error)
        if degrees:
            for relation, facts in zip(store.relations.values(), summary["relations"]):
                facts["degrees"] = {
                    DIRECTIONS[name]: degree_histogram(relation.layout(name)) for name in relation.layouts
                }
        if plot:
            from gformat._commands.plot import draw  # it loads the writer, which the rest does not need

            draw(store, summary, plot, force)
    return summary


def _is_quick(store: Store, summary: dict[str, Any]) -> bool:
    if any(container.source.remote for container in store.parts.containers):
        return False
    return summary["num_edges"] <= _QUICK_EDGES and 1 < summary["num_partitions"] <= _QUICK_PARTITIONS
