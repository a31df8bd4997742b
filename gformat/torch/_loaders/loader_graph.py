"""A file as a loader's `data`, on which node data can be read, set and deleted as on PyG's."""

from __future__ import annotations

from typing import Any

from gformat._graph.graph import Graph
from gformat._graph.nodes import NodeType
from gformat._graph.ragged_values import plain_rows
from gformat._graph.relations import Relation
from gformat._graph.views import store_of
from gformat._store.data_columns import RaggedColumn
from gformat.torch._tensors import as_tensor

Edits = dict[str, dict[str, Any]]  # by node type: what batches have in place of the file's data, with None for nothing


class LoaderNodes(NodeType):
    """One node type. Reading its data as an attribute copies all of it. Setting it changes only the batches."""

    _edits: dict[str, Any]

    def __init__(self, node_type: NodeType, edits: dict[str, Any]) -> None:
        vars(self).update(vars(node_type), _edits=edits)

    def __reduce__(self) -> tuple[Any, ...]:
        return LoaderNodes, (NodeType(store_of(self)), self._edits)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            if self._edits.get(name) is not None:
                return self._edits[name]
            if name in self.node_data and name not in self._edits:
                column = store_of(self).data[name]
                if isinstance(column, RaggedColumn):
                    return plain_rows(column, column.read(0, len(column)))
                return as_tensor(self.node_data[name][:])
        raise AttributeError(f"the graph has no attribute or node data named {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "num_nodes" and value == self.num_nodes:
            return
        if value is not None and not (hasattr(value, "__len__") and len(value) == self.num_nodes):
            raise AttributeError(
                f"{name!r} needs a row for each of the {self.num_nodes} nodes to be set on a file; "
                "for anything else use `transform`, or a loader over to_pyg(graph)"
            )
        self._edits[name] = value

    def __delattr__(self, name: str) -> None:
        self._edits[name] = None


class LoaderRelation(Relation):
    """One relation. It refuses new attributes, which batches would not have."""

    def __init__(self, relation: Relation) -> None:
        vars(self).update(vars(relation))

    def __reduce__(self) -> tuple[Any, ...]:
        return Relation, (store_of(self),)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"edge data such as {name!r} cannot be set on a file; use `transform`, or gformat.update")


class LoaderGraph(Graph):
    """With one node type, it has that type's data as attributes too."""

    edits: Edits

    def __init__(self, graph: Graph, edits: Edits | None = None) -> None:
        vars(self).update({"edits": edits or {name: {} for name in graph.node_types}} | vars(graph))

    def __reduce__(self) -> tuple[Any, ...]:
        return LoaderGraph, (Graph(store_of(self)), self.edits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and store_of(other) is store_of(self)

    def __hash__(self) -> int:
        return hash(store_of(self))

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        if isinstance(found, NodeType):
            return LoaderNodes(found, self.edits[found.name])
        return LoaderRelation(found)

    def _only_type(self, name: str) -> Any:
        if name.startswith("_") or len(self.node_types) > 1:
            raise AttributeError(
                f"the graph has no attribute {name!r}; node data belongs to a type, as in data[TYPE].x"
            )
        return self[self.node_types[0]]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._only_type(name), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._only_type(name), name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._only_type(name), name)
