"""The loader that replaces PyG's `TemporalDataLoader`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gformat._graph.graph import GraphSource
from gformat._graph.views import store_of
from gformat._rows.rows import edges_at, take
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import declared_time
from gformat._store.relations import RelationStore
from gformat.errors import UsageError
from gformat.sampling._sample import Fields, Sample, SampledEdges, SampledNodes, Sampler
from gformat.torch._loaders.epochs import MAX_COUNT
from gformat.torch._loaders.loader import Loader
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.plain_inputs import Numbers, one_relation, refuse_sampling_options
from gformat.torch._loaders.source import Source

if TYPE_CHECKING:
    from torch_geometric.data import TemporalData

from gformat._graph.graph import as_graph
from gformat._store.layouts import LayoutStore
from gformat.torch._loaders.stored import named_column, times_at
from gformat.torch._pyg.events import as_events, as_graph_of_events


class _EventSampler(Sampler[Array]):
    """`order` has the position of each event in the relation's CSC."""

    def __init__(self, relation: RelationStore, order: Array, ratio: float) -> None:
        self._key = relation.key
        self._layout = relation.layout("csc", "TemporalDataLoader")
        self._order = order
        self._ratio = ratio
        self._destinations = range(0)  # as in PyG, negatives lie between the lowest and the highest
        if ratio and len(order):
            lowest, highest = edges_at(self._layout, np.array([0, len(order) - 1]))[1].tolist()
            self._destinations = range(lowest, highest + 1)

    def columns(self) -> list[StoredColumn]:
        return self._layout.topology()

    def sample(self, seeds: Array, rng_seed: int) -> Sample:
        positions = self._order[seeds]
        endpoints = np.stack(edges_at(self._layout, positions))
        negatives = self._negatives(round(self._ratio * len(seeds)), np.random.default_rng(rng_seed))
        nodes = np.unique(np.concatenate([*endpoints, negatives]))
        ids = None
        if self._layout.edge_ids is not None:
            ids = take(self._layout.edge_ids, positions).astype(np.int64)
        edges = SampledEdges(nodes.searchsorted(endpoints), ids, positions)
        return Sample({self._key[0]: SampledNodes(nodes)}, {self._key: edges}, metadata=(negatives,))

    def _negatives(self, count: int, rng: np.random.Generator) -> Array:
        """None is a deleted node."""
        retired = self._layout.rows.retired
        live_before = retired - np.arange(len(retired))
        limits = np.array([self._destinations.start, self._destinations.stop])
        low, high = (limits - retired.searchsorted(limits)).tolist()
        ranks = rng.integers(low, max(high, 1), count)
        return ranks + live_before.searchsorted(ranks, "right")

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        if not self._ratio:
            return {}
        return {None: {"neg_dst": metadata[0]}}


class TemporalDataLoader(Loader):
    """Yields successive events as PyG's `TemporalData`, as PyG's loader of this name does.

    A `TemporalData` keeps its order. A file's edges come in the order of their times, and then of their ids; that order
    takes 8 bytes for each edge. A batch has `src`, `dst`, `t`, `n_id` and the other edge data.

    Args:
        data: an open graph, a path, or PyG's `TemporalData`.
        batch_size: the events of a batch.
        neg_sampling_ratio: above 0, `neg_dst` has this many random destinations for each event.
        options: those of `NeighborLoader` for threads, workers, ranks, the device and edge data. `time_attr` names a
            file's times, where they are not declared, `t` or `time`.
    """

    def __init__(
        self,
        data: GraphSource | TemporalData,
        batch_size: int = 1,
        neg_sampling_ratio: float = 0.0,
        **options: object,
    ) -> None:
        pyg = import_extra("torch_geometric.data", "pyg")
        if not 0 <= neg_sampling_ratio <= MAX_COUNT:
            raise UsageError(f"neg_sampling_ratio must be a number from 0, but is {neg_sampling_ratio!r}")
        self.neg_sampling_ratio = neg_sampling_ratio
        given = {**options, "batch_size": batch_size, "shuffle": False}
        time_attr: Any = given.pop("time_attr", None)
        is_in_order = isinstance(data, pyg.TemporalData)
        if is_in_order:
            data = as_graph_of_events(data)
        else:
            data = as_graph(data)
            time_attr = time_attr or _time_name(store_of(data).relation())
            given.setdefault("node_data", [])

        def setup(source: Source, options: Options) -> tuple[Numbers, _EventSampler]:
            refuse_sampling_options(options, "TemporalDataLoader")
            relation = one_relation(source, "TemporalDataLoader")
            order = _order(relation.layout("csc", "TemporalDataLoader"), None if is_in_order else time_attr)
            return Numbers(len(order)), _EventSampler(relation, order, neg_sampling_ratio)

        self._start(data, setup, partial(as_events, time_attr or "t"), given)


def _time_name(relation: RelationStore) -> str:
    data = relation.primary.data
    for name in (declared_time(data), "t", "time"):
        if name in data:
            return name
    raise UsageError(f"the edges have no times; name them with time_attr, among {list(data)}")


def _order(layout: LayoutStore, time: str | None) -> Array:
    keys = [np.arange(layout.num_edges)]
    if layout.edge_ids is not None:
        keys = [layout.edge_ids.read(0, layout.num_edges)]
    if time is not None:
        keys.append(times_at(named_column("time_attr", time, layout.data), np.arange(layout.num_edges)))
    return np.lexsort(keys)
