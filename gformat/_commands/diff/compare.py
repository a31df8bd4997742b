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
from gformat._commands.diff.matching import COLUMNS, DIGEST, KINDS, SIGN, Tally, match
from gformat._commands.stored_records import check_whole, read_records
from gformat._container.stored_array import WINDOW
from gformat._formats.gf import tables_by_name
from gformat._formats.model import GRAPHS
from gformat._graph.graph import GraphSource, open_own
from gformat._graph.tables.nodes import NodeTable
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
        check_whole(old)
        check_whole(new)
        return _Comparison(workspace, old, new, limit).report()


class _Columns(NamedTuple):
    """The names of one node type's or relation's columns."""

    added: list[str]
    removed: list[str]
    shared: list[str]


class _Comparison:
    def __init__(self, workspace: Workspace, first: Store, second: Store, limit: int) -> None:
        self._workspace = workspace
        self._first = first
        self._second = second
        self._limit = limit
        self._node_types = _paired(tables_by_name(first), tables_by_name(second))
        self._numbers = {
            name: common_numbers(workspace, list(pair.values())) for name, pair in self._node_types.items()
        }

    def report(self) -> dict[str, Any]:
        relations = _paired(self._first.relations, self._second.relations)
        nodes = [{"node_type": name, **self._nodes(name, pair)} for name, pair in self._node_types.items()]
        edges = [{"relation": list(key), **self._edges(key, pair)} for key, pair in relations.items()]
        if len(self._node_types.get(GRAPHS, ())) == 2:
            edges += [self._memberships(name, pair) for name, pair in self._node_types.items() if name != GRAPHS]
        nodes = [entry for entry in nodes if _differs(entry)]
        edges = [entry for entry in edges if _differs(entry)]
        return {"same": not nodes and not edges, "nodes": nodes, "edges": edges, "notes": self._notes()}

    def _nodes(self, name: str, pair: Mapping[int, NodeTypeStore]) -> dict[str, Any]:
        numbers = self._numbers[name]
        columns = _compare_names({sign: node_type.data for sign, node_type in pair.items()})
        tables = []
        for sign, node_type in pair.items():
            digesters = [Digester(node_type.data[each], each) for each in columns.shared]
            read = partial(_node_rows, NodeTable(node_type), digesters, sign)
            records = read_records(self._workspace, read, node_type.num_nodes, _row_bytes(digesters))
            records["node"] = numbers.of(self._workspace, node_type, records["node"])
            tables.append(records)
        tally = match(self._workspace, _one_after_another(tables), ["node"], self._limit)
        return _entry(list(pair), columns, tally, numbers.original_id)

    def _edges(self, key: tuple[str, str, str], pair: Mapping[int, RelationStore]) -> dict[str, Any]:
        src_type, _, dst_type = key
        src_numbers = self._numbers[src_type]
        dst_numbers = self._numbers[dst_type]
        stored = {sign: _edge_columns(relation) for sign, relation in pair.items()}
        columns = _compare_names(stored)
        tables = []
        for sign, relation in pair.items():
            digesters = [Digester(stored[sign][each], each) for each in columns.shared]
            read = partial(_edge_rows, relation, digesters, sign)
            records = read_records(self._workspace, read, relation.num_edges, _row_bytes(digesters))
            records["src"] = src_numbers.of(self._workspace, relation.src, records["src"])
            records["dst"] = dst_numbers.of(self._workspace, relation.dst, records["dst"])
            tables.append(records)
        return self._match_pairs(tables, list(pair), columns, src_numbers, dst_numbers)

    def _memberships(self, name: str, pair: Mapping[int, NodeTypeStore]) -> dict[str, Any]:
        """As if each node of a collection had an edge to its graph."""
        tables = []
        for sign, node_type in pair.items():
            graphs = (self._first if sign == _FIRST else self._second).graph_table()
            read = partial(_membership_rows, graphs, node_type, sign)
            records = read_records(self._workspace, read, node_type.num_nodes, _row_bytes([]))
            records["src"] = self._numbers[name].of(self._workspace, node_type, records["src"])
            records["dst"] = self._numbers[GRAPHS].of(self._workspace, graphs, records["dst"])
            tables.append(records)
        entry = self._match_pairs(tables, list(pair), _Columns([], [], []), self._numbers[name], self._numbers[GRAPHS])
        return {"relation": [name, "in", GRAPHS], **entry}

    def _match_pairs(
        self, tables: list[Records], signs: list[int], columns: _Columns, of_src: CommonNumbers, of_dst: CommonNumbers
    ) -> dict[str, Any]:
        tally = match(self._workspace, _one_after_another(tables), ["src", "dst"], self._limit)
        return _entry(signs, columns, tally, lambda src, dst: [of_src.original_id(src), of_dst.original_id(dst)])

    def _notes(self) -> list[str]:
        notes = []
        for name, pair in self._node_types.items():
            if len(pair) == 2 and _renumbered(self._numbers[name], pair[_FIRST], pair[_SECOND]):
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


def _edge_columns(relation: RelationStore) -> dict[str, StoredColumn]:
    """Under the names that they have in a table."""
    layout = relation.primary
    columns = {shown: layout.data[name] for name, shown in free_names(layout.data, ["weight"]).items()}
    if layout.weights is not None:
        columns["weight"] = layout.weights
    return columns


def _compare_names(columns: Mapping[int, Mapping[str, StoredColumn]]) -> _Columns:
    first = columns.get(_FIRST, {})
    second = columns.get(_SECOND, {})
    return _Columns(
        added=[name for name in second if name not in first],
        removed=[name for name in first if name not in second],
        shared=[name for name in first if name in second],
    )


def _row_bytes(digesters: Sequence[Digester]) -> int:
    """Columns are read one at a time."""
    widest = max((digester.column.row_bytes for digester in digesters), default=0)
    return 48 + 8 * len(digesters) + widest


def _node_rows(table: NodeTable, digesters: Sequence[Digester], sign: int, start: int, stop: int) -> dict[str, Array]:
    nodes = table.nodes(start, stop).astype(index_dtype(table.node_type.num_nodes))
    by_column = np.empty((len(nodes), len(digesters)), np.uint64)
    for number, digester in enumerate(digesters):
        by_column[:, number] = digester.read(start, stop)[nodes - start]
    return {"node": nodes, **_digest_columns(by_column, sign)}


def _edge_rows(
    relation: RelationStore, digesters: Sequence[Digester], sign: int, start: int, stop: int
) -> dict[str, Array]:
    src, dst = relation.primary.coo(start, stop)
    by_column = np.empty((stop - start, len(digesters)), np.uint64)
    for number, digester in enumerate(digesters):
        by_column[:, number] = digester.read(start, stop)
    return {
        "src": src.astype(index_dtype(relation.src.num_nodes)),
        "dst": dst.astype(index_dtype(relation.dst.num_nodes)),
        **_digest_columns(by_column, sign),
    }


def _membership_rows(
    graphs: GraphTable, node_type: NodeTypeStore, sign: int, start: int, stop: int
) -> dict[str, Array]:
    nodes = np.arange(start, stop)
    no_columns = np.empty((len(nodes), 0), np.uint64)
    return {"src": nodes, "dst": graphs.graphs_of(node_type, nodes), **_digest_columns(no_columns, sign)}


def _digest_columns(by_column: Array, sign: int) -> dict[str, Array]:
    of_rows = by_column.sum(axis=1) >> np.uint64(1)  # the sort takes no negative keys
    return {SIGN: np.full(len(by_column), sign, np.int8), DIGEST: of_rows.view(np.int64), COLUMNS: by_column}


def _one_after_another(tables: list[Records]) -> Records:
    """It empties the list, so that the sort can free what it has moved."""
    records = {}
    for name, model in tables[0].items():
        chains = [table[name] for table in tables]
        records[name] = Chain(chains, np.result_type(*(chain.dtype for chain in chains)), model.row_shape)
    tables.clear()
    return records


def _entry(signs: list[int], columns: _Columns, tally: Tally, named: Callable[..., Any]) -> dict[str, Any]:
    """`named` gives the original ids for the key of an example."""
    only_in = None
    if len(signs) == 1:
        only_in = "first" if signs == [_FIRST] else "second"
    changed = [columns.shared[number] for number in sorted(tally.changed_columns)]
    return {
        "only_in": only_in,
        **tally.counts,
        "examples": {kind: [named(*key) for key in keys] for kind, keys in tally.examples.items()},
        "columns": {"added": columns.added, "removed": columns.removed, "changed": changed},
    }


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
