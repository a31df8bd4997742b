"""Compares two graphs, node type by node type and relation by relation."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gformat._commands.diff.common_numbers import CommonNumbers, common_numbers
from gformat._commands.diff.digests import Digester
from gformat._commands.diff.matching import COLUMNS, DIGEST, KINDS, SIGN, match
from gformat._commands.stored_records import read_records
from gformat._container.stored_array import WINDOW
from gformat._formats.gf import open_checked, tables_by_name
from gformat._formats.model import GRAPHS
from gformat._graph.graph import GraphSource, open_own
from gformat._graph.tables.values import free_names
from gformat._runtime.arguments import PathLike, Size, as_path, whole_number
from gformat._runtime.arrays import Array
from gformat._runtime.threads import thread_count
from gformat._store.columns import StoredColumn
from gformat._store.graphs import GraphTable
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.retired import is_among
from gformat._store.store import Store
from gformat._tasks.chain import Chain, Records, index_dtype
from gformat._tasks.engines import Engine
from gformat._tasks.job import start_job
from gformat._tasks.options import JobOptions
from gformat._tasks.progress import Progress
from gformat._tasks.workspace import Workspace

_Key = TypeVar("_Key")
_Owner = TypeVar("_Owner", NodeTypeStore, RelationStore)

_FIRST = -1
_SECOND = 1
_MAX_EXAMPLES = 1 << 20


def diff(
    first: GraphSource,
    second: GraphSource,
    *,
    limit: int = 5,
    memory: Size | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    storage_options: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Says whether two files hold the same graph, or else what the second has added, removed and changed.

    Nodes are matched by original id, and edges by their endpoints. Values count, but not their dtypes or codes.
    Partitions, layouts, compression, node numbers, edge ids, metadata and blobs do not count.

    Args:
        first, second: Each a file, a URL, the parts of one graph, or an open graph.
        limit: The most examples to give of each kind of difference.
        temp_dir: Where scratch files go; by default, to the system's folder for them.
        memory, threads, storage_options, progress: As for `convert`.

    Returns:
        `same`; `nodes` and `edges`, with an entry for each node type and relation that differs; and `notes`, on what
        differs but does not count. An entry has `node_type` or `relation`; `only_in`, which is "first", "second" or
        None; the counts `added`, `removed` and `changed`; and under those three keys, `examples` and `columns`.
        The graphs of a collection count as the node type "(graphs)", and each node as having an edge "in" to its graph.

    Raises:
        FormatError: A file is damaged.
        MissingPartitionError: A file holds only a part of its graph.

    Example:
        >>> import gformat
        >>> gformat.convert([("ann", "bo")], "monday.gf")
        >>> gformat.convert([("ann", "bo"), ("bo", "ann")], "tuesday.gf", num_partitions=2)
        >>> found = gformat.diff("monday.gf", "tuesday.gf")
        >>> found["same"], found["edges"][0]["examples"]["added"]
        (False, [['bo', 'ann']])
    """
    whole_number("limit", limit, 0, _MAX_EXAMPLES)
    job = JobOptions(memory=memory, temp_dir=temp_dir, threads=threads, progress=progress)
    parent = None if temp_dir is None else as_path(temp_dir)
    with (
        open_own(first, "read", storage_options) as old,
        open_own(second, "read", storage_options) as new,
        tempfile.TemporaryDirectory(prefix="gformat-", dir=parent) as folder,
        start_job(Engine(thread_count(threads)), os.path.join(folder, "diff"), job) as workspace,
    ):
        open_checked(old.parts)
        open_checked(new.parts)
        return _Comparison(workspace, old, new, limit).report()


class _Table(NamedTuple):
    """One graph's nodes of a type, or its edges of a relation."""

    num_rows: int
    keys: Mapping[str, NodeTypeStore]  # the columns that rows are matched by, each with the type of its nodes
    read_keys: Callable[[int, int], Sequence[Array]]
    data: Mapping[str, StoredColumn]
    retired: Array | None = None  # rows that are left out


class _Comparison:
    def __init__(self, workspace: Workspace, first: Store, second: Store, limit: int) -> None:
        self._workspace = workspace
        self._first = first
        self._second = second
        self._limit = limit
        self._node_types = _paired(tables_by_name(first), tables_by_name(second))
        self._numbers: dict[NodeTypeStore, CommonNumbers] = {}
        for pair in self._node_types.values():
            self._numbers |= dict.fromkeys(pair.values(), common_numbers(workspace, list(pair.values())))

    def report(self) -> dict[str, Any]:
        nodes = [
            {"node_type": name, **self._compare({sign: _node_table(each) for sign, each in pair.items()})}
            for name, pair in self._node_types.items()
        ]
        edges = [
            {"relation": list(key), **self._compare({sign: _edge_table(each) for sign, each in pair.items()})}
            for key, pair in _paired(self._first.relations, self._second.relations).items()
        ]
        if self._first.graphs is not None and self._second.graphs is not None:
            graphs = {_FIRST: self._first.graphs, _SECOND: self._second.graphs}
            for name, pair in self._node_types.items():
                if name != GRAPHS:
                    tables = {sign: _membership_table(graphs[sign], each) for sign, each in pair.items()}
                    edges.append({"relation": [name, "in", GRAPHS], **self._compare(tables)})
        nodes = [entry for entry in nodes if _differs(entry)]
        edges = [entry for entry in edges if _differs(entry)]
        return {"same": not nodes and not edges, "nodes": nodes, "edges": edges, "notes": self._notes()}

    def _compare(self, tables: Mapping[int, _Table]) -> dict[str, Any]:
        """The entry for one or two tables, which are given by their sign."""
        first, second = (tables[sign].data if sign in tables else {} for sign in (_FIRST, _SECOND))
        shared = [name for name in first if name in second]
        keys = next(iter(tables.values())).keys
        records = _one_after_another([self._records(table, sign, shared) for sign, table in tables.items()])
        tally = match(self._workspace, records, list(keys), self._limit)

        def original_ids(example: list[int]) -> Any:
            ids = [self._numbers[node_type].original_id(number) for node_type, number in zip(keys.values(), example)]
            return ids if len(ids) > 1 else ids[0]

        only_in = None
        if len(tables) == 1:
            only_in = "first" if _FIRST in tables else "second"
        return {
            "only_in": only_in,
            **tally.counts,
            "examples": {kind: list(map(original_ids, examples)) for kind, examples in tally.examples.items()},
            "columns": {
                "added": [name for name in second if name not in first],
                "removed": [name for name in first if name not in second],
                "changed": [shared[number] for number in sorted(tally.changed_columns)],
            },
        }

    def _records(self, table: _Table, sign: int, names: list[str]) -> Records:
        digesters = [Digester(table.data[name], name) for name in names]
        widest = max((digester.column.row_bytes for digester in digesters), default=0)  # they are read one at a time
        read = partial(_read_rows, table, digesters, sign)
        records = read_records(self._workspace, read, table.num_rows, 48 + 8 * len(digesters) + widest)
        for key, node_type in table.keys.items():
            records[key] = self._numbers[node_type].of(self._workspace, node_type, records[key])
        return records

    def _notes(self) -> list[str]:
        notes = []
        for name, pair in self._node_types.items():
            if len(pair) == 2 and _renumbered(self._numbers[pair[_FIRST]], pair[_FIRST], pair[_SECOND]):
                notes.append(f"some node numbers of {name!r} stand for other ids")
        if self._first.header.metadata != self._second.header.metadata:
            notes.append("the metadata differ")
        if self._first.blobs or self._second.blobs:
            notes.append("the blobs were not compared")
        return notes


def _paired(first: Mapping[_Key, _Owner], second: Mapping[_Key, _Owner]) -> dict[_Key, dict[int, _Owner]]:
    """For each key of either, the one or two that have it, by their sign."""
    pairs: dict[_Key, dict[int, _Owner]] = {}
    for sign, owners in ((_FIRST, first), (_SECOND, second)):
        for key, owner in owners.items():
            pairs.setdefault(key, {})[sign] = owner
    return pairs


def _node_table(node_type: NodeTypeStore) -> _Table:
    def read(start: int, stop: int) -> list[Array]:
        return [np.arange(start, stop)]

    return _Table(node_type.num_nodes, {"node": node_type}, read, node_type.data, node_type.retired)


def _edge_table(relation: RelationStore) -> _Table:
    """Its columns have the names that they have in an export."""
    layout = relation.primary
    data = {shown: layout.data[name] for name, shown in free_names(layout.data, ["weight"]).items()}
    if layout.weights is not None:
        data["weight"] = layout.weights
    return _Table(relation.num_edges, {"src": relation.src, "dst": relation.dst}, layout.coo, data)


def _membership_table(graphs: GraphTable, node_type: NodeTypeStore) -> _Table:
    """As if each node of a collection had an edge to its graph."""

    def read(start: int, stop: int) -> list[Array]:
        nodes = np.arange(start, stop)
        return [nodes, graphs.graphs_of(node_type, nodes)]

    return _Table(node_type.num_nodes, {"src": node_type, "dst": graphs}, read, {})


def _read_rows(table: _Table, digesters: Sequence[Digester], sign: int, start: int, stop: int) -> dict[str, Array]:
    rows = {
        key: nodes.astype(index_dtype(node_type.num_nodes))
        for (key, node_type), nodes in zip(table.keys.items(), table.read_keys(start, stop))
    }
    by_column = np.empty((stop - start, len(digesters)), np.uint64)
    for number, digester in enumerate(digesters):
        by_column[:, number] = digester.read(start, stop)
    of_rows = by_column.sum(axis=1) >> np.uint64(1)  # the sort takes no negative keys
    rows |= {SIGN: np.full(stop - start, sign, np.int8), DIGEST: of_rows.view(np.int64), COLUMNS: by_column}
    if table.retired is None:
        return rows
    is_kept = ~is_among(table.retired, np.arange(start, stop))
    return {name: column[is_kept] for name, column in rows.items()}


def _one_after_another(tables: list[Records]) -> Records:
    """It empties the list, so that the sort can free what it has moved."""
    records = {}
    for name, model in tables[0].items():
        chains = [table[name] for table in tables]
        records[name] = Chain(chains, np.result_type(*(chain.dtype for chain in chains)), model.row_shape)
    tables.clear()
    return records


def _differs(entry: Mapping[str, Any]) -> bool:
    return bool(entry["only_in"]) or any(entry[kind] or entry["columns"][kind] for kind in KINDS)


def _renumbered(numbers: CommonNumbers, first: NodeTypeStore, second: NodeTypeStore) -> bool:
    """Whether a number that is a node's in both graphs has two ids. Embeddings kept by number would then be wrong."""
    if numbers.ids is None:
        return False
    retired = np.union1d(first.retired, second.retired)
    count = min(first.num_nodes, second.num_nodes)
    for start in range(0, count, WINDOW):
        rows = slice(start, min(start + WINDOW, count))
        differing = start + np.flatnonzero(numbers.by_node[first][rows].read() != numbers.by_node[second][rows].read())
        if not is_among(retired, differing).all():
            return True
    return False
