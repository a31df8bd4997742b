"""The public sampler for ranks that each hold only some partitions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from torch.distributed import ProcessGroup

from gformat._graph.graph import Graph
from gformat._graph.views import store_of
from gformat._rows.rows import locate
from gformat._runtime.arguments import PathLike, one_of
from gformat._runtime.arrays import Array, ArrayLike, as_numbers, as_selection
from gformat._store.columns import ColumnKey, StoredColumn
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.sampling._batch import Batch
from gformat.sampling._neighbors import NeighborSampler
from gformat.sampling._options import Direction, Fanouts
from gformat.sampling._plan import HopPlan
from gformat.sampling._reader import Allocate, Reader
from gformat.sampling._routes import layout_for
from gformat.sampling._sample import Sample
from gformat.torch._distributed.exchange import Exchange
from gformat.torch._distributed.owners import Owners
from gformat.torch._keywords import LinkKeywords, SamplerKeywords
from gformat.torch._loaders.selection import dense_columns

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Fetched(Reader):
    """All data of one sample's edges. A `Batch` reads it when it is asked to, and cannot call on other ranks then."""

    def __init__(self, sample: Sample, plan: HopPlan) -> None:
        self._fetched: dict[ColumnKey, tuple[Array, Array]] = {}
        for key, edges in sample.edges.items():
            if edges.positions is not None:
                layout = plan.relations.layouts[key]
                columns = [
                    column for column in (layout.weights, *dense_columns(layout.data).values()) if column is not None
                ]
                positions = np.unique(edges.positions)
                for column, values in zip(columns, plan.reader.take(columns, positions)):
                    self._fetched[column.key] = positions, values

    def take(self, columns: Sequence[StoredColumn], rows: Array, allocate: Allocate = np.empty) -> list[Array]:
        if any(column.key not in self._fetched for column in columns):
            raise UsageError("ranks do not send each other texts, bytes or lists")
        fetched = [self._fetched[column.key] for column in columns]
        return [values[positions.searchsorted(rows)] for positions, values in fetched]


class DistributedNeighborSampler(NeighborSampler):
    """A `NeighborSampler` that asks each node's owner for its edges. It samples as if it had the whole file.

    All ranks create it alike, and call each method at the same time, each with its own seeds or none. If a call fails
    on one rank, it raises `TaskError` on the others.

    Args:
        graph: this rank's part, or the whole file opened with `partitions=`.
        fanouts, options: as in `NeighborSampler`. With `time` on nodes, each rank holds the times of all nodes.
        process_group: a `torch.distributed` group that can send CPU tensors; by default, all ranks.
    """

    def __init__(
        self,
        graph: Graph | PathLike,
        fanouts: Fanouts,
        *,
        process_group: ProcessGroup | None = None,
        **options: Unpack[SamplerKeywords],
    ) -> None:
        self._exchange = Exchange(process_group)
        with self._exchange.together():
            super().__init__(graph, fanouts, **options)

    def _make_reader(self) -> Reader:
        return Owners(self._exchange, store_of(self.graph).parts.present)

    def _batch(self, sample: Sample) -> Batch:
        return Batch(sample, self._plan.relations, self._plan.store.by_type, _Fetched(sample, self._plan))

    def __reduce__(self) -> tuple[Any, ...]:
        raise UsageError("a distributed sampler belongs to its process, and cannot be pickled")

    def sample(
        self,
        seeds: ArrayLike | Mapping[str, ArrayLike],
        rng_seed: int | None = None,
        *,
        times: ArrayLike | Mapping[str, ArrayLike] | None = None,
    ) -> Batch:
        """As in `NeighborSampler`."""
        with self._exchange.together():
            return super().sample(seeds, rng_seed, times=times)

    def sample_links(
        self,
        src: ArrayLike,
        dst: ArrayLike,
        rng_seed: int | None = None,
        *,
        relation: RelationKey | str | None = None,
        times: ArrayLike | None = None,
        hard_negatives: ArrayLike | None = None,
        **options: Unpack[LinkKeywords],
    ) -> Batch:
        """As in `NeighborSampler`, but without `check_negatives`."""
        with self._exchange.together():
            return super().sample_links(
                src, dst, rng_seed, relation=relation, times=times, hard_negatives=hard_negatives, **options
            )

    def node_data(self, name: str, nodes: ArrayLike, node_type: str | None = None) -> Array:
        """The rows of any nodes, from their owners."""
        with self._exchange.together():
            column = store_of(self.graph[self._plan.store.node_type(node_type).name].node_data[name])
            (values,) = self._plan.reader.take([column], as_selection(nodes, len(column)).ravel())
            return values

    def degrees(
        self, nodes: ArrayLike, direction: Direction = "in", relation: RelationKey | str | None = None
    ) -> Array:
        """The in-degrees or out-degrees of any nodes, from their owners."""
        with self._exchange.together():
            layout = layout_for(self._plan.store.relation(relation), one_of("direction", direction, ("in", "out")))
            numbers = as_numbers(nodes, layout.rows.num_nodes).ravel()
            (degrees,) = self._plan.reader.ask(layout.rows.bounds, numbers, lambda own: [locate(layout, own).degrees])
            return degrees
