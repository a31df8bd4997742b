"""Tells which kind of Python object an input is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._formats.model import GraphInput
from gformat._formats.numpy.dense import read_dense
from gformat._formats.numpy.npy import read_edge_array
from gformat._formats.options import ReadOptions
from gformat._graph.graph import Graph
from gformat._graph.views import store_of
from gformat._runtime.arrays import Array, as_array
from gformat.errors import UsageError


def from_object(value: Any, options: ReadOptions) -> GraphInput:
    packages = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if isinstance(value, Graph):
        from gformat._formats.gf import open_checked, read_gf

        return read_gf(open_checked(store_of(value).parts.reopen("read")), options)
    if "scipy" in packages and hasattr(value, "tocoo"):
        from gformat._formats.numpy.sparse import from_scipy

        return from_scipy(value, options)
    if "networkx" in packages:
        from gformat._formats.objects.networkx_graph import from_networkx

        return from_networkx(value, options)
    if is_table(value) and options.format != "matrix":
        from gformat._formats.arrow.edges import read_edges
        from gformat._formats.arrow.inputs import from_table

        return read_edges(from_table(value), options)
    if options.format == "matrix":
        return read_dense("the array", as_array(value), options)
    if isinstance(value, (list, tuple)):
        return GraphInput([read_edge_array("the list", _listed_edges(value), replace(options, edge_axis=0))])
    if isinstance(value, np.ndarray) or "torch" in packages:
        return GraphInput([read_edge_array("the array", as_array(value), options)])
    raise UsageError(f"cannot convert an object of type {type(value).__name__}; see `write` for arrays")


def _listed_edges(edges: Sequence[Any]) -> Array:
    array = np.array(edges, object)
    if array.ndim != 2 or array.shape[1] != 2:
        raise UsageError("a list must hold paths, or (source, target) pairs; see `write` for arrays")
    return array


def is_table(value: Any) -> bool:
    is_frame = hasattr(value, "columns") and hasattr(value, "shape")
    return is_frame or (hasattr(value, "__arrow_c_stream__") and hasattr(value, "schema"))


def as_frame(value: Any, name: str | None) -> Any:
    """A pandas Series as a table, if its index may hold ids; anything else as it is."""
    is_series = type(value).__module__.startswith("pandas") and hasattr(value, "to_frame") and hasattr(value, "index")
    if not is_series:
        return value
    from gformat._formats.arrow.inputs import counts_rows

    return value if counts_rows(value.index) else value.to_frame(name or value.name)
