"""The loaders that replace PyG's three GraphSAINT samplers."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from gformat._graph.graph import GraphSource
from gformat._runtime.arguments import PathLike, as_path, whole_number
from gformat._store.relations import RelationStore
from gformat._validation.digests import edge_digest
from gformat.sampling._saint import Norms, SaintEdges, SaintNodes, SaintSampler, SaintWalks
from gformat.torch._loaders.epochs import MAX_COUNT, draw_seed
from gformat.torch._loaders.loader import Loader
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.plain_inputs import Numbers, one_relation, refuse_sampling_options
from gformat.torch._loaders.saving import saved_arrays
from gformat.torch._loaders.source import Source

if TYPE_CHECKING:
    from torch_geometric.data import Data


class GraphSAINTNodeSampler(Loader):
    """Yields the subgraphs that random nodes induce, as PyG's loader of this name does.

    Args:
        data: an open graph, a path, or PyG's `Data`.
        batch_size: the nodes to draw for a batch.
        num_steps: the batches of an epoch.
        sample_coverage: above 0, batches have `node_norm` and `edge_norm`, estimated from this many draws of each node.
        save_dir: a folder that keeps those estimates for later runs.
        log: PyG's; nothing is printed.
        options: those of `NeighborLoader` for threads, workers, ranks, the device and data.
    """

    walk_length: int | None = None

    def __init__(
        self,
        data: GraphSource | Data,
        batch_size: int,
        num_steps: int = 1,
        sample_coverage: int = 0,
        save_dir: PathLike | None = None,
        log: bool = True,
        **options: object,
    ) -> None:
        size = whole_number("batch_size", batch_size, 1, MAX_COUNT)
        self.num_steps = whole_number("num_steps", num_steps, 0, MAX_COUNT)
        self.sample_coverage = whole_number("sample_coverage", sample_coverage, 0, MAX_COUNT)
        self.save_dir = save_dir

        def setup(source: Source, options: Options) -> tuple[Numbers, SaintSampler]:
            name = type(self).__name__
            refuse_sampling_options(options, name)
            sampler = self._sampler(one_relation(source, name), size)
            if sample_coverage:
                sampler.norms = self._norms(sampler, options)
            return Numbers(num_steps), sampler

        self._start(data, setup, None, options)

    def _sampler(self, relation: RelationStore, size: int) -> SaintSampler:
        return SaintNodes(relation, size)

    def _norms(self, sampler: SaintSampler, options: Options) -> Norms:
        """A saved file is named after the graph and the settings, so that no other run takes it for its own."""
        seed = draw_seed(options.generator) if options.seed is None else options.seed
        estimate = partial(sampler.estimate_norms, self.sample_coverage, seed)
        if self.save_dir is None:
            return estimate()
        graph = edge_digest(sampler.relation.primary, []), sampler.relation.src.num_nodes
        settings = type(sampler).__name__, sampler.size, self.walk_length, self.sample_coverage
        name = xxhash.xxh3_64_hexdigest(repr((graph, settings)).encode())
        return Norms(*saved_arrays(Path(as_path(self.save_dir), f"graphsaint-{name}.npz"), estimate))


class GraphSAINTEdgeSampler(GraphSAINTNodeSampler):
    """Like `GraphSAINTNodeSampler`, but a batch has the endpoints of `batch_size` random edges."""

    def _sampler(self, relation: RelationStore, size: int) -> SaintSampler:
        return SaintEdges(relation, size)


class GraphSAINTRandomWalkSampler(GraphSAINTNodeSampler):
    """Like `GraphSAINTNodeSampler`, but a batch has the nodes of `batch_size` random walks of `walk_length` steps."""

    def __init__(
        self,
        data: GraphSource | Data,
        batch_size: int,
        walk_length: int,
        num_steps: int = 1,
        sample_coverage: int = 0,
        save_dir: PathLike | None = None,
        log: bool = True,
        **options: object,
    ) -> None:
        self.walk_length = whole_number("walk_length", walk_length, 0, MAX_COUNT)
        super().__init__(data, batch_size, num_steps, sample_coverage, save_dir, log, **options)

    def _sampler(self, relation: RelationStore, size: int) -> SaintSampler:
        return SaintWalks(relation, size, self.walk_length or 0)
