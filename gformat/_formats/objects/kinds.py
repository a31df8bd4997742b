"""Tells which kind of Python object an input is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._formats.gf import open_checked, read_gf
from gformat._formats.model import GraphInput
from gformat._formats.numpy.dense import read_dense
from gformat._formats.numpy.npy import read_edge_array
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.numpy.sparse import from_scipy
from gformat._formats.objects.dgl_graph import from_dgl
from gformat._formats.options import ROLES, ReadOptions
from gformat._formats.read.frames import is_table, open_frame
from gformat._formats.read.table import InputTable
from gformat._graph.graph import Graph
from gformat._graph.views import store_of
from gformat._runtime.arrays import Array, as_array
from gformat.errors import UsageError


def open_object(value: Any, options: ReadOptions, name: str = "the array") -> GraphInput | InputTable:
    packages = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if isinstance(value, Graph):
        return read_gf(open_checked(store_of(value).parts.reopen("read")), options)
    if "scipy" in packages and hasattr(value, "tocoo"):
        return from_scipy(value, options)
    if "networkx" in packages:
        from gformat._formats.objects.networkx_graph import from_networkx

        return from_networkx(value, options)
    if "dgl" in packages and hasattr(value, "canonical_etypes"):
        return from_dgl(value, options)
    if is_table(value) and options.format != "matrix":
        return open_frame(value)
    if options.format == "matrix":
        return read_dense(name, _as_array(value), options)
    if isinstance(value, (list, tuple)):
        of_pairs = replace(options.without_inherited(*ROLES), edge_axis=0)
        return read_edge_array("the list", _listed_edges(value), of_pairs)
    if isinstance(value, (np.ndarray, NpyArray)) or "torch" in packages:
        return read_edge_array(name, _as_array(value), options)
    raise UsageError(f"cannot convert an object of type {type(value).__name__}; see `write` for arrays")


def _as_array(value: Any) -> Array | NpyArray:
    return value if isinstance(value, NpyArray) else as_array(value)


def _listed_edges(edges: Sequence[Any]) -> Array:
    array = np.array(edges, object)
    if array.ndim != 2 or array.shape[1] != 2:
        raise UsageError("a list must hold paths, or (source, target) pairs; see `write` for arrays")
    return array
