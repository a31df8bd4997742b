"""What replaces PyG's `ClusterData` and `ClusterLoader`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch

from gformat._builder.reordering.assignments import metis_clusters
from gformat._graph.graph import GraphSource
from gformat._runtime.arguments import PathLike, as_path, whole_number
from gformat._runtime.arrays import Array, expand_ranges, starts_of
from gformat._store.relations import RelationStore
from gformat._store.retired import is_among
from gformat._validation.digests import edge_digest
from gformat.errors import UsageError
from gformat.sampling._induced import InducingSampler
from gformat.sampling._sample import Sample
from gformat.torch._keywords import LoaderKeywords
from gformat.torch._loaders.epochs import MAX_COUNT
from gformat.torch._loaders.loader import Loader
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.plain_inputs import Numbers, one_relation, refuse_sampling_options
from gformat.torch._loaders.plan import Job, make_plan
from gformat.torch._loaders.saving import saved_arrays
from gformat.torch._loaders.source import Source

if TYPE_CHECKING:
    from torch_geometric.data import Data
    from typing_extensions import Unpack


class _ClusterSampler(InducingSampler[Array]):
    """Cluster c has the nodes `order[starts[c]:starts[c + 1]]`, or without an order those numbers themselves."""

    def __init__(self, relation: RelationStore, starts: Array, order: Array | None) -> None:
        super().__init__(relation)
        self._starts = starts
        self._order = order

    def sample(self, seeds: Array, rng_seed: int) -> Sample:
        firsts = self._starts[seeds]
        nodes = expand_ranges(firsts, self._starts[seeds + 1] - firsts)
        if self._order is not None:
            nodes = self._order[nodes]
        return self.induce(nodes[~is_among(self.relation.src.retired, nodes)])


class ClusterData(torch.utils.data.Dataset[Any]):
    """A graph cut into clusters with few edges between them, as PyG's class of this name is. It copies no data.

    Args:
        data: an open graph, a path, or PyG's `Data`.
        num_parts: the number of clusters, which METIS finds; that needs the `metis` extra, and all edges in memory.
            With None, the clusters are the file's partitions, so convert with `--reorder metis` or `locality`.
        recursive: have METIS bisect again and again.
        save_dir: a folder that keeps the clusters for later runs.
        filename, log, sparse_format: PyG's; they change nothing.
        keep_inter_cluster_edges: PyG's; with it, single clusters cannot be indexed. A loader's batch always has the
            edges between its clusters.
    """

    def __init__(
        self,
        data: GraphSource | Data,
        num_parts: int | None = None,
        recursive: bool = False,
        save_dir: PathLike | None = None,
        filename: str | None = None,
        log: bool = True,
        keep_inter_cluster_edges: bool = False,
        sparse_format: Literal["csr", "csc"] = "csr",
    ) -> None:
        self.data = data
        self._keeps_outer_edges = keep_inter_cluster_edges
        if num_parts is not None:
            whole_number("num_parts", num_parts, 1, MAX_COUNT)

        def setup(source: Source, options: Options) -> tuple[Numbers, _ClusterSampler]:
            relation = one_relation(source, "ClusterData")
            self.starts: Array = relation.src.bounds
            self.order: Array | None = None
            if num_parts is not None:
                clusters = _clusters(relation, num_parts, recursive, save_dir)
                self.starts = starts_of(np.bincount(clusters, minlength=num_parts))
                self.order = clusters.argsort(kind="stable")
            return _setup(self, source, options)

        self._plan = make_plan(data, Options(), setup)
        self.num_parts: int = len(self._plan)

    def __repr__(self) -> str:
        return f"ClusterData({self.num_parts})"

    def __len__(self) -> int:
        """The number of clusters."""
        return self.num_parts

    def __getitem__(self, index: int) -> Any:
        """One cluster, with the edges within it."""
        if self._keeps_outer_edges:
            raise UsageError("a single cluster cannot have edges to nodes that it lacks; use ClusterLoader")
        return self._plan.batch(Job(np.array([range(self.num_parts)[index]]), 0))


def _setup(clusters: ClusterData, source: Source, options: Options) -> tuple[Numbers, _ClusterSampler]:
    refuse_sampling_options(options, "ClusterLoader")
    sampler = _ClusterSampler(source.store.relation(), clusters.starts, clusters.order)
    return Numbers(len(clusters.starts) - 1), sampler


def _clusters(relation: RelationStore, count: int, recursive: bool, save_dir: PathLike | None) -> Array:
    """Each node's cluster. A saved file is named after the graph and the settings."""

    def find() -> list[Array]:
        src, dst = relation.primary.coo(0, relation.num_edges)
        return [metis_clusters(src, dst, np.ones(relation.src.num_nodes, np.int64), count, recursive)]

    if save_dir is None:
        return find()[0]
    name = f"clusters-{edge_digest(relation.primary, []):016x}-{relation.src.num_nodes}-{count}-{recursive:d}.npz"
    return saved_arrays(Path(as_path(save_dir), name), find)[0]


class ClusterLoader(Loader):
    """Yields `batch_size` clusters at a time with all edges among them, as PyG's loader of this name does.

    Args:
        cluster_data: the clusters.
        options: those of `NeighborLoader` for batches, threads, workers, ranks, the device and data.
    """

    def __init__(self, cluster_data: ClusterData, **options: Unpack[LoaderKeywords]) -> None:
        self.cluster_data = cluster_data
        self._start(cluster_data.data, partial(_setup, cluster_data), None, options)
