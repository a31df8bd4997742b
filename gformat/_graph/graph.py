"""An open graph."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np

from gformat._arrays import Array
from gformat._container.checksums import verify_segments
from gformat._container.codecs import RAW
from gformat._container.header import ABSENT_BLOB_PREFIX
from gformat._container.reader import Container
from gformat._container.stored_array import StoredArray
from gformat._graph.columns import LazyMapping
from gformat._graph.ids import IdMap
from gformat._graph.layouts import Layout
from gformat._graph.nodes import NodeData, NodeType
from gformat._graph.parts import Parts
from gformat._graph.relations import Edges, Relation, RelationKey
from gformat._messages import counted
from gformat.errors import MissingPartitionError, NotFoundError, UsageError


def open(
    path: Any,
    *,
    partitions: Iterable[int] | None = None,
    verify: bool = False,
    zero_copy: bool = False,
    access: str = "mmap",
    storage_options: dict[str, Any] | None = None,
) -> Graph:
    """Opens a file, a URL, or the parts of one graph, as a list or a folder. It reads and checks the header only.

    partitions: open only these; touching another raises MissingPartitionError.
    verify: check the checksums of all that is opened.
    zero_copy: refuse a file whose arrays would not all be views of a map.
    access: "mmap", or "read" for file systems where maps are slow or fail.
    storage_options: passed to fsspec for a URL.
    """
    parts = Parts(as_locations(path), partitions, access, storage_options)
    for number in [] if parts.opened is None else np.flatnonzero(parts.opened & ~parts.stored)[:1].tolist():
        parts.require(number)
    for container, segments in parts.used_segments() if verify or zero_copy else ():
        if zero_copy and container.source.map is None:
            raise UsageError(f"zero_copy needs a mapped local file, but {container.name} is read piece by piece")
        if zero_copy and (container.header.segments["codec"][segments] != RAW.code).any():
            raise UsageError(
                f"zero_copy needs raw arrays, but {container.name} is compressed; "
                "make a raw copy with: gformat convert FILE NEW"
            )
        if verify:
            verify_segments(container, segments)
    return Graph(parts)


def as_locations(path: Any) -> list[Any]:
    """A local folder that `split` wrote to stands for the `.gf` files in it."""
    locations: list[Any] = []
    for location in path if isinstance(path, (list, tuple)) else [path]:
        is_folder = isinstance(location, (str, os.PathLike)) and os.path.isdir(location)
        has_parts = is_folder and any(Path(location).glob("part-*.gf"))
        locations += sorted(Path(location).glob("[!.]*.gf")) if has_parts else [location]
    return locations


def as_graph(graph: Any, **options: Any) -> Graph:
    """An open graph as it is; anything else is opened."""
    return graph if isinstance(graph, Graph) else open(graph, **options)


class Graph:
    """A graph in a file. `g["paper"]` is a NodeType, and `g["author", "writes", "paper"]` a Relation.

    With one node type, the graph has that type's attributes; with one relation, that relation's.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        header = parts.header
        self._node_types = {t.name: NodeType(parts, number) for number, t in enumerate(header.node_types)}
        relations = [Relation(parts, number) for number in range(len(header.relations))]
        self._relations = {relation.key: relation for relation in relations}
        self.node_types: tuple[str, ...] = tuple(self._node_types)
        self.relations: tuple[RelationKey, ...] = tuple(self._relations)
        self.num_nodes: int = sum(node_type.num_nodes for node_type in header.node_types)
        self.num_edges: int = sum(relation.num_edges for relation in relations)
        self.num_partitions: int = header.num_partitions
        self.metadata: Mapping[str, str] = dict(header.metadata)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self._parts,)

    def __repr__(self) -> str:
        counts = map(counted, (self.num_nodes, self.num_edges, self.num_partitions), ("node", "edge", "partition"))
        return f"<Graph {self._parts.name}: {', '.join(counts)}>"

    def __enter__(self) -> Graph:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the files. Arrays that were taken from the graph stay valid."""
        self._parts.while_open.clear()
        for container in self._parts.containers:
            container.close()

    @overload
    def __getitem__(self, key: str) -> NodeType: ...
    @overload
    def __getitem__(self, key: RelationKey) -> Relation: ...
    def __getitem__(self, key: str | RelationKey) -> NodeType | Relation:
        if isinstance(key, str):
            if key not in self._node_types:
                raise NotFoundError(f"{self._parts.name} has no node type {key!r}; it has {self.node_types[:50]}")
            return self._node_types[key]
        if not isinstance(key, tuple) or key not in self._relations:
            raise NotFoundError(f"{self._parts.name} has no relation {key!r}; it has {self.relations[:50]}")
        return self._relations[key]

    def __contains__(self, key: object) -> bool:
        return key in self._node_types or key in self._relations

    @property
    def present_partitions(self) -> tuple[int, ...]:
        """The numbers of the partitions that are stored and opened."""
        return tuple(np.flatnonzero(self._parts.present).tolist())

    @cached_property
    def _blobs(self) -> dict[str, tuple[Container, int] | None]:
        """None stands for a blob that lies in a part that is not open."""
        files = self._parts.containers
        absent = dict.fromkeys(key for file in files for key in file.header.blobs(ABSENT_BLOB_PREFIX))
        return absent | {key: (file, name) for file in files for key, name in file.header.blobs().items()}

    def _blob(self, key: str) -> StoredArray:
        if (place := self._blobs[key]) is None:
            raise MissingPartitionError(f"{self._parts.name}: the blob {key!r} lies in another part; open that too")
        return StoredArray(*place)

    @property
    def blobs(self) -> Mapping[str, Array]:
        """Read-only arrays; a blob of bytes is one of uint8."""
        return LazyMapping("blob", sorted(self._blobs), lambda key: self._blob(key).whole())

    def advise(self, pattern: str) -> None:
        """Tells the system how the file will be read: "random", "sequential", "normal", or "prefetch" for all of it."""
        for container in self._parts.containers:
            container.source.advise(pattern, 0, container.source.size)

    def to_networkx(self) -> Any:
        """A MultiDiGraph with the original ids and all data. With several node types, a node is (type, id)."""
        from gformat._graph.to_networkx import to_networkx

        return to_networkx(self)

    @property
    def _by_type(self) -> bool:
        """Whether results are keyed by node type and relation."""
        return len(self._node_types) > 1 or len(self._relations) != 1

    @property
    def _node_type(self) -> NodeType:
        if len(self._node_types) != 1:
            raise UsageError(f"{self._parts.name} has several node types; pick one, as in g[{self.node_types[0]!r}]")
        return self._node_types[self.node_types[0]]

    @property
    def _relation(self) -> Relation:
        if len(self._relations) != 1:
            hint = f"; pick one, as in g[{repr(self.relations[0])[1:-1]}]" if self.relations else ""
            raise UsageError(f"{self._parts.name} has {len(self.relations)} relations{hint}")
        return self._relations[self.relations[0]]

    def _named_relation(self, name: RelationKey | str | None) -> Relation:
        """The only relation, or the one with a key, a name, or a key written as `author:writes:paper`."""
        if not isinstance(name, str):
            return self._relation if name is None else self[name]
        found = [key for key in self.relations if name in (key[1], ":".join(key))]
        if len(found) != 1:
            known = [":".join(key) for key in found or self.relations[:50]]
            raise UsageError(f"{name!r} does not name one relation of {self._parts.name}; choose from {known}")
        return self[found[0]]

    @property
    def bounds(self) -> Array:
        return self._node_type.bounds

    @property
    def node_data(self) -> Mapping[str, NodeData]:
        return self._node_type.node_data

    @property
    def ids(self) -> IdMap:
        return self._node_type.ids

    def locate(self, nodes: Any) -> tuple[Any, Any]:
        return self._node_type.locate(nodes)

    @property
    def layouts(self) -> tuple[str, ...]:
        return self._relation.layouts

    @property
    def csc(self) -> Layout:
        return self._relation.csc

    @property
    def csr(self) -> Layout:
        return self._relation.csr

    @property
    def partitions(self) -> Layout:
        return self._relation.partitions

    @property
    def edge_labels(self) -> Mapping[str, tuple[str, ...]]:
        return self._relation.edge_labels

    def in_neighbors(self, node: int) -> Array:
        return self._relation.in_neighbors(node)

    def out_neighbors(self, node: int) -> Array:
        return self._relation.out_neighbors(node)

    def in_degrees(self, nodes: Any = None) -> Array:
        return self._relation.in_degrees(nodes)

    def out_degrees(self, nodes: Any = None) -> Array:
        return self._relation.out_degrees(nodes)

    def to_coo(self) -> tuple[Array, Array]:
        return self._relation.to_coo()

    def edges(self) -> Edges:
        return self._relation.edges()

    def to_scipy(self) -> Any:
        return self._relation.to_scipy()
