"""An open graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from gformat._container.checksums import verify_segments
from gformat._container.codecs import RAW
from gformat._container.header import QUANTIZED_DATA
from gformat._graph.collection import Graphs
from gformat._graph.descriptions import describe_graph
from gformat._graph.ids import IdMap
from gformat._graph.layouts import Layout
from gformat._graph.nodes import NodeData, NodeType
from gformat._graph.relations import Edges, Relation, RelationKey
from gformat._graph.views import LazyMapping, View, store_of
from gformat._runtime.arguments import PathLike, Size, one_of
from gformat._runtime.arrays import Array, ArrayLike
from gformat._store.parts import Parts
from gformat._store.relations import RelationStore
from gformat._store.store import Store, open_store
from gformat.errors import NotFoundError, UsageError

if TYPE_CHECKING:
    import pyarrow


def open(
    path: PathLike | Sequence[PathLike],
    *,
    partitions: Iterable[int] | None = None,
    verify: bool | None = None,
    zero_copy: bool = False,
    access: Literal["auto", "mmap", "read", "direct"] = "auto",
    cache: Size | None = None,
    storage_options: dict[str, Any] | None = None,
) -> Graph:
    """Opens a graph. It reads and checks the header only.

    Args:
        path: a file, a URL, or the parts of one graph, as a list or a folder.
        partitions: open only these; touching another raises MissingPartitionError.
        verify: by default, each block is verified once, before its first use. True verifies all that is opened now, and
            False never verifies a raw local file.
        zero_copy: refuse a file whose arrays would not all be views of a map. The `indptr` that is made on demand
            from sparse rows does not count.
        access: how rows are read. "auto" maps what fits in memory, and reads the rest as "direct" does: past the
            system's page cache, through a cache of its own. "mmap" maps all. "read" is for file systems where maps are
            slow or fail.
        cache: the size of that cache, such as "512M"; by default it follows the memory that is free.
        storage_options: passed to fsspec for a URL.

    Returns:
        The graph, which is a context manager.

    Raises:
        FileError: the file cannot be read.
        FormatError: it is not a sound gformat file.

    >>> import gformat
    >>> _ = gformat.write("ring.gf", [0, 1, 2], [1, 2, 0])
    >>> with gformat.open("ring.gf") as graph:
    ...     graph.in_neighbors(0).tolist()
    [2]
    """
    one_of("verify", verify, (None, True, False))
    store = open_store(
        path,
        partitions=partitions,
        access=access,
        cache=cache,
        storage_options=storage_options,
        verify=verify is not False,
    )
    if zero_copy:
        _require_views(store.parts)
    if verify:
        for container, segments in store.parts.used_segments():
            verify_segments(container, segments)
    return Graph(store)


def _require_views(parts: Parts) -> None:
    for container, segments in parts.used_segments():
        if container.source.map is None:
            raise UsageError(f"zero_copy needs a mapped local file, but {container.name} is read piece by piece")
        if (container.header.segments["codec"][segments] != RAW.code).any():
            raise UsageError(
                f"zero_copy needs raw arrays, but {container.name} is compressed; "
                "make a raw copy with: gformat convert FILE NEW"
            )
        if QUANTIZED_DATA in container.header.features():
            raise UsageError(
                f"zero_copy needs plain arrays, but {container.name} has quantized data; "
                "make a plain copy with: gformat convert FILE NEW --feature-dtype float32"
            )


def as_graph(graph: Graph | PathLike | Sequence[PathLike], **options: Any) -> Graph:
    """An open graph as it is; anything else is opened."""
    if isinstance(graph, Graph):
        return graph
    return open(graph, **options)


def as_relation(graph: object) -> RelationStore:
    """The record of a relation, or of a graph's only one."""
    if isinstance(graph, Graph):
        return store_of(graph).relation()
    if isinstance(graph, Relation):
        return store_of(graph)
    raise UsageError(f"expected an open graph or one of its relations, but got a {type(graph).__name__}")


class _NoAttributeError(UsageError, AttributeError):
    """The graph has several node types or relations, and so lacks the attributes of one. `hasattr` says so."""


class Graph(View[Store]):
    """A graph in a file. `g["paper"]` is a NodeType, and `g["author", "writes", "paper"]` a Relation.

    `node_types` and `relations` list those keys. `num_nodes` and `num_edges` are totals over all of them, and
    `metadata` holds the writer's texts. With one node type, the graph has that type's attributes; with one relation,
    that relation's. It pickles by path.
    """

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._node_types = {name: NodeType(node_type) for name, node_type in store.node_types.items()}
        self._relations = {key: Relation(relation) for key, relation in store.relations.items()}
        self.node_types: tuple[str, ...] = tuple(store.node_types)
        self.relations: tuple[RelationKey, ...] = tuple(store.relations)
        self.num_nodes: int = sum(node_type.num_nodes for node_type in store.node_types.values())
        self.num_edges: int = sum(relation.num_edges for relation in store.relations.values())
        self.num_partitions: int = store.header.num_partitions
        self.metadata: Mapping[str, str] = dict(store.header.metadata)

    def __repr__(self) -> str:
        return f"<Graph {describe_graph(self._store)}>"

    def _ipython_key_completions_(self) -> list[str | RelationKey]:
        return [*self.node_types, *self.relations]

    def __enter__(self) -> Graph:
        """Returns the graph, which the end of the `with` block closes."""
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the maps, descriptors and caches. Arrays that were taken from the graph stay valid."""
        self._store.close()

    @overload
    def __getitem__(self, key: str) -> NodeType: ...
    @overload
    def __getitem__(self, key: RelationKey) -> Relation: ...
    def __getitem__(self, key: str | RelationKey) -> NodeType | Relation:
        """The node type of a name, or the relation of a key. Raises NotFoundError where there is none."""
        if key is None:
            raise NotFoundError(f"{self._store.name} has no node type or relation None")
        if isinstance(key, str):
            return self._node_types[self._store.node_type(key).name]
        return self._relations[self._store.relation(key).key]

    def __contains__(self, key: object) -> bool:
        """Whether there is a node type of that name, or a relation of that key."""
        return key in self._node_types or key in self._relations

    @property
    def present_partitions(self) -> tuple[int, ...]:
        """The numbers of the partitions that are stored and opened."""
        return tuple(np.flatnonzero(self._store.parts.present).tolist())

    @cached_property
    def graphs(self) -> Graphs | None:
        """The small graphs that this one is the union of, or None if it is no collection."""
        if self._store.graphs is None:
            return None
        return Graphs(self._store)

    @property
    def blobs(self) -> Mapping[str, Array]:
        """Read-only arrays; a blob of bytes is one of uint8."""
        store = self._store
        return LazyMapping("blob", store.blobs, lambda key: store.blob(key).whole())

    def advise(self, pattern: Literal["random", "sequential", "normal", "prefetch"]) -> None:
        """Tells the system how the file will be read: "random", "sequential", "normal", or "prefetch" for all of it."""
        for container in self._store.parts.containers:
            container.source.advise(pattern, 0, container.source.size)

    def to_networkx(self) -> Any:
        """A MultiDiGraph with the original ids and all data. With several node types, a node is (type, id)."""
        from gformat._graph.to_networkx import to_networkx

        return to_networkx(self._store)

    def to_arrow(self, columns: Sequence[str] | None = None, *, numbers: bool = False) -> pyarrow.Table:
        """The edges as a table; see `Relation.to_arrow`. `g["node"].to_arrow()` gives the nodes.

        Several relations within one node type follow each other, with a column `relation` after `dst`. Raises
        UsageError where their columns differ, or where relations join several node types.
        """
        from gformat._graph.tables.arrow import edge_table

        return edge_table(self._relations_of_one_table(), columns, numbers)

    def to_arrow_reader(
        self, columns: Sequence[str] | None = None, *, numbers: bool = False, batch_size: int | None = None
    ) -> pyarrow.RecordBatchReader:
        """The rows of `to_arrow` as a stream; see `Relation.to_arrow_reader`."""
        from gformat._graph.tables.arrow import edge_reader

        return edge_reader(self._relations_of_one_table(), columns, numbers, batch_size)

    def _relations_of_one_table(self) -> list[RelationStore]:
        if len(self.node_types) == 1 and self.relations:
            return list(self._store.relations.values())
        return [self._store.relation()]

    @cached_property
    def _only_node_type(self) -> NodeType:
        try:
            return self._node_types[self._store.node_type().name]
        except UsageError as error:
            raise _NoAttributeError(*error.args) from None

    @cached_property
    def _only_relation(self) -> Relation:
        try:
            return self._relations[self._store.relation().key]
        except UsageError as error:
            raise _NoAttributeError(*error.args) from None

    @property
    def bounds(self) -> Array:
        """Partition p owns the nodes from `bounds[p]` up to `bounds[p + 1]`."""
        return self._only_node_type.bounds

    @property
    def node_data(self) -> Mapping[str, NodeData]:
        """The columns of node data by name. Nothing is read until one is indexed."""
        return self._only_node_type.node_data

    @property
    def ids(self) -> IdMap:
        """The translation between node numbers and the ids of the input."""
        return self._only_node_type.ids

    @property
    def retired(self) -> Array:
        """The numbers of the deleted nodes, in ascending order. They count in `num_nodes`, but have no id or edges."""
        return self._only_node_type.retired

    def locate(self, nodes: ArrayLike) -> tuple[Any, Any]:
        """The partition of each node, and its row there."""
        return self._only_node_type.locate(nodes)

    @property
    def layouts(self) -> tuple[str, ...]:
        """The stored layouts: "csc", "csr" or both."""
        return self._only_relation.layouts

    @property
    def csc(self) -> Layout:
        """The partitions whose rows hold in-edges."""
        return self._only_relation.csc

    @property
    def csr(self) -> Layout:
        """The partitions whose rows hold out-edges."""
        return self._only_relation.csr

    @property
    def partitions(self) -> Layout:
        """Those of CSC where it is stored, else of CSR."""
        return self._only_relation.partitions

    @property
    def edge_labels(self) -> Mapping[str, tuple[str, ...]]:
        """For each column of edge data that holds codes, the text that each code stands for."""
        return self._only_relation.edge_labels

    @property
    def edge_data(self) -> Mapping[str, Any]:
        """The data of all edges by name, in the order that `update` takes; see `Relation.edge_data`."""
        return self._only_relation.edge_data

    def in_neighbors(self, node: int) -> Array:
        """The source of each edge into a node, read-only. It needs CSC."""
        return self._only_relation.in_neighbors(node)

    def out_neighbors(self, node: int) -> Array:
        """The destination of each edge from a node, read-only. It needs CSR."""
        return self._only_relation.out_neighbors(node)

    def in_degrees(self, nodes: ArrayLike | None = None) -> Array:
        """The number of edges into each of some nodes, or all. Without CSC this takes a pass over the edges."""
        return self._only_relation.in_degrees(nodes)

    def out_degrees(self, nodes: ArrayLike | None = None) -> Array:
        """The number of edges from each of some nodes, or all. Without CSR this takes a pass over the edges."""
        return self._only_relation.out_degrees(nodes)

    def to_coo(self) -> tuple[Array, Array]:
        """The sources and destinations, in the order of `partitions`."""
        return self._only_relation.to_coo()

    def edges(self) -> Edges:
        """Copies of all that is stored per edge, in the order of `to_coo`. `update` takes that of `edge_data`."""
        return self._only_relation.edges()

    def to_scipy(self) -> Any:
        """A COO array `A[src, dst]` of the weights, or of ones. Parallel edges stay separate entries."""
        return self._only_relation.to_scipy()


GraphSource = PathLike | Sequence[PathLike] | Graph


def open_own(graph: GraphSource, access: str, storage_options: dict[str, Any] | None) -> Store:
    """A store that the caller closes, also where the graph is open already. A job's tasks may carry it."""
    if isinstance(graph, Graph):
        store = store_of(graph).reopen(access)
    else:
        store = open_store(graph, access=access, storage_options=storage_options)
    store.parts.options = store.parts.options._replace(pickles_secrets=True)
    return store
