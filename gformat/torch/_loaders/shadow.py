"""The loader that replaces PyG's `ShaDowKHopSampler`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gformat._graph.graph import GraphSource
from gformat._runtime.arguments import import_extra, whole_number
from gformat.sampling._shadow import ShadowSampler
from gformat.torch._loaders.epochs import MAX_COUNT
from gformat.torch._loaders.loader import Loader
from gformat.torch._loaders.neighbors import Nodes
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.plain_inputs import node_inputs, one_relation, refuse_sampling_options
from gformat.torch._loaders.source import Source

if TYPE_CHECKING:
    from torch_geometric.data import Data


_MAX_DEPTH = 64


class ShaDowKHopSampler(Loader):
    """Yields a subgraph of its own for each seed, as PyG's loader of this name does.

    A batch is PyG's `Batch`. `root_n_id` has each seed's index in it, and `y` has a row for each seed.

    Args:
        data: an open graph, a path, or PyG's `Data`.
        depth: the hops around a seed.
        num_neighbors: the edges to draw per node at each hop.
        node_idx: the seeds: node numbers, a mask, the name of a stored mask, or None for all.
        options: `replace`, and those of `NeighborLoader` for batches, threads, workers, ranks, the device and data.
    """

    def __init__(
        self,
        data: GraphSource | Data,
        depth: int,
        num_neighbors: int,
        node_idx: Nodes = None,
        replace: bool = False,
        **options: object,
    ) -> None:
        import_extra("torch_geometric", "pyg")
        self.depth = whole_number("depth", depth, 0, _MAX_DEPTH)
        self.num_neighbors = whole_number("num_neighbors", num_neighbors, -1, MAX_COUNT)
        self.node_idx = node_idx
        self.replace = replace

        def setup(source: Source, options: Options) -> tuple[Any, ShadowSampler]:
            refuse_sampling_options(options, "ShaDowKHopSampler")
            relation = one_relation(source, "ShaDowKHopSampler")
            _, inputs = node_inputs(source, node_idx, options)
            return inputs, ShadowSampler(relation, depth, num_neighbors, replace)

        self._start(data, setup, _as_batch, options)


def _as_batch(data: Any) -> Any:
    from torch_geometric.data import Batch

    values = data.to_dict()
    if "y" in values and len(values["y"]) == len(data.n_id):
        values["y"] = values["y"][data.root_n_id]
    return Batch(**values)
