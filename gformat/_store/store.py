"""An open graph: its node types, relations and blobs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from gformat._container.header import ABSENT_BLOB_PREFIX
from gformat._container.reader import Container
from gformat._container.stored_array import StoredArray
from gformat._files.listing import graph_files
from gformat._runtime.arguments import Size, parse_size
from gformat._runtime.messages import nearest
from gformat._store.graphs import GraphTable
from gformat._store.nodes import NodeTypeStore
from gformat._store.parts import OpenOptions, Parts, open_parts
from gformat._store.relations import RelationKey, RelationStore
from gformat.errors import MissingPartitionError, NotFoundError, UsageError


class Store:
    """The root of the records. It pickles by path."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.name = parts.name
        self.header = parts.header
        node_types = [NodeTypeStore(parts, number) for number in range(len(self.header.node_types))]
        self.node_types = {node_type.name: node_type for node_type in node_types}
        self.graphs: GraphTable | None = None  # of a collection
        if self.header.graphs:
            self.graphs = GraphTable(parts)
        self.relations: dict[RelationKey, RelationStore] = {}
        for number, described in enumerate(self.header.relations):
            relation = RelationStore(parts, number, node_types[described.src_type], node_types[described.dst_type])
            self.relations[relation.key] = relation

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.parts,)

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.parts.close()

    def reopen(self, access: str) -> Store:
        """The same generation through another kind of access."""
        return Store(self.parts.reopen(access))

    @property
    def tables(self) -> list[NodeTypeStore]:
        """The node types and then, in a collection, the graphs."""
        if self.graphs is None:
            return list(self.node_types.values())
        return [*self.node_types.values(), self.graphs]

    @property
    def by_type(self) -> bool:
        """Whether results are keyed by node type and relation."""
        return len(self.node_types) > 1 or len(self.relations) != 1

    def node_type(self, name: str | None = None) -> NodeTypeStore:
        """The node type of a name, or the only one."""
        if name is None:
            first = next(iter(self.node_types))
            if len(self.node_types) > 1:
                raise UsageError(f"{self.name} has several node types; pick one, as in g[{first!r}]")
            return self.node_types[first]
        if name not in self.node_types:
            raise NotFoundError(f"{self.name} has no node type {name!r}; it has {nearest(name, self.node_types)}")
        return self.node_types[name]

    def graph_table(self) -> GraphTable:
        if self.graphs is None:
            raise UsageError(f"{self.name} is one graph, and no collection; `write_graphs` makes those")
        return self.graphs

    def relation(self, name: RelationKey | str | None = None) -> RelationStore:
        """The only relation, or the one with a key, a name, or a key written as `author:writes:paper`."""
        if name is None:
            return self._only_relation()
        if isinstance(name, str):
            return self._named_relation(name)
        if not isinstance(name, tuple) or name not in self.relations:
            raise NotFoundError(f"{self.name} has no relation {name!r}; it has {self._nearest_relations(name)}")
        return self.relations[name]

    def _only_relation(self) -> RelationStore:
        if not self.relations:
            raise UsageError(f"{self.name} has 0 relations")
        first = next(iter(self.relations))
        if len(self.relations) > 1:
            key = ", ".join(map(repr, first))
            raise UsageError(f"{self.name} has {len(self.relations)} relations; pick one, as in g[{key}]")
        return self.relations[first]

    def _named_relation(self, name: str) -> RelationStore:
        found = self._keys_by_name.get(name, [])
        if len(found) != 1:
            known = nearest(name, [":".join(key) for key in found or self.relations])
            raise UsageError(f"{name!r} does not name one relation of {self.name}; choose from {known}")
        return self.relations[found[0]]

    def declared_reverse(self, relation: RelationStore) -> RelationStore | None:
        """The relation that the header names as its reverse, which is itself if it is symmetric."""
        return self.relations[relation.reverse] if relation.reverse else None

    def _nearest_relations(self, name: object) -> str:
        if isinstance(name, tuple):
            name = ":".join(map(str, name))
        return nearest(str(name), [":".join(key) for key in self.relations])

    @cached_property
    def _keys_by_name(self) -> dict[str, list[RelationKey]]:
        keys: dict[str, list[RelationKey]] = {}
        for key in self.relations:
            keys.setdefault(key[1], []).append(key)
            keys.setdefault(":".join(key), []).append(key)
        return keys

    @cached_property
    def blobs(self) -> dict[str, tuple[Container, int] | None]:
        """Each blob's file and name there, sorted by key. None stands for a blob in a part that is not open."""
        found: dict[str, tuple[Container, int] | None] = {}
        for container in self.parts.containers:
            for key in container.header.blobs(ABSENT_BLOB_PREFIX):
                found.setdefault(key, None)
            for key, name in container.header.blobs().items():
                found[key] = container, name
        return {key: found[key] for key in sorted(found)}

    def blob(self, key: str) -> StoredArray:
        found_in = self.blobs[key]
        if found_in is None:
            raise MissingPartitionError(f"{self.name}: the blob {key!r} lies in another part; open that too")
        return StoredArray(*found_in)


def open_store(
    path: object,
    *,
    partitions: Iterable[int] | None = None,
    access: str = "read",
    cache: Size | None = None,
    storage_options: dict[str, Any] | None = None,
    verify: bool = True,
) -> Store:
    """Opens a file, a URL, or the parts of one graph, as a list or a folder. It reads and checks the headers only."""
    if cache is not None:
        cache = parse_size(cache, "cache")
    options = OpenOptions(access, storage_options, cache, verify)
    parts = open_parts(graph_files(path, storage_options), partitions, options)
    if parts.opened is not None:
        parts.require_all(np.flatnonzero(parts.opened))
    return Store(parts)
