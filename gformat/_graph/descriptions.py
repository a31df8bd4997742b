"""The texts that `repr` gives. They come from the header alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gformat._container.header import NONE
from gformat._runtime.messages import counted, printable
from gformat._store.columns import StoredColumn
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.store import Store
from gformat._store.summary import column_facts, column_type

_MOST_LISTED = 20


def kind_of(column: StoredColumn) -> str:
    if column.kind != "fixed":
        return column.kind
    if column.header.labels != NONE:
        return "category"
    return "array"


def describe(column: StoredColumn) -> str:
    return column_type(column_facts(column))


def describe_node_type(node_type: NodeTypeStore) -> str:
    return f"{node_type.name!r}: {counted(node_type.num_nodes, 'node')}{_columns(node_type.data)}"


def describe_graphs(graphs: NodeTypeStore) -> str:
    return f"{counted(graphs.num_nodes, 'graph')}{_columns(graphs.data)}"


def describe_relation(relation: RelationStore) -> str:
    edges = f"{counted(relation.num_edges, 'edge')} in {' and '.join(relation.layouts)}"
    if relation.primary.header.weights:
        edges += ", weighted"
    return f"{relation.key}: {edges}{_columns(relation.primary.data)}"


def describe_graph(store: Store) -> str:
    """A line of totals, and one for each node type and relation."""
    node_types = list(store.node_types.values())
    relations = list(store.relations.values())
    nodes = counted(sum(node_type.num_nodes for node_type in node_types), "node")
    edges = counted(sum(relation.num_edges for relation in relations), "edge")
    lines = [f"{store.name}: {nodes}, {edges}, {counted(store.header.num_partitions, 'partition')}"]
    if store.graphs:
        lines.append(describe_graphs(store.graphs))
    lines += [*map(describe_node_type, node_types[:_MOST_LISTED]), *_rest(node_types, "node type")]
    lines += [*map(describe_relation, relations[:_MOST_LISTED]), *_rest(relations, "relation")]
    return "\n  ".join(lines)


def _columns(data: Mapping[str, StoredColumn]) -> str:
    names = list(data)
    if not names:
        return ""
    listed = [f"{printable(name)} {describe(data[name])}" for name in names[:_MOST_LISTED]]
    return "; " + ", ".join([*listed, *_rest(names, "column")])


def _rest(things: Sequence[object], noun: str) -> list[str]:
    if len(things) <= _MOST_LISTED:
        return []
    return [f"and {counted(len(things) - _MOST_LISTED, f'more {noun}')}"]
