"""Which of a file's data goes into batches, and under which names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import NotFoundError, UsageError
from gformat.torch._pyg.columns import Recipes

Names = str | Sequence[str] | Mapping[str, Sequence[str]] | Mapping[RelationKey, Sequence[str]]
Columns = dict[str, StoredColumn]

WEIGHTS = "edge_weight"
_MASKS = {"train_mask", "val_mask", "test_mask"}


def dense_columns(columns: Columns) -> Columns:
    """Those that a tensor can hold, which leaves out texts, bytes and lists."""
    return {name: column for name, column in columns.items() if not isinstance(column, RaggedColumn)}


def edge_columns(layout: LayoutStore) -> Columns:
    """The edge data, and the weights under PyG's name for them."""
    columns = dict(layout.data)
    if layout.weights is not None:
        columns.setdefault(WEIGHTS, layout.weights)
    return columns


class Selection:
    """The columns to gather, by node type and by relation. `node_data` and `edge_data` are the options."""

    def __init__(
        self, store: Store, layouts: Mapping[RelationKey, LayoutStore], node_data: Names | None, edge_data: Names | None
    ) -> None:
        of_nodes = {name: dict(node_type.data) for name, node_type in store.node_types.items()}
        of_edges = {key: edge_columns(layout) for key, layout in layouts.items()}
        self.recipes = Recipes(store)
        self.nodes: dict[str, Columns] = _chosen("node_data", node_data, of_nodes, self.recipes.columns)
        if edge_data is None and not store.by_type:  # with nodes and edges both split, the nodes' masks keep the names
            (of_type,) = self.nodes.values()
            for columns in of_edges.values():
                for name in of_type.keys() & _MASKS:
                    columns.pop(name, None)
        self.edges: dict[RelationKey, Columns] = _chosen("edge_data", edge_data, of_edges, self.recipes.columns)

    def refuse_clashes(self, by_type: bool, reserved: Container[str]) -> None:
        """Without types, node data and edge data share one namespace."""
        groups = [list(columns) for columns in (*self.nodes.values(), *self.edges.values())]
        if not by_type:
            groups = [[name for group in groups for name in group]]
        for names in groups:
            refuse_clashes(names, reserved)


def refuse_clashes(names: Iterable[str], reserved: Container[str]) -> None:
    for name, count in Counter(list(names)).items():
        if count > 1 or name in reserved:
            raise UsageError(
                f"the name {name!r} would stand for two things in a batch; "
                "leave it out of the lists `node_data` and `edge_data`"
            )


def _chosen(option: str, wanted: Any, stored: dict[Any, Columns], parts: Mapping[str, list[str]]) -> dict[Any, Columns]:
    """`wanted` is None for all, a list of names, or such lists by type. A name may stand for its `parts`."""
    if wanted is None:
        return stored
    if isinstance(wanted, Mapping):
        _check_known(option, wanted, stored)
        chosen: dict[Any, Columns] = {}
        for key, columns in stored.items():
            chosen |= _chosen(option, wanted.get(key, ()), {key: columns}, parts)
        return chosen
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    known = dict.fromkeys(name for columns in stored.values() for name in columns)
    of_parts = {name: own for name in wanted if (own := [part for part in parts.get(name, ()) if part in known])}
    _check_known(option, wanted, {**known, **of_parts})
    wanted += [part for own in of_parts.values() for part in own]
    return {key: {name: each[name] for name in each if name in wanted} for key, each in stored.items()}


def _check_known(option: str, wanted: Iterable[Any], known: Mapping[Any, object]) -> None:
    for name in wanted:
        if name not in known:
            raise NotFoundError(f"{option} names {name!r}, but what the graph has is only {list(known)[:50]}")
