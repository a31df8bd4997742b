"""Whole graphs to and from PyG's `Data` and `HeteroData`."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from gformat._commands.convert import write, write_hetero
from gformat._commands.keywords import WriteKeywords
from gformat._commands.write_graphs import write_graphs
from gformat._container.blobs import RECIPES_KEY
from gformat._formats.objects.small_graphs import CLASS_KEY
from gformat._graph.graph import Graph, as_graph
from gformat._graph.relations import Edges
from gformat._graph.views import store_of
from gformat._runtime.arguments import PathLike, import_extra
from gformat._runtime.arrays import ArrayLike, as_array
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.ragged import Ragged, take_rows
from gformat.errors import UsageError
from gformat.sampling._sample import Fields
from gformat.torch._loaders.containers import batch_class, filled
from gformat.torch._loaders.selection import WEIGHTS, Columns, Names, Selection
from gformat.torch._pyg import attachments
from gformat.torch._pyg.adjacency import MATRICES, endpoints_of
from gformat.torch._pyg.columns import Recipe, take_apart
from gformat.torch._pyg.events import as_graph_of_events
from gformat.torch._tensors import as_tensor, tensor_if_array

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData
    from typing_extensions import Unpack

_log = logging.getLogger("gformat")
_STRUCTURE = {"edge_index", "num_nodes"}
_OF_A_SPLIT = ("edge_label_index", "edge_label", "edge_label_time")


def to_pyg(
    graph: Graph | PathLike | Sequence[PathLike], *, node_data: Names | None = None, edge_data: Names | None = None
) -> Data | HeteroData:
    """A copy of the graph, with edges in the order of their ids where it has them.

    Args:
        graph: an open graph, or what `open` takes.
        node_data, edge_data: the names to copy, as in the loaders; by default all.

    Returns:
        A `HeteroData` for a graph with types, and otherwise a `Data`.

    Raises:
        NotFoundError: the graph lacks one of the names.

    >>> from gformat.torch import to_pyg
    >>> gformat.write("g.gf", [2, 0], [1, 1], weights=[0.5, 2.0])
    >>> to_pyg("g.gf")
    Data(num_nodes=3, edge_weight=[2], edge_index=[2, 2])
    """
    import_extra("torch_geometric", "pyg")
    opened = as_graph(graph)
    store = store_of(opened)
    by_type = attachments.is_typed(store)
    selection = Selection(store, {key: each.primary for key, each in store.relations.items()}, node_data, edge_data)
    selection.refuse_clashes(by_type, _STRUCTURE)
    attached = attachments.Attachments(store)
    fields: Fields = {}
    for node_type, columns in selection.nodes.items():
        count = store.node_type(node_type).num_nodes
        values = {name: tensor_if_array(_all_rows(column)) for name, column in columns.items()}
        selection.recipes.put_together(node_type, columns, values, count)
        attached.take_rows(node_type, values)
        fields[node_type] = {"num_nodes": count} | values
    for key, columns in selection.edges.items():
        fields[key] = _edge_fields(store.relation(key).primary, columns)
        selection.recipes.put_together(key, columns, fields[key], store.relation(key).num_edges)
    data = filled(batch_class(by_type)(), fields, by_type)
    return filled(data, attached.constants, by_type)


def _all_rows(column: StoredColumn) -> Any:
    """In memory that a tensor may change."""
    rows = column.read(0, len(column))
    if isinstance(rows, Ragged) and not rows.data.flags.writeable:
        return replace(rows, data=rows.data.copy())
    return rows


def _edge_fields(layout: LayoutStore, columns: Columns) -> dict[str, Any]:
    order = np.arange(layout.num_edges)
    if layout.edge_ids is not None:
        order = _all_rows(layout.edge_ids).argsort(kind="stable")
    fields = {name: tensor_if_array(take_rows(_all_rows(column), order)) for name, column in columns.items()}
    fields["edge_index"] = as_tensor(np.stack(layout.coo(0, layout.num_edges)).astype(np.int64).take(order, axis=1))
    return fields


class FromPygKeywords(WriteKeywords, total=False):
    """The keywords of `write`, or for a `HeteroData` those of `write_hetero`, which are by node type."""

    weights: ArrayLike | None
    node_data: Mapping[str, ArrayLike] | Mapping[str, Mapping[str, ArrayLike]] | None
    edge_data: Mapping[str, ArrayLike] | None
    original_ids: ArrayLike | Mapping[str, ArrayLike] | None


def from_pyg(data: Data | HeteroData, path: PathLike, **options: Unpack[FromPygKeywords]) -> None:
    """Writes a `Data` or `HeteroData`. Edge ids are the columns of `edge_index`. A `Batch` becomes a collection.

    Args:
        data: its tensors, numbers, texts, `TensorFrame`s, and lists with an item for each node or edge are kept.
        path: the file to write.
        options: those of `write`, or for a `HeteroData` those of `write_hetero`.

    Raises:
        UsageError: it holds another object or the links of a split, its edges are a matrix, or an option is bad.

    >>> import torch
    >>> from torch_geometric.data import Data
    >>> from gformat.torch import from_pyg
    >>> from_pyg(Data(torch.ones(3, 2), torch.tensor([[2, 0], [1, 1]])), "g.gf")
    >>> gformat.open("g.gf").in_neighbors(1).tolist()
    [0, 2]
    """
    pyg = import_extra("torch_geometric.data", "pyg")
    if isinstance(data, pyg.TemporalData):
        data = as_graph_of_events(data)
    if not isinstance(data, (pyg.Data, pyg.HeteroData)):
        raise UsageError(f"expected PyG's Data or HeteroData, but got a {type(data).__name__}")
    given: dict[str, Any] = dict(options)
    if isinstance(data, pyg.Batch):
        write_graphs(path, data, **given)
        return
    for name in ("blobs", "metadata"):
        given[name] = given.get(name) or {}
    reader = _Reader(data)
    if isinstance(data, pyg.Data):
        _write_data(data, path, reader, given)
    else:
        _write_hetero_data(data, path, reader, given)
    if options.get("reorder") not in (None, "none") or options.get("partition_by") is not None:
        _log.warning(
            "the nodes have new numbers, so the numbers and masks of the Data do not fit the file; name a stored mask, "
            'as in input_nodes="train_mask", or translate numbers with g.ids.from_original(numbers)'
        )


def _write_data(data: Data, path: PathLike, reader: _Reader, options: dict[str, Any]) -> None:
    (store,) = data.stores
    # The nodes come first, as in PyG's loaders: with as many nodes as edges, PyG keeps to the first answer it gave.
    own: dict[str, Any] = {"num_nodes": data.num_nodes, "node_data": reader.columns(None, store, of_nodes=True)}
    edges = reader.edges(None, store)
    own |= {"weights": edges.weights, "edge_data": edges.edge_data}
    own |= reader.rest({None: store})
    write(path, edges.src, edges.dst, **_merged(own, options))


def _write_hetero_data(data: HeteroData, path: PathLike, reader: _Reader, options: dict[str, Any]) -> None:
    node_stores = dict(data.node_items())
    edge_stores = dict(data.edge_items())
    graph_store = data.stores[0]
    relations = {key: reader.edges(key, store) for key, store in edge_stores.items()}
    own: dict[str, Any] = {
        "node_data": {name: reader.columns(name, store, of_nodes=True) for name, store in node_stores.items()},
        "num_nodes": {name: store.num_nodes for name, store in node_stores.items() if store.num_nodes is not None},
    }
    own |= reader.rest({None: graph_store, **node_stores, **edge_stores})
    if len(node_stores) <= 1 and len(relations) == 1:
        own["metadata"][CLASS_KEY] = "HeteroData"
    write_hetero(path, relations, **_merged(own, options))


class _Reader:
    """Sorts the attributes of one `Data` into columns, attachments, and those that cannot be stored."""

    def __init__(self, data: Any) -> None:
        self._data = data
        self._packer = attachments.Packer()
        self._recipes: list[Recipe] = []
        self._taken: set[tuple[Any, str]] = set()
        self._unfit: set[str] = set()

    def _names(self, store: Any) -> list[str]:
        skipped = set(_STRUCTURE)
        if "edge_label_index" in store:  # as many links as edges would make their labels look like edge data
            skipped.update(_OF_A_SPLIT)
        return [name for name in store if name not in skipped]

    def columns(self, owner: Any, store: Any, of_nodes: bool) -> dict[str, Any]:
        belongs = store.is_node_attr if of_nodes else store.is_edge_attr
        columns: dict[str, Any] = {}
        for name in self._names(store):
            value = store[name]
            if (owner, name) in self._taken or not belongs(name):
                continue
            self._taken.add((owner, name))
            if _is_dense(value) and (value.ndim == 1 or not self._data.__cat_dim__(name, value, store)):
                columns[name] = as_array(value)
            elif (recipe := take_apart(name, value, columns)) is None:
                self._unfit.add(name)
            elif recipe:
                self._recipes.append({"owner": owner, "name": name, "recipe": recipe})
        return columns

    def edges(self, owner: Any, store: Any) -> Edges:
        if "edge_index" not in store and any(name in store for name in MATRICES):
            raise UsageError("the edges are a sparse matrix; give them as edge_index")
        src, dst = map(as_array, endpoints_of(store))
        columns = self.columns(owner, store, of_nodes=False)
        weights = None
        if WEIGHTS in columns and getattr(columns[WEIGHTS], "ndim", None) == 1:
            weights = columns.pop(WEIGHTS)
        return Edges(src, dst, None, weights, columns)

    def rest(self, stores: Mapping[Any, Any]) -> dict[str, Any]:
        """The writer's options for all that is not in a column."""
        for owner, store in stores.items():
            names = self._names(store)
            self._unfit.update(set(store) - set(names) - _STRUCTURE)
            for name in names:
                if (owner, name) in self._taken:
                    continue
                if attachments.is_plain_value(store[name]) and not _holds_node_numbers(name):
                    self._packer.add(owner, name, store[name])
                else:
                    self._unfit.add(name)
        if self._unfit:
            raise UsageError(
                f"{sorted(self._unfit)} cannot be stored; delete them from a copy of the Data. "
                "The links of a split go to the loader, as edge_label_index"
            )
        recipes = {RECIPES_KEY: json.dumps(self._recipes)} if self._recipes else {}
        return {"blobs": self._packer.blobs, "metadata": self._packer.metadata() | recipes}


def _is_dense(value: Any) -> bool:
    return isinstance(value, np.ndarray) or (isinstance(value, torch.Tensor) and value.layout == torch.strided)


def _holds_node_numbers(name: str) -> bool:
    """By PyG's rule for names. Such a value would not follow the nodes to new numbers."""
    return "index" in name or name == "face"


def _merged(own: Any, given: Any) -> Any:
    """The caller's options win, but data is replaced name by name."""
    if not (isinstance(own, Mapping) and isinstance(given, Mapping)):
        return given
    return {**own, **{key: _merged(own.get(key), value) for key, value in given.items()}}
