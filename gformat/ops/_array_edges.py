"""Checks a caller's arrays, and makes the record of a subgraph from them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TypedDict

import numpy as np

from gformat._draws.tables import as_keys
from gformat._runtime.arrays import Array, ArrayLike, as_array
from gformat.errors import InputError, UsageError
from gformat.ops._edge_sets import Column, EdgeColumns, EdgeSet, ListedEdges, Side


class ArrayOptions(TypedDict, total=False):
    """The keywords of `Subgraph.from_coo`."""

    num_nodes: int | tuple[int, int] | None
    edge_ids: ArrayLike | None
    weights: ArrayLike | None
    edge_data: Mapping[str, ArrayLike] | None
    src_data: Mapping[str, ArrayLike] | None
    dst_data: Mapping[str, ArrayLike] | None


def edge_set_of(src: ArrayLike, dst: ArrayLike, options: ArrayOptions) -> EdgeSet:
    num_nodes = options.get("num_nodes")
    if isinstance(num_nodes, tuple):
        src_side = Side("src", num_nodes[0])
        dst_side = Side("dst", num_nodes[1])
    else:
        src_side = dst_side = Side("node", num_nodes)
    sources = src_side.numbers(src)
    destinations = dst_side.numbers(dst)
    if sources.ndim != 1 or sources.shape != destinations.shape:
        raise UsageError(
            f"src and dst must be flat and of one length, but are {sources.shape} and {destinations.shape}"
        )
    implied = int(max(sources.max(initial=-1), destinations.max(initial=-1))) + 1
    sides = {
        "src": _with_data(src_side, options.get("src_data"), implied),
        "dst": _with_data(dst_side, options.get("dst_data"), implied),
    }
    positions = np.arange(len(sources))
    return EdgeSet(sides, ListedEdges(sources, destinations, positions, _edge_columns(positions, options)))


def _with_data(side: Side, data: Mapping[str, ArrayLike] | None, implied: int) -> Side:
    """Where no count was given, the data needs only to reach the largest node."""
    if side.count is None:
        return Side(side.name, None, _columns(data, implied, exactly=False))
    return Side(side.name, side.count, _columns(data, side.count))


def _edge_columns(positions: Array, options: ArrayOptions) -> EdgeColumns:
    own: dict[str, ArrayLike] = {"ids": positions}
    edge_ids = options.get("edge_ids")
    if edge_ids is not None:
        own["ids"] = as_keys(edge_ids)
    weights = options.get("weights")
    if weights is not None:
        own["weights"] = weights
    columns = _columns(own, len(positions))
    return EdgeColumns(columns["ids"], columns.get("weights"), _columns(options.get("edge_data"), len(positions)))


def _columns(data: Mapping[str, ArrayLike] | None, rows: int, exactly: bool = True) -> dict[str, Column]:
    arrays = {name: as_array(values) for name, values in (data or {}).items()}
    for name, array in arrays.items():
        if not array.ndim or len(array) < rows or (exactly and len(array) > rows):
            raise UsageError(f"{name!r} needs {rows} rows, but has the shape {array.shape}")
    return {name: partial(array.take, axis=0) for name, array in arrays.items()}


def row_numbers(indptr: ArrayLike, indices: ArrayLike) -> Array:
    """The row of each edge of some compressed rows."""
    offsets = as_keys(indptr)
    count = len(as_array(indices))
    if offsets.ndim != 1 or offsets[:1].tolist() != [0] or offsets[-1] != count or (np.diff(offsets) < 0).any():
        raise InputError(f"indptr must start at 0, never fall, and end at the {count} edges")
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
