"""Where the graphs of a `DataLoader` come from: a file, the arrays of an `InMemoryDataset`, or any other data set."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.loader.dataloader import Collater

from gformat._formats.model import GRAPHS, endpoint_types
from gformat._formats.objects.small_graphs import (
    EDGE_INDEX,
    NUM_NODES,
    Key,
    holds_node_numbers,
    is_plain_tensor,
    joined_attributes,
)
from gformat._graph.views import store_of
from gformat._rows.graphs import Allocate
from gformat._rows.mapped_kernels import copy_ranges
from gformat._rows.planning import is_mapped
from gformat._runtime.arrays import Array, as_array, expand_ranges, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.io_stats import IoCounter
from gformat.errors import UsageError
from gformat.sampling._reader import Reader
from gformat.torch._graphs.batches import Joined, make_batch
from gformat.torch._graphs.dataset import GraphDataset
from gformat.torch._graphs.stored import StoredGraphs
from gformat.torch._tensors import as_tensor


class GraphSource:
    """Asks a data set for each graph. Plain ones it joins itself, and the rest it leaves to PyG's collation.

    It has what a `Loader` needs of a `Source`.
    """

    is_file = False

    def __init__(self, data: Any, follow_batch: Collection[str], excluded: Collection[str]) -> None:
        self.data = data
        self.reader = Reader()
        self.io = IoCounter()
        self._follow_batch = follow_batch
        self._excluded = excluded

    def follow(self, data: Any) -> None:
        if data is not self.data or not self.fits():
            raise UsageError("the loader's data set has changed; make a new loader")

    def fits(self) -> bool:
        """Whether this source gives what PyG's collation would."""
        return True

    def may_change(self) -> bool:
        return not self.is_file

    def on_device(self, transfer: object) -> GraphSource:
        return self

    def suits_workers(self) -> bool:
        return True

    def columns(self) -> list[StoredColumn]:
        return []

    def sizes(self, graphs: Array) -> Array:
        """The nodes of each graph."""
        return np.array([self.data[graph].num_nodes or 0 for graph in graphs.tolist()], np.int64)

    def batch(self, graphs: Array, allocate: Allocate) -> Any:
        items = [self.data[graph] for graph in graphs.tolist()]
        if (joined := self._join_plain(items)) is not None:
            return make_batch({None: joined}, len(items), False, self._follow_batch)
        return Collater(self.data, list(self._follow_batch), list(self._excluded))(items)

    def _join_plain(self, items: Sequence[Any]) -> Joined | None:
        """For `Data` that hold nothing but tensors, of which `x` or `pos` counts the nodes."""
        if not all(type(item) is Data for item in items):
            return None
        graphs = [vars(item.stores[0])["_mapping"] for item in items]
        counting = next((name for name in graphs[0] if name in ("x", "pos")), None)
        if counting is None or "ptr" in graphs[0] or any(graph.keys() != graphs[0].keys() for graph in graphs):
            return None
        joined = Joined({}, {})
        for name in graphs[0]:
            values = [graph[name] for graph in graphs]
            if holds_node_numbers(name) or not is_plain_tensor(values[0]) or not values[0].ndim:
                return None
            axis = -1 if name == EDGE_INDEX else 0
            joined.slices[name] = torch.from_numpy(starts_of(np.array([value.shape[axis] for value in values])))
            joined.values[name] = torch.cat(values, axis)
        joined.ptr = joined.slices[counting].numpy()
        if EDGE_INDEX in joined.values:
            sizes = np.diff(joined.slices[EDGE_INDEX].numpy())
            joined.values[EDGE_INDEX] += torch.from_numpy(np.repeat(joined.ptr[:-1], sizes))
        for name in self._excluded:
            joined.values.pop(name, None)
            joined.slices.pop(name, None)
        return joined


class FileGraphs(GraphSource):
    """Takes the numbers of the file."""

    is_file = True

    def __init__(self, data: GraphDataset, follow_batch: Collection[str], excluded: Collection[str]) -> None:
        super().__init__(data, follow_batch, excluded)
        self.store = store_of(data.graph)
        self.io = self.store.parts.io
        self._stored = StoredGraphs(self.store, excluded)

    def __reduce__(self) -> tuple[Any, ...]:
        return FileGraphs, (self.data, self._follow_batch, self._excluded)

    def fits(self) -> bool:
        kind = type(self.data)
        is_overridden = kind.get is not GraphDataset.get or kind.__getitem__ is not GraphDataset.__getitem__
        return self.data.transform is None and not is_overridden

    def suits_workers(self) -> bool:
        """What is not mapped is left to the parent, where one cache has more hits than one in each worker."""
        return all(is_mapped(column.stored) for column in self.columns())

    def columns(self) -> list[StoredColumn]:
        return self._stored.reader.columns()

    def sizes(self, graphs: Array) -> Array:
        sizes = np.zeros(len(graphs), np.int64)
        for node_type in self.store.node_types.values():
            firsts, ends = self.store.graph_table().node_ranges(node_type, graphs)
            sizes += ends - firsts
        return sizes

    def batch(self, graphs: Array, allocate: Allocate) -> Any:
        return make_batch(self._stored.join(graphs, allocate), len(graphs), self._stored.is_typed, self._follow_batch)


class JoinedGraphs(GraphSource):
    """Copies runs out of the tensors of an `InMemoryDataset`, whose numbers it takes before any slicing."""

    _attributes: Mapping[Key, tuple[Any, Array]]
    _node_starts: Mapping[Any, Array]

    def fits(self) -> bool:
        """It looks at the tensors anew, since users replace them, as when they normalise the labels."""
        self._attributes = joined_attributes(self.data) or {}
        self._node_starts = _node_starts(self._attributes)
        return bool(self._node_starts)

    def sizes(self, graphs: Array) -> Array:
        return np.sum([starts[graphs + 1] - starts[graphs] for starts in self._node_starts.values()], axis=0)

    def batch(self, graphs: Array, allocate: Allocate) -> Any:
        stores: dict[Any, Joined] = {None: Joined({}, {})}
        following = graphs + 1
        for key, starts in self._node_starts.items():
            tells_count = (key, NUM_NODES) in self._attributes and NUM_NODES not in self._excluded
            stores[key] = Joined({}, {}, starts_of(starts[following] - starts[graphs]), tells_count)
        for (owner, name), (value, starts) in self._attributes.items():
            joined = stores.setdefault(None if owner == GRAPHS else owner, Joined({}, {}))
            if name == NUM_NODES or name in self._excluded:
                continue
            firsts = starts[graphs]
            sizes = starts[following] - firsts
            ptr = starts_of(sizes)
            joined.slices[name] = torch.from_numpy(ptr)
            if isinstance(value, list):
                joined.values[name] = [value[graph] for graph in graphs.tolist()]
                continue
            array = as_array(value)
            if name == EDGE_INDEX:
                out = allocate((2, int(ptr[-1])), array.dtype)
                for side, key in enumerate((None, None) if owner is None else endpoint_types(owner)):
                    _copy_runs(array[side], firsts, ptr, out[side])
                    out[side] += np.repeat(stores[key].ptr[:-1], sizes)  # type: ignore[index]
            else:
                out = allocate((int(ptr[-1]), *array.shape[1:]), array.dtype)
                _copy_runs(array, firsts, ptr, out)
            joined.values[name] = as_tensor(out)
        return make_batch(stores, len(graphs), None not in self._node_starts, self._follow_batch)


def _copy_runs(array: Array, firsts: Array, ptr: Array, out: Array) -> None:
    size = array[:1].nbytes
    if not array.flags.c_contiguous:  # such as one column of the labels
        out[...] = array[expand_ranges(firsts, np.diff(ptr))]
        return
    offsets = ptr * size
    copy_ranges(firsts * size + array.ctypes.data, offsets + out.ctypes.data, offsets[1:] - offsets[:-1])


def _node_starts(attributes: Mapping[Key, tuple[Any, Array]]) -> dict[Any, Array]:
    """Where each graph's nodes start, for each store of nodes. Nothing, unless that is known of all."""
    owners = [owner for owner, _ in attributes if owner != GRAPHS]
    node_types = [each for owner in owners for each in (endpoint_types(owner) if isinstance(owner, tuple) else [owner])]
    found = {}
    for key in dict.fromkeys(node_types):
        counting = next((name for owner, name in attributes if owner == key and name in ("x", "pos")), None)
        if (key, NUM_NODES) in attributes:
            found[key] = starts_of(attributes[key, NUM_NODES][0])
        elif counting is not None:
            found[key] = attributes[key, counting][1]
        else:
            return {}
    return found
