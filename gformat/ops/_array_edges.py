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

_Data = Mapping[str, ArrayLike] | None


class ArrayOptions(TypedDict, total=False):
    """The keywords of `Subgraph.from_coo`."""

    num_nodes: int | tuple[int, int] | None
    edge_ids: ArrayLike | None
    weights: ArrayLike | None
    edge_data: Mapping[str, ArrayLike] | None
    src_data: Mapping[str, ArrayLike] | None
    dst_data: Mapping[str, ArrayLike] | None


def edge_set_of(
    src: ArrayLike,
    dst: ArrayLike,
    num_nodes: int | tuple[int, int] | None,
    edge_ids: ArrayLike | None,
    weights: ArrayLike | None,
    edge_data: _Data,
    src_data: _Data,
    dst_data: _Data,
) -> EdgeSet:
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
    sides = {"src": _with_data(src_side, src_data, implied), "dst": _with_data(dst_side, dst_data, implied)}
    positions = np.arange(len(sources))
    own = _columns({"ids": positions if edge_ids is None else as_keys(edge_ids)}, len(positions))
    if weights is not None:
        own |= _columns({"weights": weights}, len(positions))
    columns = EdgeColumns(own["ids"], own.get("weights"), _columns(edge_data, len(positions)))
    return EdgeSet(sides, ListedEdges(sources, destinations, positions, columns))


def _with_data(side: Side, data: _Data, implied: int) -> Side:
    """Where no count was given, the data needs only to reach the largest node."""
    if side.count is None:
        return Side(side.name, None, _columns(data, implied, exactly=False))
    return Side(side.name, side.count, _columns(data, side.count))


def _columns(data: _Data, rows: int, exactly: bool = True) -> dict[str, Column]:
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
