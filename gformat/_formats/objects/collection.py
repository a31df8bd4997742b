"""Makes a collection of a stream of small graphs. Each attribute goes to a temporary file, which the builder reads.

Whether an attribute belongs to the nodes, the edges or the graph is known only at the end: each graph rules out the
owners that its number of rows does not fit.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._formats.find.streams import Spool
from gformat._formats.model import (
    DEFAULT_NODE_TYPE,
    GRAPHS,
    HOMOGENEOUS,
    GraphInput,
    NodeInput,
    RelationKey,
    endpoint_types,
)
from gformat._formats.numpy.arrays import Column, edge_source, table
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.objects.small_graphs import (
    CLASS_KEY,
    EDGE_INDEX,
    JOINED_KEY,
    NUM_NODES,
    Attribute,
    Chunk,
    Key,
    chunks_of,
)
from gformat._runtime.arguments import one_of
from gformat._runtime.arrays import Array, as_bytes, starts_of
from gformat._runtime.messages import file_errors
from gformat._store.strings import Strings
from gformat._tasks.file_array import FileArray
from gformat.errors import InputError, UsageError

_OWNERS = ("node", "edge", "graph")
_PYG_OWNERS = {"x": "node", "pos": "node", "edge_attr": "edge", "edge_weight": "edge", "edge_type": "edge"}
_COUNTING = ("x", "feat", "pos", "z", "node_type", "n_id")  # the names that tell how many nodes there are


def collection_from_graphs(graphs: Any, belongs_to: Mapping[str, str | None], spool: Spool) -> GraphInput:
    for name, owner in belongs_to.items():
        one_of(f"belongs_to[{name!r}]", owner, (*_OWNERS, None))
    collector = _Collector(spool, belongs_to)
    for chunk in chunks_of(graphs, [name for name, owner in belongs_to.items() if owner is None]):
        collector.add(chunk)
    return collector.finish()


class _Appended:
    """An array that grows in a temporary file."""

    def __init__(self, spool: Spool, model: Array) -> None:
        self._path = spool.new_path()
        self._model = model[:0].astype(model.dtype.newbyteorder("="))
        self.length = 0

    def add(self, rows: Array) -> None:
        with file_errors("write", self._path), open(self._path, "ab") as file:
            file.write(as_bytes(np.ascontiguousarray(rows, self._model.dtype)).data)
        self.length += len(rows)

    def flat(self) -> FileArray:
        return FileArray(self._path, 0, self._model.dtype, (self.length,))

    def array(self, *leading: int) -> NpyArray:
        """`leading` takes the place of the number of rows."""
        shape = (*(leading or [self.length]), *self._model.shape[1:])
        return NpyArray(self._path, 0, self._model.dtype, shape, False, (), lasting=True)


class _Texts:
    """Likewise, for texts."""

    def __init__(self, spool: Spool) -> None:
        self._data = _Appended(spool, np.zeros(0, np.uint8))
        self._offsets = _Appended(spool, np.zeros(0, np.int64))
        self._offsets.add(np.zeros(1, np.int64))
        self.length = 0

    def add(self, rows: Array) -> None:
        texts = Strings.from_objects(rows)
        self._offsets.add(texts.offsets[1:] + self._data.length)
        self._data.add(texts.data)
        self.length += len(rows)

    def array(self, *leading: int) -> _TextColumn:
        if len(leading) > 1:
            raise InputError("a graph may have one text under a name, or one for each node or edge, but no list")
        return _TextColumn(self._offsets.flat(), self._data.flat())


class _TextColumn:
    """Texts in files, as a `Column`."""

    dtype = np.dtype("U16")  # for sizing batches; a column of objects would be searched for numbers

    def __init__(self, offsets: FileArray, data: FileArray) -> None:
        self._offsets = offsets
        self._data = data
        self.shape = (len(offsets) - 1,)

    def __getitem__(self, rows: slice) -> _TextColumn:
        return _TextColumn(self._offsets[rows.start : rows.stop + 1], self._data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        texts = Strings(self._offsets, self._data)[:].read()  # type: ignore[arg-type]
        return np.asarray(texts.to_arrow().to_numpy(zero_copy_only=False))


class _Data:
    """One attribute, and the owners that still fit it."""

    def __init__(self, name: str, owners: Iterable[str]) -> None:
        self.name = name
        self.owners = list(owners)
        self.rows: _Appended | _Texts | None = None
        self.per_graph = 0  # rows, if it belongs to the graphs
        self.is_single = False

    def rule_out(self, first: int, sizes: Array, counts: Mapping[str, Array]) -> None:
        """`counts` has the nodes and the edges of each of some graphs."""
        if not first:
            self.per_graph = int(sizes[0])
        expected = {**counts, "graph": np.full(len(sizes), self.per_graph or 1)}
        misfits = {owner: np.flatnonzero(sizes != expected[owner]) for owner in self.owners}
        self.owners = [owner for owner, graphs in misfits.items() if not len(graphs)]
        if self.owners:
            return
        owner = max(misfits, key=lambda owner: misfits[owner][0])
        at = misfits[owner][0]
        wanted = f"the graph has {expected[owner][at]} {owner}s"
        if owner == "graph":
            wanted = f"graph 0 has {self.per_graph}"
        raise InputError(
            f"graph {first + at}: {self.name!r} has {sizes[at]} rows, but {wanted}; data needs a row for each node, "
            "a row for each edge, or one shape in all graphs"
        )

    def owner(self) -> str:
        if len(self.owners) == 1:
            return self.owners[0]
        named = [owner for owner in self.owners if owner in self.name]
        if self.name in _COUNTING and "node" in self.owners:
            named = ["node"]
        if self.name == "y" and self.per_graph == 1 and "graph" in self.owners:
            named = ["graph"]
        if len(named) != 1:
            raise UsageError(
                f"by its sizes, {self.name!r} may belong to each {' or each '.join(self.owners)}; "
                f"say which, as in belongs_to={{{self.name!r}: {self.owners[0]!r}}}"
            )
        return named[0]


class _Collector:
    def __init__(self, spool: Spool, belongs_to: Mapping[str, str | None]) -> None:
        self._spool = spool
        self._belongs_to = belongs_to
        self._count = 0
        self._from_pyg = False
        self._is_typed = False
        self._sizes: dict[str, list[Array]] = {}  # the nodes of each type in each graph, chunk by chunk
        self._totals: dict[str | RelationKey, int] = {}  # the nodes of each type, and the edges of each relation
        self._endpoints: dict[RelationKey, list[_Appended]] = {}
        self._data: dict[Key, _Data] = {}

    def add(self, chunk: Chunk) -> None:
        owners = dict.fromkeys(owner for owner, _ in chunk.attributes)
        is_typed = bool(owners) and None not in owners
        if (self._count and owners and is_typed != self._is_typed) or (None in owners and len(owners) > 1):
            raise InputError(f"from graph {chunk.first} on, some graphs have node types and some have none")
        self._is_typed |= is_typed
        self._from_pyg = chunk.from_pyg
        edges = {_relation(owner): each for (owner, name), each in chunk.attributes.items() if name == EDGE_INDEX}
        node_types = [owner for owner in owners if isinstance(owner, str) and owner != GRAPHS]
        node_types += [name for key in edges for name in endpoint_types(key)]
        if not self._is_typed:
            node_types = [DEFAULT_NODE_TYPE]
        counts: dict[Any, Array] = {key: each.sizes for key, each in edges.items()}
        for name in dict.fromkeys([*self._sizes, *node_types]):
            counts[name] = self._count_nodes(chunk, name, edges)
            self._sizes.setdefault(name, [np.zeros(chunk.first, np.int64)]).append(counts[name])
        for relation, attribute in edges.items():
            self._add_edges(chunk.first, relation, attribute, counts)
        for key in dict.fromkeys([*self._data, *chunk.attributes]):
            if key[1] not in (EDGE_INDEX, NUM_NODES):
                self._add_data(chunk, key, counts)
        for owner, each in counts.items():
            self._totals[owner] = self._totals.get(owner, 0) + int(each.sum())
        self._count += chunk.length

    def _count_nodes(self, chunk: Chunk, node_type: str, edges: Mapping[RelationKey, Attribute]) -> Array:
        """As in PyG: a graph says it, or its node data shows it, or else its highest endpoint does."""
        own = {name: each for (owner, name), each in chunk.attributes.items() if owner in (None, node_type)}
        named = [name for name, owner in self._belongs_to.items() if owner == "node"]
        telling = [*named, *_COUNTING, *(name for name in own if self._is_typed or "node" in name)]
        telling = [name for name in telling if name in own and not own[name].is_single and name != NUM_NODES]
        telling = [name for name in telling if self._belongs_to.get(name, "node") == "node"]
        counts = np.zeros(chunk.length, np.int64)
        if telling:
            counts += own[telling[0]].sizes
        else:
            for key, attribute in edges.items():
                graphs = np.repeat(np.arange(chunk.length), attribute.sizes)
                for name, endpoints in zip(endpoint_types(key), _checked_endpoints(chunk.first, attribute).T):
                    if name == node_type:
                        np.maximum.at(counts, graphs, endpoints + 1)
        if (given := own.get(NUM_NODES)) is not None:
            if given.values.dtype.kind not in "iu" or given.values.ndim > 1 or given.sizes.max() > 1:
                raise InputError(f"graph {chunk.first + given.sizes.argmax()}: num_nodes must be one whole number")
            counts[given.sizes > 0] = given.values
        if counts.min() < 0:
            raise InputError(f"graph {chunk.first + counts.argmin()}: num_nodes is negative")
        return counts

    def _add_edges(self, first: int, key: RelationKey, edges: Attribute, counts: Mapping[Any, Array]) -> None:
        local = _checked_endpoints(first, edges)
        if key not in self._endpoints:
            self._endpoints[key] = [_Appended(self._spool, local[:, 0]) for _ in range(2)]
        for name, endpoints, column in zip(endpoint_types(key), local.T, self._endpoints[key]):
            is_outside = (endpoints < 0) | (endpoints >= np.repeat(counts[name], edges.sizes))
            if is_outside.any():
                edge = int(is_outside.argmax())
                at = int(edges.sizes.cumsum().searchsorted(edge, "right"))
                problem = f"an edge has the node {endpoints[edge]}, but there are {counts[name][at]} nodes"
                raise InputError(f"graph {first + at}: {problem}")
            first_nodes = starts_of(counts[name])[:-1] + self._totals.get(name, 0)
            column.add(endpoints + np.repeat(first_nodes, edges.sizes))

    def _add_data(self, chunk: Chunk, key: Key, counts: Mapping[Any, Array]) -> None:
        attribute = chunk.attributes.get(key)
        nothing = np.zeros(chunk.length, np.int64)
        holders = _holders(key[0])
        if key not in self._data:
            self._data[key] = self._new_data(key, chunk)
        data = self._data[key]
        own_counts = {owner: counts.get(holder, nothing) for owner, holder in holders.items()}
        data.rule_out(chunk.first, nothing if attribute is None else attribute.sizes, own_counts)
        if attribute is None:
            return
        values = attribute.values
        if data.rows is None or not data.rows.length:  # an array without rows, such as `[]`, may have any dtype
            data.rows = _Texts(self._spool) if values.dtype == object else _Appended(self._spool, values)
        data.rows.add(values)

    def _new_data(self, key: Key, chunk: Chunk) -> _Data:
        owner, name = key
        attribute = chunk.attributes[key]
        holders = _holders(owner)
        wanted = self._belongs_to.get(name)
        if owner is None and attribute.is_single:
            wanted = wanted or "graph"
        elif owner is None:
            wanted = wanted or _PYG_OWNERS.get(name)
        if wanted in holders:
            holders = {wanted: holders[wanted]}
        # Only the graphs before that have no nodes, or no edges, may lack it.
        before = {each: self._count if each == "graph" else self._totals.get(key, 0) for each, key in holders.items()}
        data = _Data(name, [each for each, rows in before.items() if not rows])
        number = chunk.first + (attribute.sizes > 0).argmax()
        if not data.owners or (number and data.owners == ["graph"]):
            raise InputError(f"graph {number} has {name!r}, which those before lack")
        data.is_single = attribute.is_single
        return data

    def finish(self) -> GraphInput:
        if unknown := {name for name, owner in self._belongs_to.items() if owner} - {name for _, name in self._data}:
            raise UsageError(f"belongs_to names {min(unknown)!r}, which no graph has")
        graph = GraphInput()
        columns: dict[Any, dict[str, Column]] = {}
        joined = {}
        for (owner, name), data in self._data.items():
            assert data.rows is not None
            holder = _holders(owner)[data.owner()]
            is_one_row = data.is_single or (self._from_pyg and data.per_graph == 1)
            leading = [self._count, data.per_graph] if holder == GRAPHS and not is_one_row else []
            column = columns.setdefault(holder, {})[name] = data.rows.array(*leading)
            if leading and self._from_pyg:
                joined[name] = column.shape[1:]
        for key, (src, dst) in self._endpoints.items():
            own = columns.pop(key, {})
            roles = {"src": src.array(), "dst": dst.array()}
            if "edge_weight" in own and len(own["edge_weight"].shape) == 1:
                roles["weights"] = own.pop("edge_weight")
            graph.edges.append(edge_source("the graphs' edges", roles, own, relation=key, column_types=_texts(own)))
        for name in [*self._sizes, GRAPHS]:
            own = columns.get(name, {})
            tables = [replace(table("the graphs' data", own), column_types=_texts(own))] if own else []
            graph.nodes[name] = NodeInput(tables=tables)
        sizes = self._sizes or {DEFAULT_NODE_TYPE: [np.zeros(self._count, np.int64)]}
        graph.make_collection({name: starts_of(np.concatenate(sizes.pop(name))) for name in list(sizes)})
        if joined:
            graph.metadata[JOINED_KEY] = json.dumps(joined)
        if self._is_typed:
            graph.metadata[CLASS_KEY] = "HeteroData"
        return graph


def _texts(columns: Mapping[str, Column]) -> dict[str, str]:
    """They do not become categories, since a batch is to have them as PyG's would."""
    return {name: "text" for name, column in columns.items() if isinstance(column, _TextColumn)}


def _holders(owner: Any) -> dict[str, Any]:
    """For what an attribute may belong to: the node type, the relation or the table of graphs that would hold it."""
    holders = {"node": DEFAULT_NODE_TYPE, "edge": HOMOGENEOUS, "graph": GRAPHS}
    if owner is None:
        return holders
    if owner == GRAPHS:
        return {"graph": GRAPHS}
    return {"node" if isinstance(owner, str) else "edge": owner}


def _relation(owner: Any) -> RelationKey:
    if owner is None:
        return HOMOGENEOUS
    if not isinstance(owner, tuple) or len(owner) != 3:
        raise InputError("in a graph with types, edge_index goes under a key (source type, name, destination type)")
    return owner


def _checked_endpoints(first: int, edges: Attribute) -> Array:
    if not len(edges.values):
        return np.zeros((0, 2), np.int64)
    if edges.values.shape[1:] != (2,) or edges.values.dtype.kind not in "iu":
        raise InputError(f"graph {first + (edges.sizes > 0).argmax()}: edge_index must be two rows of whole numbers")
    return edges.values.astype(np.int64, copy=False)
