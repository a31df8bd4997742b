"""The graphs of a file, under the names that they have in PyG's objects."""

from __future__ import annotations

import json
from collections.abc import Collection
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from gformat._formats.objects.small_graphs import CLASS_KEY, JOINED_KEY
from gformat._graph.ragged_values import plain_rows
from gformat._rows.graphs import Allocate, GraphReader
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.ragged import Ragged
from gformat._store.store import Store
from gformat.torch._graphs.batches import Joined, Stores
from gformat.torch._loaders.selection import WEIGHTS
from gformat.torch._tensors import as_tensor

_RESERVED = ("batch", "ptr", "edge_index", "num_nodes")


class _Field(NamedTuple):
    key: Any  # of its store
    name: str
    owner: int  # as `GraphReader` numbers them
    column: StoredColumn
    is_joined: bool  # a graph's row is an array of rows of the batch


class StoredGraphs:
    """It pickles by path. A name that is taken gets the prefix `node_`, `edge_` or `graph_`, as in `g.graphs`."""

    def __init__(self, store: Store, excluded: Collection[str] = ()) -> None:
        self.store = store
        self._excluded = excluded
        table = store.graph_table()
        metadata = store.header.metadata
        self.is_typed = max(len(store.node_types), len(store.relations)) > 1 or metadata.get(CLASS_KEY) == "HeteroData"
        owners: list[tuple[Any, str, dict[str, StoredColumn]]]
        owners = [(name, "node_", each.data) for name, each in store.node_types.items()]
        for key, relation in store.relations.items():
            layout = relation.primary
            weights = {} if layout.weights is None else {WEIGHTS: layout.weights}
            owners.append((key, "edge_", weights | layout.data))
        self._keys = [key if self.is_typed else None for key, _, _ in owners] + [None]
        self._store_keys = list(dict.fromkeys(self._keys))
        joined = _joined_shapes(metadata.get(JOINED_KEY, "{}"))
        fields: dict[tuple[Any, str], _Field] = {}
        for owner, (_, prefix, columns) in enumerate([*owners, (None, "graph_", table.data)]):
            store_key = self._keys[owner]
            for name, column in columns.items():
                shape = list(column.row_shape)
                is_joined = owner == len(owners) and bool(shape) and joined.get(name) == shape
                while name in _RESERVED or (store_key, name) in fields:
                    name = prefix + name
                fields[store_key, name] = _Field(store_key, name, owner, column, is_joined)
        self.fields = [each for each in fields.values() if each.name not in excluded]
        self.reader = GraphReader(store, [(each.owner, each.column) for each in self.fields])
        counting = {each.owner for each in self.fields if each.name in ("x", "pos") and each.column.kind == "fixed"}
        self._tells_count = [owner not in counting for owner in range(len(store.node_types))]

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredGraphs, (self.store, self._excluded)

    def join(self, graphs: Array, allocate: Allocate = np.empty) -> Stores:
        ptrs, edge_indexes, values = self.reader.read(graphs, allocate)
        slices = [torch.from_numpy(ptrs[owner]) for owner in range(len(ptrs))]
        stores = {key: Joined({}, {}) for key in self._store_keys}
        for owner, tells_count in enumerate(self._tells_count):
            joined = stores[self._keys[owner]]
            joined.ptr = ptrs[owner]
            joined.tells_count = tells_count
        if "edge_index" not in self._excluded:
            for owner, edge_index in enumerate(edge_indexes, len(self._tells_count)):
                joined = stores[self._keys[owner]]
                joined.values["edge_index"] = torch.from_numpy(edge_index)
                joined.slices["edge_index"] = slices[owner]
        for (key, name, owner, column, is_joined), rows in zip(self.fields, values):
            joined = stores[key]
            if isinstance(rows, Ragged):  # PyG keeps what is no tensor in a list, with an item for each graph
                items = plain_rows(column, rows)
                if owner < len(ptrs) - 1:
                    items = [items[first:end] for first, end in pairwise(ptrs[owner].tolist())]
                joined.values[name] = items
                joined.slices[name] = slices[-1]
            elif is_joined:
                joined.values[name] = as_tensor(rows).flatten(0, 1)
                joined.slices[name] = slices[-1] * column.row_shape[0]
            else:
                joined.values[name] = as_tensor(rows)
                joined.slices[name] = slices[owner]
        return stores


def _joined_shapes(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):  # any text may be stored under any key
        return {}
