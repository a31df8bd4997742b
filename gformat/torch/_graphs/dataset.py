"""A collection as one of PyG's data sets."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch_geometric.data import Data, Dataset, HeteroData

from gformat._formats.objects.small_graphs import as_indices
from gformat._graph.graph import Graph, as_graph
from gformat._graph.views import store_of
from gformat._rows.rows import take
from gformat._runtime.arguments import PathLike
from gformat._runtime.arrays import Array, ArrayLike, as_array, as_numbers, expand_ranges
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError
from gformat.sampling._reader import Reader
from gformat.torch._graphs.batches import make_graph
from gformat.torch._graphs.stored import StoredGraphs
from gformat.torch._loaders.stored import marked_rows, named_column
from gformat.torch._tensors import as_tensor


class GraphDataset(Dataset):
    """The graphs of a collection, as a PyG data set that slices and shuffles without reading them.

    Args:
        path: what `open` takes, or an open graph. Of a part, it has the graphs that are stored there.
        transform: applied to each graph, as in PyG.

    Raises:
        UsageError: the file is no collection.

    An index may also be the name of a stored mask, as in `dataset["train_mask"]`. The graphs' own data is an attribute,
    as in `dataset.y`.

    >>> from gformat.torch import GraphDataset
    >>> gformat.write_graphs("c.gf", [{"x": np.ones((n, 4)), "y": n % 2} for n in (2, 3, 5)])
    >>> dataset = GraphDataset("c.gf")
    >>> dataset[1:], dataset[1], dataset.num_features, dataset.num_classes
    (GraphDataset(2), Data(x=[3, 4], y=[1]), 4, 2)
    """

    def __init__(
        self, path: Graph | PathLike | Sequence[PathLike], transform: Callable[[Data], object] | None = None
    ) -> None:
        super().__init__(transform=transform)
        self.graph = as_graph(path)
        store = store_of(self.graph)
        self._stored = StoredGraphs(store)
        self._indices: Any = None
        at_hand = store.parts.present
        if not at_hand.all():
            bounds = store.graph_table().bounds
            self._indices = expand_ranges(bounds[:-1][at_hand], np.diff(bounds)[at_hand])

    def len(self) -> int:
        """The graphs of the whole file. `len(dataset)` counts those of a slice."""
        return self._stored.store.graph_table().num_nodes

    def get(self, idx: int) -> Data | HeteroData:
        """The graph with a number of the file, without `transform`."""
        graphs = as_numbers([idx], self.len(), "graph")
        return make_graph(self._stored.join(graphs), self._stored.is_typed)

    def index_select(self, idx: slice | ArrayLike | str) -> GraphDataset:
        """Some of the graphs. Unlike in PyG's, their numbers stay a range or an array, which millions need."""
        if isinstance(idx, slice):
            return super().index_select(idx)
        numbers = as_indices(self.indices())
        if isinstance(idx, str):
            column = named_column("the index", idx, self._stored.store.graph_table().data)
            idx = np.isin(numbers, marked_rows(_AtHand(column), column, "the index"))
        subset: Any = copy.copy(self)
        vars(subset)["_indices"] = numbers[chosen_indices(idx, len(numbers))]
        return subset

    @property
    def num_classes(self) -> int:
        """As in PyG: by the `y` of the graphs, or else of the nodes, in the whole file."""
        if self.transform is not None:
            return super().num_classes
        for each in self._stored.fields:
            if each.key is None and each.name == "y":
                if each.column.labels is not None:
                    return len(each.column.labels)
                y = as_tensor(each.column.read(0, len(each.column)).copy())
                return self._infer_num_classes(y.flatten(0, 1) if each.is_joined else y)
        return 0

    def __getattr__(self, name: str) -> Any:
        stored = vars(self).get("_stored")
        column = None if stored is None else stored.store.graph_table().data.get(name)
        if column is None or column.kind != "fixed":
            raise AttributeError(f"{type(self).__name__} has no attribute or graph data {name!r}")
        return as_tensor(take(column, as_indices(self.indices())))


class _AtHand(Reader):
    """Goes through those partitions of a column that are open."""

    def __init__(self, column: StoredColumn) -> None:
        self._present = column.parts.present

    def own_partitions(self, count: int) -> Sequence[int]:
        return np.flatnonzero(self._present).tolist()


def chosen_indices(given: ArrayLike, count: int) -> Array:
    """For indices, which may count from the end, or a mask."""
    chosen = as_array(given).ravel()
    if chosen.dtype != bool:
        return as_numbers(np.where(chosen < 0, chosen + count, chosen), count, "graph")
    if len(chosen) != count:
        raise UsageError(f"the mask has {len(chosen)} entries, but there are {count} graphs")
    return np.flatnonzero(chosen)
