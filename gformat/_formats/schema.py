"""What is known of a table before it is read, beside the options: from a manifest, a layout or the file that grows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gformat._store.columns import StoredColumn
from gformat._store.store import Store

StoredKind = Literal["number", "bool", "bool category", "date", "category", "bytes"]


class DatabaseTable(NamedTuple):
    """What a manifest says of the columns of a database's table."""

    primary_key: str | None
    foreign_keys: Mapping[str, str]  # the table that each column refers to
    time: str | None
    has_data: bool  # whether the other columns are wanted
    own_lists: Sequence[str]  # which of `columns` and `exclude_columns` its section gives


@dataclass(frozen=True)
class Schema:
    endpoint_types: tuple[str, ...] = ()  # the node types of the source and the target
    endpoint_names: tuple[str, ...] = ()  # for node and edge data: what the edge list calls its endpoints
    node_numbers: tuple[range, range] | None = None  # the ids that they may have; the first of each range is node 0
    database: DatabaseTable | None = None
    declares_time: bool = False  # a manifest names the column of times
    keeps_integers: bool = False  # a matrix of integers in text is int64, and not float32
    of_graphs: bool = False  # the rows are the graphs of a collection
    stored: Mapping[str, StoredKind] = field(default_factory=dict)  # the data of the file that grows, by name


def stored_kinds(store: Store) -> dict[str, dict[str, StoredKind]]:
    """For "node" and "edge", the kind of each name of data, unless node types or relations disagree on it."""
    of_nodes = [column for nodes in store.node_types.values() for column in nodes.data.values()]
    of_edges = [column for relation in store.relations.values() for column in relation.primary.data.values()]
    found: dict[str, dict[str, StoredKind]] = {}
    for owner, columns in (("node", of_nodes), ("edge", of_edges)):
        pairs = {(column.name, _kind(column)) for column in columns}
        counts = Counter(name for name, _ in pairs)
        found[owner] = {name: kind for name, kind in pairs if kind and counts[name] == 1}
    return found


def _kind(column: StoredColumn) -> StoredKind | None:
    """None for a matrix. Booleans that have a null are stored as the categories `false` and `true`."""
    if column.kind != "fixed":
        return "bytes" if column.kind == "bytes" else "category"  # the builder makes texts or lists of the cells
    if column.row_shape:
        return None
    if column.category_array is not None:
        is_short = len(column.category_array) <= len("false true ")
        are_booleans = is_short and column.labels and {"false", "true"}.issuperset(column.labels)
        return "bool category" if are_booleans else "category"
    if column.time_unit:
        return "date"
    return "bool" if column.dtype == bool else "number"
