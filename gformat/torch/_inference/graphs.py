"""What inference reads from a file, or from PyG's `Data`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from gformat._graph.nodes import NodeData
from gformat._graph.views import store_of
from gformat._rows.planning import is_mapped, plan_reads
from gformat._rows.rows import take
from gformat._runtime.arrays import Array, as_array
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import NotFoundError, UsageError
from gformat.torch._inference.blocks import EdgeValues, InEdges
from gformat.torch._tensors import as_tensor


class Features(NamedTuple):
    """The input of a layer, for one node type."""

    rows: Callable[[Array], torch.Tensor]
    row_bytes: int
    is_in_memory: bool


def features_in(array: Array, is_in_memory: bool = True) -> Features:
    return Features(lambda nodes: as_tensor(np.asarray(array.take(nodes, axis=0))), array[:1].nbytes, is_in_memory)


class InferenceGraph:
    """`data` is the `Data` or `HeteroData` whose edges `store` has, or None for a file."""

    def __init__(self, store: Store, data: Any, by_type: bool) -> None:
        self.store = store
        self.by_type = by_type
        self._data = data

    def _attributes(self, key: str | RelationKey) -> Mapping[str, Any]:
        return self._data[key] if self.by_type else self._data.stores[0]

    def features(self, x: Any) -> dict[str, Features]:
        """By node type. A type that lacks the data of that name has none."""
        given = x if isinstance(x, Mapping) else dict.fromkeys(self.store.node_types, x)
        features = {}
        for name, value in given.items():
            node_type = self.store.node_type(name)
            if isinstance(value, NodeData):
                value = store_of(value)
            elif isinstance(value, str):
                value = (node_type.data if self._data is None else self._attributes(name)).get(value)
            if value is None:
                continue
            if len(value) != node_type.num_nodes:
                raise UsageError(f"x has {len(value)} rows, but there are {node_type.num_nodes} nodes of {name!r}")
            features[name] = _stored(value) if isinstance(value, StoredColumn) else features_in(as_array(value))
        if not features:
            raise NotFoundError(f"x names {x!r}, which no node has")
        return features

    def in_edges(self, names: Mapping[str, str | None], mask: str | None) -> dict[RelationKey, InEdges]:
        """`names` has the name of the edge data for each keyword of a layer. A relation may lack some."""
        relations = {}
        unknown = {name for name in (*names.values(), mask) if name is not None}
        for key, relation in self.store.relations.items():
            layout = relation.layout("csc", "inference")
            plan_reads(layout.topology())
            found = {name: self._edge_values(key, layout, name) for name in (*names.values(), mask) if name is not None}
            readers = {name: read for name, read in found.items() if read is not None}
            unknown -= set(readers)
            values = {keyword: readers[name] for keyword, name in names.items() if name in readers}
            relations[key] = InEdges(layout, values, readers.get(mask or ""))
        if unknown:
            raise NotFoundError(f"there is no edge data named {unknown.pop()!r}")
        return relations

    def _edge_values(self, key: RelationKey, layout: LayoutStore, name: str) -> EdgeValues | None:
        if self._data is not None:
            if name not in self._attributes(key):
                return None
            values = as_array(self._attributes(key)[name])
            ids = layout.edge_ids
            assert ids is not None
            return lambda positions: values[take(ids, positions)]
        column = layout.data.get(name)
        if column is None and name == "edge_weight":
            column = layout.weights
        if column is None:
            return None
        return partial(take, column)


def _stored(column: StoredColumn) -> Features:
    if column.kind != "fixed":
        raise UsageError(f"{column.name!r} holds rows of unequal length, and a layer needs a matrix")
    plan_reads([column])
    return Features(lambda nodes: as_tensor(take(column, nodes)), column.row_bytes, is_mapped(column.stored))
