"""Tells which kind of Python object an input is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._arrays import as_array
from gformat._formats.model import GraphInput
from gformat._formats.numpy.npy import read_edge_array
from gformat._formats.options import ReadOptions
from gformat._graph.graph import Graph
from gformat.errors import UsageError


def from_object(value: Any, options: ReadOptions) -> GraphInput:
    package = {kind.__module__.split(".")[0] for kind in type(value).__mro__}
    if isinstance(value, Graph):
        from gformat._formats.gf import open_checked, read_gf

        return read_gf(open_checked(value._parts.reopen("read")), options)
    if "scipy" in package and hasattr(value, "tocoo"):
        from gformat._formats.numpy.sparse import from_scipy

        return from_scipy(value, options)
    if "networkx" in package:
        from gformat._formats.objects.networkx_graph import from_networkx

        return from_networkx(value, options)
    if is_table(value):
        from gformat._formats.arrow import tables as arrow

        return arrow.read_edges(arrow.from_table(value), options)
    if isinstance(value, (list, tuple)):
        return GraphInput([read_edge_array("the list", _listed_edges(value), replace(options, edge_axis=0))])
    if isinstance(value, np.ndarray) or "torch" in package:
        return GraphInput([read_edge_array("the array", as_array(value), options)])
    raise UsageError(f"cannot convert an object of type {type(value).__name__}; see `write` for arrays")


def _listed_edges(edges: Sequence[Any]) -> Any:
    array = np.array(edges, object)
    if array.ndim != 2 or array.shape[1] != 2:
        raise UsageError("a list must hold paths, or (source, target) pairs; see `write` for arrays")
    return array


def is_table(value: Any) -> bool:
    frame = hasattr(value, "columns") and hasattr(value, "shape")
    return frame or (hasattr(value, "__arrow_c_stream__") and hasattr(value, "schema"))
