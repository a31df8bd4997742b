"""The loader that replaces PyG's `HGTLoader`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gformat._graph.graph import GraphSource
from gformat._runtime.arguments import whole_number
from gformat.sampling._hgt import HgtSampler
from gformat.torch._keywords import LoaderKeywords
from gformat.torch._loaders.epochs import MAX_COUNT
from gformat.torch._loaders.loader import Loader
from gformat.torch._loaders.neighbors import Nodes
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.plain_inputs import node_inputs, refuse_sampling_options
from gformat.torch._loaders.source import Source

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData
    from typing_extensions import Unpack


class HGTLoader(Loader):
    """Yields neighbourhoods with a fixed number of nodes of each type, as PyG's loader of this name does.

    Args:
        data: an open graph, a path, or PyG's `HeteroData`.
        num_samples: the nodes to draw of each type in each layer; or such a list for each node type.
        input_nodes: as for `NeighborLoader`.
        transform: applied to each batch.
        options: those of `NeighborLoader` for batches, threads, workers, ranks, the device and data.
    """

    def __init__(
        self,
        data: GraphSource | HeteroData,
        num_samples: Sequence[int] | Mapping[str, Sequence[int]],
        input_nodes: Nodes | tuple[str, Nodes],
        *,
        transform: Callable[..., object] | None = None,
        **options: Unpack[LoaderKeywords],
    ) -> None:
        def setup(source: Source, options: Options) -> tuple[Any, HgtSampler]:
            refuse_sampling_options(options, "HGTLoader")
            store = source.store
            by_type = num_samples if isinstance(num_samples, Mapping) else dict.fromkeys(store.node_types, num_samples)
            counts = {
                store.node_type(name).name: [whole_number("num_samples", count, 0, MAX_COUNT) for count in each]
                for name, each in by_type.items()
            }
            seed_type, inputs = node_inputs(source, input_nodes, options)
            return inputs, HgtSampler(store, seed_type, counts)

        self.num_samples = num_samples
        self.input_nodes = input_nodes
        self._start(data, setup, transform, options)
